"""Planning and training the runs of a method: a baseline, or a user's own file."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.baselines.harness.folders import (
    changed_code_file,
    check_can_resume,
    keep_code,
    stored_name,
)
from p13agents.baselines.harness.launch import Launch, RunStopped, launched
from p13agents.baselines.harness.settings import (
    RULE_OPTIONS,
    as_stored,
    checked_settings,
    from_stored,
    setting_types,
)
from p13agents.baselines.runs import RunSettings, choose_device
from p13agents.methods.method import Method
from p13agents.runs.deals import check_same_deals, chosen_decks
from p13agents.runs.flags import help_without_usage
from p13agents.runs.generators import preserve_global_generators
from p13agents.runs.record import read_record
from p13agents.runs.settings import read_run_settings
from p13agents.training.interfaces import Report, ShowProgress
from p13agents.training.places import Place
from p13env import InputError, Rules
from p13env.toolkit.game import find_task


@dataclass(frozen=True)
class MethodPlan:
    """The `RunPlan` of a method's run.

    Attributes:
        method: the method. Its pickle carries its code.
        keywords: those that make its `Settings`.
        settings: all of its settings, as the run's files hold them.
        rules: the rules that it trains on.
        decks: the cards of the setting `deals`, of shape (deals, 52). It has no rows without it.
    """

    method: Method
    keywords: dict[str, Any]
    settings: dict[str, Any]
    rules: Rules
    decks: np.ndarray

    def check_this_machine(self, runs_at_once: int) -> None:
        """Refuse a device that this machine lacks, if the method chooses it as the baselines do."""
        if vars(self.method.module).get("choose_device") is choose_device:
            choose_device(self.settings.get("device", "auto"))

    def keep_code(self, folder: Path) -> None:
        """Copy the method's code into the folder that the run will train in."""
        keep_code(folder, self.method)

    def changed_code_file(self, folder: Path) -> Path | None:
        """Return a file that another run has kept, and that differs from a user's method."""
        if self.method.is_baseline:  # which a later release may have reworded
            return None
        return changed_code_file(folder, self.method)

    def train(self, folder: Path, report: Report, show_progress: ShowProgress) -> None:
        """Call the method's `train`, whose `Run` then works in this folder.

        Raises:
            InputError: if `train` returns before the run's last update.
        """
        launch = Launch(
            self.method,
            self.settings["seed"],
            folder=folder,
            decks=self.decks,
            report=report,
            show_progress=show_progress,
        )
        settings = self.method.module.Settings(**self.keywords)
        with preserve_global_generators(), contextlib.suppress(RunStopped):
            with launched(launch):
                self.method.module.train(settings)
            if read_record(folder).status != "finished":
                raise InputError(
                    f"the train of {self.method.name} returned before the run's end: call "
                    "run.after_update(update + 1) for each of run.updates()"
                )


class MethodPlanner:
    """The `Planner` of a method.

    Raises:
        InputError: if the method's `Settings` cannot be used.
    """

    def __init__(self, method: Method) -> None:
        self._method = method
        self._kind = method.module.Settings
        if not (isinstance(self._kind, type) and issubclass(self._kind, RunSettings)):
            raise InputError(
                f"the Settings of {method.name} must be a frozen dataclass on RunSettings, "
                "from p13agents.baselines.runs"
            )
        self.types = setting_types(self._kind)

    def describe_flags(self) -> str:
        """Return the settings' part of `p13 train --help`."""
        return help_without_usage(self._kind, f"The settings of {self._method.name}.")

    def checked_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the given settings as values of their types. "task" may name several tasks."""
        settings = dict(settings)
        is_file_of_run = settings.pop("method", None) is not None
        if is_file_of_run and "start" not in find_task(settings.get("task")).options:
            del settings["task"]  # the file spells out the rules, which may be no task's
        return checked_settings(self._kind, settings)

    def place_of_lone_run(self, settings: dict[str, Any]) -> Place:
        """Return `TASK/seed-N`, or `seed-N` for rules that are no task's."""
        first_task, *_ = settings.get("task", self._kind.task).split(",")
        options = {name: settings.get(name, getattr(self._kind, name)) for name in RULE_OPTIONS}
        task_id = RunSettings(task=first_task, **options).rules.task
        task = None if task_id is None else find_task(task_id).name
        return Place(task=task, seed=settings.get("seed", self._kind.seed))

    def settings_for_task(self, settings: dict[str, Any], task: str) -> dict[str, Any]:
        """Return the settings with this task."""
        return settings | {"task": task}

    def settings_to_inherit(self, folder: Path, requested: dict[str, Any]) -> dict[str, Any]:
        """Return a run's settings, or none if another method has trained it."""
        stored = read_run_settings(folder)
        if stored.get("method") != stored_name(self._method):
            return {}
        return from_stored(self._kind, stored)

    def plan_new_run(self, settings: dict[str, Any]) -> MethodPlan:
        """Plan a run that has not begun."""
        method_settings = self._kind(**settings)
        rules = method_settings.rules
        return MethodPlan(
            method=self._method,
            keywords=settings,
            settings=as_stored(method_settings, stored_name(self._method)),
            rules=rules,
            decks=chosen_decks(method_settings.deals, rules.start),
        )

    def plan_resumed_run(self, settings: dict[str, Any], folder: Path) -> MethodPlan:
        """Plan the rest of the run in a folder. The given settings must agree with its own."""
        plan = self.plan_new_run(self.settings_to_inherit(folder, settings) | settings)
        check_can_resume(folder, plan.settings, self._method)
        check_same_deals(folder, plan.settings["deals"], plan.decks)
        return plan
