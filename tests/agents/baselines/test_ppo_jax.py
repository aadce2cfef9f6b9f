"""The reference network in JAX, and the PPO that trains it."""

import os
from pathlib import Path

import gymnasium as gym
import jax
import numpy as np
import pytest
import torch
from helpers import pick, python

import p13agents
from p13agents import nn, nn_jax
from p13agents.baselines.ppo_jax import PPO, Settings
from p13agents.runs.deals import chosen_decks
from p13env import InputError, State

WITHOUT_TORCH = """
import runpy, sys
sys.modules["torch"] = None
import pathlib, shutil
from p13agents.baselines import runs
after_update = runs.Run.after_update

def copy_as_a_kill_would_leave_it(run, update, **options):  # between the two seeds' checkpoints
    after_update(run, update, **options)
    if run.curve and not pathlib.Path("killed").exists():
        shutil.copytree("mine", "killed", ignore=shutil.ignore_patterns(".*"))

runs.Run.after_update = copy_as_a_kill_would_leave_it
runpy.run_module("p13agents.baselines.ppo_jax", run_name="__main__")
sys.argv += ["--out", "killed", "--resume"]
runpy.run_module("p13agents.baselines.ppo_jax", run_name="__main__")
"""


def positions(task):
    envs, rng = gym.make_vec("Pyramid13-v0", 3, task=task, dtype="int8"), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    for _ in range(50):
        yield observations
        observations, *_, info = envs.step(pick(info["action_mask"], rng))


def test_the_same_weights_give_the_same_logits_and_values_in_torch():
    seen = np.vstack([rows for task in ("classic", "open2", "memory") for rows in positions(task)])
    torch.manual_seed(0)
    network = nn.ActorCritic().requires_grad_(False)
    for weight in network.parameters():  # new biases are 0, and new logits nearly so
        weight += 0.1 * torch.randn_like(weight)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    ours = jax.jit(jax.vmap(nn_jax.apply, (None, 0)))(weights, seen)
    for found, wanted in zip(ours, network(torch.tensor(seen)), strict=True):
        assert wanted.std() > 0.1
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)


def test_new_weights_are_orthogonal_with_the_gains_of_torchs():
    weights, theirs = jax.jit(nn_jax.init)(jax.random.key(0)), nn.ActorCritic().state_dict()
    assert {n: w.shape for n, w in weights.items()} == {n: w.shape for n, w in theirs.items()}
    for name, weight in weights.items():
        sizes = (np.linalg.svdvals(np.atleast_2d(w)) for w in (weight, theirs[name]))
        np.testing.assert_allclose(*sizes, rtol=1e-4, err_msg=name)


def test_two_seeds_learn_and_resume_without_torch_and_their_folder_is_scored_as_it_is():
    flags = "--task classic --n-seeds 2 --steps 3072 --n-envs 16 --batch-size 64 --out mine"
    flags += " --validate-every 1536 --validation-games 50"
    quick = os.environ | {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    assert "seed 2:     3,072 moves" in python("-c", WITHOUT_TORCH, *flags.split(), env=quick)
    kept_programs = Path(os.environ["XDG_CACHE_HOME"], "p13env/jax").glob("jit_learn-*")
    assert len(list(kept_programs)) == 1  # which served the resumed run too

    torch.manual_seed(0)
    runs = {run.name: p13agents.load(run) for run in Path("mine/classic").iterdir()}
    agents = runs | {"both": "mine", "untrained": nn.ActorCritic()}
    result = p13agents.evaluate(agents, 50, "validation", task="classic", ceiling=False, workers=0)
    figures = result.summary["agents"]
    for label, run in runs.items():
        assert figures[label]["mean_score"] < figures["untrained"]["mean_score"] - 10
        assert run.curve[-1] == [3072, figures[label]["win_rate"]] and len(run.curve) == 2
        assert run.about.training.finished and run.about.reference_network == 1
        assert p13agents.load(f"killed/classic/{label}").weights_digest() == run.weights_digest()
        assert "train/approx_kl" in Path("mine/classic", label, "log.csv").read_text("utf-8")
    assert runs["seed-1"].weights_digest() != runs["seed-2"].weights_digest()
    assert figures["both"]["wins"] == sum(figures[label]["wins"] for label in runs)


def test_only_the_chosen_deals_come_up_and_the_options_hold():
    ppo = PPO(Settings(deals="7-7", hand_size=1, reward="win"), chosen_decks("7-7"))
    first, state = ppo.reset(jax.random.key(0))
    assert np.array_equal(first, State(7, hand_size=1).observation())
    step, done = jax.jit(ppo.step), False
    while not done:
        observation, state, reward, done, _ = step(jax.random.key(1), state, state.mask.argmax())
        assert reward == 0
    assert np.array_equal(observation, first)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"batch_size": 100}, "must divide"),
        ({"optimizer": "sgd"}, "'muon', 'adam'"),
        ({"seed": 2**32 - 1, "n_seeds": 2}, "32 bits"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        Settings(**settings)
