"""A learning curve as a logger or a spreadsheet saves it."""

import csv
import io
import os
import re
import unicodedata
from itertools import accumulate, pairwise
from pathlib import Path

from p13agents.core.about import Curve
from p13agents.evaluation.curves import columns
from p13agents.evaluation.curves.columns import Table
from p13agents.support.wording import whole_number
from p13env import InputError
from p13env.toolkit.game import find_task
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, prefix_errors, read_text, short_repr

Runs = dict[str | None, list[Curve]]  # by task; None is for whichever task is played

_LINE = "\n"  # the header of the rows' line numbers, which no column of a file can have
_NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "none", "null"}  # between two validations
_WON = {"true": 1, "1": 1, "1.0": 1, "false": 0, "0": 0, "0.0": 0}
_GAMES_A_POINT = 100  # as in SB3's own rollout/success_rate


def read_curve_file(path: str | os.PathLike[str]) -> Runs:
    text = unicodedata.normalize("NFKC", read_text(path, MAX_SMALL_FILE_BYTES))
    with prefix_errors(Path(path)):
        table = _read_table(text)
        if {"r", "l", "t", "is_success"} <= table.keys():
            _check_one_monitor(Path(path))
            return {None: [_curve_of_games(table)]}
        return _runs_of(columns.rows_of_rate(columns.without_run_name(table)))


def as_point(steps: float, rate: float) -> list[float]:
    if not 0 <= steps < 2**63 or abs(steps - round(steps)) > 1e-6:
        raise InputError(f"steps must be a whole number of at least 0, not {short_repr(steps)}")
    if not 0 <= rate <= 1:
        raise InputError(
            f"a win rate is from 0 to 1, not {rate}: in a file, 45% may stand for 0.45"
        )
    return [round(steps), float(rate)]


def as_curve(points: Curve) -> Curve:
    """One run's points, given with the oldest or the newest first."""
    points = points if points[0] <= points[-1] else points[::-1]
    for (before, _), (steps, _) in pairwise(points):
        if steps <= before:
            raise InputError(
                f"a run has step {steps:,} next to step {before:,}, out of order: tell runs apart "
                'in a "seed" column, or remove the rows that a resumed run went back over'
            )
    return points


def _read_table(text: str) -> Table:
    lines = io.StringIO(text, newline=None).readlines()
    try:
        start, header, delimiter = _find_header(lines)
        rows = []
        # A line with nothing to read stays as a blank one, so that the others keep their numbers.
        body = ("\n" if line.lstrip().startswith(("#", "```")) else line for line in lines[start:])
        reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            number, cells = start + reader.line_num, [cell.strip() for cell in row]
            if cells == header or not "".join(cells).strip(",;|:-"):
                continue
            if any(cells[len(header) :]) or len(cells) < 2:
                raise InputError(
                    f"line {number}: it has {len(cells)} cells, and the header {len(header)}"
                )
            rows.append([str(number), *cells, *[""] * (len(header) - len(cells))])
    except csv.Error as error:
        raise InputError(f"this is no CSV ({error}): check its quotation marks") from None
    table: Table = {}
    for place, name in enumerate([_LINE, *header]):
        while name in table:  # a second column of one name is a second column
            name += " "
        table[name] = [row[place] for row in rows]
    return table


def _find_header(lines: list[str]) -> tuple[int, list[str], str]:
    """The number of its line, its cells and their delimiter. A title may look like one."""
    doubtful = None
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t|":
            row = next(csv.reader([line.lstrip("# ")], delimiter=delimiter, skipinitialspace=True))
            cells = [cell.strip() for cell in row]
            if columns.is_header(cells):
                doubtful = number, cells, delimiter
            elif doubtful and doubtful[2] == delimiter and any(c[:1].isdigit() for c in cells):
                return doubtful
    if not doubtful:
        raise InputError(
            'a curve needs a header with the columns "steps" and "win_rate", '
            'or SB3\'s Monitor with info_keywords=("is_success",)'
        )
    return doubtful


def _runs_of(table: Table) -> Runs:
    rates, steps = columns.rate_column(table), columns.steps_column(table)
    tasks = columns.task_column(table)
    keys = [*columns.run_columns(table), *filter(None, [tasks])]
    rows_of: dict[tuple[str | None, ...], list[int]] = {}
    points = {}
    for row, rate in enumerate(table[rates]):
        if rate.lower() in _NO_VALUE:
            continue
        with prefix_errors(f"line {table[_LINE][row]}"):
            for header in (steps, *keys):
                if not table[header][row]:
                    raise InputError(f"its {short_repr(header)} is empty: fill it in on every row")
            points[row] = as_point(_steps(table[steps][row]), _rate(rate, rates))
            task = find_task(table[tasks][row]).id if tasks else None
        run = (table[key][row] for key in keys if key != tasks)
        rows_of.setdefault((task, *run), []).append(row)
    if not points:
        raise InputError("there is no win rate under the header")
    unread = {name: table[name] for name in table if name not in (_LINE, rates, steps, *keys)}
    columns.check_one_agent(unread, list(rows_of.values()))
    runs: Runs = {}
    for (task, *_), rows in rows_of.items():
        runs.setdefault(task, []).append(as_curve([points[row] for row in rows]))
    return runs


def _check_one_monitor(path: Path) -> None:
    """`make_vec_env` numbers a file for each environment, and each has only its own steps."""
    if re.fullmatch(r"\d+\.monitor\.csv", path.name) and path.with_name("1.monitor.csv").exists():
        raise InputError(
            "it has the steps of just one of a run's environments: "
            "give the run's progress.csv, or the one file of a VecMonitor"
        )


def _curve_of_games(table: Table) -> Curve:
    """From a row for each game, as SB3's Monitor writes them."""
    lengths, wins = [], []
    for line, length, won in zip(table[_LINE], table["l"], table["is_success"], strict=True):
        with prefix_errors(f"line {line}"):
            if won.lower() not in _WON:
                raise InputError(f"is_success is True or False, not {short_repr(won)}")
            lengths.append(_steps(length))
            wins.append(_WON[won.lower()])
    if not wins:
        raise InputError("there is no game under the header")
    steps, points = list(accumulate(lengths)), []
    for end in [*range(_GAMES_A_POINT, len(wins), _GAMES_A_POINT), len(wins)]:
        latest = wins[max(end - _GAMES_A_POINT, 0) : end]
        points.append(as_point(steps[end - 1], sum(latest) / len(latest)))
    return as_curve(points)


def _steps(cell: str) -> int:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell):
        raise InputError(f"{cell} steps can be read in two ways: write them with no separator")
    if re.fullmatch(r"[1-9]\d{0,2}([\s.'’]\d{3})+", cell):
        cell = re.sub(r"\D", "", cell)
    try:
        return whole_number(re.sub(r"[.,]0{1,2}$|\.0+$", "", cell))
    except ValueError:
        raise InputError(f"{short_repr(cell)} is not a whole number of steps") from None


def _rate(cell: str, header: str) -> float:
    try:
        rate = float(cell.removesuffix("%").replace(",", "."))
    except ValueError:
        raise InputError(f"{short_repr(cell)} is not a win rate") from None
    in_percent = cell.endswith("%") or columns.named(r".*(%|pct|percent)", [header])
    return rate / 100 if in_percent else rate
