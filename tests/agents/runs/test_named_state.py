"""Storing what a method names with `run.keep`."""

import json
from collections import deque, namedtuple

import numpy as np
import pytest
import torch

from p13agents.runs.state import pack_state, restore_state
from p13env import InputError

Transition = namedtuple("Transition", "observation reward")


def stored_and_restored(value, fresh):
    tensors = {}
    tree = json.loads(json.dumps(pack_state(value, tensors)))
    return restore_state(fresh, tree, tensors)


def test_buffers_and_generators_are_restored_in_place():
    def new_state():
        return {
            "replay": deque(maxlen=2),
            "priorities": np.zeros(2, np.float16),
            "temperature": torch.nn.Parameter(torch.zeros((), dtype=torch.bfloat16)),
            "rng": np.random.default_rng(0),
            "torch_rng": torch.Generator().manual_seed(0),
        }

    state, fresh = new_state(), new_state()
    state["replay"].append(Transition(torch.tensor([True, False]), np.float32(0.5)))
    state["priorities"][:] = [-np.inf, 3]
    state["temperature"].data += 2
    state["rng"].random(), torch.rand(1, generator=state["torch_rng"])
    state[3, "new"] = (None, float("inf"), 2**100, torch.zeros(0, 2))
    parts = dict(fresh)

    assert stored_and_restored(state, fresh) is fresh
    assert all(fresh[name] is part for name, part in parts.items())
    (transition,) = parts["replay"]
    assert transition.observation.tolist() == [True, False] and transition.reward.dtype == "float32"
    assert parts["priorities"].tolist() == [-np.inf, 3] and parts["temperature"] == 2
    assert parts["rng"].random() == state["rng"].random()
    assert torch.equal(parts["torch_rng"].get_state(), state["torch_rng"].get_state())
    assert fresh[3, "new"][:3] == (None, float("inf"), 2**100)


@pytest.mark.parametrize("value", [object(), [{1, 2}], np.array(["a"])])
def test_what_cannot_be_stored_is_refused(value):
    with pytest.raises(InputError, match="cannot be stored"):
        pack_state(value, {})
