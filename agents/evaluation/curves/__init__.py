"""Learning curves from any trainer, given as a logger's file or as points from Python.

A curve is one training run's points. Each point is a number of training steps and a win rate.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

from p13agents.evaluation.curves.files import read_curve_file
from p13agents.evaluation.curves.points import ANY_TASK, CurvesByTask, make_curve, make_point
from p13env import InputError
from p13env.toolkit.game import find_tasks
from p13env.toolkit.support import short_repr


def read_curves(given: Any) -> CurvesByTask:
    """Return the learning curves that a user gives for one label.

    Args:
        given: A CSV file; one run's (steps, win rate) pairs; a list of files or of runs; or a
            dict from tasks to any of those. In place of a pair, a point may be an object with the
            attributes `steps` and `win_rate`.

    Raises:
        InputError: If `given` is none of those, or could stand for more than one curve.
    """
    if isinstance(given, str | os.PathLike):
        return read_curve_file(given)
    if isinstance(given, Mapping):
        return _merge(_for_tasks(names, read_curves(value)) for names, value in given.items())

    items = _as_list(given)
    if not items:
        raise InputError(
            f"a curve is a CSV file or (steps, win rate) pairs, not {short_repr(given)}"
        )
    if _is_point(items[0]):
        curve = make_curve([_read_point(item) for item in items])
        return {ANY_TASK: [curve]}
    return _merge(read_curves(item) for item in items)


def _as_list(given: Any) -> list[Any]:
    """Return the items of a list, tuple, iterator, array or tensor. Anything else has none."""
    if hasattr(given, "tolist"):
        given = given.tolist()
    if isinstance(given, list | tuple | Iterator):
        return list(given)
    return []


def _for_tasks(task_names: Any, curves_by_task: CurvesByTask) -> CurvesByTask:
    """Return the curves of the named tasks. A curve that names no task counts for each of them."""
    selected: CurvesByTask = {}
    for task in find_tasks(task_names):
        curves = curves_by_task.get(task.id, []) + curves_by_task.get(ANY_TASK, [])
        if curves:
            selected[task.id] = curves
    if not selected:
        their_tasks = ", ".join(str(task) for task in curves_by_task)
        raise InputError(f"the curves given for {task_names} are of {their_tasks}")
    return selected


def _merge(parts: Iterable[CurvesByTask]) -> CurvesByTask:
    """Return all the curves of several parts, by task."""
    merged: CurvesByTask = {}
    for part in parts:
        for task, curves in part.items():
            merged.setdefault(task, []).extend(curves)
    return merged


def _is_point(item: Any) -> bool:
    """Return whether an item is a pair of numbers, or an object with a `win_rate`."""
    if hasattr(item, "win_rate"):
        return True
    is_sequence = hasattr(item, "__len__") and not isinstance(item, str | Mapping)
    return is_sequence and len(item) == 2 and all(isinstance(value, Real) for value in item)


def _read_point(item: Any) -> list[float]:
    """Return a user's pair or object as a checked point."""
    if not _is_point(item):
        raise InputError(f"a point of a curve is (steps, win rate), not {short_repr(item)}")
    if hasattr(item, "win_rate"):
        return make_point(item.steps, item.win_rate)
    steps, win_rate = item
    return make_point(steps, win_rate)
