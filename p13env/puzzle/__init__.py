"""Graded puzzles: the sets that ship, and training puzzles from a seed."""

import itertools
import json
import lzma
import random
from collections.abc import Iterator
from importlib import resources
from typing import Any

from p13env.plain.tasks import find_task
from p13env.puzzle.making import find_puzzles
from p13env.puzzle.puzzle import LEVELS, PUZZLE_TASKS, Puzzle, posed
from p13env.support.errors import InputError, check_choice, check_format, check_integer

__all__ = ["Puzzle", "puzzles"]

FORMAT = 1
SHIPPED = ("test", "validation")
# Tasks and levels, in an order in which both take turns.
KINDS = list(zip(PUZZLE_TASKS * len(LEVELS), [*LEVELS] * len(PUZZLE_TASKS), strict=True))
TRAINING_DEALS = range(2**52, 2**53)  # above the test and validation deals, and exact in JSON


def puzzles(
    split: str,
    count: int | None = None,
    seed: int = 0,
    *,
    task: str | None = None,
    level: int | None = None,
) -> list[Puzzle]:
    """The first `count` puzzles of a set. Its levels and tasks take turns.

    Args:
        split: "test" or "validation", which ship with 1,000 each; or "train", which has no end.
        count: by default, all of a set that ships.
        seed: of the training puzzles.
        task: only those of "open3", or of "open2".
        level: only those of this level, from 1 to 5.
    """
    check_choice("split", split, (*SHIPPED, "train"))
    count = None if count is None else check_integer("count", count, 1)
    seed = check_integer("seed", seed, 0)
    tasks = PUZZLE_TASKS if task is None else [find_task(task).name]
    check_choice("a puzzle's task", tasks[0], PUZZLE_TASKS)
    levels = LEVELS if level is None else [check_integer("level", level, 1, max(LEVELS))]
    kinds = [kind for kind in KINDS if kind[0] in tasks and kind[1] in levels]
    if split == "train":
        if count is None:
            raise InputError('training puzzles have no end: give a count, as in ("train", 1000)')
        held_out = {row["position"] for name in SHIPPED for row in _stored(name)}
        return in_turns([_training_puzzles(*kind, seed, held_out) for kind in kinds], count)
    rows = [row for row in _stored(split) if (row["task"], row["level"]) in kinds]
    if len(rows) < (count or 0):
        raise InputError(
            f"there are {len(rows):,} such {split} puzzles, not {count:,}: ask for fewer"
        )
    return [posed(**row) for row in rows[:count]]


def in_turns(streams: list[Iterator[Puzzle]], count: int) -> list[Puzzle]:
    return [next(stream) for stream in itertools.islice(itertools.cycle(streams), count)]


def _stored(split: str) -> list[dict[str, Any]]:
    stored = json.loads(lzma.decompress((resources.files(__name__) / f"{split}.xz").read_bytes()))
    check_format(f"The set of {split} puzzles", stored["format"], FORMAT)
    return list(stored["puzzles"])


def _training_puzzles(task: str, level: int, seed: int, held_out: set[str]) -> Iterator[Puzzle]:
    rng = random.Random(f"{task} {level} {seed}")
    deals = (rng.choice(TRAINING_DEALS) for _ in itertools.count())
    return find_puzzles(task, level, deals, rng, set(held_out))
