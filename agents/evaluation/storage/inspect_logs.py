"""Reading the log of `inspect eval p13env/games` as a result.

Inspect is a framework for evaluating language models. In its log, a sample is one game, and an
epoch is one pass over all the games. Inspect need not be installed until a log is read, so its
objects are typed as `Any`.
"""

import os
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from textwrap import shorten
from typing import Any, TypeAlias

from p13agents.core.about import About
from p13agents.core.calls import Call
from p13agents.core.faults import Fault
from p13agents.core.game_records import records_of_actions
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match, Origin, TaskGames
from p13agents.evaluation.result import Result
from p13agents.support.console import command_line, notice
from p13agents.support.extras import NotInstalledError
from p13agents.support.storage import report_damage_in
from p13env import InputError, State
from p13env.toolkit.game import HELD_OUT, as_decks, find_tasks, replay_states, rules_from
from p13env.toolkit.notation import INSPECT_BUDGETS, INSPECT_LOG_FORMAT, as_prompt
from p13env.toolkit.support import check_format

_Samples: TypeAlias = dict[tuple[str, int, int], Any]  # by task name, deal number and epoch

_ONLY_SEAT = 0

# The settings that shape a model's play, and those that choose and limit its games. Each has a flag
# of the same name. The model's arguments, and a request's extra headers and body, may hold a key.
_GENERATION_SETTINGS = (
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "best_of",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "max_tokens",
    "stop_seqs",
    "system_message",
    "verbosity",
    "effort",
    "reasoning_effort",
    "reasoning_mode",
    "reasoning_tokens",
    "fallback_models",
)
_RUN_SETTINGS = (
    "epochs",
    "limit",
    "sample_id",
    "sample_shuffle",
    "token_limit",
    "cost_limit",
    "turn_limit",
    "message_limit",
)


def read_inspect_log(path: str | os.PathLike[str]) -> Result:
    """Return a log's games. The model's name is its label, and the epochs are a group of runs.

    Raises:
        InputError: If the log is damaged, is of another evaluation, has unfinished or invalid
            games, or has no deal that all its tasks played.
        NotInstalledError: If Inspect is not installed.
    """
    log = _read_log_of_games(Path(path))
    _check_finished(log, path)
    with report_damage_in(path):
        samples: _Samples = {
            (sample.metadata["task"], sample.metadata["deal"], sample.epoch): sample
            for sample in log.samples
        }
        task_names = sorted({task_name for task_name, _, _ in samples})
        epochs = sorted({epoch for _, _, epoch in samples})
    deal_numbers = _deals_of_every_task(samples, len(task_names) * len(epochs), path)

    with report_damage_in(path):
        settings = log.eval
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
        _tell_of_cut_off_replies(log.samples, path)

    origin = Origin(versions, command=_command_of(log))
    return Result(tuple(tasks), asked=len(tasks), origin=origin)


def _read_log_of_games(path: Path) -> Any:
    """Read a log with Inspect, and refuse it unless it is one of our task `games`."""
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
    return log


def _check_finished(log: Any, path: str | os.PathLike[str]) -> None:
    """Refuse a log unless each of its games was played to an end, and is valid."""
    if log.status == "success" and not log.samples:
        raise InputError(f"{path} holds no games: run it again without --no-log-samples")

    samples = log.samples or []
    n_planned = len(log.eval.dataset.sample_ids or []) * (log.eval.config.epochs or 1)
    has_errors = log.status != "success" or any(sample.error for sample in samples)
    if has_errors or len(samples) < n_planned:
        raise InputError(
            f"some games in {path} are unfinished, so it has no score: "
            "finish them with `inspect eval-retry`, and name its new log"
        )
    if any(sample.invalidation for sample in samples):
        raise InputError(
            f"some games in {path} are marked as invalid, so it has no score: "
            "play them again with `inspect eval-retry`, and name its new log"
        )

    # Inspect records no error if an operator has a game scored early, or if nothing is scored.
    with report_damage_in(path):
        unfinished_ids = [str(sample.id) for sample in samples if _is_unfinished(sample)]
    if unfinished_ids:
        raise InputError(
            f"some games in {path} are unfinished ({shorten(', '.join(unfinished_ids), 200)}), "
            "so it has no score: mark them with `inspect_ai.log.invalidate_samples`, "
            "finish them with `inspect eval-retry`, and name its new log"
        )


def _is_unfinished(sample: Any) -> bool:
    """Return whether a game stops before its end, for a reason that is not the model's."""
    actions = sample.store.get("actions", [])
    n_accepted = sum(call.accepted for call in _calls_of(sample, game=0))
    if len(actions) != n_accepted:
        raise ValueError(f"the moves of the game {sample.id} do not match its replies")
    return not _is_over(sample) and _reason_for_loss(sample) is None


def _is_over(sample: Any) -> bool:
    """Return whether a game's actions play it to its end."""
    start = State(sample.metadata["deal"], task=sample.metadata["task"])
    return replay_states(start, sample.store.get("actions", []))[-1].over


def _reason_for_loss(sample: Any) -> str | None:
    """Return why the model lost a game that is not over, or None if the log gives no such cause."""
    if sample.store.get("failure"):
        return str(sample.store["failure"])
    if sample.limit and sample.limit.type in INSPECT_BUDGETS:
        return f"was stopped by Inspect's {sample.limit.type} limit"
    return None


def _deals_of_every_task(
    samples: _Samples, games_per_deal: int, path: str | os.PathLike[str]
) -> list[int]:
    """Return the deals that all tasks have in all epochs, and tell of any games on other deals.

    Inspect's --limit, --sample-id and --sample-shuffle can leave a deal with only some tasks.
    """
    games_by_deal = Counter(number for _, number, _ in samples)
    numbers = sorted(number for number, games in games_by_deal.items() if games == games_per_deal)
    advice = "choose the deals with `-T count=N`, and not with Inspect's --limit or --sample-id"
    if not numbers:
        raise InputError(f"the tasks in {path} have no deal in common: {advice}")
    n_left_out = len(samples) - len(numbers) * games_per_deal
    if n_left_out:
        notice(
            f"leaving out {n_left_out:,} of the {len(samples):,} games in {path}, "
            f"since not every task played their deals: {advice}"
        )
    return numbers


def _tell_of_cut_off_replies(samples: list[Any], path: str | os.PathLike[str]) -> None:
    """Say how many replies each cap has cut off."""
    n_replies = 0
    replies_by_cap: Counter[str] = Counter()
    for sample in samples:
        n_replies += len(sample.store.get("calls", []))
        replies_by_cap.update(sample.store.get("caps", []))
    for cap, count in replies_by_cap.items():
        notice(
            f"{cap} cut off {count:,} of the {n_replies:,} replies in {path}, which are no moves"
        )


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
    actions_by_game = []
    faults = {}
    calls = []
    for game, sample in enumerate(samples):
        actions = sample.store.get("actions", [])
        reason = _reason_for_loss(sample)
        if reason is not None and not _is_over(sample):
            faults[game] = Fault(game=game, move=len(actions) + 1, seat=_ONLY_SEAT, reason=reason)
        actions_by_game.append(actions)
        calls += _calls_of(sample, game)

    rules = rules_from({"task": samples[0].metadata["task"]})
    decks = as_decks([sample.metadata["deal"] for sample in samples], rules.start)
    records = records_of_actions(rules, decks, actions_by_game)
    return Match((entrant,), records, faults=faults, calls=tuple(calls))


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


def _command_of(log: Any) -> str:
    """Return the command that made a log, with the settings that bear on its games."""
    words = ["inspect", "eval", "p13env/games", "--model", log.eval.model]
    for name, value in log.eval.task_args.items():
        words += ["-T", f"{name}={_as_argument(value)}"]

    # A setting may be the model's own, or the evaluation's, which overrides it.
    generation = log.eval.model_generate_config.merge(log.plan.config)
    settings = {name: getattr(generation, name) for name in _GENERATION_SETTINGS}
    settings |= {name: getattr(log.eval.config, name) for name in _RUN_SETTINGS}
    if log.eval.config.token_limit_type:
        settings["token_limit"] = f"{log.eval.config.token_limit_type}:{settings['token_limit']}"
    for name, value in settings.items():
        if value is not None:
            words += [f"--{name.replace('_', '-')}", _as_argument(value)]
    return command_line(words)


def _as_argument(value: Any) -> str:
    """Write a setting's value as Inspect's command line takes it."""
    match value:
        case list():
            return ",".join(map(str, value))
        case dict():
            return ",".join(f"{key}={item}" for key, item in value.items())
        case (start, stop):  # a slice of the samples, which --limit counts from 1
            return f"{start + 1}-{stop}"
        case _:
            return str(value)
