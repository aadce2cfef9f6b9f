"""The puzzles: `make` writes the two sets that ship, and `table` scores agents on the test set."""

import argparse
import json
import lzma
import random
from collections.abc import Callable
from typing import Any

import numpy as np
from pages import ROOT, publish, table
from speed import random_legal_actions

import p13agents
import p13env
from p13agents.evaluation.statistics.intervals import student, wilson
from p13env import Puzzle, State, States
from p13env.puzzle import FORMAT, KINDS, interleave
from p13env.puzzle.making import find_puzzles
from p13env.puzzle.puzzle import LEVELS, PUZZLE_TASKS

PUZZLES_A_SET = 1000
PLAYOUTS = 20  # after each move
DEALS_BY_SPLIT = {"validation": p13env.VALIDATION_DEALS, "test": p13env.TEST_DEALS}

# Whether a player is right on a puzzle or, if it picks at random, its chance to be right.
Player = Callable[[Puzzle], bool | float]


def make_sets() -> None:
    """Find the puzzles of each split, and write them into the package."""
    taken_positions: set[str] = set()
    for split, deal_numbers in DEALS_BY_SPLIT.items():
        deals = iter(deal_numbers)  # all kinds of puzzle share it, so no deal is used twice
        rng = random.Random(split)
        streams = [find_puzzles(*kind, deals, rng, taken_positions) for kind in KINDS]
        puzzles = [as_stored(puzzle) for puzzle in interleave(streams, PUZZLES_A_SET)]
        text = json.dumps({"format": FORMAT, "puzzles": puzzles})
        (ROOT / f"p13env/puzzle/{split}.xz").write_bytes(lzma.compress(text.encode()))
        n_deals = next(deals) - deal_numbers.start
        print(f"{split}: {PUZZLES_A_SET:,} puzzles from {n_deals:,} deals", flush=True)


def as_stored(puzzle: Puzzle) -> dict[str, Any]:
    """Return a puzzle as the shipped files hold it."""
    return {
        "task": puzzle.task,
        "deal": puzzle.deal,
        "level": puzzle.level,
        "position": puzzle.position,
        "order": list(puzzle.moves),
        "winning": puzzle.winning_actions,
    }


def random_player(*verbs: str) -> Player:
    """Pick at random among the moves that begin with these verbs, or among all if none does."""

    def chance_to_be_right(puzzle: Puzzle) -> float:
        preferred = [action for action, words in puzzle.moves.items() if words.startswith(verbs)]
        candidates = preferred or list(puzzle.moves)
        return float(np.isin(candidates, puzzle.winning_actions).mean())

    return chance_to_be_right


def built_in_player(name: str) -> Player:
    """Ask a built-in agent."""
    agents = {task: p13agents.load(name, task=task) for task in PUZZLE_TASKS}

    def is_right(puzzle: Puzzle) -> bool:
        state = State.parse(puzzle.position, task=puzzle.task)
        policy = agents[puzzle.task].new_game()
        return policy(state.observation(), state.mask()) in puzzle.winning_actions

    return is_right


def first_move_player(puzzle: Puzzle) -> bool:
    """Answer with the first move of the list."""
    return puzzle.grade("1") == 1


def playout_player(puzzle: Puzzle) -> bool:
    """Take the move after which random play wins most often. This knows the rules and no more."""
    rng = np.random.default_rng(0)
    actions = list(puzzle.moves)
    start = State.parse(puzzle.position, task=puzzle.task)
    games = States([start] * (len(actions) * PLAYOUTS))
    games.step(np.repeat(actions, PLAYOUTS))
    while not games.over.all():
        games.step(random_legal_actions(games.masks(), rng))
    wins_by_action = games.won.reshape(len(actions), PLAYOUTS).sum(axis=1)
    return actions[wins_by_action.argmax()] in puzzle.winning_actions


def score_cell(scores: list[bool | float]) -> str:
    """Write the percent that were right, with its 95% interval."""
    are_right_or_wrong = isinstance(scores[0], bool)
    estimate = wilson(int(sum(scores)), len(scores)) if are_right_or_wrong else student(scores)
    return f"{100 * estimate.value:.0f} ({100 * estimate.low:.0f}–{100 * estimate.high:.0f})"


def score_table(split: str) -> str:
    """Score every player at each level."""
    players: dict[str, Player] = {
        "chance": random_player(),
        "the first move": first_move_player,
        "always remove": random_player("pair", "remove"),
        "always discard": random_player("discard"),
        "`greedy`": built_in_player("greedy"),
        f"{PLAYOUTS} random playouts a move": playout_player,
        "`careful`": built_in_player("careful"),
        "`best`": built_in_player("best"),
        "`search`": built_in_player("search"),
    }
    *lower_levels, top_level = LEVELS.values()
    lengths = [f"{moves.start} to {moves[-1]}" for moves in lower_levels]
    rows = [["moves in the shortest win", *lengths, f"{top_level.start} or more"]]

    puzzles_by_level = [p13env.puzzles(split, level=level) for level in LEVELS]
    for name, player in players.items():
        row = [name]
        for puzzles in puzzles_by_level:
            row.append(score_cell([player(puzzle) for puzzle in puzzles]))
        rows.append(row)
    return table(["", *(f"level {level}" for level in LEVELS)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["make", "table"], nargs="?", default="table")
    if parser.parse_args().part == "make":
        make_sets()
    else:
        publish("docs/language-models.md", "levels", score_table("test"))
