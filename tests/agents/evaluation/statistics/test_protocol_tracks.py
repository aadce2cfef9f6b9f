"""A result is in a track only if its runs have shown all that the protocol asks."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import TINY
from sb3_contrib import MaskablePPO

import p13agents
from p13agents import nn
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.statistics import protocol
from p13agents.evaluation.statistics.standings import standings
from p13env import TEST_DEALS, InputError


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


PLANNER = """
from dataclasses import dataclass

import torch

from p13agents.baselines.runs import Run, RunSettings


@dataclass(frozen=True)
class Settings(RunSettings):
    imagined: tuple[int, ...] = (0, 0)
    positions: int = 0


def make_network(settings):
    return torch.nn.Linear(780, 58)


class Player:
    def __init__(self, positions):
        self.positions_per_move = positions

    def act(self, observations, masks):
        return masks.argmax(1)


def make_agent(network, settings):
    return Player(settings.positions)


def train(settings):
    torch.manual_seed(settings.seed)
    network = make_network(settings)
    run = Run(settings, network=network, raw_observation=True, privileged_critic=True)
    for update in run.updates():
        run.after_update(update + 1, imagined_steps=settings.imagined[update])
"""


def train_planner(seeds=(1, 2, 3), **settings):
    Path("planner.py").write_text(PLANNER)
    settings |= {"steps": 2, "n_envs": 1, "n_steps": 1, "validation_games": 1, "validate_every": 2}
    p13agents.train(settings, "runs", method="planner.py", seeds=seeds, workers=0)


@pytest.mark.usefixtures("standing")
@pytest.mark.parametrize(
    ("imagined", "positions", "group"),
    [
        (999_998, 0, "Short track, raw observation"),
        (999_999, 8, "Long track, with search"),
        (9_999_999, 0, "No track"),
    ],
)
def test_imagined_steps_count_and_what_is_declared_is_shown(imagined, positions, group, no_charts):
    train_planner(imagined=(0, imagined), positions=positions)
    evaluate({"it": "runs"}, allow_pickle=True, out="report")
    statistics = p13agents.open_result("report").statistics
    assert standings(statistics)["it"].group == group
    note = statistics.network_note("it")
    assert "critic saw hidden cards" in note
    assert ("8 positions a move" in note) == (positions > 0)


def test_a_total_of_imagined_steps_that_falls_is_refused():
    with pytest.raises(InputError, match="imagined_steps fell from 10 to 5"):
        train_planner(seeds=[1], imagined=(10, 5))


@pytest.mark.usefixtures("standing")
def test_inputs_are_raw_only_if_that_is_declared_and_the_encoder_is_not_ours():
    def player(action):
        return lambda observation, mask: np.flatnonzero(mask)[action % mask.sum()]

    agents = {label: [player(seed) for seed in range(3)] for label in ("raw", "silent")}
    agents["encoder"] = [nn.ActorCritic() for _ in range(3)]
    raw = {"steps": 1, "raw": True}
    result = evaluate(agents, trained={"raw": raw, "silent": 1, "encoder": raw})
    assert [(label, place.group) for label, place in standings(result.statistics).items()] == [
        ("raw", "Short track, raw observation"),
        ("encoder", "Short track, reference network v1"),
        ("silent", "Short track, other inputs"),
    ]
