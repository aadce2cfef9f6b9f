"""Release 0.2.0 pickled the states that it sampled from a batch with blanks in their decks."""

import numpy as np
import pytest
from helpers import pick

from p13env import InputError, State, States
from p13env.plain.position import Position


def sample(moves_before, moves_after):
    rng = np.random.default_rng(moves_before)
    states = States([State(3, task="hand3")])
    for _ in range(moves_before):
        states.step(pick(states.masks(), rng))
    states = States.sample(states.observations(), 1, rng, task="hand3")
    for _ in range(moves_after):
        states.step(pick(states.masks(), rng))
    return states[0]


def as_release_0_2_stored(state):
    position = vars(Position.of_game(state._memory))
    if position["last_rank"] == 0:
        position["last_action"] = 0
    return state.__getstate__() | {"position": position}


def restored(stored):
    state = State.__new__(State)
    state.__setstate__(stored)
    return state


@pytest.mark.parametrize("moves_after", [0, 5])
@pytest.mark.parametrize("moves_before", [0, 12])
def test_a_stored_sample_opens_as_the_game_that_it_was(moves_before, moves_after):
    state = sample(moves_before, moves_after)
    stored = as_release_0_2_stored(state)
    assert 0 in stored["position"]["cards"]
    opened = restored(stored)
    assert (opened.key(), str(opened), opened.deal) == (state.key(), str(state), None)


@pytest.mark.parametrize(
    "damage",
    [
        lambda p: {"cards": [0, *p["cards"][1:]]},  # the apex is blank
        lambda p: {"cards": [*p["cards"][:-1], 0]},  # so is a card of the stock
        lambda p: {"cards": [p["cards"][1], *p["cards"][1:]]},
        lambda p: {"cards": [99, *p["cards"][1:]]},
        lambda p: {"cards": p["cards"][:40]},
        lambda p: {"cards": [0] * 52},
        lambda p: {"pile": [p["cards"][0], *p["pile"][1:]]},
        lambda p: {"pile": [0, *p["pile"]]},
        lambda p: {"hands": [p["hands"][0][1:]]},
        lambda p: {"dealt": True},
    ],
)
def test_a_damaged_sample_is_still_refused(damage):
    stored = as_release_0_2_stored(sample(12, 0))
    stored["position"] |= damage(stored["position"])
    with pytest.raises(InputError, match="damaged"):
        restored(stored)


def test_a_blank_in_a_full_deck_is_damage():
    stored = sample(12, 0).__getstate__()
    stored["position"]["cards"][28] = 0
    with pytest.raises(InputError, match="not one full deck"):
        restored(stored)
