"""What the launcher asks of a trainer. SB3's PPO is one trainer, and each method is another."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from p13agents.runs.validation import Validation
from p13agents.training.places import Place
from p13env import Rules

Report: TypeAlias = Callable[[Validation], bool]  # its answer says whether the run goes on
ShowProgress: TypeAlias = Callable[[int, str], None]  # takes the steps so far, and a text


class RunPlan(Protocol):
    """All that one run needs beside its folder. It can be pickled, and sent to a worker."""

    @property
    def settings(self) -> dict[str, Any]:
        """All of the run's settings, with at least "steps" and "seed"."""

    @property
    def rules(self) -> Rules:
        """The rules that it trains on."""

    def check_this_machine(self, runs_at_once: int) -> None:
        """Raise an InputError if so many such runs could not train here."""

    def keep_code(self, folder: Path) -> None:
        """Copy any code of the run's into the folder that it will train in."""

    def changed_code_file(self, folder: Path) -> Path | None:
        """Return a file that another run has kept, and that differs from this run's code."""

    def train(self, folder: Path, report: Report, show_progress: ShowProgress) -> None:
        """Train from the folder's checkpoint, if there is one, until it ends or is stopped."""


class Planner(Protocol):
    """Checks a trainer's settings, and plans its runs.

    Attributes:
        types: the type of each setting that has a flag, by its name.
    """

    types: dict[str, Any]

    def describe_flags(self) -> str:
        """Return the settings' part of `p13 train --help`."""

    def checked_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the given settings in their standard forms. "task" may name several tasks."""

    def place_of_lone_run(self, settings: dict[str, Any]) -> Place:
        """Return where the run lies if these settings, with one task at most, make only one."""

    def settings_for_task(self, settings: dict[str, Any], task: str) -> dict[str, Any]:
        """Return the settings of one task of an experiment that has a folder for each."""

    def settings_to_inherit(self, folder: Path, requested: dict[str, Any]) -> dict[str, Any]:
        """Return the settings that a new run takes over from the run in a folder."""

    def plan_new_run(self, settings: dict[str, Any]) -> RunPlan:
        """Plan a run that has not begun."""

    def plan_resumed_run(self, settings: dict[str, Any], folder: Path) -> RunPlan:
        """Plan the rest of the run in a folder. The given settings must agree with its own."""
