"""Planning the runs of one command: all that is decided and checked before anything is written.

There is one run for each task and seed. A run's *place* is the path of its folder relative to the
output folder, such as `hand3/seed-1`. A lone run has the place `.`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.core.agent import Agent
from p13agents.loading import agent_for
from p13agents.runs.checkpoint import has_checkpoint
from p13agents.runs.finding import active_folder, first_run_below, holds_run
from p13agents.runs.folder import begin_run, end_run
from p13agents.runs.layout import place_of
from p13agents.support.weights import Weights
from p13agents.training.config import Config, make_config, rules_in
from p13agents.runs.deals import chosen_decks
from p13agents.training.fine_tuning import config_shaped_like, read_starting_weights
from p13agents.training.resuming import check_same_deals, resumed_config
from p13env import InputError
from p13env.toolkit.support import check_integer, short_repr

_MAX_SEEDS = 10_000


@dataclass(frozen=True)
class RunPlan:
    """All that one run needs beside its folder. It can be pickled, and sent to a worker.

    Attributes:
        config: the run's settings.
        resumes: whether the run continues one that has already begun.
        starting_weights: the weights of the setting `init`, unless a checkpoint supersedes them.
        opponents: the agents of the setting `opponents`. There are none in a solo game.
        decks: the cards of the setting `deals`, of shape (deals, 52). It has no rows without it.
    """

    config: Config
    resumes: bool
    starting_weights: Weights | None
    opponents: list[Agent]
    decks: np.ndarray

    def begin(self, folder: Path, overwrite: bool) -> Path:
        """Prepare the run's folder, and return the folder to train in.

        The two differ if the run replaces an older one, which stays intact until `end`.
        """
        settings = self.config.as_settings()
        return begin_run(folder, settings, resumes=self.resumes, overwrite=overwrite)

    def end(self, folder: Path) -> None:
        """Close the folder that was given to `begin`, once the run has finished or been stopped."""
        end_run(folder, self.config.as_settings())


def plan_runs(
    settings: dict[str, Any],
    seeds: Sequence[int] | None,
    out: Path | None,
    resume: bool,
    allow_pickle: bool,
) -> dict[Path, RunPlan]:
    """Return a plan for each task and seed, by the run's place in the output folder.

    Args:
        settings: the checked settings that the user gave. "task" may name several, with commas.
        seeds: a seed for each run of a task, or None for one run with the setting `seed`.
        out: the output folder, or None if a new one will be made.
        resume: whether to continue the runs in `out`.
        allow_pickle: whether opponents may be loaded from SB3 files that run code.

    Raises:
        InputError: if a run cannot be trained as asked, or there is nothing to resume.
    """
    overrides_by_place = _overrides_by_place(settings, seeds)
    if not resume:
        return {
            place: _plan_new_run(settings | overrides, allow_pickle)
            for place, overrides in overrides_by_place.items()
        }
    if out is None:
        raise InputError(
            "there is nothing to resume: no --out is given. Leave --resume out to start a run"
        )
    return _plan_resumed_experiment(settings, overrides_by_place, out, allow_pickle)


def _overrides_by_place(
    settings: dict[str, Any], seeds: Sequence[int] | None
) -> dict[Path, dict[str, Any]]:
    """Return, for each run, the task and the seed that set it apart from the others."""
    task_names = settings.get("task", "").split(",")
    # None stands for "as in the settings", and gets no level of folders.
    run_tasks = task_names if len(task_names) > 1 else [None]
    run_seeds: Sequence[int | None] = [None] if seeds is None else _checked_seeds(seeds)

    overrides_by_place = {}
    for task in run_tasks:
        for seed in run_seeds:
            overrides = {}
            if task is not None:
                overrides["task"] = task
            if seed is not None:
                overrides["seed"] = seed
            overrides_by_place[place_of(task, seed)] = overrides
    return overrides_by_place


def _checked_seeds(seeds: Any) -> list[int]:
    """Return the seeds as a list of distinct integers."""
    is_sequence = isinstance(seeds, list | tuple | range | np.ndarray)
    # Only a slice is measured, since a range can be too long for `len`.
    count = len(seeds[: _MAX_SEEDS + 1]) if is_sequence else 0
    if count == 0:
        raise InputError(f"seeds must be a list of whole numbers, not {short_repr(seeds)}")
    check_integer("the number of seeds", count, 1, _MAX_SEEDS)

    numbers = [check_integer("a seed", seed, 0) for seed in seeds]
    if len(set(numbers)) < len(numbers):
        raise InputError("a seed is given twice: each names one run's folder")
    return numbers


def _plan_resumed_experiment(
    settings: dict[str, Any],
    overrides_by_place: dict[Path, dict[str, Any]],
    out: Path,
    allow_pickle: bool,
) -> dict[Path, RunPlan]:
    """Resume the runs that have begun, and plan the others as new runs that are like them.

    A run may not have begun because the command was stopped early, or because its seed or its task
    has been added since.
    """
    resumed_plans = {}
    for place, overrides in overrides_by_place.items():
        if holds_run(out / place):
            folder = active_folder(out / place)
            resumed_plans[place] = _plan_resumed_run(settings | overrides, folder, allow_pickle)
    if not resumed_plans:
        raise InputError(f"there is nothing to resume: {_why_nothing_resumes(out)}")

    plans = {}
    for place, overrides in overrides_by_place.items():
        if place in resumed_plans:
            plans[place] = resumed_plans[place]
        else:
            sibling = resumed_plans[_closest_place(place, list(resumed_plans))]
            inherited = _settings_to_inherit(sibling.config, with_rules="task" not in overrides)
            plans[place] = _plan_new_run(inherited | settings | overrides, allow_pickle)
    return plans


def _why_nothing_resumes(out: Path) -> str:
    """Say why none of the planned runs was found in `out`, and what to do about it."""
    other_run = first_run_below(out)
    if other_run is None:
        return f"{out} holds no run. Leave --resume out to start one"
    return f"{out} holds runs such as {other_run}: repeat the --task and --seeds that made them"


def _closest_place(place: Path, candidates: list[Path]) -> Path:
    """Return the first candidate in the same folder as `place`, or else the first of all."""
    for candidate in candidates:
        if candidate.parent == place.parent:
            return candidate
    return candidates[0]


def _settings_to_inherit(config: Config, with_rules: bool) -> dict[str, Any]:
    """Return the settings that were chosen for a run, so that another task keeps its defaults."""
    rule_options = config.rules.as_dict()
    # Other defaults depend on these two, so they always count as chosen.
    deciding_settings = {"init": config.init, "steps": config.steps}
    defaults = make_config(rule_options | deciding_settings).as_settings()

    inherited = {
        name: value for name, value in config.as_settings().items() if value != defaults[name]
    }
    inherited |= deciding_settings
    if with_rules:
        inherited |= rule_options
    return inherited


def _plan_new_run(settings: dict[str, Any], allow_pickle: bool) -> RunPlan:
    """Plan a run that starts from fresh weights, or from those of the setting `init`."""
    if settings.get("init"):
        starting_weights = read_starting_weights(settings["init"], rules_in(settings))
        config = config_shaped_like(starting_weights, settings)
    else:
        starting_weights = None
        config = make_config(settings)
    decks = chosen_decks(config.deals, config.rules.start)
    return RunPlan(
        config=config,
        resumes=False,
        starting_weights=starting_weights,
        opponents=_load_opponents(config, allow_pickle),
        decks=decks,
    )


def _plan_resumed_run(settings: dict[str, Any], folder: Path, allow_pickle: bool) -> RunPlan:
    """Plan the rest of the run in a folder. The given settings must agree with its own."""
    config = resumed_config(settings, folder)
    decks = chosen_decks(config.deals, config.rules.start)
    if config.deals:
        check_same_deals(config, decks, folder)

    starting_weights = None
    if config.init and not has_checkpoint(folder):
        starting_weights = read_starting_weights(config.init, config.rules)
    return RunPlan(
        config=config,
        resumes=True,
        starting_weights=starting_weights,
        opponents=_load_opponents(config, allow_pickle),
        decks=decks,
    )


def _load_opponents(config: Config, allow_pickle: bool) -> list[Agent]:
    """Load the agents that fill the other seats."""
    if config.rules.players == 1:
        return []
    return [agent_for(name, config.rules, config.seed, allow_pickle) for name in config.opponents]
