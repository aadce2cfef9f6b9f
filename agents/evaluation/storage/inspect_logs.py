"""Reading the log of `inspect eval p13env/games` as a result.

Inspect is a framework for evaluating language models. In its log, a sample is one game, and an
epoch is one pass over all the games. Inspect need not be installed until a log is read, so its
objects are typed as `Any`.
"""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from p13agents.core.about import About
from p13agents.core.calls import Call
from p13agents.core.faults import Fault
from p13agents.core.game_records import GAME_RECORD, replay
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match, Origin, TaskGames
from p13agents.evaluation.result import Result
from p13agents.support.console import command_line
from p13agents.support.extras import NotInstalledError
from p13agents.support.storage import report_damage_in
from p13env import InputError, State
from p13env.toolkit.game import HELD_OUT, as_decks, find_tasks, replay_states, rules_from
from p13env.toolkit.notation import INSPECT_LOG_FORMAT, as_prompt
from p13env.toolkit.support import check_format

_Samples: TypeAlias = dict[tuple[str, int, int], Any]  # by task name, deal number and epoch

_ONLY_SEAT = 0


def read_inspect_log(path: str | os.PathLike[str]) -> Result:
    """Return a log's games. The model's name is its label, and the epochs are a group of runs.

    Raises:
        InputError: If the log is damaged, is of another evaluation, or has unfinished games.
        NotInstalledError: If Inspect is not installed.
    """
    log = _read_finished_log(Path(path))
    with report_damage_in(path):
        settings = log.eval
        samples: _Samples = {
            (sample.metadata["task"], sample.metadata["deal"], sample.epoch): sample
            for sample in log.samples
        }
        task_names = sorted({task_name for task_name, _, _ in samples})
        epochs = sorted({epoch for _, _, epoch in samples})
        deal_numbers = _deals_of_every_task(samples, task_names, epochs[0])
        deals = _named_deals(deal_numbers, split=settings.task_args["split"])
        about = About(source=settings.model, version=settings.model)

        tasks = []
        for task in find_tasks(task_names):
            matches = []
            for run, epoch in enumerate(epochs):
                run_samples = [samples[task.name, number, epoch] for number in deal_numbers]
                matches.append(_read_match(Entrant(settings.model, run, about), run_samples))
            rules = rules_from({"task": task.id})
            tasks.append(TaskGames(rules, replace(deals, start=rules.start), tuple(matches)))
        versions = {"p13env": settings.metadata["p13env_version"], **settings.packages}

    origin = Origin(versions, command=_command_of(settings))
    return Result(tuple(tasks), asked=len(tasks), origin=origin)


def _read_finished_log(path: Path) -> Any:
    """Read a log with Inspect, and refuse it unless it holds finished games of ours."""
    if not find_spec("inspect_ai"):
        raise NotInstalledError(f"if {path} is a log of Inspect's, run `pip install inspect-ai`")
    from inspect_ai.log import read_eval_log

    try:
        log = read_eval_log(path, exclude_fields={"messages", "events", "attachments"})
    except Exception as error:
        raise InputError(f"{path} is damaged, or no log of Inspect's ({error!r:.200})") from None

    metadata = log.eval.metadata or {}
    if "p13env_format" not in metadata:
        raise InputError(f"{path} is a log of {log.eval.task}: name one of p13env/games")
    check_format(str(path), metadata["p13env_format"], INSPECT_LOG_FORMAT)

    samples = log.samples or []
    is_finished = log.status == "success" and not any(sample.error for sample in samples)
    if not is_finished:
        raise InputError(
            f"some games in {path} are unfinished, so it has no score: "
            "finish them with `inspect eval-retry`, and name its new log"
        )
    if not samples:
        raise InputError(f"{path} holds no games: run it again without --no-log-samples")
    return log


def _deals_of_every_task(samples: _Samples, task_names: list[str], epoch: int) -> list[int]:
    """Return the deals that all tasks have. Inspect's --limit can cut a deal's tasks short."""
    complete_deals = []
    for number in sorted({number for _, number, _ in samples}):
        if all((task_name, number, epoch) in samples for task_name in task_names):
            complete_deals.append(number)
    return complete_deals


def _named_deals(numbers: list[int], split: str) -> Deals:
    """Return the deals under the name of their held-out set, if they are its first ones."""
    first_of_split = HELD_OUT[split][: len(numbers)]
    if numbers == list(first_of_split):
        return Deals(split, first_of_split)
    return Deals("given", numbers)


def _read_match(entrant: Entrant, samples: list[Any]) -> Match:
    """Return one epoch's games of one task.

    Only the moves are taken from the log. The engine says how each game ends.
    """
    moves = np.zeros(len(samples), GAME_RECORD)
    faults = {}
    calls = []
    for game, sample in enumerate(samples):
        actions = sample.store.get("actions", [])
        fault = _fault_of(sample, game, actions)
        if fault is not None:
            faults[game] = fault
        moves["steps"][game] = len(actions)
        moves["actions"][game, : len(actions)] = actions
        calls += _calls_of(sample, game)

    rules = rules_from({"task": samples[0].metadata["task"]})
    decks = as_decks([sample.metadata["deal"] for sample in samples], rules.start)
    records, _ = replay(rules, decks, moves)
    return Match((entrant,), records, faults=faults, calls=tuple(calls))


def _fault_of(sample: Any, game: int, actions: list[int]) -> Fault | None:
    """Return why a game was broken off, or None if its actions play it to the end."""
    start = State(sample.metadata["deal"], task=sample.metadata["task"])
    if replay_states(start, actions)[-1].over:
        return None
    if sample.store.get("failure"):
        reason = sample.store["failure"]
    elif sample.limit:
        reason = f"was stopped by Inspect's {sample.limit.type} limit"
    else:
        raise ValueError(f"the game {sample.id} stops before its end, for no stated reason")
    return Fault(game=game, move=len(actions) + 1, seat=_ONLY_SEAT, reason=reason)


def _calls_of(sample: Any, game: int) -> list[Call]:
    """Return a game's calls to the model. The log has the prompts' shared instructions once."""
    calls = []
    for move, question, reply, accepted in sample.store.get("calls", []):
        prompt = as_prompt(sample.store["instructions"], question)
        call = Call(
            game=game, seat=_ONLY_SEAT, move=move, prompt=prompt, reply=reply, accepted=accepted
        )
        calls.append(call)
    return calls


def _command_of(settings: Any) -> str:
    """Return the command that made a log, without the model's arguments, which may hold a key."""
    words = ["inspect", "eval", "p13env/games", "--model", settings.model]
    for name, value in settings.task_args.items():
        text = ",".join(value) if isinstance(value, list) else value
        words += ["-T", f"{name}={text}"]
    return command_line(words)
