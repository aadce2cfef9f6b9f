"""Checking the points of a learning curve, which are each `[training steps, win rate]`."""

from itertools import pairwise
from typing import TypeAlias

from p13agents.core.about import Curve
from p13env import InputError
from p13env.toolkit.support import short_repr

# By task id, the curve of each run.
CurvesByTask: TypeAlias = dict[str | None, list[Curve]]
ANY_TASK = None  # the key of curves that name no task, and so are for whichever is played

_STEPS_LIMIT = 2**63
_ROUNDING_ERROR = 1e-6


def make_point(steps: float, win_rate: float) -> list[float]:
    """Return a point, or refuse steps that are no count and a win rate outside 0 to 1."""
    is_count = 0 <= steps < _STEPS_LIMIT and abs(steps - round(steps)) <= _ROUNDING_ERROR
    if not is_count:
        raise InputError(f"steps must be a whole number of at least 0, not {short_repr(steps)}")
    if not 0 <= win_rate <= 1:
        raise InputError(
            f"a win rate is from 0 to 1, not {win_rate}: in a file, 45% may stand for 0.45"
        )
    return [round(steps), float(win_rate)]


def make_curve(points: Curve) -> Curve:
    """Return one run's points with the oldest first. They may be given with the newest first.

    Raises:
        InputError: If the steps do not all rise, or all fall.
    """
    is_newest_first = points[0] > points[-1]
    if is_newest_first:
        points = points[::-1]
    all_steps = [steps for steps, _ in points]
    for previous, steps in pairwise(all_steps):
        if steps <= previous:
            raise InputError(
                f"a run has step {steps:,} next to step {previous:,}, out of order: tell runs "
                'apart in a "seed" column, or remove the rows that a resumed run went back over'
            )
    return points
