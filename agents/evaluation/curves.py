"""Learning curves from any trainer: a CSV of steps and win rates, or the same from Python."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from p13env.plain.tasks import find_task, find_tasks
from p13env.support.errors import InputError, errors_at, shorten
from p13env.support.files import numbered_lines, read_text
from p13env.support.limits import MAX_SMALL_FILE_BYTES

from ..about import Curve
from ..support.wording import whole_number

_COLUMNS = {
    "steps": ("steps", "step", "timesteps", "totaltimesteps", "globalstep", "moves"),
    "win_rate": ("winrate", "successrate", "value"),  # the last is TensorBoard's export
    "run": ("run", "seed"),
    "task": ("task",),
}
_HEADER = 'a curve needs a header with the columns "steps" and "win_rate"'

Runs = dict[str | None, list[Curve]]  # by task; None is for whichever task is played


def read_curves(given: Any) -> Runs:
    """A file, a run's (steps, win rate) pairs, a list of either, or a dict from task to those."""
    if isinstance(given, str | os.PathLike):
        text = read_text(given, MAX_SMALL_FILE_BYTES)
        with errors_at(Path(given)):
            return _parse_table(text)
    if isinstance(given, Mapping):
        return {
            task.id: [run for runs in read_curves(value).values() for run in runs]
            for key, value in given.items()
            for task in find_tasks(key)
        }
    items = given.tolist() if hasattr(given, "tolist") else given
    items = list(items) if isinstance(items, list | tuple | Iterator) else []
    if not items:
        raise InputError(f"a curve is a CSV file or (steps, win rate) pairs, not {shorten(given)}")
    if _is_point(items[0]):
        return {None: [_curve([_point(item) for item in items])]}
    runs: Runs = {}
    for item in items:
        for task, curves in read_curves(item).items():
            runs.setdefault(task, []).extend(curves)
    return runs


def _is_point(item: Any) -> bool:
    is_pair = hasattr(item, "__len__") and not isinstance(item, str | Mapping) and len(item) == 2
    return hasattr(item, "win_rate") or (is_pair and all(isinstance(x, Real) for x in item))


def _point(item: Any) -> list[float]:
    if not _is_point(item):
        raise InputError(f"a point of a curve is (steps, win rate), not {shorten(item)}")
    steps, rate = (item.steps, item.win_rate) if hasattr(item, "win_rate") else item
    if not 0 <= steps < 2**63:
        raise InputError(f"steps must be a number of at least 0, not {shorten(steps)}")
    if not 0 <= rate <= 1:
        raise InputError(
            f"a win rate is from 0 to 1, not {rate}: in a file, 45% may stand for 0.45"
        )
    return [int(steps), float(rate)]


def _curve(points: list[list[float]]) -> Curve:
    if len({steps for steps, _ in points}) < len(points):
        raise InputError('a run has two win rates at one step: tell runs apart in a "seed" column')
    return sorted(points)


def _column(cell: str) -> str | None:
    name = re.sub(r"[^a-z]", "", cell.lower().rpartition("/")[2])  # "eval/success_rate" too
    return next((column for column, names in _COLUMNS.items() if name in names), None)


def _find_header(lines: Iterator[tuple[int, str]]) -> tuple[list[str], str]:
    for _, line in lines:
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            found = [column for cell in cells if (column := _column(cell))]
            if {"steps", "win_rate"} <= set(found):
                if len(set(found)) < len(found):
                    raise InputError(
                        f"two columns mean the same in {shorten(line, 80)}: rename one"
                    )
                return cells, delimiter
    raise InputError(_HEADER)


def _parse_table(text: str) -> Runs:
    lines = numbered_lines(unicodedata.normalize("NFKC", text))
    header, delimiter = _find_header(lines)
    columns = [_column(cell) for cell in header]
    in_percent = "%" in header[columns.index("win_rate")]
    runs: dict[tuple[str | None, str], list[list[float]]] = {}
    for number, line in lines:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        row = {column: cell.strip() for column, cell in zip(columns, cells, strict=False)}
        with errors_at(f"line {number}"):
            if line.startswith(("#", "```")) or cells == header or not set(line) - set(' \t,;|:-"'):
                continue
            if any(cell.strip() for cell in cells[len(header) :]) or len(cells) < 2:
                raise InputError(f"it has {len(cells)} cells, and the header {len(header)}")
            if row.get("win_rate"):  # loggers leave it empty between validations
                task = find_task(row["task"]).id if row.get("task") else None
                point = _steps(row.get("steps", "")), _rate(row["win_rate"], in_percent)
                runs.setdefault((task, row.get("run", "")), []).append(_point(point))
    if not runs:
        raise InputError("there is no win rate under the header")
    by_task: Runs = {}
    for (task, _), points in runs.items():
        by_task.setdefault(task, []).append(_curve(points))
    return by_task


def _steps(cell: str) -> int:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell):
        raise InputError(f"{cell} steps can be read in two ways: write them with no separator")
    if re.fullmatch(r"\d{1,3}([\s.'’]\d{3})+", cell):
        cell = re.sub(r"\D", "", cell)
    try:
        return whole_number(re.sub(r"[.,]0{1,2}$|\.0+$", "", cell))
    except ValueError:
        raise InputError(f"{shorten(cell)} is not a whole number of steps") from None


def _rate(cell: str, in_percent: bool) -> float:
    try:
        rate = float(cell.removesuffix("%").replace(",", "."))
    except ValueError:
        raise InputError(f"{shorten(cell)} is not a win rate") from None
    return rate / 100 if in_percent or cell.endswith("%") else rate
