"""The built-in agents' result on the suite, which ships with the package.

It is a result's `summary.json`, and its games packed small: each move as its place among the legal
ones, from which the engine plays them again.
"""

import lzma
from pathlib import Path
from typing import Any

import numpy as np

from p13env import TEST_DEALS, InputError, Rules
from p13env.game.deal import as_decks

from ..playing.many_games import MOST_MOVES, RESULT, replay_games
from ..support.storage import write_bytes, write_json
from .deals import Deals
from .results import Match, Result
from .stored import contestants_of, read_summary, replay_match, restore_figures, task_summaries

NAME = "scoreboard"
FOLDER = Path(__file__).parent / "scoreboard_files"
_END = 255  # of a game


def write_scoreboard(folder: Path, summary: dict[str, Any], results: list[Result]) -> None:
    parts = []
    for result in results:
        if result.verdicts is None or any(match.faults for match in result.matches):
            raise InputError("the scoreboard takes results with a ceiling and no failed game")
        parts.append("".join(result.verdicts).encode())
        for match in result.matches:
            legal = replay_games(result.rules, as_decks(result.deals.items), match.results.copy())
            places = np.bitwise_count(legal & (1 << match.results["actions"].astype(np.int64)) - 1)
            steps = match.results["steps"]
            places[np.arange(len(steps)), steps] = _END  # no game takes every one of MOST_MOVES
            parts.append(places[np.arange(MOST_MOVES) <= steps[:, None]].tobytes())
    for task in task_summaries(summary):
        for figures in task["agents"].values():
            figures["seconds_per_move"] = None  # it would say nothing of the user's machine
    folder.mkdir(exist_ok=True)
    write_bytes(folder / "games.xz", lzma.compress(b"\xfe".join(parts), preset=9))
    write_json(folder / "summary.json", summary)


def read_scoreboard(folder: Path = FOLDER) -> tuple[dict[str, Any], list[Result]]:
    summary = read_summary(folder / "summary.json")
    parts = iter(lzma.decompress((folder / "games.xz").read_bytes()).split(b"\xfe"))
    results = []
    for task in task_summaries(summary):
        deals = Deals("test", TEST_DEALS[: task["deals"]["count"]])
        result = Result(Rules(**task["rules"]), deals, [], np.array(list(next(parts).decode())))
        for contestant in contestants_of(task):
            places, match = np.frombuffer(next(parts), np.uint8), Match([contestant])
            match.results = np.zeros(len(deals), RESULT)
            steps = np.diff(np.flatnonzero(places == _END), prepend=-1) - 1
            match.results["steps"] = steps
            match.results["actions"][np.arange(MOST_MOVES) < steps[:, None]] = places[
                places != _END
            ]
            replay_match(result, match, by_place=True)
            result.matches.append(match)
        restore_figures(result, task)
        results.append(result)
    return summary, results
