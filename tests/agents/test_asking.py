"""Users' own agents: how they learn the rules, and what becomes of their errors."""

import asyncio
import pickle

import numpy as np
import pytest

import p13agents
from p13agents.playing.loading import CannotPlayError, resolve
from p13agents.playing.one_game import ask, new_player
from p13env import Rules, State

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


@pytest.mark.parametrize("spec", [last, first, by_keyword, Built, Batched, Remembering()])
def test_code_that_requires_the_rules_is_handed_them(spec):
    state = State(1, hand_size=3)
    agent = pickle.loads(pickle.dumps(p13agents.load(spec, task="hand3")))
    assert ask(agent, "mine", state) == np.flatnonzero(state.mask())[2]


def test_a_parameter_with_a_default_is_left_alone_and_a_version_is_kept():
    def agent(observation, mask, rules="mine"):
        return mask.argmax() if rules == "mine" else -1

    assert ask(p13agents.load(agent), "mine", State(1)) == State(1).mask().argmax()
    assert resolve(Batched, HAND3).identity == {"version": "7"}


class MuteError(Exception):
    def __str__(self):
        return self.never_set


class Unprintable:
    def __repr__(self):
        raise MuteError


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("error", [MuteError, asyncio.CancelledError, GeneratorExit, SystemExit])
def test_whatever_an_agent_raises_loses_one_game_and_leaves_its_traceback(error, batched):
    states = [State(seed) for seed in range(3)]

    def fragile(observation, mask):
        if (observation == states[1].observation()).all():
            raise error
        return mask.argmax()

    class InBatches:
        def act(self, observations, masks):
            return list(map(fragile, observations, masks))

    player = new_player(p13agents.load(InBatches if batched else fragile))
    seen = np.array([s.observation() for s in states]), np.array([s.mask() for s in states])
    _, faults = player.choose(np.array([10, 11, 12]), *seen)
    assert list(faults) == [1] and error.__name__ in faults[1]
    assert list(player.tracebacks) == [11]
    assert "raise error" in player.tracebacks[11] and "player.py" not in player.tracebacks[11]


def test_an_answer_that_cannot_be_printed_loses_its_game_and_ctrl_c_stops_all():
    def interrupted(observation, mask):
        raise KeyboardInterrupt

    asked = np.array([0]), State(1).observation()[None], State(1).mask()[None]
    assert list(new_player(p13agents.load(lambda o, m: Unprintable())).choose(*asked)[1]) == [0]
    with pytest.raises(KeyboardInterrupt):
        new_player(p13agents.load(interrupted)).choose(*asked)


def test_an_agent_for_other_rules_is_told_from_a_mistake():
    def at_a_table(observation, mask, rules):
        return mask.argmax()

    at_a_table.sees_table = True
    for spec in ("duel", at_a_table):
        with pytest.raises(CannotPlayError, match="cannot play solo"):
            resolve(spec, HAND3)


def test_what_is_listed_apart():
    kinds = [resolve(spec, HAND3).apart for spec in ("tips", "search[effort=8]", last)]
    assert kinds == ["scripted", "search", ""]


def test_a_notice_names_both_tasks(capsys):
    p13agents.load("ppo-hand3", task="hand2")
    assert "(the task hand3) than it plays (the task hand2)" in capsys.readouterr().err
