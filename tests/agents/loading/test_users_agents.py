"""Users' own agents: how they are adapted, and how they learn the rules."""

import pickle

import numpy as np
import pytest
from helpers import ask

import p13agents
import p13env
from p13agents.core.play import play as play_games
from p13agents.heuristics import Careful
from p13agents.loading import agent_for
from p13agents.loading.requirements import CannotPlayError
from p13env import InputError, Rules, State
from p13env.game.deal import as_decks
from p13env.plain.variant import rules_from

HAND3 = Rules(hand_size=3)


def play(spec, task, deals):
    rules = rules_from({"task": task})
    played = play_games([agent_for(spec, rules)], rules, as_decks(deals))
    assert not played.faults
    return played.records


def by_new_game(agent, state):
    policy, actions = agent.new_game(np.random.default_rng(0)), []
    while not state.over:
        actions.append(policy(state.observation(), state.mask()))
        state.step(actions[-1])
    return actions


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


class Nth:
    place, largest_batch = 0, 0

    def act(self, observations, masks):
        self.largest_batch = max(self.largest_batch, len(masks))
        return [np.flatnonzero(mask)[self.place] for mask in masks]


def test_an_object_with_act_alone_gains_new_game_and_still_plays_in_batches():
    own = Nth()
    agent = p13agents.load(own)
    own.place = -1
    games = play(agent, "classic", [1, 2, 3])
    assert own.largest_batch == 3
    actions = by_new_game(pickle.loads(pickle.dumps(agent)), State(1))
    assert actions == games["actions"][0, : games["steps"][0]].tolist()


def test_a_users_agent_gets_the_tracker_only_if_asked_and_then_has_no_track():
    unseen = []

    class Counting:
        def act(self, observations, masks):
            unseen.extend(len(p13env.decode(seen).unseen) for seen in observations)
            return masks.argmax(1)

    memory, deals = rules_from({"task": "memory"}), [1, 2, 3]
    play(Counting, "memory", deals)
    assert not any(unseen) and not agent_for(Counting, memory).about.kind
    unseen.clear()
    play(Counting, "hand3", deals)
    expected = unseen.copy()
    unseen.clear()
    tracked = p13agents.load(Counting, task="memory", tracker=True)
    play(tracked, "memory", deals)
    assert unseen == expected and any(unseen)
    assert [agent_for(it, memory).about.kind for it in (tracked, Careful())] == ["tracker"] * 2
    assert by_new_game(tracked, State(1, task="memory"))
    with pytest.raises(InputError, match="new_game"):
        tracked.act(State(1).observation()[None], State(1).mask()[None])
