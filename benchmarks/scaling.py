"""Whether time and memory for a game stay flat as the work grows, and what a huge job would cost.

Writes tables in docs/speed.md and docs/scale.md. Each measurement of memory has a new process,
so that the peak is its own. Needs Linux.
"""

import multiprocessing
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from pages import publish, table
from speed import OURS, vector

import p13agents


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def batch(games: int) -> list[str]:
    vector(OURS, 8, 2, dtype=np.int8).rate()  # so that loading the kernels is not counted
    before = resident_bytes()
    env = gym.make_vec(OURS, games, dtype=np.int8)
    kept = env.step(env.reset(seed=0)[1]["action_mask"].argmax(1))
    memory = (resident_bytes() - before) / games
    del kept
    work = vector(OURS, games, 60, dtype=np.int8)
    return [
        f"{games:,}",
        f"{1e9 / statistics.median(work.rate() for _ in range(7)):.0f} ns",
        f"{memory:,.0f} B",
    ]


def long_run(steps: int) -> str:
    work = vector(OURS, 1024, dtype=np.int8)
    work.rate()
    before = resident_bytes()
    for _ in range(steps // work.steps):
        work.rate()
    return f"Over {steps:,} steps the process grew by {(resident_bytes() - before) / 1024:,.0f} kB."


def timed_evaluation(agent: str, games: int) -> tuple[float, int]:
    """The seconds on one core, files included, and the size of `games.csv`."""
    with tempfile.TemporaryDirectory() as folder:
        p13agents.evaluate([agent], 1, 0, out=folder, ceiling=False, workers=0)
        began = time.perf_counter()
        p13agents.evaluate([agent], games, 0, out=folder, ceiling=False, workers=0)
        return time.perf_counter() - began, Path(folder, "games.csv").stat().st_size


def evaluation(games: int) -> list[str]:
    seconds, _ = timed_evaluation("random", games)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [f"{games:,}", f"{seconds:.1f} s", f"{peak:.0f} MB"]


def cost(agent: str, games: int) -> list[str]:
    """One core's rate with the files written, scaled up to a hundred million deals."""
    seconds, size = timed_evaluation(agent, games)
    scale = 1e8 / games
    hours, gigabytes = seconds * scale / 3600, size * scale / 1e9
    return [f"`{agent}`", f"{games:,}", f"{hours:,.0f}", f"{gigabytes:.0f} GB"]


def alone(function: Callable[[int], Any], size: int) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, (size,))


if __name__ == "__main__":
    batches = [alone(batch, games) for games in (1000, 10_000, 100_000)]
    evaluations = [alone(evaluation, games) for games in (10_000, 100_000)]
    parts = [
        table(["games in a batch, int8", "time for one game's step", "memory a game"], batches),
        alone(long_run, 100_000_000),
        table(["games of `random`, files included", "time", "peak memory"], evaluations),
    ]
    publish("docs/speed.md", "scaling", "\n\n".join(parts))
    costs = [cost("greedy", 20_000), cost("best", 5000), cost("search", 1000)]
    head = ["playing", "games timed", "core-hours", "`games.csv`"]
    publish("docs/scale.md", "playing", table(head, costs))
