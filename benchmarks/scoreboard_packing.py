"""Packing one label's games into the files of a part of a row.

`p13agents.evaluation.storage.scoreboard` describes a part and its two files in the package.
`scoreboard_moves.py` describes the third, which has every move.
"""

import io
import lzma
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scoreboard_moves
from scoreboard_recipes import remake_command

from p13agents.evaluation.compact_games import Arrays, pack_matches
from p13agents.evaluation.records import Match, Origin, TaskGames
from p13agents.evaluation.statistics.serialising import as_json
from p13agents.evaluation.storage import scoreboard
from p13agents.evaluation.storage.scoreboard import Part
from p13agents.support.storage import write_bytes, write_json
from p13env import InputError
from p13env.toolkit.game import find_task, is_mid_game, is_rung
from p13env.toolkit.support import short_repr

_FILE_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
# With these, the compressor tells the four bytes of an outcome apart.
_COMPRESSION = [{"id": lzma.FILTER_LZMA2, "preset": 6 | lzma.PRESET_EXTREME, "lc": 2, "lp": 2}]
_FEWEST_FIRST_GAMES = 20  # A report replays all the games of an agent that has no more.
_MOST_FIRST_GAMES = 200  # of a label: the largest sample that an evaluation analyses by default


class PackedPart(NamedTuple):
    """A part of a row, ready to be written.

    Attributes:
        part: Its name and its record.
        shipped: The contents of its `.xz` file in the package.
        moves: The contents of its file of every move.
    """

    part: Part
    shipped: bytes
    moves: bytes

    def write(self) -> None:
        """Write its three files. The record goes last, since that is what readers look for."""
        files = {scoreboard_moves.FOLDER: self.moves, scoreboard.FOLDER: self.shipped}
        for folder, contents in files.items():
            path = self.part.path(folder, ".xz")
            path.parent.mkdir(parents=True, exist_ok=True)
            write_bytes(path, contents)
        write_json(self.part.path(scoreboard.FOLDER, ".json"), self.part.record)


def delete_part(part: Part) -> None:
    """Delete the three files of a part."""
    part.path(scoreboard.FOLDER, ".json").unlink()
    part.path(scoreboard.FOLDER, ".xz").unlink()
    part.path(scoreboard_moves.FOLDER, ".xz").unlink()


def part_name(label: str, tasks: Sequence[TaskGames]) -> str:
    """Return the name of the files of a label's games on these tasks."""
    if not _FILE_NAME.fullmatch(label):
        raise InputError(
            f"a row's label names its files: use a-z, 0-9 and -, not {short_repr(label)}"
        )
    if not all(task.rules.task for task in tasks):
        raise InputError("a row is of tasks: name them with --task")
    return f"{label}.{find_task(tasks[0].rules.task).name}"


def pack_part(
    label: str, tasks: Sequence[TaskGames], track: str, origin: Origin, fresh_deals: int | None
) -> PackedPart:
    """Pack the games of one label.

    Args:
        label: The label.
        tasks: The games of the tasks that it played, on the first test or validation deals.
        track: Its track in the protocol, or the kind of agent that it is.
        origin: How its games were made.
        fresh_deals: The number of fresh deals on which it was checked, if it was.

    Raises:
        InputError: If the label cannot have a row.
    """
    name = part_name(label, tasks)
    runs = []
    compact_matches: list[Match] = []
    analysis = {}
    moves = {}
    for task in tasks:
        decks = scoreboard_moves.decks_of(task.deals)
        matches = task.by_label()[label]
        for match in matches:
            has_undecided_games = None in match.findings.values()
            if match.faults or has_undecided_games:
                raise InputError(
                    f"{label} has games that failed or are undecided, so it gets no row"
                )
            index = len(compact_matches)
            kept = _games_to_keep(task, match, runs=len(matches))
            compact_matches.append(replace(match, games_with_moves=kept))
            analysis[f"losing {index}"] = _pack_losing_moves(match)
            analysis[f"grades {index}"] = _pack_grades(match)
            if is_rung(task.rules.start):
                analysis[f"blunders {index}"] = _pack_blunders(match)
            moves[f"moves {index}"] = scoreboard_moves.pack_moves(match.records, task.rules, decks)

            about = replace(match.entrant.about, source=None)  # a path on its maker's machine
            mean_return = scoreboard_moves.mean_return(match.records, task.rules, decks)
            runs.append({"task": task.rules.task, **as_json(about), "mean_return": mean_return})
        for index, curve in enumerate(task.curves.get(label, [])):
            analysis[f"curve {task.rules.task} {index}"] = np.array(curve)

    deals = tasks[0].deals
    task_names = [find_task(task.rules.task).name for task in tasks]
    record = {
        "format": scoreboard.FORMAT,
        "label": label,
        "track": track,
        **as_json(origin),
        "remake": remake_command(label, task_names) or origin.command,
        "games": len(deals),
        "fresh_deals": fresh_deals,
        "runs": runs,
    }
    shipped = _compress(pack_matches(compact_matches) | analysis)
    return PackedPart(Part(deals.name, name, record), shipped, _compress(moves))


def _games_to_keep(task: TaskGames, match: Match, runs: int) -> frozenset[int]:
    """Return the games of a run whose moves ship: its first, its analysed losses and a win."""
    if is_mid_game(task.rules.start):  # These games are short, and an evaluation grades them all.
        return frozenset(range(len(task.deals)))
    analysed = max(len(match.grades), len(match.findings))
    first_count = max(min(analysed, math.ceil(_MOST_FIRST_GAMES / runs)), _FEWEST_FIRST_GAMES)
    first_games = range(len(task.deals))[:first_count]
    first_win = np.flatnonzero(match.won())[:1].tolist()
    return frozenset([*first_games, *match.findings, *first_win])


def _compress(arrays: Arrays) -> bytes:
    """Return the contents of an `.xz` file with these arrays."""
    uncompressed = io.BytesIO()
    np.savez(uncompressed, allow_pickle=False, **arrays)
    return lzma.compress(uncompressed.getvalue(), filters=_COMPRESSION)


def _pack_losing_moves(match: Match) -> np.ndarray:
    """Return an array with a row for each of a match's losing moves."""
    rows = []
    for game, losing_move in match.findings.items():
        if losing_move is None:
            continue
        packed = scoreboard.PackedLosingMove(
            game=game,
            move=losing_move.move,
            action=losing_move.action,
            kind_index=scoreboard.STORED_KINDS.index(losing_move.kind),
            winning_bits=sum(1 << action for action in losing_move.winning_actions),
        )
        rows.append(packed)
    return np.array(rows, np.int64)


def _pack_blunders(match: Match) -> np.ndarray:
    """Return an array with a row for each of a match's blunders, which begins with its game."""
    rows = [(game, *blunder) for game, of_game in enumerate(match.blunders) for blunder in of_game]
    return np.array(rows, float)


def _pack_grades(match: Match) -> np.ndarray:
    """Return an array with a row for each of a match's grades."""
    return np.array([scoreboard.OUT_OF_REACH if grade is None else grade for grade in match.grades])
