"""Collecting what a trainer logs between two validations."""

import math
import time
from typing import Any

from p13agents.runs.log import SPEED_TAG, TRAINING_SECTION, LogEntry, mean_scalars
from p13env import InputError

_ENTRIES_PER_INTERVAL = 100  # at most; with more updates, an entry is the mean over several


class ScalarCollector:
    """Turns a trainer's logged values into the entries of its run's log, and adds its speed.

    Args:
        steps: the moves that the run has trained on so far.
        steps_per_interval: the moves from one validation to the next.
    """

    def __init__(self, steps: int, steps_per_interval: int) -> None:
        self._steps_per_entry = math.ceil(steps_per_interval / _ENTRIES_PER_INTERVAL)
        self._rows: list[dict[str, Any]] = []
        self._entries: list[LogEntry] = []
        self._entry_steps = steps
        self.restart_clock()

    def restart_clock(self) -> None:
        """Leave the time since the latest entry out of the speed."""
        self._entry_time = time.perf_counter()

    def add(self, scalars: dict[str, Any]) -> None:
        """Take one call's values. They stay on their device, so that nothing waits for a GPU."""
        row = {}
        for name, value in scalars.items():
            shape = getattr(value, "shape", ())
            is_one_number = hasattr(value, "__float__") and math.prod(shape) == 1
            if not is_one_number:
                raise InputError(f"log takes single numbers, and {name} is none: log its mean")
            if hasattr(value, "detach"):
                value = value.detach().clone()
            tag = name if "/" in name else TRAINING_SECTION + name
            row[tag] = value.reshape(()) if hasattr(value, "reshape") else value
        self._rows.append(row)

    def end_update(self, steps: int) -> None:
        """Make an entry of the values since the latest one, if it is time for that."""
        if steps - self._entry_steps >= self._steps_per_entry:
            self._make_entry(steps)

    def take_entries(self, steps: int) -> list[LogEntry]:
        """Return all entries since the previous call, with a last one at these steps."""
        if steps > self._entry_steps:
            self._make_entry(steps)
        entries = self._entries
        self._entries = []
        return entries

    def _make_entry(self, steps: int) -> None:
        """Average the waiting values into one entry."""
        scalars = mean_scalars(self._rows)
        seconds = time.perf_counter() - self._entry_time
        scalars[SPEED_TAG] = (steps - self._entry_steps) / seconds
        self._entries.append(LogEntry(steps, scalars))
        self._rows = []
        self._entry_steps = steps
        self.restart_clock()
