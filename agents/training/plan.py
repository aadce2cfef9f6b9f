"""All that is decided and checked before a run writes anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.core.agent import Agent
from p13agents.loading import agent_for, weights_of
from p13agents.migrations.runs import whole_network
from p13agents.runs import folder as files
from p13agents.support.console import notice
from p13agents.support.weights import REFERENCE, Weights
from p13agents.training.config import RULE_SETTINGS, Config, checked_settings, make_config
from p13agents.training.deals import chosen_decks
from p13agents.training.resuming import check_same_deals, resumed_config
from p13env import InputError, Rules
from p13env.toolkit.game import rules_from
from p13env.toolkit.layout import OBSERVATION_SIZE
from p13env.toolkit.support import check_integer, short_repr


@dataclass(frozen=True)
class RunPlan:
    config: Config
    resumes: bool
    start: Weights | None
    opponents: list[Agent]
    decks: np.ndarray  # of the setting `deals`

    def begin(self, folder: Path, overwrite: bool) -> Path:
        """Returns the folder to train in. An older run stays whole until `finish`."""
        if not self.resumes:
            files.check_free(folder, overwrite)
            files.drop_replacement(folder)
            replaces = files.holds_run(folder)
            files.begin_run(folder / files.REPLACEMENT if replaces else folder, self.config)
        if (current := files.current(folder)) != folder:
            notice(f"the old run in {folder} stays until this one, in {current}, has ended")
        return current

    def finish(self, folder: Path) -> None:
        files.stop_if_running(files.current(folder))
        if files.current(folder) != folder:
            files.take_replacement(folder, self.config)


def plan_runs(
    settings: dict[str, Any],
    seeds: Sequence[int] | None,
    out: Path | None,
    resume: bool,
    allow_pickle: bool,
) -> dict[Path, RunPlan]:
    """A plan for each task and seed, under its folder's place in `out`."""
    variants = _variants(settings, seeds)
    begun = [place for place in variants if out is not None and files.holds_run(out / place)]
    if not resume:
        return {place: _new_plan(settings | variants[place], allow_pickle) for place in variants}
    if out is None or not begun:
        raise InputError(f"there is nothing to resume: {_why_not(out)}")
    plans = {
        place: _resumed_plan(settings | variants[place], files.current(out / place), allow_pickle)
        for place in begun
    }
    # A stop can come before every run has its folder, and a seed or a task can be added.
    for place in variants.keys() - plans.keys():
        sibling = next((other for other in begun if other.parent == place.parent), begun[0])
        shared = _chosen_settings(plans[sibling].config, keeps_rules="task" not in variants[place])
        plans[place] = _new_plan(shared | settings | variants[place], allow_pickle)
    return {place: plans[place] for place in variants}


def _variants(settings: dict[str, Any], seeds: Sequence[int] | None) -> dict[Path, dict[str, Any]]:
    names = settings.get("task", "").split(",")
    tasks = {name: {"task": name} for name in names} if len(names) > 1 else {"": {}}
    if seeds is None:
        return {Path(name): task for name, task in tasks.items()}
    if not isinstance(seeds, list | tuple | range | np.ndarray) or not len(seeds[:1]):
        raise InputError(f"seeds must be a list of whole numbers, not {short_repr(seeds)}")
    check_integer("the number of seeds", len(seeds[:10_001]), 1, 10_000)
    numbers = [check_integer("a seed", seed, 0) for seed in seeds]
    if len(set(numbers)) < len(numbers):
        raise InputError("a seed is given twice: each names one run's folder")
    return {
        Path(name, f"seed-{seed}"): task | {"seed": seed}
        for name, task in tasks.items()
        for seed in numbers
    }


def _why_not(out: Path | None) -> str:
    if out is None:
        return "no --out is given. Leave --resume out to start a run"
    inside = sorted(
        path.parent for depth in (1, 2) for path in out.glob("*/" * depth + files.RECORD)
    )
    if inside:
        return f"{out} holds runs such as {inside[0]}: repeat the --task and --seeds that made them"
    return f"{out} holds no run. Leave --resume out to start one"


def _chosen_settings(config: Config, keeps_rules: bool) -> dict[str, Any]:
    """A run's settings, less those that are its defaults."""
    rules, settings = config.rules.as_dict(), config.as_settings()
    deciding = {"init": config.init, "steps": config.steps}  # other defaults follow from these
    defaults = make_config(rules | deciding).as_settings()
    chosen = {name: value for name, value in settings.items() if value != defaults[name]}
    return chosen | deciding | (rules if keeps_rules else {})


def _new_plan(settings: dict[str, Any], allow_pickle: bool) -> RunPlan:
    rules = rules_from({name: settings[name] for name in RULE_SETTINGS if name in settings})
    start = _starting_weights(settings["init"], rules) if settings.get("init") else None
    config = make_config(settings) if start is None else _shaped_like(start, settings)
    decks = chosen_decks(config.deals, config.rules.start)
    return RunPlan(config, False, start, _opponents(config, allow_pickle), decks)


def _resumed_plan(settings: dict[str, Any], folder: Path, allow_pickle: bool) -> RunPlan:
    config = resumed_config(settings, folder)
    decks = chosen_decks(config.deals, config.rules.start)
    if config.deals:
        check_same_deals(config, decks, folder)
    needs_start = config.init and not (folder / files.CHECKPOINT).exists()
    start = _starting_weights(config.init, config.rules) if needs_start else None
    return RunPlan(config, True, start, _opponents(config, allow_pickle), decks)


def _opponents(config: Config, allow_pickle: bool) -> list[Agent]:
    pool = config.opponents if config.rules.players > 1 else ()
    return [agent_for(spec, config.rules, config.seed, allow_pickle) for spec in pool]


def _starting_weights(init: str, rules: Rules) -> Weights:
    weights = weights_of(init, rules)
    if weights is None:
        raise InputError(f"init must name a network's weights, and {init!r} has none")
    if weights.description["architecture"] == REFERENCE:
        raise InputError(f"{init} is a reference network: init takes a run of `p13 train`")
    return weights


def _shaped_like(start: Weights, asked: dict[str, Any]) -> Config:
    """The settings, with the network's shape taken from the starting weights."""
    policy, init = start.description["architecture"].partition("-")[0], asked["init"]
    if (policy, asked.get("policy")) == ("rank", "recurrent"):  # it gains an untrained memory
        policy = "recurrent"
    shape = {"policy": policy} | {
        name: value
        for name, value in whole_network(policy, start.description["settings"]).items()
        if hasattr(Config, name) and name not in RULE_SETTINGS and not isinstance(value, dict)
    }
    for name, value in checked_settings(shape).items():
        if asked.get(name, value) != value:
            raise InputError(f"{init} has {name} {value!r}: leave {name} out to start from it")
    config = make_config(asked | shape)
    at_table = start.description["inputs"] > OBSERVATION_SIZE
    if policy == "mlp" and at_table != (config.rules.players > 1):
        raise InputError(f"{init} is an MLP for another number of players: leave init out")
    return config
