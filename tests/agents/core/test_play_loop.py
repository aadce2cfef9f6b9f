"""What becomes of an agent's errors, and what its generator may not show."""

import asyncio
from pathlib import Path

import pytest
from helpers import pick

import p13agents
from p13agents.core.play import play
from p13env import TASKS, Rules, State
from p13env.game.deal import as_decks


class MuteError(Exception):
    def __str__(self):
        return self.never_set


class Unprintable:
    def __repr__(self):
        raise MuteError


@pytest.mark.parametrize("kind", ["function", "act", "new_games"])
@pytest.mark.parametrize("error", [MuteError, asyncio.CancelledError, GeneratorExit, SystemExit])
def test_whatever_an_agent_raises_loses_one_game_and_leaves_its_traceback(error, kind):
    states = [State(seed) for seed in range(3)]

    def fragile(observation, mask):
        if (observation == states[1].observation()).all():
            raise error
        return mask.argmax()

    class InBatches:
        def act(self, observations, masks):
            return list(map(fragile, observations, masks))

    class WithAState:
        def new_games(self, count, rng):
            return InBatches().act

    agent = p13agents.load({"function": fragile, "act": InBatches, "new_games": WithAState}[kind])
    played = play([agent], Rules(), as_decks([0, 1, 2]), first=10)
    (fault,) = played.faults
    assert fault.game == 11 and error.__name__ in fault.reason
    assert (played.records["steps"] > 10).tolist() == [True, False, True]
    assert "in fragile" in fault.traceback and "adapting.py" not in fault.traceback
    assert "raise error" in fault.private


def test_an_answer_that_cannot_be_printed_loses_its_game_and_ctrl_c_stops_all():
    def interrupted(observation, mask):
        raise KeyboardInterrupt

    (fault,) = play([p13agents.load(lambda o, m: Unprintable())], Rules(), as_decks([1])).faults
    assert fault.reason == "returned Unprintable, which is not an action"
    with pytest.raises(KeyboardInterrupt):
        play([p13agents.load(interrupted)], Rules(), as_decks([1]))


class Spy:
    """Writes down all that its generators hold."""

    def new_game(self, rng):
        with Path("generators.txt").open("a") as file:
            print(rng.bit_generator.state, rng.bit_generator.seed_seq.state, file=file)
        return lambda observation, mask: pick(mask, rng)


@pytest.mark.parametrize("task", TASKS)
def test_an_agents_generator_tells_it_nothing_of_the_deal(task):
    def generators(deals):
        Path("generators.txt").unlink(missing_ok=True)
        p13agents.evaluate({"spy": Spy()}, deals=deals, task=task, ceiling=False, workers=0)
        return Path("generators.txt").read_text("utf-8").splitlines()

    first, second = generators([11, 12, 13]), generators([901, 5, 77])
    assert first == second and len(set(first)) == 3
