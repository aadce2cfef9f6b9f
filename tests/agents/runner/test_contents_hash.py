"""The hash that tells a user's agent from a changed one."""

import enum
import functools
import typing

import numpy as np
import pytest

from p13agents.loading import adapting
from p13agents.runner.shipping import contents_hash
from p13env import Rules


def agent_with(value):
    """Each call makes new classes, to which cloudpickle gives new random ids."""
    Item = typing.TypeVar("Item")

    class Mood(enum.Enum):
        BOLD = 1

    class Mine(typing.Generic[Item]):
        mood = Mood.BOLD

        def act(self, observations, masks):
            return masks.argmax(axis=1)

    agent = Mine()
    agent.value = value
    return agent


SHARED = ([1], [2])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("0" * 32, "f" * 32),
        ((1, 23), (12, 3)),
        ((b"a", b"bc"), (b"ab", b"c")),
        (((1, 2), 3), (1, (2, 3))),
        ((None, 1), (1, None)),
        ([*SHARED, SHARED[0]], [*SHARED, SHARED[1]]),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (np.zeros(2, np.int32), np.zeros(2, np.float32)),
        (min, max),
    ],
)
def test_agents_that_differ_get_two_hashes_and_equal_ones_one(first, second):
    digest = contents_hash(agent_with(first))
    assert digest and digest == contents_hash(agent_with(first))
    assert contents_hash(agent_with(second)) not in (digest, None)


def test_the_names_of_our_adapters_do_not_count(monkeypatch):
    begin = adapting.adapt(lambda observation, mask: mask.argmax(), Rules()).begin
    assert isinstance(begin, functools.partial)
    before = contents_hash(begin)
    monkeypatch.setattr(begin.func, "__qualname__", "renamed")
    monkeypatch.setattr(adapting, "renamed", begin.func, raising=False)
    assert before and contents_hash(begin) == before
