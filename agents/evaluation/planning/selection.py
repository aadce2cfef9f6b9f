"""Selecting an evaluation's rules and deals, and opening the stored results that must fit them.

What the user asks for comes first. Where they leave the rules open, the runs that they named
play what they trained on. Otherwise the stored results that they named decide the rules and the
deals. The scoreboard is the stored result that ships with the package.

An argument, such as a folder of seeds, has one or more runs. A run's `spec` is the path, name or
object that stands for it, and it has a `task` if it was given for one task of several.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from p13agents.evaluation.deals import Deals, choose_deals, for_tasks
from p13agents.evaluation.planning.joining import StoredResult, open_result
from p13agents.evaluation.planning.naming import AgentArgument, RunSpec, is_stored, name_of
from p13agents.evaluation.planning.trained_rules import trained_rules_of
from p13agents.evaluation.result import Result
from p13agents.evaluation.storage.scoreboard import read_scoreboard
from p13agents.loading import describe_rules
from p13agents.loading.names import built_in_name
from p13env import TEST_DEALS, InputError, Rules
from p13env.toolkit.game import rules_of_each_task
from p13env.toolkit.support import check_integer

_THIS_EVALUATION = "this evaluation"


@dataclass(frozen=True)
class Selection:
    """The games that an evaluation is about.

    Attributes:
        task_rules: The rules of each task.
        deals: The deals, which all the tasks share.
        stored_results: The stored results among the agents, by the `id` of the spec that names
            each. A spec may be any object, so it cannot be a key itself.
    """

    task_rules: list[Rules]
    deals: Deals
    stored_results: dict[int, StoredResult]


class _RulesChoice(NamedTuple):
    """The rules of each task, and what a stored result must have to fit them."""

    task_rules: list[Rules]
    chosen_by: str = _THIS_EVALUATION  # for messages
    needs_every_task: bool = False  # otherwise a result that has any of the tasks fits


class _DealsChoice(NamedTuple):
    """The deals, and whose they are."""

    deals: Deals
    chosen_by: str = _THIS_EVALUATION  # for messages


def select_games(
    arguments: list[AgentArgument],
    rule_options: dict[str, object],
    deals: object,
    games: int | None,
    secret: str,
) -> Selection:
    """Select the rules and the deals, and check that every stored result has them.

    Args:
        arguments: The agents and stored results that the user named.
        rule_options: The `**rules` of `evaluate`.
        deals: The deals that the user asked for, or None.
        games: How many of the deals to take, or None for all.
        secret: The secret from which fresh deals are shuffled.

    Raises:
        InputError: If a stored result has other rules or other deals, or if no task is named and
            the runs trained on different ones.
    """
    runs = [run for argument in arguments for run in argument.runs]
    stored_specs = {id(run.spec): run.spec for run in runs if is_stored(run.spec)}

    # The scoreboard is large, so it is read last, when it is known which part of it is needed.
    scoreboard_options = {}
    stored_results = {}
    for key, spec in stored_specs.items():
        built_in = built_in_name(spec)  # the only built-in result is the scoreboard
        if built_in is None:
            stored_results[key] = _open_stored_result(spec)
        else:
            scoreboard_options[key] = built_in.options

    users_results = list(stored_results.values())
    rules_choice = _choose_rules(
        rule_options, runs, users_results, has_scoreboard=bool(scoreboard_options)
    )
    task_rules = rules_choice.task_rules
    deals_choice = _choose_deals(deals, games, secret, users_results, task_rules)

    for key, options in scoreboard_options.items():
        result = read_scoreboard(options, task_rules, deals_choice.deals)
        stored_results[key] = StoredResult(name_of(stored_specs[key]), result)
        # The scoreboard has only the first of the validation deals, which are then the default.
        if games is None and deals is not None and deals_choice.deals.name == "validation":
            games = len(result.deals)
            deals_choice = _DealsChoice(deals_choice.deals.first(games))

    if games is not None:
        stored_results = {
            key: _first_games(stored, games) for key, stored in stored_results.items()
        }
    for stored in stored_results.values():
        _check_rules_fit(stored, rules_choice)
        _check_deals_fit(stored, deals_choice)
    return Selection(task_rules, deals_choice.deals, stored_results)


def _open_stored_result(spec: object) -> StoredResult:
    """Open the result that a path names, or take a `Result` as it is."""
    if isinstance(spec, Result):
        return StoredResult("the given result", spec)
    assert isinstance(spec, str | os.PathLike)
    return StoredResult(name_of(spec), open_result(spec))


def _first_games(stored: StoredResult, games: int) -> StoredResult:
    """Return a stored result with only its first `games` deals."""
    tasks = tuple(task.first(games) for task in stored.result.tasks)
    return StoredResult(stored.name, replace(stored.result, tasks=tasks))


def _choose_rules(
    rule_options: dict[str, object],
    runs: list[RunSpec],
    users_results: list[StoredResult],
    has_scoreboard: bool,
) -> _RulesChoice:
    """Choose the tasks: the options', or else the runs', the results', or the scoreboard's."""
    rules_of_options = rules_of_each_task(rule_options)  # this also refuses an unknown option
    has_options = any(value is not None for value in rule_options.values())
    if has_options:
        return _RulesChoice(rules_of_options)
    choice_of_runs = _rules_of_runs(runs)
    if choice_of_runs is not None:
        return choice_of_runs
    if users_results:  # nobody asked for these tasks, so every other result must have them all
        with_fewest_tasks = min(users_results, key=lambda stored: len(stored.result.tasks))
        task_rules = [task.rules for task in with_fewest_tasks.result.tasks]
        return _RulesChoice(task_rules, chosen_by=with_fewest_tasks.name, needs_every_task=True)
    if has_scoreboard:
        return _RulesChoice(rules_of_each_task({"task": "all"}))
    return _RulesChoice(rules_of_options)  # the default game


def _rules_of_runs(runs: list[RunSpec]) -> _RulesChoice | None:
    """Choose the tasks that runs were given for or trained on, or return None if there are none.

    Raises:
        InputError: If a run would then not play the task that it trained on.
    """
    choice = None
    named_tasks = [run.task for run in runs if run.task]
    if named_tasks:
        choice = _RulesChoice(rules_of_each_task({"task": named_tasks}))

    for run in runs:
        trained_rules = None if run.task else trained_rules_of(run.spec)
        if trained_rules is None:
            continue
        if choice is None:
            choice = _RulesChoice([trained_rules], chosen_by=name_of(run.spec))
        elif trained_rules not in choice.task_rules:
            other_tasks = ", ".join(map(describe_rules, choice.task_rules))
            raise InputError(
                f"{name_of(run.spec)} trained on {describe_rules(trained_rules)}, and other runs "
                f"on {other_tasks}: say with --task what they are all to play"
            )
    return choice


def _choose_deals(
    deals: object,
    games: int | None,
    secret: str,
    users_results: list[StoredResult],
    task_rules: list[Rules],
) -> _DealsChoice:
    """Choose the deals: those asked for, or else the first stored result's, or the test deals."""
    if deals is None and users_results:
        stored = users_results[0]
        stored_deals = stored.result.deals
        count = len(stored_deals)
        if games is not None and check_integer("games", games, 1) > count:
            raise InputError(
                f"{stored.name} has {count:,} finished games, too few for {games:,}: "
                f"give --games {count}, or play more"
            )
        return _DealsChoice(stored_deals.first(games), chosen_by=stored.name)

    chosen = choose_deals(TEST_DEALS if deals is None else deals, games, secret=secret)
    return _DealsChoice(for_tasks(chosen, [rules.start for rules in task_rules], games))


def _check_rules_fit(stored: StoredResult, choice: _RulesChoice) -> None:
    """Refuse a stored result that lacks the chosen tasks."""
    stored_rules = [task.rules for task in stored.result.tasks]
    has_task = [rules in stored_rules for rules in choice.task_rules]
    fits = all(has_task) if choice.needs_every_task else any(has_task)
    if not fits:
        raise InputError(
            f"{stored.name} has other rules ({_list_rules(stored_rules)}) than "
            f"{choice.chosen_by} ({_list_rules(choice.task_rules)}): "
            "join results of the same rules, or name all their tasks with --task"
        )


def _list_rules(task_rules: Sequence[Rules]) -> str:
    """Return several tasks' rules as text, for a message."""
    return "; ".join(str(rules) for rules in task_rules)


def _check_deals_fit(stored: StoredResult, choice: _DealsChoice) -> None:
    """Refuse a stored result that was played on other deals than the chosen ones."""
    stored_deals = stored.result.deals
    chosen_deals = choice.deals
    if len(stored_deals) == len(chosen_deals) and stored_deals.sha256 == chosen_deals.sha256:
        return
    fewer = min(len(stored_deals), len(chosen_deals))
    begin_alike = stored_deals.first(fewer).sha256 == chosen_deals.first(fewer).sha256
    fix = f"give --games {fewer}" if begin_alike else "play its agents again on those deals"
    raise InputError(
        f"{stored.name} has other deals, {stored_deals}, than {choice.chosen_by}, {chosen_deals}: "
        f"{fix}"
    )
