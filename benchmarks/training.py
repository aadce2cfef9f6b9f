"""Training speed against stock MaskablePPO, and the race to a 45% win rate.

Run it on an idle machine. Writes docs/speed.md's training tables and its chart.
"""

import tempfile
import time
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import matplotlib
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from pages import ROOT, publish, table
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import Work, compare, machine

import p13agents
from p13agents.evaluation.report.cast import COLOURS
from p13agents.evaluation.report.drawing import STYLE
from p13agents.support.wording import percent
from p13agents.training.config import Config, make_config
from p13agents.training.games import make_env
from p13agents.training.model import PPO_SETTINGS, describe_network, make_model

MLP = make_config({"policy": "mlp", "optimizer": "adam", "learning_rate": 1e-3, "vf_coef": 0.5})
RACE_SECONDS, TARGET, VALIDATION_GAMES = 120, 0.45, 1000


def ours(config: Config) -> MaskablePPO:
    return make_model(config, describe_network(config), make_env(config, []))


def stock(config: Config) -> MaskablePPO:
    env = DummyVecEnv([lambda: gym.make("Pyramid13-v0")] * config.n_envs)
    settings = {name: getattr(config, name) for name in PPO_SETTINGS}
    layers = {"net_arch": list(config.net_arch)}
    return MaskablePPO("MlpPolicy", env, policy_kwargs=layers, seed=0, device="cpu", **settings)


def learning(model: MaskablePPO, rollouts: int = 4) -> Work:
    steps = rollouts * model.n_steps * model.n_envs
    return Work(lambda: model.learn(steps, reset_num_timesteps=False), steps)


def throughput() -> str:
    rows = []
    for width in (64, 256):
        config = replace(MLP, net_arch=(width, width), device="cpu")
        result = compare(learning(ours(config)), learning(stock(config)), rounds=7)
        rows.append(
            [f"{width} × {width}", f"{result.ours:,.0f}", f"{result.theirs:,.0f}", result.ratio]
        )
    return table(["flat MLP", "`p13 train`, steps a second", "stock", "ratio"], rows)


def rank_network_costs() -> str:
    model = ours(Config(device="cpu")).learn(16 * Config().rollout)
    networks = compiled, in_torch, in_bfloat16 = [deepcopy(model.policy.network) for _ in range(3)]
    compiled.low_precision, in_torch.low_precision, in_bfloat16.low_precision = False, False, True
    in_torch._is_compiled = lambda: False
    batch = torch.from_numpy(model.rollout_buffer.observations.reshape(-1, 780)[:512])
    parts = {
        "forward, with its inputs and edges": torch.no_grad()(lambda network: network(batch)),
        "forward and backward": lambda network: sum(map(torch.sum, network(batch))).backward(),
    }

    rows = []
    for name, run in parts.items():
        fast, plain, low = (Work(partial(run, one), len(batch)) for one in networks)
        result = compare(fast, plain, rounds=31)
        rates = result.ours, result.theirs, np.median([low.rate() for _ in range(9)])
        rows.append([name, *(f"{1e6 / rate:.0f} µs" for rate in rates), result.ratio])
    head = ["the default rank network, for one observation", "compiled", "torch, float32"]
    return table([*head, "torch, bfloat16", "compiled to float32"], rows)


def race() -> str:
    """Both clocks include validation."""
    curves: dict[str, list[tuple[float, float]]] = {"p13 train": [], "stock": []}

    def note(point: Any) -> bool:
        curves["p13 train"].append((point.seconds, point.win_rate))
        return bool(point.seconds < RACE_SECONDS)

    with tempfile.TemporaryDirectory() as folder:
        settings = {"validate_every": 40_000, "validation_games": VALIDATION_GAMES, "device": "cpu"}
        p13agents.train(settings, folder, note)
    model, began = stock(MLP), time.perf_counter()
    while time.perf_counter() - began < RACE_SECONDS:
        model.learn(200_000, reset_num_timesteps=False)
        agents = {"stock": p13agents.from_sb3(model)}
        result = p13agents.evaluate(
            agents, VALIDATION_GAMES, "validation", workers=0, ceiling=False
        )
        curves["stock"].append(
            (time.perf_counter() - began, result.summary["agents"]["stock"]["win_rate"])
        )

    with matplotlib.rc_context(STYLE):
        figure = Figure((6, 3), layout="constrained")
        axes = figure.subplots()
        for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
            axes.plot(*zip(*curve, strict=True), marker=".", color=colour, label=name)
        axes.axhline(TARGET, color="#888888", linestyle="--", linewidth=1)
        axes.set(xlabel="seconds", ylabel="validation games won")
        axes.set(xlim=0, ylim=0)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        figure.savefig(ROOT / "docs/images/race.png", dpi=120)
    rows = [
        [
            name,
            next((f"{seconds:.0f} s" for seconds, rate in curve if rate >= TARGET), "not reached"),
            f"{percent(curve[-1][1])} at {curve[-1][0]:.0f} s",
        ]
        for name, curve in curves.items()
    ]
    return table(
        ["recipe", "time to 45%", f"last win rate ({VALIDATION_GAMES:,} games, ±3 points)"], rows
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = throughput(), rank_network_costs(), f"Machine: {machine()}."
    publish("docs/speed.md", "training", "\n\n".join(parts))
    publish("docs/speed.md", "race", race())
