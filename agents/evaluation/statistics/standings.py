"""The groups of a results table, and each agent's place in its group.

An agent is ranked only among its own kind, such as the learners of one track or the scripted
agents. Agents that the games cannot tell apart share a place.
"""

from enum import IntEnum, auto
from typing import NamedTuple, Protocol

from p13agents.core.about import About
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.protocol import TRACKS, fitting_track
from p13agents.evaluation.statistics.types import Standing

_OTHER_AGENTS = "Other agents"
_HEADINGS_BY_KIND = {
    "person": "People",
    "tracker": "Given the tracker",
    "search": "Searching agents",
    "solver": "Solver",
    "scripted": "Scripted agents",
}


class _Section(IntEnum):
    """The parts of a table, from the top."""

    FITS_A_TRACK = auto()
    FITS_NO_TRACK = auto()
    OF_A_KIND = auto()


class _Entry(IntEnum):
    """The groups of the agents whose training fits one track, from the top."""

    RAW_OBSERVATION = auto()
    REFERENCE_NETWORK = auto()
    OTHER_INPUTS = auto()
    WITH_SEARCH = auto()
    KEPT_OUT = auto()


class AgentGroup(NamedTuple):
    """A group of a table's rows. Groups sort in the order in which they are shown."""

    order: tuple[int, ...]
    heading: str


class Place(NamedTuple):
    """Where an agent stands in a table.

    Attributes:
        group: Its group's heading. It is empty where nothing sets the agents apart.
        place: Its place in the group, such as "1", or "2=" for a tie. It is empty for an agent that
            has no suite score, or is the only one in the table that has a result.
    """

    group: str
    place: str


class Ranked(Protocol):
    """What `standings` needs of a result's statistics. Each kind in `kinds/` provides it."""

    @property
    def ranking(self) -> list[str]:
        """The agents' labels, the best first."""

    def group_of(self, label: str) -> AgentGroup:
        """Return the group that an agent is ranked in."""

    def performance(self, label: str) -> Estimate | None:
        """Return what an agent is ranked by, or None if it cannot be ranked."""

    def outranks(self, first: str, second: str) -> bool:
        """Return whether the games show that `first` deserves a better place than `second`."""


def describe_budget(track: str) -> str:
    """Return a track's budget in words, such as "up to 1M moves"."""
    return f"up to {TRACKS[track] // 10**6}M moves"


def group_by_training(abouts: list[About], standing: Standing | None) -> AgentGroup:
    """Return the group of a solo agent.

    Args:
        abouts: What is known about each of its runs.
        standing: Its standing under the protocol, or None if it played no task of the suite.
    """
    if standing and standing.track:
        entry, what_they_share = _group_in_track(standing)
        heading = f"{standing.track.title()} track, {what_they_share}"
        return AgentGroup(_order_in_track(standing.track, entry), heading)

    kinds = {about.kind for about in abouts}
    kind = kinds.pop() if len(kinds) == 1 else None
    if kind:
        kind_order = list(_HEADINGS_BY_KIND).index(kind)
        return AgentGroup((_Section.OF_A_KIND, kind_order), _HEADINGS_BY_KIND[kind])

    if not standing:
        return AgentGroup((_Section.FITS_NO_TRACK,), _OTHER_AGENTS)
    track = fitting_track(abouts)
    if not track:
        return AgentGroup((_Section.FITS_NO_TRACK,), "No track")
    heading = f"No track, {describe_budget(track)}"
    return AgentGroup(_order_in_track(track, _Entry.KEPT_OUT), heading)


def _group_in_track(standing: Standing) -> tuple[_Entry, str]:
    """Return an agent's group within its track, and what that group's agents have in common."""
    if standing.positions_per_move:
        return _Entry.WITH_SEARCH, "with search"
    if standing.inputs == "raw":
        return _Entry.RAW_OBSERVATION, "raw observation"
    if standing.inputs == "reference":
        return _Entry.REFERENCE_NETWORK, f"reference network v{standing.reference_encoder}"
    return _Entry.OTHER_INPUTS, "other inputs"


def _order_in_track(track: str, entry: _Entry) -> tuple[int, ...]:
    """Return where a group of agents whose training fits a track is shown."""
    return _Section.FITS_A_TRACK, list(TRACKS).index(track), entry


def standings(statistics: Ranked) -> dict[str, Place]:
    """Return each agent's group and place, by label, in the order of a table's rows."""
    labels_by_group: dict[AgentGroup, list[str]] = {}
    for label in statistics.ranking:
        labels_by_group.setdefault(statistics.group_of(label), []).append(label)

    ranked = {label for label in statistics.ranking if statistics.performance(label)}
    if len(ranked) == 1:  # It has nobody to be placed against.
        ranked.clear()

    places = {}
    for group, labels in sorted(labels_by_group.items()):
        heading = group.heading
        if len(labels_by_group) == 1 and heading == _OTHER_AGENTS:
            heading = ""
        ranked_in_group = [label for label in labels if label in ranked]
        places_in_group = _places_in_group(statistics, ranked_in_group)
        for label in labels:
            places[label] = Place(heading, places_in_group.get(label, ""))
    return places


def _places_in_group(statistics: Ranked, labels: list[str]) -> dict[str, str]:
    """Return the places of a group's agents, which are given with the best first."""
    places: dict[str, str] = {}
    for tier in _tiers(statistics, labels):
        number = len(places) + 1
        place = f"{number}=" if len(tier) > 1 else str(number)
        places.update(dict.fromkeys(tier, place))
    return places


def _tiers(statistics: Ranked, labels: list[str]) -> list[list[str]]:
    """Split agents, the best first, into those that share a place.

    An agent shares the place above it, unless an agent in that place outranks it.
    """
    tiers: list[list[str]] = []
    for label in labels:
        if tiers and not any(statistics.outranks(above, label) for above in tiers[-1]):
            tiers[-1].append(label)
        else:
            tiers.append([label])
    return tiers
