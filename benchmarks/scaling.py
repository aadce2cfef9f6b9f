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
from typing import TypeVar

import gymnasium as gym
import numpy as np
from pages import publish, table
from speed import PYRAMID13, vector_env
from timing import machine, peak_megabytes

import p13agents

HUGE_JOB = 100_000_000  # steps or deals

Measured = TypeVar("Measured")


def resident_bytes() -> int:
    """Return the memory that this process holds now."""
    _, resident_pages, *_ = Path("/proc/self/statm").read_text().split()
    return int(resident_pages) * resource.getpagesize()


def batch_row(games: int) -> list[str]:
    """Measure the time and the memory of one game in a batch of this size."""
    vector_env(PYRAMID13, 8, steps=2, dtype=np.int8).rate()  # loading the kernels is not counted
    before = resident_bytes()
    env = gym.make_vec(PYRAMID13, games, dtype=np.int8)
    _, info = env.reset(seed=0)
    outputs = env.step(info["action_mask"].argmax(axis=1))  # a caller holds these too
    bytes_a_game = (resident_bytes() - before) / games
    del outputs

    workload = vector_env(PYRAMID13, games, steps=60, dtype=np.int8)
    rate = statistics.median(workload.rate() for _ in range(7))
    return [f"{games:,}", f"{1e9 / rate:.0f} ns", f"{bytes_a_game:,.0f} B"]


def memory_growth(steps: int) -> str:
    """Say how much memory a batch gains over so many steps."""
    workload = vector_env(PYRAMID13, 1024, dtype=np.int8)
    workload.rate()
    before = resident_bytes()
    for _ in range(steps // workload.steps):
        workload.rate()
    kilobytes = (resident_bytes() - before) / 1024
    return f"Over {steps:,} steps the process grew by {kilobytes:,.0f} kB."


def time_evaluation(agent: str, games: int) -> tuple[float, int]:
    """Return the seconds on one core, files included, and the bytes of `games.csv`."""
    with tempfile.TemporaryDirectory() as folder:

        def evaluate(games: int) -> None:
            p13agents.evaluate([agent], games, deals=0, out=folder, ceiling=False, workers=0)

        evaluate(games=1)  # loads and compiles
        began = time.perf_counter()
        evaluate(games)
        seconds = time.perf_counter() - began
        return seconds, Path(folder, "games.csv").stat().st_size


def evaluation_row(games: int) -> list[str]:
    """Measure the time and the peak memory of an evaluation."""
    seconds, _ = time_evaluation("random", games)
    return [f"{games:,}", f"{seconds:.1f} s", f"{peak_megabytes():.0f} MB"]


def cost_row(agent: str, games: int) -> list[str]:
    """Time so many games, and scale their cost up to a huge job."""
    seconds, csv_bytes = time_evaluation(agent, games)
    scale = HUGE_JOB / games
    hours = seconds * scale / 3600
    gigabytes = csv_bytes * scale / 1e9
    return [f"`{agent}`", f"{games:,}", f"{hours:,.0f}", f"{gigabytes:.0f} GB"]


def in_a_new_process(measure: Callable[[int], Measured], size: int) -> Measured:
    """Call `measure(size)` where no earlier work has left its memory."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measure, [size])


if __name__ == "__main__":
    batches = [in_a_new_process(batch_row, games) for games in (1000, 10_000, 100_000)]
    evaluations = [in_a_new_process(evaluation_row, games) for games in (10_000, 100_000)]
    parts = [
        table(["games in a batch, int8", "time for one game's step", "memory a game"], batches),
        in_a_new_process(memory_growth, HUGE_JOB),
        table(["games of `random`, files included", "time", "peak memory"], evaluations),
        f"Machine: {machine()}.",
    ]
    publish("docs/speed.md", "scaling", "\n\n".join(parts))

    costs = [cost_row("greedy", 20_000), cost_row("best", 5000), cost_row("search", 1000)]
    header = ["playing", "games timed", "core-hours", "`games.csv`"]
    publish("docs/scale.md", "playing", f"{table(header, costs)}\n\nMachine: {machine()}.")
