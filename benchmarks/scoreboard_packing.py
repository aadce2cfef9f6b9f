"""Packing a result's games into the files of the shipped scoreboard.

A row of the scoreboard is one label's games, in the files `LABEL.json` and `LABEL.xz`.
`p13agents.evaluation.storage.scoreboard` reads them, and describes their format.
"""

import io
import lzma
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from p13agents.core.game_records import MAX_MOVES, replay
from p13agents.evaluation.records import Match, Origin
from p13agents.evaluation.result import Result
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.serialising import as_json
from p13agents.evaluation.storage import scoreboard
from p13agents.support.storage import write_bytes, write_json
from p13env import InputError, Rules
from p13env.toolkit.game import as_decks
from p13env.toolkit.support import short_repr

_FILE_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
_STRONGEST_COMPRESSION = 9


class PackedRow(NamedTuple):
    """One row, ready to be written.

    Attributes:
        track: Its track in the protocol, or the kind of agent that it is.
        runs: The task and the identity of each run.
        archive: The contents of its `.xz` file.
    """

    track: str
    runs: list[dict[str, Any]]
    archive: bytes


def write_rows(result: Result, origins: dict[str, Origin], fresh_deals: int | None) -> None:
    """Write a row for each label of `origins`, in place of any row that has that label.

    Args:
        result: The games, on all the test deals.
        origins: By label, how its games were made.
        fresh_deals: The number of fresh deals on which the rows were checked, if they were.

    Raises:
        InputError: If a label cannot have a row. Nothing is written then.
    """
    rows = {label: _pack_row(result, label) for label in origins}
    for label, row in rows.items():
        record = {
            "format": scoreboard.FORMAT,
            "track": row.track,
            **as_json(origins[label]),
            "fresh_deals": fresh_deals,
            "runs": row.runs,
        }
        write_bytes(scoreboard.FOLDER / f"{label}.xz", row.archive)
        write_json(scoreboard.FOLDER / f"{label}.json", record)


def _pack_row(result: Result, label: str) -> PackedRow:
    """Pack all the games of one label."""
    if not _FILE_NAME.fullmatch(label):
        raise InputError(
            f"a row's label names its files: use a-z, 0-9 and -, not {short_repr(label)}"
        )
    tasks = [task for task in result.tasks if label in task.by_label()]
    runs: list[dict[str, Any]] = []
    arrays: dict[str, np.ndarray] = {}
    for task in tasks:
        decks = as_decks(task.deals.items)
        for match in task.by_label()[label]:
            has_undecided_games = None in match.findings.values()
            if match.faults or has_undecided_games:
                raise InputError(
                    f"{label} has games that failed or are undecided, so it gets no row"
                )
            index = len(runs)
            arrays[f"moves {index}"] = _pack_moves(match.records, task.rules, decks)
            arrays[f"losing {index}"] = _pack_losing_moves(match)
            arrays[f"grades {index}"] = _pack_grades(match)
            about = replace(match.entrant.about, source=None)  # a path on its maker's machine
            runs.append({"task": task.rules.task, **as_json(about)})
        for index, curve in enumerate(task.curves.get(label, [])):
            arrays[f"curve {task.rules.task} {index}"] = np.array(curve)

    uncompressed = io.BytesIO()
    np.savez(uncompressed, allow_pickle=False, **arrays)
    archive = lzma.compress(uncompressed.getvalue(), preset=_STRONGEST_COMPRESSION)
    return PackedRow(track=str(standing(tasks, label)), runs=runs, archive=archive)


def _pack_moves(records: np.ndarray, rules: Rules, decks: np.ndarray) -> np.ndarray:
    """Return every move as its place among the legal actions, with a marker after each game."""
    # These have the shape (games, most moves). A set of actions has a bit for each.
    _, legal_sets = replay(rules, decks, records)
    actions = records["actions"].astype(np.int64)
    lower_actions = (1 << actions) - 1
    places = np.bitwise_count(legal_sets & lower_actions)

    steps = records["steps"]
    places[np.arange(len(steps)), steps] = scoreboard.END_OF_GAME  # no game takes all MAX_MOVES
    is_kept = np.arange(MAX_MOVES) <= steps[:, None]
    return np.asarray(places[is_kept])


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


def _pack_grades(match: Match) -> np.ndarray:
    """Return an array with a row for each of a match's grades."""
    return np.array([scoreboard.OUT_OF_REACH if grade is None else grade for grade in match.grades])
