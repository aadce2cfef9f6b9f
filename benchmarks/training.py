"""Training speed against stock MaskablePPO, and the race to a 45% win rate.

Run it on an idle machine. Writes docs/speed.md's training tables and its chart.
"""

import tempfile
import time
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from pages import ROOT, publish, table
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import Workload, compare, machine

import p13agents
from p13agents.evaluation.report.styles import COLOURS
from p13agents.support.wording import percent
from p13agents.training.config import Config, make_config
from p13agents.training.games import make_env
from p13agents.training.model import PPO_SETTINGS, describe_network, make_model
from p13env.engine.layout import OBSERVATION_SIZE

MLP = make_config({"policy": "mlp", "optimizer": "adam", "learning_rate": 1e-3, "vf_coef": 0.5})
RACE_SECONDS = 120
TARGET_WIN_RATE = 0.45
VALIDATION_GAMES = 1000
NETWORK_BATCH_SIZE = 512


def our_model(config: Config) -> MaskablePPO:
    """Build the model that `p13 train` would."""
    return make_model(config, describe_network(config), make_env(config, []))


def stock_model(config: Config) -> MaskablePPO:
    """Build sb3-contrib's own MLP and vector environment, with the same settings."""
    envs = DummyVecEnv([partial(gym.make, "Pyramid13-v0")] * config.n_envs)
    settings = {name: getattr(config, name) for name in PPO_SETTINGS}
    layers = {"net_arch": list(config.net_arch)}
    return MaskablePPO("MlpPolicy", envs, policy_kwargs=layers, seed=0, device="cpu", **settings)


def learning(model: MaskablePPO, rollouts: int = 4) -> Workload:
    """Collect some rollouts and learn from them."""
    steps = rollouts * model.n_steps * model.n_envs
    return Workload(lambda: model.learn(steps, reset_num_timesteps=False), steps)


def throughput_table() -> str:
    """Compare the steps a second of both trainers, on flat MLPs."""
    rows = []
    for width in (64, 256):
        config = replace(MLP, net_arch=(width, width), device="cpu")
        ours, stock, ratio = compare(
            learning(our_model(config)), learning(stock_model(config)), rounds=7
        )
        rows.append([f"{width} × {width}", f"{ours:,.0f}", f"{stock:,.0f}", ratio])
    return table(["flat MLP", "`p13 train`, steps a second", "stock", "ratio"], rows)


def rank_network_table() -> str:
    """Compare the rank network's compiled passes with torch's, on positions from real play."""
    config = Config(device="cpu")
    model: Any = our_model(config).learn(16 * config.rollout)
    observations = model.rollout_buffer.observations.reshape(-1, OBSERVATION_SIZE)
    batch = torch.from_numpy(observations[:NETWORK_BATCH_SIZE])

    compiled = deepcopy(model.policy.network)
    compiled.low_precision = False
    in_float32 = deepcopy(compiled)
    in_float32._is_compiled = lambda: False
    in_bfloat16 = deepcopy(compiled)
    in_bfloat16.low_precision = True

    @torch.no_grad()
    def forward(network: torch.nn.Module) -> None:
        network(batch)

    def forward_and_backward(network: torch.nn.Module) -> None:
        logits, values = network(batch)
        (logits.sum() + values.sum()).backward()

    passes = {
        "forward, with its inputs and edges": forward,
        "forward and backward": forward_and_backward,
    }
    rows = []
    for name, run in passes.items():
        compiled_rate, float32_rate, ratio = compare(
            Workload(partial(run, compiled), len(batch)),
            Workload(partial(run, in_float32), len(batch)),
            rounds=31,
        )
        bfloat16 = Workload(partial(run, in_bfloat16), len(batch))
        bfloat16_rate = np.median([bfloat16.rate() for _ in range(9)])
        times = [f"{1e6 / rate:.0f} µs" for rate in (compiled_rate, float32_rate, bfloat16_rate)]
        rows.append([name, *times, ratio])
    header = [
        "the default rank network, for one observation",
        "compiled",
        "torch, float32",
        "torch, bfloat16",
        "compiled to float32",
    ]
    return table(header, rows)


class Point(NamedTuple):
    """A point of a learning curve. Its clock includes validation."""

    seconds: float
    win_rate: float


def our_curve() -> list[Point]:
    """Run the default recipe for the length of the race."""
    curve = []

    def should_go_on(validation: p13agents.Validation) -> bool:
        curve.append(Point(validation.seconds, validation.win_rate))
        return validation.seconds < RACE_SECONDS

    settings = {"validate_every": 40_000, "validation_games": VALIDATION_GAMES, "device": "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        p13agents.train(settings, folder, should_go_on)
    return curve


def stock_curve() -> list[Point]:
    """Run stock MaskablePPO for the length of the race."""
    curve = []
    model = stock_model(MLP)
    began = time.perf_counter()
    while time.perf_counter() - began < RACE_SECONDS:
        model.learn(200_000, reset_num_timesteps=False)
        agents = {"stock": p13agents.from_sb3(model)}
        result = p13agents.evaluate(
            agents, VALIDATION_GAMES, "validation", workers=0, ceiling=False
        )
        win_rate = result.summary["agents"]["stock"]["win_rate"]
        curve.append(Point(time.perf_counter() - began, win_rate))
    return curve


def draw_race(curves: dict[str, list[Point]]) -> None:
    """Write the chart of the race into the docs."""
    figure = Figure((6, 3), layout="constrained")
    axes = figure.subplots()
    for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
        seconds = [point.seconds for point in curve]
        win_rates = [point.win_rate for point in curve]
        axes.plot(seconds, win_rates, marker=".", color=colour, label=name)
    axes.axhline(TARGET_WIN_RATE, color="#888888", linestyle="--", linewidth=1)
    axes.set(xlabel="seconds", ylabel="validation games won", xlim=0, ylim=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(ROOT / "docs/images/race.png", dpi=120)


def time_to_target(curve: list[Point]) -> str:
    """Say when a curve first reaches the target."""
    for point in curve:
        if point.win_rate >= TARGET_WIN_RATE:
            return f"{point.seconds:.0f} s"
    return "not reached"


def race_table(curves: dict[str, list[Point]]) -> str:
    """Give each recipe's time to the target, and where it ended."""
    rows = []
    for name, curve in curves.items():
        last = curve[-1]
        ending = f"{percent(last.win_rate)} at {last.seconds:.0f} s"
        rows.append([name, time_to_target(curve), ending])
    header = ["recipe", "time to 45%", f"last win rate ({VALIDATION_GAMES:,} games, ±3 points)"]
    return table(header, rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = [throughput_table(), rank_network_table(), f"Machine: {machine()}."]
    publish("docs/speed.md", "training", "\n\n".join(parts))

    race = {"p13 train": our_curve(), "stock": stock_curve()}
    draw_race(race)
    publish("docs/speed.md", "race", race_table(race))
