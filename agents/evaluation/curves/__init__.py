"""Learning curves from any trainer: a logger's file, or steps and win rates from Python."""

import os
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

from p13agents.evaluation.curves.files import Runs, as_curve, as_point, read_curve_file
from p13env import InputError
from p13env.toolkit.game import find_tasks
from p13env.toolkit.support import short_repr


def read_curves(given: Any) -> Runs:
    """A file, a run's (steps, win rate) pairs, a list of either, or a dict from task to those."""
    if isinstance(given, str | os.PathLike):
        return read_curve_file(given)
    if isinstance(given, Mapping):
        return _joined([_of_tasks(key, read_curves(value)) for key, value in given.items()])
    items = given.tolist() if hasattr(given, "tolist") else given
    items = list(items) if isinstance(items, list | tuple | Iterator) else []
    if not items:
        raise InputError(
            f"a curve is a CSV file or (steps, win rate) pairs, not {short_repr(given)}"
        )
    if _is_point(items[0]):
        return {None: [as_curve([_point(item) for item in items])]}
    return _joined([read_curves(item) for item in items])


def _of_tasks(names: Any, runs: Runs) -> Runs:
    """The runs of the named tasks. Those that name no task are taken for theirs."""
    found: Runs = {
        task.id: curves
        for task in find_tasks(names)
        if (curves := runs.get(task.id, []) + runs.get(None, []))
    }
    if not found:
        raise InputError(f"the curves given for {names} are of {', '.join(map(str, runs))}")
    return found


def _joined(parts: list[Runs]) -> Runs:
    runs: Runs = {}
    for part in parts:
        for task, curves in part.items():
            runs.setdefault(task, []).extend(curves)
    return runs


def _is_point(item: Any) -> bool:
    is_pair = hasattr(item, "__len__") and not isinstance(item, str | Mapping) and len(item) == 2
    return hasattr(item, "win_rate") or (is_pair and all(isinstance(x, Real) for x in item))


def _point(item: Any) -> list[float]:
    if not _is_point(item):
        raise InputError(f"a point of a curve is (steps, win rate), not {short_repr(item)}")
    steps, rate = (item.steps, item.win_rate) if hasattr(item, "win_rate") else item
    return as_point(steps, rate)
