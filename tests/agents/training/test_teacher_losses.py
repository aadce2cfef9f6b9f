"""What the teacher's extra losses do to a policy."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import pick
from rank_policies import new_policy, played

import p13agents
from p13agents.heuristics.lookahead import safe_masks
from p13agents.training.config import make_config
from p13agents.training.teacher import move_values, teach
from p13env import Rules, State, sample_state


def take_lessons(policy, config, seen, masks):
    teach(policy, config, np.random.RandomState(0))
    for _ in range(20):
        parts = policy.evaluate_actions(seen, torch.tensor(masks.argmax(1)), torch.tensor(masks))
        policy.optimizer.zero_grad()
        (0 * sum(part.sum() for part in parts)).backward()  # the lessons alone
        policy.optimizer.step()


def test_the_teacher_moves_probability_off_moves_that_fail_the_check():
    observations, masks = played(hand_size=5)
    safe = safe_masks(observations, Rules())
    failing = torch.tensor((masks != 0) & ~safe & safe.any(1, keepdims=True))
    policy, seen = new_policy(width=16, rounds=1), torch.tensor(observations)

    def on_failing_moves():
        probabilities = policy.get_distribution(seen, masks).distribution.probs
        return probabilities[failing].sum().item()

    before = on_failing_moves()
    take_lessons(policy, make_config({"teacher": 1.0}), seen, masks)
    assert before > 1 and on_failing_moves() < before / 2


def test_looking_ahead_moves_probability_to_the_moves_that_the_critic_prefers():
    config = make_config({"task": "open3", "teacher": 1e-9, "lookahead": 1.0})
    observations, masks = played("open")
    policy, seen = new_policy(width=16, rounds=1, sight="open"), torch.tensor(observations)
    policy.predict_values = p13agents.load("ppo", task="open3").network.policy.predict_values
    safe = safe_masks(observations, config.rules)
    values = move_values(policy, observations, safe, config, np.random.RandomState(0))
    with_choice = safe.sum(1) > 1

    def regret():
        chances = policy.get_distribution(seen, safe).distribution.probs
        return (values.max(1).values - (chances * values).sum(1))[with_choice].mean().item()

    before = regret()
    take_lessons(policy, config, seen, masks)
    assert before > 0.01 and regret() < 0.7 * before


@pytest.mark.parametrize("task", ["open2", "hand2"])
def test_a_moves_value_is_its_reward_and_the_critics_view_of_what_follows(task):
    """Behind a hidden stock, one sampled next card serves all the moves of a position."""
    config = make_config({"task": task, "gamma": 0.5})
    policy, state = p13agents.load("ppo", task=task).network.policy, State(3, task=task)
    rng, drew_by_sample = np.random.default_rng(0), False
    env = gym.make(config.rules.task).unwrapped
    random = np.random.RandomState(0)

    def by_stepping(start):
        values = np.zeros(58)
        for action in np.flatnonzero(start.mask()):
            env.set_state(start)
            after, reward, over, *_ = env.step(action)
            later = policy.predict_values(torch.tensor(after)[None]).item()
            values[action] = reward + 0.5 * later * (not over)
        return values * (start.mask().sum() > 1)

    for _ in range(25 if task == "open2" else 3):
        seen, legal = state.observation()[None], state.mask()[None] != 0
        found = move_values(policy, seen, legal, config, random)[0].numpy()
        if not np.allclose(found, by_stepping(state), atol=1e-4):
            drew_by_sample = True
            guesses = (sample_state(seen[0], rng, task=task) for _ in range(300))
            assert any(np.allclose(found, by_stepping(guess), atol=1e-4) for guess in guesses)
        state.step(int(pick(state.mask(), rng)))
    assert drew_by_sample == (task == "hand2")
