"""The log of `inspect eval p13env/games`, as a result."""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.core.about import About
from p13agents.core.calls import Call
from p13agents.core.faults import Fault
from p13agents.core.play import GAME_RECORD, replay
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match, Origin, TaskGames
from p13agents.evaluation.result import Result
from p13agents.support.console import command_line
from p13agents.support.extras import NotInstalledError
from p13agents.support.storage import report_damage_in
from p13env import InputError, State
from p13env.toolkit.game import HELD_OUT, as_decks, find_tasks, positions_of, rules_from
from p13env.toolkit.notation import INSPECT_LOG_FORMAT, as_prompt
from p13env.toolkit.support import check_format


def read_inspect_log(path: str | os.PathLike[str]) -> Result:
    """The model's name is its label, and its epochs are a group of runs."""
    log = _finished_log(Path(path))
    with report_damage_in(path):
        spec, samples = log.eval, {(*_game_of(one), one.epoch): one for one in log.samples}
        names, numbers, epochs = (sorted(set(column)) for column in zip(*samples, strict=True))
        # Inspect's --limit may have cut the last deal's tasks short.
        numbers = [n for n in numbers if all((name, n, epochs[0]) in samples for name in names)]
        split, about = spec.task_args["split"], About(spec.model, spec.model)
        first = HELD_OUT[split][: len(numbers)]
        deals = Deals(split, first) if numbers == list(first) else Deals("given", numbers)
        tasks = []
        for task in find_tasks(names):
            runs = ([samples[task.name, number, epoch] for number in numbers] for epoch in epochs)
            matches = (_match(Entrant(spec.model, n, about), run) for n, run in enumerate(runs))
            rules = rules_from({"task": task.id})
            tasks.append(TaskGames(rules, replace(deals, start=rules.start), tuple(matches)))
        versions = {"p13env": spec.metadata["p13env_version"], **spec.packages}
    return Result(tuple(tasks), len(tasks), Origin(versions, None, _command(spec)))


def _finished_log(path: Path) -> Any:
    if not find_spec("inspect_ai"):
        raise NotInstalledError(f"if {path} is a log of Inspect's, run `pip install inspect-ai`")
    from inspect_ai.log import read_eval_log

    try:
        log = read_eval_log(path, exclude_fields={"messages", "events", "attachments"})
    except Exception as error:
        raise InputError(f"{path} is damaged, or no log of Inspect's ({error!r:.200})") from None
    if "p13env_format" not in (log.eval.metadata or {}):
        raise InputError(f"{path} is a log of {log.eval.task}: name one of p13env/games")
    check_format(str(path), log.eval.metadata["p13env_format"], INSPECT_LOG_FORMAT)
    if log.status != "success" or any(sample.error for sample in log.samples or ()):
        raise InputError(
            f"some games in {path} are unfinished, so it has no score: "
            "finish them with `inspect eval-retry`, and name its new log"
        )
    if not log.samples:
        raise InputError(f"{path} holds no games: run it again without --no-log-samples")
    return log


def _game_of(sample: Any) -> tuple[str, int]:
    return sample.metadata["task"], sample.metadata["deal"]


def _match(entrant: Entrant, samples: list[Any]) -> Match:
    """Only the moves are taken from the log. The engine says how each game ends."""
    stored, faults, calls = np.zeros(len(samples), GAME_RECORD), {}, []
    for game, sample in enumerate(samples):
        kept = {"actions": [], "calls": [], "failure": None} | sample.store
        task, deal = _game_of(sample)
        is_over = positions_of(State(deal, task=task), kept["actions"])[-1].over
        if not (is_over or kept["failure"] or sample.limit):
            raise ValueError(f"the game {sample.id} stops before its end, for no stated reason")
        steps = stored["steps"][game] = len(kept["actions"])
        stored["actions"][game, :steps] = kept["actions"]
        if not is_over:
            reason = kept["failure"] or f"was stopped by Inspect's {sample.limit.type} limit"
            faults[game] = Fault(game, steps + 1, 0, reason)
        calls += [
            Call(game, 0, move, as_prompt(kept["instructions"], question), reply, accepted)
            for move, question, reply, accepted in kept["calls"]
        ]
    rules = rules_from({"task": task})
    decks = as_decks([sample.metadata["deal"] for sample in samples], rules.start)
    records, _ = replay(rules, decks, stored)
    return Match((entrant,), records, faults=faults, calls=tuple(calls))


def _command(spec: Any) -> str:
    """Without the model's own arguments, which may hold a key."""
    words = ["inspect", "eval", "p13env/games", "--model", spec.model]
    for name, value in spec.task_args.items():
        words += ["-T", f"{name}={','.join(value) if isinstance(value, list) else value}"]
    return command_line(words)
