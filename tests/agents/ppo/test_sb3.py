import io
import pickle
import warnings
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import pick, python
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import p13agents
from p13agents.ppo import RankPolicy, make_vec_env
from p13agents.ppo.mlp import FlatPolicy
from p13agents.ppo.rank_network.graph import build_graph
from p13env import Deal, InputError, State
from p13env.wrappers import MaskInObservation

QUICK = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


def make(**options):
    return gym.make("Pyramid13-v0", **options)


def positions(moves=12):
    env, rng = make_vec_env(64), np.random.default_rng(0)
    env.reset()
    for _ in range(moves):
        observations = env.step(pick(env.action_masks(), rng))[0]
    return observations, env.action_masks()


@pytest.mark.parametrize("name", ["hand_size", "goal", "sight", "task", "reward", "deals"])
def test_a_setting_that_would_have_no_effect_is_refused(name):
    env = VecNormalize(make_vec_env(2))
    with pytest.raises(InputError, match="is fixed"):
        env.set_attr(name, 3)
    env.set_attr("stage", 3)
    assert env.get_attr("stage") == [3, 3] and not env.has_attr(name)


def test_sb3s_checker_has_no_warning():
    with warnings.catch_warnings(action="error"):
        check_env(make().unwrapped)
        check_env(p13agents.seat_env("greedy"))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_sb3_contribs_own_recipe_under_subprocesses(method):
    Path("script.py").write_text(f"""
import p13env
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv
if __name__ == "__main__":
    env = make_vec_env("Pyramid13-v0", 2, env_kwargs={{"illegal": "raise"}},
        vec_env_cls=SubprocVecEnv, vec_env_kwargs={{"start_method": {method!r}}})
    print(MaskablePPO("MlpPolicy", env, n_steps=64).learn(128).num_timesteps)
    env.close()
""")
    assert python("script.py") == "128\n"


def test_our_vec_env_gives_what_dummy_gives():
    ours = make_vec_env(4, max_episode_steps=27)
    theirs = DummyVecEnv([lambda: Monitor(make(max_episode_steps=27))] * 4)
    theirs._seeds = list(ours.seed(5))
    rng, kept = np.random.default_rng(0), []
    np.testing.assert_array_equal(ours.reset(), theirs.reset(), strict=True)
    for _ in range(90):
        masks = np.stack(ours.env_method("action_masks"))
        np.testing.assert_array_equal(masks, theirs.env_method("action_masks"), strict=True)
        actions = pick(masks, rng)
        kept.append((ours.step(actions), theirs.step(actions)))
    for mine, expected in kept:
        for info in (*mine[3], *expected[3]):
            if "episode" in info:
                info["episode"] = round(info["episode"]["r"], 5), info["episode"]["l"]
        np.testing.assert_equal(mine[:3], expected[:3])
        np.testing.assert_equal(mine[3], expected[3])
    assert any(info["TimeLimit.truncated"] for step, _ in kept for info in step[3])


def test_neighbouring_seeds_share_no_deals_and_avoid_the_test_deals():
    first, second = (set(make_vec_env(512).seed(seed)) for seed in (0, 1))
    assert len(first | second) == 1024 and min(first | second) >= 2**52


def test_moves_are_wired_to_exactly_the_legal_actions():
    for moves in (1, 12, 24):
        observations, masks = positions(moves)
        slots = build_graph(observations, True).moves[3]
        assert sorted(slots[slots < masks.size]) == np.flatnonzero(masks).tolist()


def test_the_lean_mlp_has_the_stock_ones_outputs_and_gradients():
    env, (observations, masks) = make_vec_env(1), positions()
    stock, lean = (MaskablePPO(kind, env, seed=0).policy for kind in ("MlpPolicy", FlatPolicy))
    actions, results = torch.tensor(masks.argmax(1)), []
    for policy in (stock, lean):
        outputs = policy.evaluate_actions(torch.tensor(observations).to(torch.int8), actions, masks)
        sum(output.sum() for output in outputs).backward()
        results.append([*outputs, *(weight.grad for weight in policy.parameters())])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_the_network_sees_a_mirrored_pyramid_alike():
    ranks = Deal.from_seed(3).ranks
    rows = [ranks[row * (row + 1) // 2 :][: row + 1] for row in range(7)]
    mirrored = [rank for row in rows for rank in reversed(row)] + list(ranks[28:])
    observations = torch.tensor(np.array([State(deal).observation() for deal in (ranks, mirrored)]))
    logits, values = p13agents.load("ppo").network.policy.network(observations)
    torch.testing.assert_close(logits[0].sort()[0], logits[1].sort()[0], atol=1e-3, rtol=0)
    torch.testing.assert_close(values[0], values[1], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("algorithm", "policy", "settings"),
    [(MaskablePPO, "MlpPolicy", {}), (PPO, "MlpPolicy", {"net_arch": {"pi": [9], "vf": [5]}}),
     (MaskablePPO, "MlpPolicy", {"activation_fn": torch.nn.ReLU, "net_arch": [32]}),
     (MaskablePPO, RankPolicy, {"width": 16, "rounds": 1})],
)  # fmt: skip
def test_a_saved_model_plays_alike_without_unpickling(algorithm, policy, settings, monkeypatch):
    env = make(illegal="raise" if algorithm is MaskablePPO else "ignore")
    model = algorithm(policy, env, policy_kwargs=settings, **QUICK).learn(64)
    model.save("model.zip")
    monkeypatch.setattr("cloudpickle.loads", None)
    observations, masks = positions()
    actions = p13agents.load("model.zip").act(observations, masks).tolist()
    assert actions == p13agents.from_sb3(model).act(observations, masks).tolist()
    if algorithm is MaskablePPO:
        assert (
            actions
            == model.predict(observations, deterministic=True, action_masks=masks)[0].tolist()
        )


def test_other_policies_need_allow_pickle():
    MaskablePPO("MultiInputPolicy", MaskInObservation(make()), **QUICK).save("model.zip")
    with pytest.raises(InputError, match="--allow-pickle"):
        p13agents.load("model.zip")
    observations, masks = positions()
    assert masks[
        range(64), p13agents.load("model.zip", allow_pickle=True).act(observations, masks)
    ].all()


class Touch:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_code_among_the_weights_is_not_run(tiny_run):
    buffer = io.BytesIO()
    torch.save({"a": Touch()}, buffer)
    with zipfile.ZipFile(tiny_run / "model.zip") as old, zipfile.ZipFile("model.zip", "w") as new:
        new.writestr("data", old.read("data"))
        new.writestr("policy.pth", buffer.getvalue())
    Path("plain.pkl").write_bytes(pickle.dumps(Touch()))
    for name in ("model.zip", "plain.pkl"):
        with pytest.raises(InputError):
            p13agents.load(name)
    assert not Path("ran").exists()


def test_a_normalised_model_is_played_normalised_or_refused():
    env = VecNormalize(make_vec_env(2))
    model = MaskablePPO("MlpPolicy", env, **QUICK).learn(64)
    observations, masks = positions()
    expected = model.predict(
        env.normalize_obs(observations), deterministic=True, action_masks=masks
    )[0]
    for transform in (None, env.normalize_obs):
        assert (
            p13agents.from_sb3(model, transform).act(observations, masks).tolist()
            == expected.tolist()
        )
    model.save("model.zip")
    with pytest.raises(InputError, match="VecNormalize"):
        p13agents.load("model.zip")


def test_int8_is_refused_where_normalised_observations_would_be_stored_in_it():
    stacked = VecFrameStack(VecNormalize(make_vec_env(2, dtype="uint8")), 2)
    for env in (VecNormalize(make_vec_env(2, dtype="int8")), stacked):
        with pytest.raises(InputError, match="leave dtype out"):
            MaskablePPO("MlpPolicy", env, **QUICK).learn(1)
    env = VecNormalize(make_vec_env(2, dtype="int8"), norm_obs=False)
    assert MaskablePPO("MlpPolicy", env, **QUICK).learn(1).rollout_buffer.observations.max() == 1


def test_no_rounding_of_a_running_sum_draws_a_masked_action(monkeypatch):
    import torch

    from p13agents.ppo.lean_policy import choose_actions

    cumsum = torch.Tensor.cumsum
    drift = torch.arange(58) * 1e-6  # a GPU adds in another order for each entry
    monkeypatch.setattr(torch.Tensor, "cumsum", lambda tensor, axis: cumsum(tensor, axis) + drift)
    monkeypatch.setattr(torch, "rand", lambda *shape, device: torch.tensor([[0.0], [1 - 1e-7]]))
    masks = np.zeros((2, 58), bool)
    masks[:, [20, 30]] = True
    actions, _ = choose_actions(torch.zeros(2, 58), masks, deterministic=False)
    assert actions.tolist() == [30, 20]
