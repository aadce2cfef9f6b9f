"""Agents among their own kind: the groups of a table, and each agent's place in its group."""

from collections import Counter
from typing import NamedTuple

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.protocol import TRACKS, budget_of
from p13agents.evaluation.statistics.types import Statistics

_KINDS = {
    "tracker": "Given the tracker",
    "search": "Searching agents",
    "solver": "Solver",
    "scripted": "Scripted agents",
}


class Place(NamedTuple):
    group: str  # empty at a table, and where nothing sets the agents apart
    place: str  # "2=" is a tie. Empty for an agent with no suite score, or with no rival


def merit(figures: Statistics, label: str) -> Estimate | None:
    """What an agent is ranked by."""
    if figures.whole is None:
        return figures.tasks[0].agents[label].merit
    return own.score if (own := figures.whole.suite.get(label)) else None


def lead(figures: Statistics, first: str, second: str) -> Estimate:
    """The first's merit less the second's, deal by deal. At a table, its lead when they meet."""
    task = figures.tasks[0]
    if figures.whole:
        gaps = {(one.first, one.second): one.score_difference for one in figures.whole.differences}
        return gaps.get((first, second)) or gaps[second, first].negated()
    if task.differences:
        return task.difference(first, second).lead
    met = (row for row in task.head_to_head or () if (row.agent, row.others) == (first, second))
    if gap := next((row.sole_win_lead for row in met), None):
        return gap
    ours, theirs = task.agents[first].merit, task.agents[second].merit  # partners are not paired
    return Estimate(ours.value - theirs.value, ours.low - theirs.high, ours.high - theirs.low)


def is_ahead(figures: Statistics, first: str, second: str) -> bool:
    """Where wins cannot tell two agents apart, their scores may."""
    if lead(figures, first, second).low > 0:
        return True
    has_scores = not figures.whole and bool((task := figures.tasks[0]).differences)
    return has_scores and task.difference(first, second).mean_score_difference.high < 0


def budget(figures: Statistics, label: str) -> str | None:
    """The track that an agent's training would fit, whatever else keeps it out."""
    return budget_of(figures.abouts(label))


def moves_in(track: str) -> str:
    return f"up to {TRACKS[track] // 10**6}M moves"


def _group(figures: Statistics, label: str) -> tuple[float, str]:
    """Where it stands among the groups, and its heading."""
    standing, kinds = figures.standing(label), {about.kind for about in figures.abouts(label)}
    if figures.tasks[0].rules.players > 1:
        return 0, ""
    if len(kinds) == 1 and (kind := kinds.pop()):
        return 20 + list(_KINDS).index(kind), _KINDS[kind]
    if not (fits := budget(figures, label)) or not standing:
        return 10, "No track" if standing else "Other agents"
    order = list(TRACKS).index(fits)
    if not standing.track:
        return order + 0.2, f"No track, {moves_in(fits)}"
    if standing.reference_network:
        return order, f"{fits.title()} track, reference network v{standing.reference_network}"
    return order + 0.1, f"{fits.title()} track"


def standings(figures: Statistics) -> dict[str, Place]:
    """By label, in a table's order. An agent shares a place whose holder is not ahead of it."""
    groups: dict[tuple[float, str], list[str]] = {}
    for label in figures.ranking:
        groups.setdefault(_group(figures, label), []).append(label)
    found = {}
    for (_, heading), labels in sorted(groups.items()):
        ranked, places, holder = [one for one in labels if merit(figures, one)], {}, 0
        for number, label in enumerate(ranked if ranked[1:] else ()):
            if number and is_ahead(figures, ranked[holder], label):
                holder = number
            places[label] = holder + 1
        shared = Counter(places.values())
        heading *= len(groups) > 1 or heading != "Other agents"
        for label in labels:
            place = places.get(label)
            found[label] = Place(heading, f"{place}{'=' * (shared[place] > 1)}" if place else "")
    return found
