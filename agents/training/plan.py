"""Planning the runs of one command: all that is decided and checked before anything is written."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from p13agents.methods.method import BASELINES, import_method
from p13agents.runs import layout
from p13agents.runs.finding import active_folder
from p13agents.runs.settings import read_run_settings
from p13agents.runs.sweeps import read_point
from p13agents.training.config import without_rules
from p13agents.training.interfaces import Planner, RunPlan
from p13agents.training.method_plans import MethodPlanner
from p13agents.training.places import (
    Place,
    checked_seeds,
    places_along,
    places_of_begun_runs,
    points_of,
)
from p13agents.training.ppo_plans import PPOPlanner
from p13env import InputError
from p13env.toolkit.support import short_repr


@dataclass(frozen=True)
class PlannedRun:
    """One run of a command.

    Attributes:
        place: where it lies in the output folder.
        plan: what it trains.
        resumes: whether it continues a run that has already begun.
        swept_settings: the settings of its point in a sweep. There are none outside a sweep.
    """

    place: Place
    plan: RunPlan
    resumes: bool
    swept_settings: dict[str, Any]


def resumed_out_folder(out: Path | None, resume: bool, says_what_to_train: bool) -> Path | None:
    """Return the output folder if its runs are to be resumed, or else None.

    Args:
        out: the output folder, if one was given.
        resume: whether to resume.
        says_what_to_train: whether a method, a setting, seeds or a sweep was given. Without any,
            an empty folder is taken for a slip, and not for the start of a default run.

    Raises:
        InputError: if there is nothing to resume.
    """
    if not resume:
        return None
    if out is None:
        raise InputError(
            "there is nothing to resume: no --out is given. Leave --resume out to start a run"
        )
    if not says_what_to_train and not places_of_begun_runs(out):
        raise InputError(
            f"there is nothing to resume: {out} holds no run. Leave --resume out to start one"
        )
    return out


def choose_planner(
    method: str | os.PathLike[str] | None, resumed_out: Path | None, allow_pickle: bool
) -> Planner:
    """Return the planner of a method, or without one that of SB3's PPO.

    Args:
        method: a baseline's name or a file, or None.
        resumed_out: the output folder, if its runs are to be resumed. A baseline that has trained
            them need not be named again.
        allow_pickle: whether opponents may be loaded from SB3 files that run code.

    Raises:
        InputError: if the method cannot be imported, or the runs' own file has not been named.
    """
    if method is None and resumed_out is not None:
        method = _baseline_that_trained(resumed_out)
    if method is None:
        return PPOPlanner(allow_pickle)
    if not isinstance(method, str | os.PathLike):
        raise InputError(f"method is a baseline's name or a file, not {short_repr(method)}")
    return MethodPlanner(import_method(method))


def _baseline_that_trained(out: Path) -> str | None:
    """Return the method of the first run in `out`, or None if there is none or it is SB3's."""
    places = places_of_begun_runs(out)
    if not places:
        return None
    folder = active_folder(out / places[0].path)
    name = read_run_settings(folder).get("method")
    # A run's folder may come from anyone, so its settings alone must not get a file imported.
    if name is not None and name not in BASELINES:
        raise InputError(
            f"{out} was trained by {short_repr(name)}: name that file again with --method. "
            f"{folder / layout.CODE} has a copy"
        )
    return name


def plan_runs(
    planner: Planner,
    settings: dict[str, Any],
    seeds: Sequence[int] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    resumed_out: Path | None = None,
) -> list[PlannedRun]:
    """Plan a run for each point of the sweep, each task and each seed.

    Args:
        planner: the trainer's planner.
        settings: the checked settings that the user gave. "task" may name several, with commas.
        seeds: a seed for each run of a task, or None for one run with the setting `seed`.
        sweep: the values of each swept setting, which win over `settings`.
        resumed_out: the output folder, if runs that have begun there are to be continued. The
            others then take on the settings that were chosen for those.

    Raises:
        InputError: if a run cannot be trained as asked.
    """
    points = points_of({} if sweep is None else sweep, planner.checked_settings)
    begun_places = [] if resumed_out is None else places_of_begun_runs(resumed_out)
    bases = begun_places or [planner.place_of_lone_run(settings)]
    places = places_along(_axes(settings, seeds, list(points), bases), bases)

    out = resumed_out or Path()
    runs = []
    for place in places:
        swept_settings = {}
        if place.point in points:
            swept_settings = points[place.point]
        elif place.point is not None:
            swept_settings = planner.checked_settings(read_point(out / place.point))

        run_settings = settings | swept_settings
        if begun_places and place not in begun_places:
            sibling = _closest_place(place, begun_places)
            inherited = planner.settings_to_inherit(active_folder(out / sibling.path), run_settings)
            if place.task is not None:
                inherited = without_rules(inherited)
            run_settings = inherited | run_settings
        if place.task is not None:
            run_settings = planner.settings_for_task(run_settings, place.task)
        if place.seed is not None:
            run_settings["seed"] = place.seed

        resumes = place in begun_places
        if resumes:
            plan = planner.plan_resumed_run(run_settings, active_folder(out / place.path))
        else:
            plan = planner.plan_new_run(run_settings)
        runs.append(PlannedRun(place, plan, resumes, swept_settings))
    return runs


def _axes(
    settings: dict[str, Any], seeds: Any, point_names: list[str], bases: list[Place]
) -> dict[str, Sequence[Any]]:
    """Return the values of each axis that the command gives, by its field in `Place`."""
    axes: dict[str, Sequence[Any]] = {}
    if point_names:
        axes["point"] = point_names

    # One task, or the setting `seed`, only has a folder of its own in a layout that has that level.
    levels = bases[0].levels
    if "task" in settings:
        tasks = settings["task"].split(",")
        if len(tasks) > 1 or "task" in levels:
            axes["task"] = tasks
    if seeds is not None:
        axes["seed"] = checked_seeds(seeds)
    elif "seed" in settings and "seed" in levels:
        axes["seed"] = [settings["seed"]]
    return axes


def _closest_place(place: Place, candidates: list[Place]) -> Place:
    """Return the first candidate that shares most with a place: its task, and then its point."""
    return max(candidates, key=lambda other: (other.task == place.task, other.point == place.point))
