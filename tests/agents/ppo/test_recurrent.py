"""Masked recurrent PPO."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env as sb3_vec_env

import p13agents
from p13agents.ppo import RecurrentMaskablePPO, RecurrentRankPolicy, make_vec_env
from p13env import InputError, State


class Recall(gym.Env):
    """Name at the third step the cue that the first showed. Action 2 is never allowed."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = int(self.np_random.integers(2)), 0
        return np.array([2 * self.cue - 1], np.float32), {}

    def action_masks(self):
        return np.array([True, self.steps == 2, False])  # so that no action can carry the cue

    def step(self, action):
        assert self.action_masks()[action]
        self.steps += 1
        over = self.steps == 3
        return np.zeros(1, np.float32), float(over and action == self.cue), over, False, {}


def small_model(**changes):
    options = {"n_steps": 12, "batch_size": 48, "n_epochs": 1, "seed": 0, "device": "cpu"}
    env = make_vec_env(8, task="memory")
    settings = {"width": 16, "rounds": 1, "memory_width": 8}
    model = RecurrentMaskablePPO(
        RecurrentRankPolicy, env, policy_kwargs=settings, **options | changes
    )
    torch.nn.init.normal_(model.policy.network.logit.weight, std=3)
    return model


def test_it_learns_to_remember_under_the_mask_and_its_file_does_too():
    settings = {"lstm_hidden_size": 16, "net_arch": [16]}
    model = RecurrentMaskablePPO(
        "MlpLstmPolicy", sb3_vec_env(Recall, 16, 0), 0.01, 8, 128, 2, policy_kwargs=settings, seed=0
    )
    model.learn(5000).save("model.zip")
    loaded = RecurrentMaskablePPO.load("model.zip", env=sb3_vec_env(Recall, 4, 1))
    assert evaluate_policy(loaded, loaded.env, 100)[0] == 1  # a guess gets 0.5
    loaded.learn(1)


def test_the_defaults_take_a_gradient_step_for_each_batch_size_of_moves():
    settings = {"lstm_hidden_size": 4, "net_arch": []}
    model = RecurrentMaskablePPO("MlpLstmPolicy", Recall(), policy_kwargs=settings)
    model.train = lambda: None
    batches = list(model.learn(1).rollout_buffer.get(model.batch_size))
    assert [len(batch.actions) for batch in batches] == [64] * 32
    taken = torch.cat([batch.old_values for batch in batches]).sort().values
    assert taken.tolist() == sorted(model.rollout_buffer.values.ravel())


@pytest.mark.parametrize("batch_size", [48, 6])
def test_learning_sees_the_same_memory_as_playing_did(batch_size):
    model = small_model(learning_rate=0.0, batch_size=batch_size)
    ended = 0
    for _ in range(5):
        model.learn(1, reset_num_timesteps=False)
        ended += model.rollout_buffer.episode_starts[1:].sum()
        for batch in model.rollout_buffer.get(batch_size):
            values, log_probs, _ = model.policy.evaluate_actions(
                batch.observations, batch.actions, batch.action_masks
            )
            torch.testing.assert_close(log_probs, batch.old_log_prob, atol=1e-4, rtol=0)
            torch.testing.assert_close(values[:, 0], batch.old_values, atol=1e-5, rtol=0)
    assert ended >= 8


def test_a_new_game_wipes_the_memory():
    policy, state = small_model().policy, State(1, task="memory")
    options = {"deterministic": True, "action_masks": state.mask()}
    fresh = policy.predict(state.observation(), **options)[1]
    again = policy.predict(state.observation(), fresh, np.array([True]), **options)[1]
    going_on = policy.predict(state.observation(), fresh, np.array([False]), **options)[1]
    assert (again[0] == fresh[0]).all() and not (going_on[0] == fresh[0]).all()


def test_a_cut_episode_is_valued_as_if_it_went_on():
    env = sb3_vec_env(lambda: gym.wrappers.TimeLimit(Recall(), 2), 2, 0)
    model = RecurrentMaskablePPO("MlpLstmPolicy", env, 0.0, 4, 8, 1, gamma=0.5)
    torch.nn.init.zeros_(model.policy.value_net.weight)
    torch.nn.init.constant_(model.policy.value_net.bias, 3)
    assert model.learn(1).rollout_buffer.rewards[:, 0].tolist() == [0, 1.5, 0, 1.5]


def test_a_model_plays_alike_live_from_its_file_and_one_game_at_a_time(monkeypatch):
    model = small_model().learn(1)
    model.save("model.zip")
    monkeypatch.setattr("cloudpickle.loads", None)
    agents = {"live": model, "file": "model.zip"}
    rows = p13agents.evaluate(agents, 4, 0, task="memory", workers=0, ceiling=False).games
    for deal in range(4):
        state, memory = State(deal, task="memory"), None
        policy = p13agents.load("model.zip", task="memory").new_game(np.random.default_rng(0))
        steps = 0
        while state.mask().any():
            action, memory = model.predict(state.observation(), memory, None, True, state.mask())
            assert policy(state.observation(), state.mask()) == action
            state.step(action)
            steps += 1
        outcomes = [(row["score"], row["steps"]) for row in rows if row["deal"] == deal]
        assert outcomes == [(state.score, steps)] * 2


def test_a_policy_and_an_algorithm_that_do_not_fit_are_named():
    env = make_vec_env(2, task="memory")
    with pytest.raises(InputError, match="RecurrentMaskablePPO"):
        MaskablePPO(RecurrentRankPolicy, env).learn(1)
    with pytest.raises(InputError, match="recurrent policy"):
        RecurrentMaskablePPO(p13agents.ppo.RankPolicy, env)
