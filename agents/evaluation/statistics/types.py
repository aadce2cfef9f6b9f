"""The figures of a result, named as summary.json names them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from p13agents.core.about import About, AgentKind, Curve
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.statistics.intervals import Estimate
from p13env import Rules
from p13env.toolkit.solver import Grade


def _inline(**default: Any) -> Any:
    """In JSON, this field's own fields stand in its place."""
    return field(metadata={"inline": True}, **default)


def _with_plain_interval() -> Any:
    return field(metadata={"interval": "interval"})


@dataclass(frozen=True)
class Ceiling:
    deals: int
    winnable: int
    unwinnable: int
    unknown: int
    rate: Estimate = _with_plain_interval()


@dataclass(frozen=True)
class Standing:
    track: str | None
    outside_tracks: list[str]  # empty if it has a track
    listed_as: AgentKind | None = None
    reference_network: int | None = None  # its version, if every run is that network unchanged

    def __str__(self) -> str:
        return self.track or self.listed_as or "none"


@dataclass(frozen=True)
class ListedFault:
    deal: int | str
    move: int
    reason: str
    traceback: str | None = None


@dataclass(frozen=True)
class ListedMove:
    deal: int | str
    run: int
    move: int
    action: int
    better_action: int
    kind: str
    winning_actions: list[int]


@dataclass(frozen=True)
class LosingMoves:
    analysed: int
    undecided: int
    kinds: dict[str, int]
    moves: list[ListedMove]
    sample: int


@dataclass(frozen=True)
class Regret:
    """Of the moves that were made with a stock of `stock` or less."""

    stock: int
    games: int  # that had a chance left by then
    out_of_reach: int
    moves: int
    blunders: int
    lost_after_a_blunder: int
    lost_by_bad_luck: int
    best_chance: float  # in a mean game
    given_away: float
    kept: Estimate
    grades: list[Sequence[Grade | None]]  # by run


@dataclass(frozen=True)
class RunStatistics:
    win_rate: float
    about: About = _inline()


@dataclass(frozen=True)
class AgentStatistics:
    games: int
    wins: int
    win_rate: Estimate
    mean_score: Estimate
    mean_cards_left: float
    seconds_per_move: float | None
    faults: int
    first_faults: list[ListedFault]
    replies: int | None = None
    rejected_replies: int | None = None
    about: About | None = _inline(default=None)  # a group has `runs` instead
    runs: list[RunStatistics] | None = None
    seed_interval: tuple[float, float] | None = None
    share_of_winnable: Estimate | None = None
    share_of_optimum: Estimate | None = None
    losing_moves: LosingMoves | None = None
    regret: Regret | None = None
    standing: Standing | None = _inline(default=None)

    @property
    def merit(self) -> Estimate:
        """What it is ranked by."""
        return self.share_of_optimum or self.win_rate


@dataclass(frozen=True)
class Difference:
    first: str
    second: str
    mean_score_difference: Estimate
    win_rate_difference: Estimate = _with_plain_interval()
    share_of_optimum_difference: Estimate | None = None

    @property
    def lead(self) -> Estimate:
        return self.share_of_optimum_difference or self.win_rate_difference


@dataclass(frozen=True)
class Meeting:
    agent: str
    others: str
    games: int
    win_rate: Estimate
    sole_wins: Estimate | None = None
    sole_win_lead: Estimate | None = None
    nobody_wins: Estimate | None = None


@dataclass(frozen=True)
class TaskStatistics:
    rules: Rules
    agents: dict[str, AgentStatistics]
    curves: Mapping[str, list[Curve]]
    ceiling: Ceiling | None = None
    differences: list[Difference] | None = None
    head_to_head: list[Meeting] | None = None
    teams: list[Meeting] | None = None
    nobody_wins: Estimate | None = None
    first_seat_advantage: Estimate | None = None

    @property
    def ranking(self) -> list[str]:
        """By wins, and then by score, which also ranks agents that never win."""
        by_score = sorted(self.agents, key=lambda a: (self.agents[a].mean_score.value, a))
        return sorted(by_score, key=lambda label: -self.agents[label].merit.value)

    def difference(self, first: str, second: str) -> Difference:
        """The first's figures less the second's, in either order."""
        pair = {first, second}
        found = next(one for one in self.differences or () if {one.first, one.second} == pair)
        gaps = {name: gap.negated() for name, gap in vars(found).items() if type(gap) is Estimate}
        return found if found.first == first else Difference(first, second, **gaps)

    @property
    def optimum(self) -> float | None:
        """On a task in mid-game, the best chance of a mean game."""
        regret = next(iter(self.agents.values())).regret
        return regret.best_chance if regret and self.rules.start else None


@dataclass(frozen=True)
class SuiteScore:
    score: Estimate
    iqm: Estimate
    scores: list[list[float]]  # a row a run, a column a task
    partial: bool
    standing: Standing = _inline()


@dataclass(frozen=True)
class Twins:
    agent: str
    first: str
    second: str
    gap: Estimate = _with_plain_interval()
    too_weak: bool = False  # it wins so little of either task that the gap says nothing of it


@dataclass(frozen=True)
class SuiteDifference:
    first: str
    second: str
    score_difference: Estimate = _with_plain_interval()


@dataclass(frozen=True)
class SuiteStatistics:
    partial: bool
    suite: dict[str, SuiteScore]
    twins: list[Twins]
    differences: list[SuiteDifference]


@dataclass(frozen=True)
class Statistics:
    deals: Deals
    tasks: list[TaskStatistics]
    whole: SuiteStatistics | None = None  # where several tasks were asked for

    @property
    def ranking(self) -> list[str]:
        """The labels, the best first. In a suite, those with no score come last."""
        if self.whole is None:
            return self.tasks[0].ranking
        labels = dict.fromkeys(label for task in self.tasks for label in task.agents)
        scores = {label: one.score.value for label, one in self.whole.suite.items()}
        return sorted(labels, key=lambda label: (-scores.get(label, -1), label))

    def abouts(self, label: str) -> list[About]:
        """Of each of its runs, on each task."""
        agents = [task.agents[label] for task in self.tasks if label in task.agents]
        runs = [run.about for agent in agents for run in agent.runs or ()]
        return runs + [agent.about for agent in agents if agent.about]

    def standing(self, label: str) -> Standing | None:
        """An agent with no suite score has that of the first task that it played."""
        if self.whole and label in self.whole.suite:
            return self.whole.suite[label].standing
        return next(task.agents[label].standing for task in self.tasks if label in task.agents)


def as_json(value: Any) -> Any:
    """A field that may be left out is, if it is None. An `Estimate` brings its interval."""
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if not dataclasses.is_dataclass(value):
        return value
    found: dict[str, Any] = {}
    for part in dataclasses.fields(value):
        item = getattr(value, part.name)
        if isinstance(item, Estimate):
            found[part.name] = None if math.isnan(item.value) else item.value
            found[part.metadata.get("interval", f"{part.name}_interval")] = [item.low, item.high]
        elif item is not None or part.default is not None:
            found |= as_json(item if part.metadata.get("inline") else {part.name: item})
    return found
