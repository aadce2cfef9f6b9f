"""An SB3 model plays its own moves, or is refused before any game with advice that works."""

import pickle
import re
from pathlib import Path

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from helpers import ROOT
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import p13agents
from p13agents.ppo import RankPolicy
from p13env import TASKS, InputError, State
from p13env.wrappers import MaskInObservation, TopOnly

pytestmark = pytest.mark.filterwarnings("ignore")
ON_POLICY = {"n_steps": 8, "batch_size": 8}
OFF_POLICY = {"buffer_size": 16, "learning_starts": 4, "batch_size": 4}
SETTINGS = {
    A2C: {}, PPO: ON_POLICY, TRPO: ON_POLICY, MaskablePPO: ON_POLICY, RecurrentPPO: ON_POLICY,
    DQN: OFF_POLICY, QRDQN: OFF_POLICY, ARS: {"n_delta": 1, "zero_policy": False},
}  # fmt: skip
SOFTSIGN = {"activation_fn": torch.nn.Softsign}


def vec(wrap=lambda env: env, **options):
    return DummyVecEnv([lambda: wrap(gym.make("Pyramid13-v0", max_episode_steps=60, **options))])


def trained(env, algorithm=MaskablePPO, policy="MlpPolicy", **arguments):
    if policy is not RankPolicy:
        arguments.setdefault("net_arch", [8])
    model = algorithm(policy, env, policy_kwargs=arguments, seed=0, **SETTINGS[algorithm]).learn(16)
    with torch.no_grad():  # so that its moves depend on what it sees
        for weight in model.policy.parameters():
            weight.normal_(std=0.3)
    model.save("model.zip")
    return model


def best_legal_action(model, seen, mask):
    """By the model's own `predict`, with the masked outputs of its last layer pushed far down."""
    network = model.policy.q_net if isinstance(model, DQN) else model.policy.action_net
    *_, last = (layer for layer in network.modules() if isinstance(layer, torch.nn.Linear))
    with last.register_forward_hook(lambda _, __, scores: scores - 1e6 * torch.tensor(mask == 0)):
        return model.predict(seen, deterministic=True)[0]


def assert_own_moves(agent, model, env, **options):
    """Play a game in `env` by the agent, which must agree with the model's own `predict`."""
    if isinstance(normaliser := model.get_vec_normalize_env(), VecNormalize):
        normaliser.training = False
    env.seed(5)
    seen, state = env.reset(), State(5, **options)
    policy = pickle.loads(cloudpickle.dumps(agent)).new_game(np.random.default_rng(0))
    while not state.over:
        mask = state.mask()
        action = policy(state.observation(), mask)
        if isinstance(model, MaskablePPO):
            expected = model.predict(seen, deterministic=True, action_masks=mask[None])[0]
        else:
            expected = best_legal_action(model, seen, mask)
        assert mask[action] and action == expected[0]
        state.step(action)
        seen = env.step(np.array([action]))[0]


@pytest.mark.parametrize("algorithm", SETTINGS)
def test_every_algorithm_plays_its_own_moves_live_and_from_its_file(algorithm):
    recurrent = algorithm is RecurrentPPO
    settings = {"lstm_hidden_size": 8} if recurrent else {}
    model = trained(vec(), algorithm, "MlpLstmPolicy" if recurrent else "MlpPolicy", **settings)
    for agent in (p13agents.load(model), p13agents.load("model.zip", allow_pickle=True)):
        policy, memory = agent.new_game(np.random.default_rng(0)), None
        for seed in range(12):
            seen = State(seed).observation()
            expected, memory = model.predict(seen, memory, deterministic=True)
            assert policy(seen, np.ones(58)) == expected
        result = p13agents.evaluate({"it": agent}, 2, ceiling=False, workers=0)
        assert not any(row["fault"] for row in result.games)


@pytest.mark.parametrize(
    ("algorithm", "settings"), [(MaskablePPO, {}), (MaskablePPO, SOFTSIGN), (DQN, {}), (ARS, {})]
)
def test_a_normalised_model_is_refused_without_its_statistics(algorithm, settings):
    env = VecNormalize(vec())
    model = trained(env, algorithm, **settings)
    env.save("stats.pkl")
    loaded = [algorithm.load("model.zip", new) for new in (None, vec(), VecNormalize(vec()))]
    for spec in ("model.zip", *loaded):
        with pytest.raises(InputError, match=r"VecNormalize\.load") as refusal:
            p13agents.load(spec, allow_pickle=True)
        assert "damaged" not in str(refusal.value)
    stats = VecNormalize.load("stats.pkl", vec())
    assert_own_moves(p13agents.from_sb3(loaded[0], stats.normalize_obs), model, env)
    assert_own_moves(p13agents.load(algorithm.load("model.zip", stats)), model, env)


def test_a_live_model_keeps_its_statistics_when_its_environment_is_gone():
    env = VecNormalize(vec())
    model = trained(env)
    env.close()
    model.env = None
    assert_own_moves(p13agents.load(model), model, env)


CHANGES = {
    "normalised": wrappers.NormalizeObservation,
    "rescaled": lambda env: wrappers.RescaleObservation(env, -1, 1),
    "doubled": lambda env: wrappers.TransformObservation(env, lambda o: 2 * o, None),
    "inverted": lambda env: wrappers.TransformObservation(env, lambda o: 1 - o, None),
    "reversed": lambda env: wrappers.TransformObservation(env, lambda o: o[::-1], None),
    "timed": wrappers.TimeAwareObservation,
    "with its mask": lambda env: wrappers.FlattenObservation(MaskInObservation(env)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_model_behind_a_wrapper_that_changes_observations_is_refused(change):
    model = trained(vec(CHANGES[change]))
    again = MaskablePPO.load("model.zip", vec(CHANGES[change]))
    for spec in ("model.zip", model, MaskablePPO.load("model.zip"), again):
        with pytest.raises(InputError, match=r"from_sb3\(model, transform\)"):
            p13agents.load(spec)


def test_the_advice_for_gymnasiums_normaliser_works():
    env = vec(wrappers.NormalizeObservation)
    model, stats = trained(env), env.envs[0].obs_rms
    env.envs[0].update_running_mean = False
    agent = p13agents.from_sb3(model, lambda seen: (seen - stats.mean) / np.sqrt(stats.var + 1e-8))
    assert_own_moves(agent, model, env)


def test_bounds_are_all_there_is_to_go_by_without_a_last_observation():
    model = trained(vec(wrappers.NormalizeObservation))
    model.save("model.zip", exclude=["_last_obs"])
    for spec in ("model.zip", model.policy):
        with pytest.raises(InputError, match="NormalizeObservation"):
            p13agents.load(spec)


@pytest.mark.parametrize("wrapper", [wrappers.DelayObservation, wrappers.MaxAndSkipObservation])
def test_a_live_model_that_saw_other_steps_observations_is_refused(wrapper):
    with pytest.raises(InputError, match="a wrapper changed"):
        p13agents.load(trained(vec(lambda env: wrapper(env, 2))))


def test_a_model_that_saw_pictures_has_them_scaled_as_in_training():
    def as_picture(env):
        space = gym.spaces.Box(0, 255, (1, 13, 60), np.uint8)
        return wrappers.TransformObservation(env, lambda o: np.uint8(o).reshape(1, 13, 60), space)

    model = trained(vec(as_picture))
    with pytest.raises(InputError, match="--allow-pickle"):
        p13agents.load("model.zip")
    for spec in ("model.zip", model):
        assert_own_moves(p13agents.load(spec, allow_pickle=True), model, vec(as_picture))


def test_a_wrapper_of_actions_is_refused():
    model = trained(vec(lambda env: wrappers.TransformAction(env, lambda a: 57 - a, None)), PPO)
    with pytest.raises(InputError, match="may change its actions"):
        p13agents.load(model)


WIDE = gym.spaces.Box(-np.inf, np.inf, (780,))
HARMLESS = {
    "rewards normalised": lambda: VecNormalize(vec(), norm_obs=False),
    "int8": lambda: vec(dtype=np.int8),
    "float64": lambda: vec(lambda env: wrappers.DtypeObservation(env, np.float64)),
    "rows": lambda: vec(lambda env: wrappers.ReshapeObservation(env, (13, 60))),
    "wide bounds": lambda: vec(lambda env: wrappers.TransformObservation(env, np.copy, WIDE)),
    "top only": lambda: vec(TopOnly),
}


@pytest.mark.parametrize("kind", HARMLESS)
def test_a_model_that_saw_the_games_own_numbers_plays_with_no_pickle(kind):
    env = HARMLESS[kind]()
    model = trained(env)
    for spec in ("model.zip", model, MaskablePPO.load("model.zip")):
        assert_own_moves(p13agents.load(spec), model, env)


@pytest.mark.parametrize(
    "layers",
    [[{"pi": [32], "vf": [8]}], [np.int64(8), np.int32(4)], {"pi": [np.int64(8)], "vf": []}, []],
)
def test_layers_may_be_given_in_any_form_that_sb3_takes(layers):
    model = trained(vec(), net_arch=layers)
    assert_own_moves(p13agents.load("model.zip"), model, vec())


def test_the_rank_networks_width_may_be_a_numpy_integer():
    model = trained(vec(), policy=RankPolicy, width=np.int64(16), rounds=1)
    assert_own_moves(p13agents.load("model.zip"), model, vec())


STACKS = {
    "sb3": lambda: VecFrameStack(vec(), 3),
    "gymnasium": lambda: vec(lambda env: wrappers.FrameStackObservation(env, 3)),
    "zeros": lambda: vec(lambda env: wrappers.FrameStackObservation(env, 2, padding_type="zero")),
    "top only": lambda: VecFrameStack(vec(TopOnly), 2),
}


@pytest.mark.parametrize("kind", STACKS)
def test_stacked_frames_play_once_the_environment_is_given_as_advised(kind):
    model = trained(STACKS[kind]())
    with pytest.raises(InputError, match=r"stacked frames.*load\(path, env\)"):
        p13agents.load("model.zip")
    for spec in (model, MaskablePPO.load("model.zip", STACKS[kind]())):
        assert_own_moves(p13agents.load(spec), model, STACKS[kind]())


@pytest.mark.parametrize(
    "make",
    [lambda: VecNormalize(VecFrameStack(vec(), 2)), lambda: VecFrameStack(VecNormalize(vec()), 2)],
)
def test_frames_are_stacked_and_normalised_in_the_order_of_the_training(make):
    env = make()
    model = trained(env)
    assert_own_moves(p13agents.load(model), model, env)


@pytest.mark.parametrize("keys", [["observation"], None])
def test_a_dict_of_observation_and_mask_is_normalised_by_its_keys(keys):
    env = VecNormalize(vec(MaskInObservation), norm_obs_keys=keys)
    model = trained(env, policy="MultiInputPolicy")
    for agent in (p13agents.load(model), p13agents.from_sb3(model, env.normalize_obs)):
        assert_own_moves(agent, model, env)
    with pytest.raises(InputError, match="VecNormalize"):
        p13agents.load("model.zip", allow_pickle=True)


def test_a_model_of_another_game_is_not_called_damaged():
    PPO("MlpPolicy", "CartPole-v1").save("model.zip")
    with pytest.raises(InputError, match=r"^model\.zip was trained on another environment"):
        p13agents.load("model.zip")


def test_a_file_tells_which_task_it_was_trained_on(capsys):
    trained(vec(hand_size=3))
    p13agents.load("model.zip", task="hand3")
    assert not capsys.readouterr().err
    p13agents.load("model.zip")
    assert "(the task hand3) than it plays (the task classic)" in capsys.readouterr().err


def test_a_class_picks_each_tasks_own_model_as_the_docs_show():
    page = (ROOT / "docs/agents.md").read_text("utf-8")
    names, tasks = {"p13agents": p13agents}, {TASKS[1]: 3, TASKS[2]: 2}
    exec(re.search(r"class Mine:.*?(?=```)", page, re.S)[0], names)
    models = {task: trained(vec(hand_size=size)) for task, size in tasks.items()}
    Path("models").mkdir()
    for task, model in models.items():
        model.save(f"models/{task}.zip")
    games = [
        p13agents.evaluate({"it": agent}, 3, task=list(tasks), ceiling=False, workers=0).games
        for agent in (names["Mine"], models)
    ]
    assert list(games[0]) == list(games[1]) and not any(row["fault"] for row in games[0])


@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN, "ppo"])
def test_predict_gives_probabilities_under_the_mask_and_values(algorithm):
    model = trained(vec(), algorithm) if algorithm in SETTINGS else None
    agent, states = p13agents.load(model or algorithm), [State(seed) for seed in range(6)]
    seen, masks = np.array([s.observation() for s in states]), np.array([s.mask() for s in states])
    masks[2] = 0
    probabilities, values = agent.predict(seen, masks)
    np.testing.assert_allclose(probabilities.sum(1), masks.any(1), atol=1e-6)
    assert not probabilities[masks == 0].any()
    assert probabilities.argmax(1).tolist() == agent.act(seen, masks).tolist()
    with torch.no_grad():
        if algorithm is DQN:
            expected = np.where(masks, agent.network.policy.q_net(torch.tensor(seen)), -np.inf).max(
                1
            )
        else:
            expected = agent.network.policy.predict_values(torch.tensor(seen))[:, 0].numpy()
    np.testing.assert_allclose(values, np.where(masks.any(1), expected, 0), atol=1e-5)
