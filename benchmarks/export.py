"""What an export takes in memory and on disk, for docs/offline.md."""

import multiprocessing
import os
import resource
import tempfile

import minari
from pages import publish, table

import p13agents

GAMES = (1000, 10_000, 100_000)


def measure(games: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MINARI_DATASETS_PATH"] = folder
        p13agents.export("random", "random-v0", games, workers=0, progress=True)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        dataset = minari.load_dataset("random-v0")
        figures = dataset.total_episodes, dataset.total_steps
        sizes = peak, dataset.storage.get_size()
    return [*(f"{figure:,}" for figure in figures), *(f"{size:,.0f} MB" for size in sizes)]


if __name__ == "__main__":
    # A new process each, so that its peak memory is its own. The first one compiles.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        _, *rows = pool.map(measure, (10, *GAMES), chunksize=1)
    publish("docs/offline.md", "export", table(["games", "moves", "peak memory", "on disk"], rows))
