"""The callback that a user gives to `train`, to watch a run and perhaps to stop it."""

from collections.abc import Callable
from typing import Any, TypeAlias

from p13agents.runs.validation import Validation

Callback: TypeAlias = Callable[[Validation], Any]


def report_validation(callback: Callback | None, validation: Validation) -> bool:
    """Call the callback, if there is one, and return whether the run should continue.

    A callback that returns None lets the run continue. Any other false value stops it.
    """
    if callback is None:
        return True
    answer = callback(validation)
    return answer is None or bool(answer)
