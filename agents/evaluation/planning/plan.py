"""All that decides an evaluation's games. Every refusal comes while the plan is made."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import combinations, permutations
from typing import Any, TypeAlias

import numpy as np

from p13agents.core.about import Curve, TrainingRecord
from p13agents.core.agent import Agent
from p13agents.evaluation.analysis.ceiling import merged
from p13agents.evaluation.curves import read_curves
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.planning.joining import Source, choose_games, shareable
from p13agents.evaluation.planning.naming import Named, check_label, name_of, read_names
from p13agents.evaluation.records import Entrant, Match, Origin
from p13agents.evaluation.statistics.protocol import read_declaration, with_declaration
from p13agents.evaluation.storage.folder import BYTES_A_GAME
from p13agents.loading import CannotPlayError, agent_for
from p13agents.runner.journal import key_of
from p13agents.runner.shipping import contents_hash
from p13agents.support.console import notice
from p13agents.support.memory import require_memory
from p13agents.support.paths import without_home
from p13env import InputError, Rules
from p13env.toolkit.game import find_task
from p13env.toolkit.support import check_integer, prefix_errors, short_repr

_IDENTITY = ("version", "options", "weights_sha256")
_UNHASHABLE = os.urandom(16)  # with its `id`, it names an agent for this process alone


@dataclass(frozen=True)
class Fixture:
    """A match that is yet to be played."""

    lineup: tuple[Entrant, ...]
    agents: tuple[Agent, ...]
    focus: int = 0

    @property
    def entrant(self) -> Entrant:
        return self.lineup[self.focus]


Group: TypeAlias = list[Fixture | Match]


@dataclass(frozen=True)
class TaskPlan:
    rules: Rules
    matches: tuple[Fixture | Match, ...]
    verdicts: np.ndarray | None  # that stored results bring
    curves: Mapping[str, list[Curve]]


@dataclass(frozen=True)
class Plan:
    tasks: tuple[TaskPlan, ...]  # those that some agent plays
    asked: int  # of tasks
    deals: Deals
    seed: int
    joined: tuple[Origin, ...]

    @property
    def games_to_play(self) -> int:
        matches = (match for task in self.tasks for match in task.matches)
        return len(self.deals) * sum(isinstance(match, Fixture) for match in matches)


def make_plan(
    agents: Any,
    options: dict[str, object],
    deals: object = None,
    games: int | None = None,
    seed: int = 0,
    allow_pickle: bool = False,
    trained: Any = None,
    curves: Any = None,
    secret: str = "",
) -> Plan:
    """The arguments are those of `evaluate`, and the `secret` of fresh deals."""
    seed, named = check_integer("seed", seed, 0), read_names(agents)
    wanted, chosen, sources = choose_games(named, options, deals, games, secret)
    groups: dict[Rules, dict[str, Group]] = {rules: {} for rules in wanted}
    drawn: dict[Rules, dict[str, list[Curve]]] = {rules: {} for rules in wanted}
    for one in named:
        refusals = {}
        for rules in wanted:
            try:
                found, own_curves = _enter(one, rules, sources, seed, allow_pickle, len(wanted) > 1)
            except CannotPlayError as error:
                refusals[_name(rules)] = error
                continue
            for label, group in found.items():
                _check_same(label, groups[rules].setdefault(label, group), group)
            drawn[rules] = own_curves | drawn[rules]
        if len(refusals) == len(wanted):
            raise next(iter(refusals.values()))
        if refusals:
            who, why = one.label or name_of(one.picks[0].spec), next(iter(refusals.values()))
            notice(f"{who} does not play {', '.join(refusals)}, so it gets no suite score: {why}")

    declared = _declarations(trained, {label for own in groups.values() for label in own})
    given, tasks = _given_curves(curves, wanted), []
    for rules in (rules for rules in wanted if groups[rules]):
        matches = [
            _declared(match, declared) for group in groups[rules].values() for match in group
        ]
        stored = [task for source in sources.values() if (task := source.task(rules))]
        if rules.players > 1 and stored:
            if len(named) > 1 or len(named[0].picks) > 1:
                name = next(iter(sources.values())).name
                raise InputError(f"{name} is a tournament: name its agents to play a larger one")
            matches = list(map(shareable, stored[0].matches))
        elif rules.players > 1:
            matches = _schedule([match for match in matches if isinstance(match, Fixture)], rules)
        verdicts = merged([task.verdicts for task in stored])
        tasks.append(TaskPlan(rules, tuple(matches), verdicts, drawn[rules] | given[rules]))
    origins = {repr(origin): origin for source in sources.values() for origin in source.origins()}
    plan = Plan(tuple(tasks), len(wanted), chosen, seed, tuple(origins.values()))
    count = plan.games_to_play
    require_memory(count * BYTES_A_GAME, f"{count:,} games", "play fewer at a time")
    return plan


def _name(rules: Rules) -> str:
    return find_task(rules.task).name if rules.task else str(rules)


def _enter(
    named: Named,
    rules: Rules,
    sources: dict[int, Source],
    seed: int,
    allow_pickle: bool,
    in_suite: bool,
) -> tuple[dict[str, Group], dict[str, list[Curve]]]:
    """What one argument brings to one task: its matches and its curves, by label."""
    groups: dict[str, Group] = {}
    curves: dict[str, list[Curve]] = {}
    specs = [pick.spec for pick in named.picks if pick.task in (None, rules.task)]
    if not specs:
        raise CannotPlayError(
            f"{named.label} has no agent for {_name(rules)}: name its task with --task"
        )
    for spec in specs:
        if source := sources.get(id(spec)):
            if (stored := source.task(rules)) is None:
                raise CannotPlayError(f"{source.name} has no result of {_name(rules)}")
            labels = source.under(named.label, stored)
            for match in map(shareable, stored.matches):
                group = groups.setdefault(label := labels[match.entrant.label], [])
                entrant = Entrant(label, len(group), match.entrant.about)
                group.append(replace(match, lineup=(entrant,), focus=0))
            for old, own in stored.curves.items():
                curves.setdefault(labels.get(old, old), []).extend(own)
        elif named.label:
            group = groups.setdefault(named.label, [])
            agent = agent_for(spec, rules, seed + len(group), allow_pickle)
            about = replace(agent.about, seed=seed, contents_sha256=_contents(agent, spec))
            group.append(Fixture((Entrant(named.label, len(group), about),), (agent,)))
            # In a suite a curve stands under its task's name, so it must be from that task.
            if agent.curve and not (in_suite and about.trained_on != rules):
                curves.setdefault(named.label, []).append(agent.curve)
    return groups, curves


def _contents(agent: Agent, spec: object) -> str | None:
    if agent.is_trusted:
        return (
            sha256(repr(agent.about.version).encode()).hexdigest()
            if agent.runs_users_code
            else None
        )
    same = spec if isinstance(spec, str) else id(spec)
    return contents_hash(agent.begin) or key_of(_UNHASHABLE, same)


def _check_same(label: str, first: Group, second: Group) -> None:
    """One agent that comes twice is kept once. Two different ones cannot share a label."""
    differences = [f"one has {len(first)} runs, the other {len(second)}"] * (
        len(first) != len(second)
    )
    for one, other in zip(first, second, strict=False):
        are_stored = isinstance(one, Match) and isinstance(other, Match)
        ours, theirs = vars(one.entrant.about), vars(other.entrant.about)
        for name in _IDENTITY if are_stored else (*_IDENTITY, "contents_sha256", "kind", "seed"):
            if ours[name] != theirs[name]:
                differences.append(f"{name} is {ours[name]} in one and {theirs[name]} in the other")
        if isinstance(one, Match) and isinstance(other, Match):
            differ = np.count_nonzero(one.records != other.records)
            differences += [f"they played {differ:,} of the games differently"] * bool(differ)
    if differences:
        raise InputError(
            f"two different agents have the label {label!r}: {differences[0]}. "
            "Give one of them another, as in other=FOLDER or other=AGENT"
        )


def _by_label(name: str, given: Any) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{name} must be a dict by label, not {short_repr(given)}")
    for label in given or {}:
        check_label(label)
    return given or {}


def _declarations(trained: Any, labels: set[str]) -> dict[str, TrainingRecord]:
    declared = {}
    for typed, given in _by_label("trained", trained).items():
        if (label := typed if typed in labels else without_home(typed)) not in labels:
            raise InputError(f"training is declared for {label!r}, and no agent has that label")
        with prefix_errors(f"what is declared of {label}"):
            declared[label] = read_declaration(given)
    return declared


def _declared(match: Fixture | Match, declared: dict[str, TrainingRecord]) -> Fixture | Match:
    label, run, about = match.entrant
    if label not in declared:
        return match
    return replace(match, lineup=(Entrant(label, run, with_declaration(about, declared[label])),))


def _given_curves(curves: Any, wanted: Sequence[Rules]) -> dict[Rules, dict[str, list[Curve]]]:
    found: dict[Rules, dict[str, list[Curve]]] = {rules: {} for rules in wanted}
    for label, given in _by_label("curves", curves).items():
        runs = read_curves(given)
        if None in runs and len(wanted) > 1:
            raise InputError(
                f'the curves of {label} name no task: give them a "task" column or key'
            )
        if None not in runs and not any(rules.task in runs for rules in wanted):
            raise InputError(
                f"the curves of {label} are of other tasks: {', '.join(map(str, runs))}"
            )
        for rules in wanted:
            if own := runs.get(rules.task) or runs.get(None):
                found[rules][label] = own
    return found


def _schedule(solo: list[Fixture], rules: Rules) -> Group:
    """Each agent takes every seat in turn at a table of each other agent."""
    sizes, players = Counter(one.entrant.label for one in solo), []
    for (label, run, about), agent in ((one.entrant, one.agents[0]) for one in solo):
        players.append(
            (Entrant(f"{label} {run + 1}" if sizes[label] > 1 else label, run, about), agent)
        )
    if len({entrant.label for entrant, _ in players}) < len(players):
        raise InputError(
            "a group's runs are labelled by number at a table: rename the label in use"
        )
    seats = range(rules.players)
    # With two players, one order of a pair covers the other.
    pairs = (combinations if rules.players == 2 else permutations)(players, 2)
    tables = [
        ([a if place == seat else b for place in seats], seat) for a, b in pairs for seat in seats
    ]
    if rules.cooperative or len(players) == 1:
        tables += [([player] * rules.players, 0) for player in players]
    return [
        Fixture(tuple(entrant for entrant, _ in table), tuple(agent for _, agent in table), focus)
        for table, focus in tables
    ]
