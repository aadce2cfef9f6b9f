"""Training with bfloat16 products."""

import gymnasium as gym
import pytest
import torch

from p13agents import nn
from p13agents.support import precision
from p13env import InputError

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("name", "cpu_has_it", "dtype"),
    [
        ("auto", True, torch.bfloat16),
        ("auto", False, torch.float32),
        ("float32", True, torch.float32),
        ("bfloat16", False, torch.bfloat16),
    ],
)
def test_products_take_the_chosen_type_inside_the_block_alone(name, cpu_has_it, dtype, monkeypatch):
    monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: cpu_has_it)
    block = precision.choose_precision(name, CPU)
    matrix = torch.eye(2)
    for _ in range(2):
        with block:
            assert (matrix @ matrix).dtype == dtype
        assert (matrix @ matrix).dtype == torch.float32


def test_another_name_is_refused():
    with pytest.raises(InputError, match="bfloat16"):
        precision.choose_precision("half", CPU)


def test_the_counts_a_long_memory_and_small_advantages_survive_bfloat16():
    torch.manual_seed(0)
    observations, _ = gym.make_vec("Pyramid13-v0", 4).reset(seed=0)
    observations = torch.as_tensor(observations)
    network = nn.RecurrentQNetwork()
    network.network.value.bias.data.fill_(100)
    counts = network.network.encoder.counts
    _, state = network(observations)
    state[..., : nn.MEMORY_WIDTH] = 1

    with precision.choose_precision("bfloat16", CPU):
        inputs = counts(observations)
        q_values, next_state = network(observations, state)

    assert all(map(torch.equal, inputs, counts(observations)))
    _, exact_state = network(observations, state)
    assert torch.allclose(1 - next_state, 1 - exact_state, rtol=0.03)  # the shares forgotten
    assert (q_values.amax(1) > q_values.amin(1)).all()
