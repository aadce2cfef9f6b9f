"""The puzzles: `make` writes the two sets that ship, and `table` scores agents on the test set."""

import argparse
import json
import lzma
import random
from collections.abc import Callable

import numpy as np
from pages import ROOT, publish, table

import p13agents
import p13env
from p13agents.evaluation.statistics.intervals import student, wilson
from p13env import Puzzle, State, States
from p13env.puzzle import FORMAT, KINDS, in_turns
from p13env.puzzle.making import find_puzzles
from p13env.puzzle.puzzle import LEVELS, PUZZLE_TASKS

COUNT, PLAYOUTS = 1000, 20


def make() -> None:
    taken: set[str] = set()
    for split, numbers in {
        "validation": p13env.VALIDATION_DEALS,
        "test": p13env.TEST_DEALS,
    }.items():
        deals, rng = iter(numbers), random.Random(split)  # shared, so no deal is used twice
        found = in_turns([find_puzzles(*kind, deals, rng, taken) for kind in KINDS], COUNT)
        rows = [
            {name: getattr(puzzle, name) for name in ("task", "deal", "level", "position")}
            | {"order": list(puzzle.moves), "winning": puzzle.winning_actions}
            for puzzle in found
        ]
        text = json.dumps({"format": FORMAT, "puzzles": rows})
        (ROOT / f"p13env/puzzle/{split}.xz").write_bytes(lzma.compress(text.encode()))
        print(f"{split}: {COUNT:,} puzzles from {next(deals) - numbers.start:,} deals", flush=True)


def any_of(beginnings: tuple[str, ...]) -> Callable[[Puzzle], float]:
    """What it can expect to pick at random among such moves, or among all if there is none."""

    def score(puzzle: Puzzle) -> float:
        picks = [action for action, words in puzzle.moves.items() if words.startswith(beginnings)]
        return float(np.isin(picks or list(puzzle.moves), puzzle.winning_actions).mean())

    return score


def built_in(name: str) -> Callable[[Puzzle], bool]:
    agents = {task: p13agents.load(name, task=task) for task in PUZZLE_TASKS}

    def is_right(puzzle: Puzzle) -> bool:
        state = State.parse(puzzle.position, task=puzzle.task)
        action = agents[puzzle.task].new_game()(state.observation(), state.mask())
        return action in puzzle.winning_actions

    return is_right


def by_playouts(puzzle: Puzzle) -> bool:
    """The move after which random play wins most often. It knows the rules and nothing else."""
    rng, actions = np.random.default_rng(0), np.repeat(list(puzzle.moves), PLAYOUTS)
    games = States([State.parse(puzzle.position, task=puzzle.task)] * len(actions))
    games.step(actions)
    while not games.over.all():
        games.step((games.masks() * (1 + rng.random((len(games), 58)))).argmax(1))
    wins = games.won.reshape(-1, PLAYOUTS).sum(1)
    return list(puzzle.moves)[wins.argmax()] in puzzle.winning_actions


def cell(scores: list[float] | list[bool]) -> str:
    is_count = isinstance(scores[0], bool)
    value, low, high = wilson(sum(scores), len(scores)) if is_count else student(scores)
    return f"{100 * value:.0f} ({100 * low:.0f}–{100 * high:.0f})"


def scores(split: str) -> str:
    players = {
        "chance": any_of(()),
        "the first move": lambda puzzle: puzzle.grade("1") == 1,
        "always remove": any_of(("pair", "remove")),
        "always discard": any_of(("discard",)),
        "`greedy`": built_in("greedy"),
        f"{PLAYOUTS} random playouts a move": by_playouts,
        **{f"`{name}`": built_in(name) for name in ("careful", "best", "search")},
    }
    levels = [p13env.puzzles(split, level=level) for level in LEVELS]
    lengths = [f"{moves.start} to {moves[-1]}" for moves in LEVELS.values()]
    rows = [["moves in the shortest win", *lengths[:-1], f"{LEVELS[5].start} or more"]]
    for name, score in players.items():
        rows.append([name, *(cell(list(map(score, puzzles))) for puzzles in levels)])
    return table(["", *(f"level {level}" for level in LEVELS)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["make", "table"], nargs="?", default="table")
    if parser.parse_args().part == "make":
        make()
    else:
        publish("docs/language-models.md", "levels", scores("test"))
