"""Reading the scoreboard: the results on the test deals that ship with the package.

A row of the scoreboard is one label's games, in two files. `LABEL.json` has its track, its origin,
and a list `runs` with the task and the identity of each run. `LABEL.xz` is a compressed numpy
archive. For the run at index N of that list, it holds these arrays:

- "moves N": the moves of all its games in one sequence, with `END_OF_GAME` after each game. A move
  is kept as its place among the legal actions, which compresses well. To be read, the games must
  therefore be replayed.
- "losing N": a `PackedLosingMove` for each game that was analysed.
- "grades N": a `Grade` for each of its first games, with `OUT_OF_REACH` in place of None.

The archive also has an array "curve TASK_ID K" for the Kth learning curve on each task.

The files are written by `benchmarks/scoreboard.py`.
"""

import contextlib
import io
import lzma
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from p13agents.core.about import AgentOptions, Curve
from p13agents.core.game_records import GAME_RECORD, MAX_MOVES, replay
from p13agents.evaluation.analysis.ceiling import shipped_verdicts
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match, Origin, TaskGames
from p13agents.evaluation.result import Json, Result
from p13agents.evaluation.storage.rebuilding import read_about, read_curve, read_origin
from p13agents.support.storage import read_json
from p13env import TASKS, TEST_DEALS, InputError, Rules, __version__
from p13env.toolkit.game import as_decks, rules_of_each_task
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.solver import LOSING_MOVE_KINDS, Grade, LosingMove
from p13env.toolkit.support import ThreadPool

FORMAT = 1
FOLDER = Path(__file__).parent / "scoreboard_rows"

END_OF_GAME = 255
OUT_OF_REACH = Grade(chance=0.0, regret=0.0, moves=-1, blunders=0)
STORED_KINDS = list(LOSING_MOVE_KINDS)


class PackedLosingMove(NamedTuple):
    """A losing move as integers, which are one row of an array.

    Attributes:
        game: The index of the game's deal.
        move: The number of the move, counted from 1.
        action: The action that was played.
        kind_index: The place of the move's kind in `STORED_KINDS`.
        winning_bits: A bit for each action that would have kept the win.
    """

    game: int
    move: int
    action: int
    kind_index: int
    winning_bits: int


class _RowGames(NamedTuple):
    """What one row has for one task. Both lists are empty if it does not play that task."""

    matches: list[Match]
    curves: list[Curve]


def read_scoreboard(
    options: AgentOptions, wanted: Sequence[Rules] | None = None, games: int | None = None
) -> Result:
    """Return the scoreboard as a result. Only the games that are asked for are replayed.

    Args:
        options: `{"track": [names]}` for the rows of some tracks, or `{}` for all the rows.
        wanted: The rules of the tasks to read. If none of them is in the suite, all are read.
        games: How many of the test deals to read, or None for all.

    Raises:
        InputError: If the options name anything but tracks that have rows.
    """
    rows = _select_rows(options)
    deals = Deals("test", TEST_DEALS[:games])
    suite = rules_of_each_task({"task": "all"})
    wanted_in_suite = [rules for rules in suite if rules in (wanted or ())]
    task_rules = wanted_in_suite or suite

    # Threads help here, since decompressing and replaying both release the interpreter's lock.
    decks = as_decks(deals.items)
    with contextlib.closing(ThreadPool(os.cpu_count() or 1)) as threads:
        futures = {
            label: threads.submit(_read_row, label, row, task_rules, decks)
            for label, row in rows.items()
        }
        games_by_label = {label: future.result() for label, future in futures.items()}

    tasks = []
    for rules in task_rules:
        matches = []
        curves = {}
        for label, games_by_rules in games_by_label.items():
            row_games = games_by_rules[rules]
            matches += row_games.matches
            if row_games.curves:
                curves[label] = row_games.curves
        if matches:
            verdicts = shipped_verdicts(deals.items, rules)
            tasks.append(TaskGames(rules, deals, tuple(matches), verdicts, curves))

    row_origins = tuple(
        replace(read_origin(row), source=f"scoreboard/{label}") for label, row in rows.items()
    )
    origin = Origin(versions={"p13env": __version__})
    return Result(tuple(tasks), asked=len(TASKS), origin=origin, joined=row_origins)


def _select_rows(options: AgentOptions) -> dict[str, Json]:
    """Return, by label, the JSON record of each row in the tracks that the options name."""
    rows = {path.stem: read_json(path, FORMAT) for path in sorted(FOLDER.glob("*.json"))}
    all_tracks = sorted({row["track"] for row in rows.values()})
    tracks = options.get("track", all_tracks)
    has_other_options = any(name != "track" for name in options)
    if has_other_options or not isinstance(tracks, list) or not set(tracks) <= set(all_tracks):
        raise InputError(f"write scoreboard[track=short], with any of {'+'.join(all_tracks)}")
    return {label: row for label, row in rows.items() if row["track"] in tracks}


def _read_row(
    label: str, row: Json, task_rules: Sequence[Rules], decks: np.ndarray
) -> dict[Rules, _RowGames]:
    """Return what one row has for each of the tasks, on the first test deals, which are `decks`."""
    archive = lzma.decompress((FOLDER / f"{label}.xz").read_bytes())
    arrays = np.load(io.BytesIO(archive))

    games_by_rules = {}
    for rules in task_rules:
        matches: list[Match] = []
        for index, run in enumerate(row["runs"]):
            if run["task"] != rules.task:
                continue
            match = Match(
                lineup=(Entrant(label, run=len(matches), about=read_about(run)),),
                records=_unpack_moves(arrays[f"moves {index}"], rules, decks),
                findings=_unpack_losing_moves(arrays[f"losing {index}"]),
                grades=_unpack_grades(arrays[f"grades {index}"]),
            )
            matches.append(match.first(len(decks)))
        curve_names = [name for name in arrays if name.startswith(f"curve {rules.task} ")]
        curves = [read_curve(arrays[name].tolist()) for name in curve_names]
        games_by_rules[rules] = _RowGames(matches, curves)
    return games_by_rules


def _unpack_moves(packed: np.ndarray, rules: Rules, decks: np.ndarray) -> np.ndarray:
    """Return the record of the game on each of `decks`, by replaying the first packed games."""
    game_ends = np.flatnonzero(packed == END_OF_GAME)[: len(decks)]
    packed = packed[: game_ends[-1]]
    steps = np.diff(game_ends, prepend=-1) - 1  # the entries between one end and the next

    places = np.zeros(len(decks), GAME_RECORD)
    places["steps"] = steps
    is_played = np.arange(MAX_MOVES) < places["steps"][:, None]  # (games, most moves)
    places["actions"][is_played] = packed[packed != END_OF_GAME]
    records, _ = replay(rules, decks, places, by_place=True)
    return records


def _unpack_losing_moves(packed: np.ndarray) -> dict[int, LosingMove | None]:
    """Return the losing moves by game. A row holds only moves that were proved."""
    losing_moves: dict[int, LosingMove | None] = {}
    for fields in packed.tolist():
        stored = PackedLosingMove(*fields)
        winning_bits = stored.winning_bits
        winning_actions = [action for action in range(ACTIONS) if (winning_bits >> action) & 1]
        losing_moves[stored.game] = LosingMove(
            move=stored.move,
            action=stored.action,
            better_action=winning_actions[0],
            kind=STORED_KINDS[stored.kind_index],
            proved=True,
            winning_actions=winning_actions,
        )
    return losing_moves


def _unpack_grades(packed: np.ndarray) -> tuple[Grade | None, ...]:
    """Return the grades of the first games, from an array in which every field is a float."""
    grades = []
    for chance, regret, moves, blunders in packed.tolist():
        grade = Grade(chance, regret, int(moves), int(blunders))
        grades.append(None if grade == OUT_OF_REACH else grade)
    return tuple(grades)
