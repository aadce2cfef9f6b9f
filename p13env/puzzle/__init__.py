"""Graded puzzles: the sets that ship with the package, and training puzzles from a seed.

A puzzle is a position with an open stock, in which some legal moves keep the win and at least half
of them lose it. Its level, from 1 to 5, grows with the number of moves in the shortest win.
"""

import itertools
import json
import lzma
import random
from collections.abc import Iterator
from importlib import resources
from typing import Any, NamedTuple

from p13env.plain.tasks import find_task
from p13env.puzzle.making import find_puzzles
from p13env.puzzle.puzzle import LEVELS, PUZZLE_TASKS, Puzzle, make_puzzle
from p13env.support.errors import InputError, check_choice, check_format, check_integer

__all__ = ["Puzzle", "puzzles"]

FORMAT = 1  # the version of the shipped files
SHIPPED_SPLITS = ("test", "validation")
TRAINING_DEALS = range(2**52, 2**53)  # above the test and validation deals, and exact in JSON


class PuzzleKind(NamedTuple):
    """A task and a level. A set has as many puzzles of one kind as of any other."""

    task: str
    level: int


# Every kind, in an order in which both the tasks and the levels take turns. Cycling through both at
# once reaches each pair, since their numbers, 2 and 5, have no common factor.
KINDS = [
    PuzzleKind(task, level)
    for task, level in zip(
        PUZZLE_TASKS * len(LEVELS), list(LEVELS) * len(PUZZLE_TASKS), strict=True
    )
]


def puzzles(
    split: str,
    count: int | None = None,
    seed: int = 0,
    *,
    task: str | None = None,
    level: int | None = None,
) -> list[Puzzle]:
    """Get the first puzzles of a set. Its levels and tasks take turns, so any first part is even.

    Args:
        split: "test" or "validation", which ship with 1,000 puzzles each, or "train", which has no
            end. Training puzzles are made with the solver, so thousands take minutes. None of them
            comes from a test or validation deal, or has a position that ships.
        count: How many puzzles to return. The default is all of a set that ships.
        seed: The seed of the training puzzles.
        task: "open3" or "open2", to get only the puzzles of that task.
        level: From 1 to 5, to get only the puzzles of that level.

    Returns:
        The puzzles, in the set's order.

    Raises:
        InputError: If an argument is out of range, "train" has no count, or a set that ships has
            too few such puzzles.
    """
    check_choice("split", split, (*SHIPPED_SPLITS, "train"))
    if count is not None:
        count = check_integer("count", count, 1)
    seed = check_integer("seed", seed, 0)
    kinds = _select_kinds(task, level)

    if split == "train":
        if count is None:
            raise InputError('training puzzles have no end: give a count, as in ("train", 1000)')
        return _make_training_puzzles(kinds, count, seed)

    rows = [row for row in _read_shipped(split) if PuzzleKind(row["task"], row["level"]) in kinds]
    if count is not None and len(rows) < count:
        raise InputError(
            f"there are {len(rows):,} such {split} puzzles, not {count:,}: ask for fewer"
        )
    return [make_puzzle(**row) for row in rows[:count]]


def interleave(streams: list[Iterator[Puzzle]], count: int) -> list[Puzzle]:
    """Take one puzzle from each stream in turn, until there are `count` of them."""
    turns = itertools.islice(itertools.cycle(streams), count)
    return [next(stream) for stream in turns]


def _select_kinds(task: str | None, level: int | None) -> list[PuzzleKind]:
    """Check a task and a level, and list the kinds that have them. None stands for any."""
    kinds = KINDS
    if task is not None:
        task_name = find_task(task).name
        check_choice("a puzzle's task", task_name, PUZZLE_TASKS)
        kinds = [kind for kind in kinds if kind.task == task_name]
    if level is not None:
        level = check_integer("level", level, 1, max(LEVELS))
        kinds = [kind for kind in kinds if kind.level == level]
    return kinds


def _read_shipped(split: str) -> list[dict[str, Any]]:
    """Read a set that ships, as the arguments of `make_puzzle` for each of its puzzles."""
    file = resources.files(__name__) / f"{split}.xz"
    stored = json.loads(lzma.decompress(file.read_bytes()))
    check_format(f"The set of {split} puzzles", stored["format"], FORMAT)
    return list(stored["puzzles"])


def _make_training_puzzles(kinds: list[PuzzleKind], count: int, seed: int) -> list[Puzzle]:
    """Make new puzzles of these kinds in turn, with no position that a shipped set has."""
    shipped_positions: set[str] = set()
    for split in SHIPPED_SPLITS:
        shipped_positions.update(row["position"] for row in _read_shipped(split))

    # Each kind has its own generator and its own set of taken positions, so its puzzles are the
    # same whichever other kinds are asked for.
    streams = []
    for task, level in kinds:
        rng = random.Random(f"{task} {level} {seed}")
        taken = shipped_positions.copy()
        streams.append(find_puzzles(task, level, _random_training_deals(rng), rng, taken))
    return interleave(streams, count)


def _random_training_deals(rng: random.Random) -> Iterator[int]:
    """Draw the numbers of training deals without end."""
    while True:
        yield rng.choice(TRAINING_DEALS)
