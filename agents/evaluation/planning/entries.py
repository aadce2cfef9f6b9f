"""Entering agents for each task: loading those that will play, and taking over stored games.

Each run is entered as a match with one seat. A group is the list of the runs under one label.
"""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from p13agents.core.about import Curve
from p13agents.core.agent import Agent
from p13agents.evaluation.planning.joining import StoredResult, shareable_match
from p13agents.evaluation.planning.lineups import PlannedMatch
from p13agents.evaluation.planning.naming import AgentArgument, name_of
from p13agents.evaluation.planning.selection import Selection
from p13agents.evaluation.records import Entrant, Match
from p13agents.evaluation.statistics.tables import rules_name
from p13agents.loading import agent_for
from p13agents.loading.requirements import CannotPlayError
from p13agents.runner.journal import key_of
from p13agents.runner.shipping import contents_hash
from p13agents.support.console import notice
from p13env import InputError, Rules
from p13env.toolkit.game import is_rung

Group: TypeAlias = list[PlannedMatch | Match]

# The fields of `About` in which two runs must agree to count as one. Two stored runs are also
# compared by their games. A run that has not played has none, so more of its fields must agree.
_STORED_IDENTITY = ("version", "options", "weights_sha256")
_UNPLAYED_IDENTITY = (*_STORED_IDENTITY, "contents_sha256", "kind", "seed")

_PROCESS_TOKEN = os.urandom(16)  # makes a hash that no other process will repeat


@dataclass
class TaskEntries:
    """The agents that are entered for one task.

    Attributes:
        groups: By label, a planned or a stored match for each run.
        curves: By label, the learning curves that those runs brought along.
    """

    groups: dict[str, Group] = field(default_factory=dict)
    curves: dict[str, list[Curve]] = field(default_factory=dict)

    def merge(self, later: "TaskEntries") -> None:
        """Add the entries of a later argument. An agent that comes twice is kept once.

        Raises:
            InputError: If two different agents have the same label.
        """
        for label, group in later.groups.items():
            if label in self.groups:
                _check_same_agent(label, self.groups[label], group)
            else:
                self.groups[label] = group
        self.curves = later.curves | self.curves  # the earlier curves of a label are kept


def enter_agents(
    arguments: list[AgentArgument], selection: Selection, seed: int, allow_pickle: bool
) -> dict[Rules, TaskEntries]:
    """Enter every agent for each selected task that it can play, with a notice of the others.

    Raises:
        InputError: If an agent cannot be loaded, can play none of the tasks, or has the label of
            a different agent.
    """
    entries = {rules: TaskEntries() for rules in selection.task_rules}
    for argument in arguments:
        refusals: dict[str, CannotPlayError] = {}  # by the task's name
        for rules in selection.task_rules:
            try:
                new_entries = _enter_for_task(argument, rules, selection, seed, allow_pickle)
            except CannotPlayError as error:
                refusals[rules_name(rules)] = error
            else:
                entries[rules].merge(new_entries)
        if refusals:
            _report_refusals(argument, refusals, selection.task_rules)
    return entries


def _report_refusals(
    argument: AgentArgument, refusals: dict[str, CannotPlayError], task_rules: list[Rules]
) -> None:
    """Tell the user which tasks an agent cannot play, or raise if it can play none."""
    first_refusal = next(iter(refusals.values()))
    if len(refusals) == len(task_rules):
        raise first_refusal
    name = argument.label or name_of(argument.runs[0].spec)
    tasks = ", ".join(refusals)
    has_rung = any(is_rung(rules.start) for rules in task_rules)
    consequence = "" if has_rung else ", so it gets no suite score"
    notice(f"{name} does not play {tasks}{consequence}: {first_refusal}")


def _enter_for_task(
    argument: AgentArgument, rules: Rules, selection: Selection, seed: int, allow_pickle: bool
) -> TaskEntries:
    """Return what one argument brings to one task, or raise `CannotPlayError`."""
    label = argument.label
    specs = [run.spec for run in argument.runs if run.task in (None, rules.task)]
    if not specs:
        raise CannotPlayError(
            f"{label} has no agent for {rules_name(rules)}: name its task with --task, "
            "or name the folder of one task's runs to play those on other tasks"
        )

    is_suite = len(selection.task_rules) > 1
    entries = TaskEntries()
    for spec in specs:
        stored = selection.stored_results.get(id(spec))
        if stored is not None:
            _enter_stored_result(entries, stored, label, rules)
            continue

        assert label is not None  # only a stored result can have none
        group = entries.groups.setdefault(label, [])
        run = len(group)
        agent = agent_for(spec, rules, seed + run, allow_pickle)
        about = replace(agent.about, seed=seed, contents_sha256=_hash_of_contents(agent, spec))
        group.append(PlannedMatch(lineup=(Entrant(label, run, about),), agents=(agent,)))

        # In a suite, a curve is drawn under its task's name, so it must come from that task.
        curve_belongs_here = not is_suite or about.trained_on == rules
        if agent.curve and curve_belongs_here:
            entries.curves.setdefault(label, []).append(agent.curve)
    return entries


def _enter_stored_result(
    entries: TaskEntries, stored: StoredResult, given_label: str | None, rules: Rules
) -> None:
    """Add a stored result's matches and curves of one task to `entries`, under their new labels."""
    task = stored.task(rules)
    if task is None:
        raise CannotPlayError(f"{stored.name} has no result of {rules_name(rules)}")
    new_labels = stored.new_labels(task, given_label)

    for stored_match in task.matches:
        match = shareable_match(stored_match)
        label = new_labels[match.entrant.label]
        group = entries.groups.setdefault(label, [])
        entrant = Entrant(label, run=len(group), about=match.entrant.about)
        group.append(replace(match, lineup=(entrant,), focus=0))

    for stored_label, curves in task.curves.items():
        entries.curves.setdefault(new_labels[stored_label], []).extend(curves)


def _hash_of_contents(agent: Agent, spec: object) -> str | None:
    """Return a hash that tells a user's agent from a changed one. Our own agents need none."""
    if not agent.runs_users_code:
        return None
    if agent.is_trusted:  # a language model, whose version says how it plays
        return hashlib.sha256(repr(agent.about.version).encode()).hexdigest()
    digest = contents_hash(agent.begin)
    if digest:
        return digest
    # Its code and data cannot be hashed, so it equals only the same spec in this process.
    identity = spec if isinstance(spec, str) else id(spec)
    return key_of(_PROCESS_TOKEN, identity)


def _check_same_agent(label: str, first: Group, second: Group) -> None:
    """Refuse two groups under one label, unless they are the same runs."""
    difference = first_difference(first, second)
    if difference is not None:
        raise InputError(
            f"two different agents have the label {label!r}: {difference}. "
            "Give one of them another, as in other=FOLDER or other=AGENT"
        )


def first_difference(
    first: Sequence[PlannedMatch | Match], second: Sequence[PlannedMatch | Match]
) -> str | None:
    """Describe the first thing in which two groups differ. Return None if there is nothing."""
    if len(first) != len(second):
        return f"one has {len(first)} runs, the other {len(second)}"

    for match, other_match in zip(first, second, strict=True):
        if isinstance(match, Match) and isinstance(other_match, Match):
            identity_fields: tuple[str, ...] = _STORED_IDENTITY
            differing_games = int(np.count_nonzero(match.games_unlike(other_match)))
        else:
            identity_fields = _UNPLAYED_IDENTITY
            differing_games = 0

        for name in identity_fields:
            value = getattr(match.entrant.about, name)
            other_value = getattr(other_match.entrant.about, name)
            if value != other_value:
                return f"{name} is {value} in one and {other_value} in the other"
        if differing_games:
            return f"they played {differing_games:,} of the games differently"
    return None
