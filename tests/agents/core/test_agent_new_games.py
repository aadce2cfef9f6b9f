"""Agents with a state, in batches."""

import numpy as np
import pytest
from helpers import built_in_for, play_out

import p13agents
from p13env import InputError, Rules, State, States


class Counts:
    """As a recurrent network does, it moves every row's state on at each call."""

    def __init__(self):
        self.calls = []

    def new_games(self, count, rng):
        seen = np.zeros(count, int)

        def policy(observations, masks):
            assert observations.shape == (count, 780) and masks.shape == (count, 58)
            seen[:] += 1 + observations[:, :30].sum(1).astype(int)
            self.calls.append(masks.any(1).tolist())
            return [
                np.roll(mask.nonzero()[0], n)[0] if mask.any() else 99
                for mask, n in zip(masks, seen, strict=True)
            ]

        return policy


class OneByOne:
    def new_game(self, rng):
        policy = Counts().new_games(1, rng)
        return lambda observation, mask: policy(observation[None], mask[None])[0]


@pytest.mark.parametrize("rules", [{"task": "hand2"}, {"players": 3}])
def test_a_row_is_one_game_throughout_alone_and_at_a_table(rules):
    together, apart = (
        p13agents.evaluate({"it": agent}, 12, workers=0, ceiling=False, **rules).games
        for agent in (Counts(), OneByOne())
    )
    assert together == apart and not any(row["fault"] for row in together)


def test_an_opponents_state_begins_anew_with_each_game():
    def rewards(opponent):
        env, seen = p13agents.seat_env(opponent, seat=0), []
        for seed in (1, 2, 1):
            over, (observation, info) = False, env.reset(seed=seed)
            while not over:
                observation, _, over, _, info = env.step(info["action_mask"].argmax())
            seen.append(observation.tolist())
        return seen

    first, second, again = found = rewards(Counts())
    assert first == again != second and found == rewards(OneByOne())


def test_one_call_serves_a_batch_and_a_finished_games_mask_is_zero():
    from p13agents.core.play import play
    from p13env.game.deal import as_decks

    agent = Counts()
    steps = play([p13agents.load(agent)], Rules(), as_decks(range(9))).records["steps"]
    assert agent.calls == [(steps > move).tolist() for move in range(steps.max())]
    assert len(set(steps)) > 1


@pytest.mark.parametrize("task", ["hand3", "memory"])
def test_every_loaded_agent_has_new_games(task):
    names = [name for name in built_in_for(Rules()) if name not in ("random", "search")]
    for spec in [*names, "search[effort=2]", Counts, OneByOne]:
        agent, starts = (
            p13agents.load(spec, task=task),
            [State(deal, task=task) for deal in range(3)],
        )
        games, policy = States(starts), agent.new_games(3, np.random.default_rng(0))
        while not games.over.all():
            games.step(policy(games.observations(), games.masks()))
        assert games.keys() == [play_out(start, [agent])[-1].key() for start in starts]
    with pytest.raises(InputError, match="for 3 games"):
        policy(games.observations()[:2], games.masks()[:2])


def test_a_tracked_agent_refuses_a_batch_in_which_one_row_turns_to_another_game():
    policy = p13agents.load("careful", task="memory").new_games(2)
    states = States([State(deal, task="memory") for deal in (1, 2)])
    states.step(policy(states.observations(), states.masks()))
    states.step(policy(states.observations(), states.masks()))
    swapped = states[np.array([0, 0])]
    with pytest.raises(InputError, match="has a gap"):
        policy(swapped.observations(), swapped.masks())
