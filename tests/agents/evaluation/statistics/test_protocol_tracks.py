"""A result is in a track only if its runs have shown all that the protocol asks."""

import shutil

import gymnasium as gym
import pytest
from helpers import TINY
from sb3_contrib import MaskablePPO

import p13agents
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.statistics import protocol
from p13env import TEST_DEALS


def evaluate(agents, games=4, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 0} | options)


@pytest.fixture
def standing(monkeypatch):
    monkeypatch.setattr(protocol, "_TEST", Deals("test", TEST_DEALS[:4]))

    def of(runs, trained=None, **options):
        trained = trained and {"it": trained}
        figures = evaluate({"it": runs}, trained=trained, **options).summary["agents"]["it"]
        return figures["track"] or "; ".join(figures["outside_tracks"])

    return of


def test_a_track_takes_three_finished_runs_of_their_own(standing):
    def keep(point):
        shutil.copytree("0", f"at-{point.steps}")

    short = TINY | {"steps": 512, "validate_every": 256, "policy": "mlp"}
    runs = [
        p13agents.train(short | {"seed": n}, str(n), None if n else keep).path for n in range(3)
    ]
    assert standing(runs) == "short"
    assert (
        standing([*runs[1:], "at-256"])
        == "its training did not finish: it was stopped early, or diverged"
    )
    retrained = p13agents.train(short | {"seed": 1, "gamma": 0.5}).path
    assert standing([*runs[:2], retrained]) == "it has fewer than three seeds"
    assert standing(runs, {"steps": 1, "teacher": True}) == "it had a teacher"


def test_one_object_is_one_seed(standing):
    def one(observation, mask):
        return mask.argmax()

    assert standing([one] * 3, 1000) == "it has fewer than three seeds"
    assert (
        standing([p13agents.load(one) for _ in range(3)], 1000) == "it has fewer than three seeds"
    )


def sb3(env, seed=None):
    settings = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "policy_kwargs": {"net_arch": []}}
    return MaskablePPO("MlpPolicy", env, seed=seed, **settings).learn(8)


@pytest.mark.parametrize("saved", [False, True])
def test_an_sb3_models_own_record_outweighs_the_declaration(standing, saved):
    def named(models):
        for number, model in enumerate(models):
            model.save(f"{number}.zip")
        return [f"{number}.zip" for number in range(3)] if saved else models

    models = [sb3(gym.make("Pyramid13-Hand3-v0"), seed) for seed in range(3)]
    assert standing(named(models), 1e6, task="hand3") == "short"
    assert "neither recorded nor declared" in standing(named(models), task="hand3")
    assert standing(named(models), 1e6, task="open3") == "it was trained on another task"
    models[0].num_timesteps = 3_000_000
    assert standing(named(models), 1e6, task="hand3") == "long"
    models[1].seed = models[0].seed
    assert standing(named(models), 1e6, task="hand3") == "it has fewer than three seeds"
