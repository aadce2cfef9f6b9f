"""Users' own agents: how they learn the rules, and what becomes of their errors."""

import asyncio
import pickle

import numpy as np
import pytest
from helpers import ask

import p13agents
from p13agents.core.play import play
from p13agents.loading import CannotPlayError, agent_for
from p13env import Rules, State
from p13env.game.deal import as_decks

HAND3 = Rules(hand_size=3)


def nth_legal(mask, rules):
    return np.flatnonzero(mask)[rules.hand_size - 1]


def last(observation, mask, rules):
    return nth_legal(mask, rules)


def first(rules, observation, mask, /):
    return nth_legal(mask, rules)


def by_keyword(observation, mask, *, rules):
    return nth_legal(mask, rules)


class Built:
    def __init__(self, rules):
        self.rules = rules

    def __call__(self, observation, mask):
        return nth_legal(mask, self.rules)


class Batched:
    version = "7"

    def act(self, observations, masks, rules):
        return [nth_legal(mask, rules) for mask in masks]


class Remembering:
    def new_game(self, rng, rules):
        return Built(rules)


class RememberingInBatches:
    def new_games(self, count, rng, rules):
        return lambda observations, masks: [nth_legal(mask, rules) for mask in masks]


@pytest.mark.parametrize(
    "spec", [last, first, by_keyword, Built, Batched, Remembering(), RememberingInBatches]
)
def test_code_that_requires_the_rules_is_handed_them(spec):
    state = State(1, hand_size=3)
    agent = pickle.loads(pickle.dumps(p13agents.load(spec, task="hand3")))
    assert ask(agent, state) == np.flatnonzero(state.mask())[2]


def test_a_parameter_with_a_default_is_left_alone_and_a_version_is_kept():
    def agent(observation, mask, rules="mine"):
        return mask.argmax() if rules == "mine" else -1

    assert ask(p13agents.load(agent), State(1)) == State(1).mask().argmax()
    assert agent_for(Batched, HAND3).about.version == "7"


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


def test_an_agent_for_other_rules_is_told_from_a_mistake():
    def at_a_table(observation, mask, rules):
        return mask.argmax()

    at_a_table.sees_table = True
    for spec in ("duel", at_a_table):
        with pytest.raises(CannotPlayError, match="cannot play solo"):
            agent_for(spec, HAND3)


def test_which_kinds_have_no_track():
    kinds = [agent_for(spec, HAND3).about.kind for spec in ("tips", "search[effort=8]", last)]
    assert kinds == ["scripted", "search", None]


def test_a_notice_names_both_tasks(capsys):
    p13agents.load("ppo-hand3", task="hand2")
    assert "(the task hand3) than it plays (the task hand2)" in capsys.readouterr().err
