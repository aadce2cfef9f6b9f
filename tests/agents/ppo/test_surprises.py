"""The rollout buffer that samples steps by their surprise."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from p13agents.ppo import make_vec_env
from p13agents.ppo.surprises import SurpriseBuffer, draw_by_size

SMALL = {"n_steps": 8, "batch_size": 16, "n_epochs": 2, "learning_rate": 0.01, "seed": 0}


def test_moves_are_drawn_with_the_chances_that_they_are_weighted_by():
    np.random.seed(0)
    numbers = np.array([0, 0, 0.1, -0.1, 0.5, -1, 30, -30])
    draws = [draw_by_size(numbers, 4) for _ in range(3000)]
    assert all(len(set(drawn)) == 4 for drawn, _ in draws)
    shares = np.bincount(np.concatenate([drawn for drawn, _ in draws])) / len(draws)
    assert shares == pytest.approx(draws[0][1], abs=0.03)
    assert 0 < shares[0] < shares[5] < shares[6] == 1
    assert draw_by_size(np.zeros(8), 4)[1].tolist() == [0.5] * 8


def surprises(share, value_lambda=0.0):
    arguments = {"share": share, "value_lambda": value_lambda}
    return {"rollout_buffer_class": SurpriseBuffer, "rollout_buffer_kwargs": arguments}


def test_the_policy_and_the_critic_each_get_sb3s_targets_for_their_own_lambda():
    def rollout(**options):
        model = MaskablePPO("MlpPolicy", make_vec_env(4), n_steps=64, seed=0, **options)
        model.train = lambda: None
        return model.learn(1).rollout_buffer

    ours = rollout(gae_lambda=0.5, **surprises(1, 0.9))
    assert np.array_equal(ours.advantages, rollout(gae_lambda=0.5).advantages)
    batch, far = next(ours.get()), rollout(gae_lambda=0.9)
    assert np.array_equal(np.sort(batch.returns.flatten()), np.sort(far.returns.ravel()))


def test_learning_from_a_share_of_the_moves_keeps_the_mean_advantage_and_error():
    options = {"n_steps": 16, "n_epochs": 1, "seed": 0} | surprises(0.25)
    buffer = MaskablePPO("MlpPolicy", make_vec_env(8), **options).learn(1).rollout_buffer
    buffer.advantages[:], buffer.errors[:] = np.random.exponential(size=(2, 16, 8)) ** 3
    batches = [batch for _ in range(100) for batch in buffer.get(16)]
    assert len(batches) == 200 and {len(batch.actions) for batch in batches} == {16}
    errors = torch.cat([batch.returns - batch.old_values for batch in batches])
    assert errors.mean().item() == pytest.approx(buffer.errors.mean(), rel=0.03)
    advantages = torch.cat([batch.advantages for batch in batches])
    assert advantages.mean().item() == pytest.approx(buffer.advantages.mean(), rel=0.03)
    assert all(b.action_masks.gather(1, b.actions.long()).all() for b in batches)


def test_learning_from_every_move_takes_sb3s_own_batches():
    stock, ours = (
        MaskablePPO("MlpPolicy", make_vec_env(5), **SMALL, **changes).learn(1).policy.state_dict()
        for changes in ({}, surprises(1))
    )
    torch.testing.assert_close(ours, stock, atol=0, rtol=0)
