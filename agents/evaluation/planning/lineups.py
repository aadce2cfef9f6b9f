"""Matches that are yet to be played, and the seating of a tournament's tables.

A lineup has an agent for each seat, and a match is one lineup's games on all the deals. A
group is several agents under one label, usually the training runs of several seeds.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import NamedTuple

from p13agents.core.agent import Agent
from p13agents.evaluation.records import Entrant
from p13env import InputError, Rules


@dataclass(frozen=True)
class PlannedMatch:
    """A match that is yet to be played.

    Attributes:
        lineup: The label, run and identity of the agent in each seat.
        agents: The loaded agent in each seat.
        focus: The seat from whose side `games.csv` will list the games.
    """

    lineup: tuple[Entrant, ...]
    agents: tuple[Agent, ...]
    focus: int = 0

    @property
    def entrant(self) -> Entrant:
        """The entrant in the seat of `focus`. In a solo game it is the only one."""
        return self.lineup[self.focus]


class _Participant(NamedTuple):
    """One agent in a tournament."""

    entrant: Entrant
    agent: Agent


def schedule_tournament(entries: Sequence[PlannedMatch], rules: Rules) -> list[PlannedMatch]:
    """Return a tournament's matches, in which each agent meets each other agent from every seat.

    At each table, one agent has one seat and copies of the other agent have the rest.

    Args:
        entries: A one-seat match for each agent that takes part.
        rules: The rules, which give the number of seats.
    """
    participants = _participants(entries)
    # With two seats, "a at a table of b" has the same lineups as "b at a table of a".
    pairs_of = combinations if rules.players == 2 else permutations

    matches = []
    for visitor, host in pairs_of(participants, 2):
        for seat in range(rules.players):
            table = [host] * rules.players
            table[seat] = visitor
            matches.append(_match_at(table, focus=seat))

    # A cooperative agent is also scored with copies of itself, and a lone one has nobody else.
    plays_with_itself = rules.cooperative or len(participants) == 1
    if plays_with_itself:
        for participant in participants:
            matches.append(_match_at([participant] * rules.players, focus=0))
    return matches


def _participants(entries: Sequence[PlannedMatch]) -> list[_Participant]:
    """Give each agent a label of its own: the runs of a group become "label 1", "label 2", ..."""
    group_sizes = Counter(entry.entrant.label for entry in entries)
    participants = []
    for entry in entries:
        entrant = entry.entrant
        if group_sizes[entrant.label] > 1:
            entrant = entrant._replace(label=f"{entrant.label} {entrant.run + 1}")
        (agent,) = entry.agents
        participants.append(_Participant(entrant, agent))

    labels = {participant.entrant.label for participant in participants}
    if len(labels) < len(participants):
        raise InputError(
            "a group's runs are labelled by number at a table: rename the label in use"
        )
    return participants


def _match_at(table: list[_Participant], focus: int) -> PlannedMatch:
    """Return the match of the participants who sit at `table`, in the order of their seats."""
    lineup = tuple(participant.entrant for participant in table)
    agents = tuple(participant.agent for participant in table)
    return PlannedMatch(lineup, agents, focus)
