import numpy as np
import pytest
import torch

from p13agents.baselines import dqn
from p13env import State, States


def test_a_transition_sums_its_rewards_up_to_the_end_of_its_episode():
    settings = dqn.Settings(n_envs=2, buffer_size=16, gamma=0.5, return_steps=3, batch_size=400)
    buffer = dqn.ReplayBuffer(settings, torch.device("cpu"))
    torch.manual_seed(0)
    rewards = torch.rand(21, 2)
    dones = torch.rand(21, 2) < 0.3
    for t in range(21):
        assert buffer.can_sample == (t > 3)
        step = {"observation": t, "mask": t, "action": torch.arange(2)}
        buffer.add(**step, reward=rewards[t], done=dones[t])

    batch = buffer.sample()
    starts = batch.observations[:, 0].tolist()
    assert set(starts) == set(range(13, 18))  # the last 8 rows, without the last 3
    assert torch.equal(batch.next_observations, batch.observations + 3)
    for row, (start, game) in enumerate(zip(starts, batch.actions.tolist(), strict=True)):
        ends = [t for t in range(start, start + 3) if dones[t, game]]
        last = min(ends, default=start + 2)
        total = sum(0.5 ** (t - start) * rewards[t, game] for t in range(start, last + 1))
        assert batch.returns[row] == pytest.approx(total)
        assert batch.discounts[row] == (0 if ends else 0.125)


def test_a_targets_mean_is_the_return_plus_the_best_legal_value():
    torch.manual_seed(0)
    network = dqn.make_network(dqn.Settings())
    network.action_head.weight.data *= 100
    games = States(State(deal, task="hand3") for deal in range(16))
    observations, masks = torch.tensor(games.observations()), torch.tensor(games.masks())
    returns, discounts = torch.rand(16) / 5, 0.9 * (torch.arange(16) % 2)
    batch = dqn.Transitions(observations, None, returns, discounts, observations, masks)

    targets = dqn.target_distributions(network, batch)
    q_values = network(observations).detach()
    best_legal = q_values.masked_fill(masks == 0, -np.inf).amax(dim=1)
    assert (best_legal < q_values.amax(dim=1) - 0.01).any()
    assert torch.allclose(targets.sum(dim=1), torch.ones(16))
    assert torch.allclose(targets @ network.atoms, returns + discounts * best_legal, atol=1e-5)
