"""From all that a user names to each task's matches: those that are stored, and those to play."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from p13env import InputError, Rules
from p13env.plain.tasks import find_task
from p13env.plain.variant import each_rules_from
from p13env.support.errors import shorten

from ..evaluation.contestants import (
    Member,
    check_label,
    curve_of,
    load_member,
    read_arguments,
    runs_for,
    tasks_named_by,
)
from ..evaluation.deals import Deals, choose_deals
from ..evaluation.results import Match, Result
from ..evaluation.tournament import schedule
from ..playing.catalogue import for_task
from ..playing.loading import CannotPlayError
from ..support.console import notice
from .sources import Source, add_group, is_stored, join_verdicts, relabelled


@dataclass
class Lineup:
    results: list[Result]  # of the tasks that some agent plays
    tasks_asked: int
    sources: list[Source]


def line_up(
    agents: Any,
    options: dict[str, Any],
    deals: Any,
    games: int | None,
    seed: int,
    allow_pickle: bool,
) -> Lineup:
    """Everything is loaded and checked here, before any game."""
    sources: list[Source] = []
    named = [(label, _with_sources(agent, sources)) for label, agent in _labelled(agents)]
    wanted = _choose_rules(options, sources, [agent for _, agent in named])
    # With no task named, `ppo` and `best` are the default game's networks under any rules.
    by_task = len(wanted) > 1 or options.get("task") or tasks_named_by([a for _, a in named])
    chosen = _choose_deals(deals, games, sources)
    results = [Result(rules, chosen, []) for rules in wanted]
    for label, agent in named:
        refusals = {}
        for result in results:
            task = result.rules.task if by_task else None
            runs = [for_task(run, task) for run in runs_for(agent, result.rules)]
            try:
                _enter(result, label, runs, seed, allow_pickle)
            except CannotPlayError as error:
                refusals[_name(result.rules)] = error
        if len(refusals) == len(results):
            raise next(iter(refusals.values()))
        if refusals:
            who, why = label or agent[0].name, next(iter(refusals.values()))
            notice(f"{who} does not play {', '.join(refusals)}, so it gets no suite score: {why}")
    for result in results:
        if len(results) > 1:
            _drop_foreign_curves(result)
        if result.rules.players > 1:
            _seat(result, len(named), sources)
    return Lineup([result for result in results if result.matches], len(wanted), sources)


def _name(rules: Rules) -> str:
    return find_task(rules.task).name if rules.task else str(rules)


def _labelled(agents: Any) -> list[tuple[str | None, Any]]:
    """A stored result with no label keeps its agents' own."""
    bare = []
    if not isinstance(agents, Mapping):
        arguments = agents if isinstance(agents, list | tuple) else [agents]
        bare = [[argument] for argument in arguments if is_stored(argument)]
        agents = read_arguments([argument for argument in arguments if not is_stored(argument)])
    if not agents and not bare:
        raise InputError("there is no agent to evaluate: name at least one")
    for label, agent in agents.items():
        check_label(label)
        if isinstance(agent, list | tuple | Mapping) and not agent:
            raise InputError(f"the label {shorten(label)} has no agent: write label=agent")
    return [*((None, argument) for argument in bare), *agents.items()]


def _with_sources(agent: Any, sources: list[Source]) -> Any:
    """The same agent, group or dict, with each stored result in it opened."""
    if isinstance(agent, Mapping):
        return {task: _with_sources(one, sources) for task, one in agent.items()}
    if isinstance(agent, list | tuple):
        return [_with_sources(one, sources) for one in agent]
    if not is_stored(agent):
        return agent
    sources.append(Source.open(agent))
    return sources[-1]


def _choose_rules(options: dict[str, Any], sources: list[Source], agents: list[Any]) -> list[Rules]:
    """Those that are asked for; or else the stored results', or those that the agents are for."""
    wanted, origin = each_rules_from(options), "this evaluation"
    if any(value is not None for value in options.values()):
        needed: Any = any
    elif tasks := tasks_named_by(agents):
        wanted, needed = each_rules_from({"task": [task.id for task in tasks]}), any
    elif sources:
        narrowest = min(sources, key=lambda source: len(source.results))
        wanted, origin, needed = list(narrowest.results), narrowest.name, all
    for source in sources:
        if not needed(rules in source.results for rules in wanted):
            theirs, ours = ("; ".join(map(str, each)) for each in (source.results, wanted))
            raise InputError(
                f"{source.name} has other rules ({theirs}) than {origin} ({ours}): "
                "join results of the same rules, or name all their tasks with --task"
            )
    return wanted


def _choose_deals(deals: Any, games: int | None, sources: list[Source]) -> Deals:
    own = [source for source in sources if not source.is_scoreboard]
    if deals is None and own:
        stored = own[0].deals
        chosen, origin = stored.first(len(choose_deals(range(len(stored)), games))), own[0].name
    else:
        chosen, origin = choose_deals("test" if deals is None else deals, games), "this evaluation"
    for source in sources:
        if games is not None or source.is_scoreboard:
            source.keep_first(len(chosen))
        if len(source.deals) != len(chosen) or source.deals.sha256 != chosen.sha256:
            fewer = min(len(source.deals), len(chosen))
            begin_alike = source.deals.first(fewer).sha256 == chosen.first(fewer).sha256
            fix = f"give --games {fewer}" if begin_alike else "play its agents again on those deals"
            raise InputError(
                f"{source.name} has other deals, {source.deals}, than {origin}, {chosen}: {fix}"
            )
    return chosen


def _enter(
    result: Result, label: str | None, runs: list[Any], seed: int, allow_pickle: bool
) -> None:
    rules, groups, curves = result.rules, dict[str, list[Match]](), dict[str, Any]()
    if not runs:
        raise CannotPlayError(f"{label} has no agent for {_name(rules)}: name its task with --task")
    for run in runs:
        if isinstance(run, Source):
            if rules not in run.results:
                raise CannotPlayError(f"{run.name} has no result of {_name(rules)}")
            stored = run.results[rules]
            names = {
                old: _new_label(label, old, stored) for old in (*stored.by_label(), *stored.curves)
            }
            for old, matches in stored.by_label().items():
                group = groups.setdefault(names[old], [])
                group += [relabelled(m, names[old], len(group) + n) for n, m in enumerate(matches)]
            for old, stored_curves in stored.curves.items():
                curves.setdefault(names[old], []).extend(stored_curves)
            join_verdicts(result, stored)
        elif label is not None:
            group = groups.setdefault(label, [])
            group.append(Match([load_member(label, len(group), run, rules, seed, allow_pickle)]))
            if curve := curve_of(group[-1].lineup[0]):
                curves.setdefault(label, []).append(curve)
    for group in groups.values():
        add_group(result, group)
    result.curves = curves | result.curves


def _drop_foreign_curves(result: Result) -> None:
    """In a suite a curve stands under its task's name, so it must be from that task."""
    own = result.rules.as_dict()
    for contestant in (match.lineup[0] for match in result.matches):
        if contestant.about.get("trained_on", own) != own:
            result.curves.pop(contestant.label, None)


def _new_label(label: str | None, old: str, stored: Result) -> str:
    if label is None:
        return old
    return label if list(stored.by_label()) == [old] else f"{label}/{old}"


def _seat(result: Result, named: int, sources: list[Source]) -> None:
    """A stored tournament stands alone: its agents have not met any others."""
    members = [one for match in result.matches for one in match.lineup if isinstance(one, Member)]
    if not sources:
        result.matches = schedule(members, result.rules)
    elif named > 1 or members or len(sources) > 1:
        raise InputError(f"{sources[0].name} is a tournament: name its agents to play a larger one")
    else:
        result.matches = sources[0].results[result.rules].matches
