"""Reading learning curves from a file that a logger or a spreadsheet saved.

Most files have a row for each point. SB3's Monitor writes a row for each game, from which the
points are worked out. A file that could stand for more than one curve is refused.
"""

import os
import re
import unicodedata
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from p13agents.core.about import Curve
from p13agents.evaluation.curves import columns
from p13agents.evaluation.curves.columns import Columns
from p13agents.evaluation.curves.csv_table import LINE_NUMBER, parse_table
from p13agents.evaluation.curves.points import ANY_TASK, CurvesByTask, make_curve, make_point
from p13agents.support.wording import whole_number
from p13env import InputError
from p13env.toolkit.game import find_task
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, open_text, prefix_errors, short_repr

# What loggers write for the win rate on the rows between two validations.
_MISSING_VALUES = {"", "nan", "na", "n/a", "#n/a", "none", "null"}

# A Monitor's columns: each game's return, its length, the time, and whether it was won.
_MONITOR_HEADERS = {"r", "l", "t", "is_success"}
_WINS_IN_CELL = {"true": 1, "1": 1, "1.0": 1, "false": 0, "0": 0, "0.0": 0}
_GAMES_PER_POINT = 100  # as in SB3's own rollout/success_rate

_AMBIGUOUS_STEPS = re.compile(r"[1-9]\d{0,2}\.\d{3}")  # "5.000" may be five, or five thousand
_GROUPED_STEPS = re.compile(r"[1-9]\d{0,2}([\s.'’]\d{3})+")  # "1 000", "1.000.000" or "1'000"
_ZERO_FRACTION = re.compile(r"[.,]0{1,2}$|\.0+$")  # the end of "1000.0" or "1000,00"


class _RunKey(NamedTuple):
    """What tells the rows of one run from those of the others."""

    task_id: str | None
    run_cells: tuple[str, ...]  # such as its seed


def read_curve_file(path: str | os.PathLike[str]) -> CurvesByTask:
    """Return the curves in a file.

    Raises:
        InputError: If the file cannot be read, or its meaning is in doubt. The message names the
            file, and the column or the line.
    """
    with open_text(path, MAX_SMALL_FILE_BYTES) as text:
        # NFKC turns full-width digits, no-break spaces and the like into the plain ones.
        table = parse_table(unicodedata.normalize("NFKC", text))
        is_monitor_file = _MONITOR_HEADERS.issubset(table)
        if is_monitor_file:
            _check_is_only_monitor(Path(path))
            return {ANY_TASK: [_curve_of_monitor(table)]}
        table = columns.without_wandb_run_name(table)
        table = columns.keep_win_rate_rows(table)
        return _curves_of_points(table)


def _curves_of_points(table: Columns) -> CurvesByTask:
    """Return the curves of a table that has a row for each point."""
    rate_header = columns.find_win_rate_header(table)
    steps_header = columns.find_steps_header(table)
    task_header = columns.find_task_header(table)
    run_headers = columns.find_run_headers(table)
    required_headers = [steps_header, *run_headers]
    if task_header is not None:
        required_headers.append(task_header)

    points_by_row = {}
    rows_by_run: dict[_RunKey, list[int]] = {}
    for row, rate_cell in enumerate(table[rate_header]):
        if rate_cell.lower() in _MISSING_VALUES:
            continue
        with prefix_errors(f"line {table[LINE_NUMBER][row]}"):
            _check_row_is_filled(table, row, required_headers)
            steps = _parse_steps(table[steps_header][row])
            points_by_row[row] = make_point(steps, _parse_win_rate(rate_cell, rate_header))
            task_id = ANY_TASK if task_header is None else find_task(table[task_header][row]).id
        run_cells = tuple(table[header][row] for header in run_headers)
        rows_by_run.setdefault(_RunKey(task_id, run_cells), []).append(row)
    if not points_by_row:
        raise InputError("there is no win rate under the header")

    used_headers = {LINE_NUMBER, rate_header, *required_headers}
    unused = {header: cells for header, cells in table.items() if header not in used_headers}
    columns.check_is_one_agent(unused, list(rows_by_run.values()))

    curves: CurvesByTask = {}
    for run, rows in rows_by_run.items():
        curve = make_curve([points_by_row[row] for row in rows])
        curves.setdefault(run.task_id, []).append(curve)
    return curves


def _check_row_is_filled(table: Columns, row: int, headers: list[str]) -> None:
    """Refuse a row that has an empty cell under one of these headers."""
    for header in headers:
        if not table[header][row]:
            raise InputError(f"its {short_repr(header)} is empty: fill it in on every row")


def _check_is_only_monitor(path: Path) -> None:
    """Refuse one of the numbered files of SB3's `make_vec_env`: it has only some of the steps."""
    is_numbered = re.fullmatch(r"\d+\.monitor\.csv", path.name)
    if is_numbered and path.with_name("1.monitor.csv").exists():  # the numbers start at 0
        raise InputError(
            "it has the steps of just one of a run's environments: "
            "give the run's progress.csv, or the one file of a VecMonitor"
        )


def _curve_of_monitor(table: Columns) -> Curve:
    """Return the win rate of the latest 100 games, at every 100th game and at the last."""
    lengths = []
    wins = []
    games = zip(table[LINE_NUMBER], table["l"], table["is_success"], strict=True)
    for line_number, length_cell, success_cell in games:
        with prefix_errors(f"line {line_number}"):
            if success_cell.lower() not in _WINS_IN_CELL:
                raise InputError(f"is_success is True or False, not {short_repr(success_cell)}")
            lengths.append(_parse_steps(length_cell))
            wins.append(_WINS_IN_CELL[success_cell.lower()])
    if not wins:
        raise InputError("there is no game under the header")

    steps_after_game = list(accumulate(lengths))
    game_counts = [*range(_GAMES_PER_POINT, len(wins), _GAMES_PER_POINT), len(wins)]
    points = []
    for game_count in game_counts:
        latest_wins = wins[max(game_count - _GAMES_PER_POINT, 0) : game_count]
        win_rate = sum(latest_wins) / len(latest_wins)
        points.append(make_point(steps_after_game[game_count - 1], win_rate))
    return make_curve(points)


def _parse_steps(cell: str) -> int:
    """Parse a number of steps, as loggers and the spreadsheets of any country write it."""
    if _AMBIGUOUS_STEPS.fullmatch(cell):
        raise InputError(f"{cell} steps can be read in two ways: write them with no separator")
    if _GROUPED_STEPS.fullmatch(cell):
        cell = re.sub(r"\D", "", cell)
    try:
        return whole_number(_ZERO_FRACTION.sub("", cell))
    except ValueError:
        raise InputError(f"{short_repr(cell)} is not a whole number of steps") from None


def _parse_win_rate(cell: str, header: str) -> float:
    """Parse a win rate. It may have a decimal comma, and its cell or header may say percent."""
    try:
        number = float(cell.removesuffix("%").replace(",", "."))
    except ValueError:
        raise InputError(f"{short_repr(cell)} is not a win rate") from None
    is_in_percent = cell.endswith("%") or columns.says_percent(header)
    return number / 100 if is_in_percent else number
