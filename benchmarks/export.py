"""What an export takes in memory and on disk, for docs/offline.md."""

import multiprocessing
import os
import tempfile

import minari
from pages import publish, table
from timing import peak_megabytes

import p13agents

GAME_COUNTS = (1000, 10_000, 100_000)


def measure(games: int) -> list[str]:
    """Export so many games, and return their row of the table."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MINARI_DATASETS_PATH"] = folder
        p13agents.export("random", "random-v0", games, workers=0, progress=True)
        peak = peak_megabytes()
        dataset = minari.load_dataset("random-v0")
        return [
            f"{dataset.total_episodes:,}",
            f"{dataset.total_steps:,}",
            f"{peak:,.0f} MB",
            f"{dataset.storage.get_size():,.0f} MB",
        ]


if __name__ == "__main__":
    # Each export gets a new process, so that its peak memory is its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        pool.apply(measure, [10])  # this one compiles
        rows = pool.map(measure, GAME_COUNTS, chunksize=1)
    publish("docs/offline.md", "export", table(["games", "moves", "peak memory", "on disk"], rows))
