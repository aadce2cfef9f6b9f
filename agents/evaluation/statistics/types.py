"""The statistics of a result, as plain values.

The fields have the names and the order of their keys in `summary.json`, so a new field appears
there by itself. Rates, shares and chances are fractions of 1. A score is the sum of the ranks left
in the pyramid, so lower is better. An agent is known by its label, and may be a group of runs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from p13agents.core.about import About, AgentKind, Curve
from p13agents.evaluation.records import Blunder
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.serialising import INLINE, INTERVAL_KEY
from p13env import Rules
from p13env.toolkit.solver import Grade


def _inline(**options: Any) -> Any:
    """Return a field whose value's own fields stand in its place in JSON."""
    return field(metadata={INLINE: True}, **options)


def _with_plain_interval() -> Any:
    """Return a field for an estimate whose interval has the JSON key "interval"."""
    return field(metadata={INTERVAL_KEY: "interval"})


@dataclass(frozen=True)
class Ceiling:
    """How many of the deals can be won by a player who knows the stock's order.

    Attributes:
        deals: The number of deals.
        winnable: How many the solver proved winnable.
        unwinnable: How many it proved unwinnable.
        unknown: How many it could not decide within its budget.
        rate: The share that is winnable.
    """

    deals: int
    winnable: int
    unwinnable: int
    unknown: int
    rate: Estimate = _with_plain_interval()


@dataclass(frozen=True)
class Optimum:
    """How often the best play that does not know the stock's order wins.

    Attributes:
        rate: Its mean chance to win, which is exact for these deals.
        chances: On a rung, each deal's chance, unless they all ship with the package.
    """

    rate: float
    chances: list[float] | None = None


# The raw observation, the reference encoder's inputs, or any others, which includes unknown ones.
Inputs: TypeAlias = Literal["raw", "reference", "other"]


@dataclass(frozen=True)
class Standing:
    """Where an agent stands under the suite's protocol.

    Attributes:
        track: "short" or "long", or None if it is in neither.
        outside_tracks: The reasons why it is in no track. It is empty if it has one.
        listed_as: Its kind, if it is of one that the tracks are not for, such as "scripted".
        reference_network: That network's version, if every run is that network unchanged.
        reference_encoder: The same if every run has its encoder unchanged, under any heads.
        inputs: What its network is given, if it is a trained one.
        positions_per_move: The most that any of its runs states, if it searches in play.
    """

    track: str | None
    outside_tracks: list[str]
    listed_as: AgentKind | None = None
    reference_network: int | None = None
    reference_encoder: int | None = None
    inputs: Inputs | None = None
    positions_per_move: int | None = None

    def __str__(self) -> str:
        return self.track or self.listed_as or "none"


@dataclass(frozen=True)
class ListedFault:
    """A game that an agent broke off, for example by an error or an illegal move.

    Attributes:
        deal: The deal's number, or its cards as text.
        move: The number of the move at which it happened.
        reason: What happened, in words.
        traceback: Where the agent's code raised, if it did.
    """

    deal: int | str
    move: int
    reason: str
    traceback: str | None = None


@dataclass(frozen=True)
class ListedMove:
    """A losing move: the first move of a game after which no win was left.

    Attributes:
        deal: The deal's number, or its cards as text.
        run: Which of the agent's runs played it, counted from 0.
        move: Its number in the game, counted from 1.
        action: The action that was played.
        better_action: The first of `winning_actions`.
        kind: What kind of mistake it was.
        winning_actions: The actions that would have kept the win.
    """

    deal: int | str
    run: int
    move: int
    action: int
    better_action: int
    kind: str
    winning_actions: list[int]


@dataclass(frozen=True)
class LosingMoves:
    """The losing moves in a sample of the winnable games that an agent lost.

    Attributes:
        analysed: How many games were analysed, over all the runs.
        undecided: In how many of them the solver's budget ran out.
        kinds: The number of losing moves of each kind.
        moves: The losing moves.
        sample: The most games that were analysed of any one run.
    """

    analysed: int
    undecided: int
    kinds: dict[str, int]
    moves: list[ListedMove]
    sample: int


@dataclass(frozen=True)
class Regret:
    """How much of the best chance to win an agent's late moves gave away.

    Attributes:
        stock: Moves were graded when the stock had this many cards or fewer.
        games: How many games still had a chance to be won by then.
        out_of_reach: How many games were too large to grade.
        moves: How many moves were graded.
        blunders: How many of them gave any chance away.
        lost_after_a_blunder: How many of `games` were lost with a blunder.
        lost_by_bad_luck: How many of `games` were lost with none.
        best_chance: The chance of the best play, as a mean over `games`.
        given_away: The chance that was given away, as a mean over `games`. It is cut off at
            `best_chance`.
        kept: The share of the best chance that was not given away.
        grades: For each run, the grade of each game, or None if it was too large.
        given_away_by: On a rung, each kind of blunder's share of all that blunders gave away.
        blunder_moves: On a rung, for each run, the blunders of each game that has a grade.
    """

    stock: int
    games: int
    out_of_reach: int
    moves: int
    blunders: int
    lost_after_a_blunder: int
    lost_by_bad_luck: int
    best_chance: float
    given_away: float
    kept: Estimate
    grades: list[Sequence[Grade | None]]
    given_away_by: dict[str, float] | None = None
    blunder_moves: list[Sequence[Sequence[Blunder]]] | None = None


@dataclass(frozen=True)
class RunStatistics:
    """One run of a group: its win rate, and what is known about it."""

    win_rate: float
    about: About = _inline()


@dataclass(frozen=True)
class AgentStatistics:
    """One agent's statistics on one task.

    Attributes:
        games: The number of games, over all its runs or seats.
        wins: How many of them it won.
        win_rate: The share of them that it won.
        mean_score: The mean score at a game's end.
        mean_cards_left: The mean number of cards left in the pyramid.
        seconds_per_move: The mean time that it took for a move, if it was timed.
        faults: How many games it broke off.
        first_faults: The first of those games.
        replies: For a language model, how many replies it gave.
        rejected_replies: How many of those were no move.
        about: Who it is, and how it was trained. A group has `runs` instead.
        settings: The settings that all its runs were trained with, if they are known.
        reference_encoder: The reference network's version, if every run has its encoder unchanged.
        runs: Each run of a group.
        seed_interval: A group's interval for the win rate over its seeds alone.
        share_of_winnable: The share of the winnable deals that it won, if there is a ceiling.
        share_of_optimum: On a solved task, its share of the best play's chance to win.
        losing_moves: Where it lost winnable games, if there is a ceiling.
        regret: What its late moves gave away, if they were graded.
        standing: Its track, on a task of the suite or a rung.
    """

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
    about: About | None = _inline(default=None)
    settings: Mapping[str, Any] | None = None
    reference_encoder: int | None = None
    runs: list[RunStatistics] | None = None
    seed_interval: tuple[float, float] | None = None
    share_of_winnable: Estimate | None = None
    share_of_optimum: Estimate | None = None
    losing_moves: LosingMoves | None = None
    regret: Regret | None = None
    standing: Standing | None = _inline(default=None)

    @property
    def performance(self) -> Estimate:
        """What it is ranked by: its share of the optimum if it has one, or else its win rate."""
        return self.share_of_optimum or self.win_rate

    @property
    def abouts(self) -> list[About]:
        """What is known about each of its runs."""
        if self.runs:
            return [run.about for run in self.runs]
        return [self.about] if self.about else []


@dataclass(frozen=True)
class Difference:
    """The statistics of the agent `first` less those of `second`, paired by deal."""

    first: str
    second: str
    mean_score_difference: Estimate
    win_rate_difference: Estimate = _with_plain_interval()
    share_of_optimum_difference: Estimate | None = None

    @property
    def lead(self) -> Estimate:
        """The difference in what the agents are ranked by."""
        return self.share_of_optimum_difference or self.win_rate_difference

    def swapped(self) -> "Difference":
        """Return the same difference with the two agents the other way round."""
        of_optimum = self.share_of_optimum_difference
        return Difference(
            first=self.second,
            second=self.first,
            mean_score_difference=self.mean_score_difference.negated(),
            win_rate_difference=self.win_rate_difference.negated(),
            share_of_optimum_difference=of_optimum.negated() if of_optimum else None,
        )


@dataclass(frozen=True)
class Meeting:
    """The games of one agent, in each seat in turn, with another agent in all the other seats.

    The last three attributes are None for a team.

    Attributes:
        agent: The label of the agent that takes each seat in turn.
        others: The label of the agent in the other seats.
        games: The number of games.
        win_rate: The share that `agent` won, with shared wins.
        sole_wins: The share that it alone won.
        sole_win_lead: Its sole wins less those of one opponent.
        nobody_wins: The share that nobody won.
    """

    agent: str
    others: str
    games: int
    win_rate: Estimate
    sole_wins: Estimate | None = None
    sole_win_lead: Estimate | None = None
    nobody_wins: Estimate | None = None


@dataclass(frozen=True)
class TaskStatistics:
    """The statistics of all the games under one set of rules.

    Attributes:
        rules: The rules.
        agents: Each agent's statistics, by label.
        curves: By label, the learning curve of each run.
        ceiling: For solo games, how many deals can be won, if the solver was asked.
        differences: For solo and cooperative games, the difference between each pair of agents.
        head_to_head: In a tournament, each meeting of two agents.
        teams: In cooperative games, each team of two agents.
        nobody_wins: In a tournament, the share of all the games that nobody won.
        first_seat_advantage: In a tournament, the first seat's win rate less that of a later seat.
        optimum: On a solved task, how often the best fair play wins, if that was sought.
    """

    rules: Rules
    agents: dict[str, AgentStatistics]
    curves: Mapping[str, list[Curve]]
    ceiling: Ceiling | None = None
    differences: list[Difference] | None = None
    head_to_head: list[Meeting] | None = None
    teams: list[Meeting] | None = None
    nobody_wins: Estimate | None = None
    first_seat_advantage: Estimate | None = None
    optimum: Optimum | None = None

    @property
    def ranking(self) -> list[str]:
        """The labels, the best first. The score breaks ties, and so ranks agents that never win."""
        by_score = sorted(
            self.agents, key=lambda label: (self.agents[label].mean_score.value, label)
        )
        return sorted(by_score, key=lambda label: -self.agents[label].performance.value)

    def difference(self, first: str, second: str) -> Difference:
        """Return the statistics of the agent `first` less those of `second`."""
        for difference in self.differences or ():
            if difference.first == first and difference.second == second:
                return difference
            if difference.first == second and difference.second == first:
                return difference.swapped()
        raise KeyError((first, second))


@dataclass(frozen=True)
class Profile:
    """A performance profile: how many of an agent's scores lie above each threshold.

    Attributes:
        thresholds: The scores from 0 to 1, in steps of 0.01.
        shares: For each, the share of the runs that score above it, as a mean over the tasks.
        lows: The lower end of each share's interval.
        highs: The upper end of each share's interval.
    """

    thresholds: list[float]
    shares: list[float]
    lows: list[float]
    highs: list[float]


@dataclass(frozen=True)
class SuiteScore:
    """One agent's result over all the tasks that were asked for.

    Attributes:
        score: The mean over the tasks of the mean of their runs' scores.
        iqm: The mean of the middle half of `scores`, in which every task weighs the same.
        scores: The share of the winnable deals won, with a row a run and a column a task. A task
            with fewer runs has None in the last rows.
        profile: The share of those scores that lie above each threshold.
        partial: Whether fewer tasks were asked for than the suite has.
        standing: Its track over those tasks.
        settings: The settings that all its runs were trained with, if they are known.
    """

    score: Estimate
    iqm: Estimate
    scores: list[list[float | None]]
    profile: Profile
    partial: bool
    standing: Standing = _inline()
    settings: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Twins:
    """One agent's gap between two tasks that differ only in what the player sees.

    Attributes:
        agent: The agent's label.
        first: The id of the task that shows more.
        second: The id of the task that shows less.
        gap: Its share of the winnable on `first` less that on `second`, paired by deal.
        too_weak: Whether it wins so little of either task that the gap says nothing of it.
    """

    agent: str
    first: str
    second: str
    gap: Estimate = _with_plain_interval()
    too_weak: bool = False


@dataclass(frozen=True)
class SuiteDifference:
    """How one agent compares with another over the tasks.

    Attributes:
        first: One agent's label.
        second: The other's.
        probability_of_improvement: The chance that a run of `first` scores above a run of `second`,
            on a task that is drawn at random. A tie counts as a half.
        score_difference: The suite score of `first` less that of `second`, paired by deal.
    """

    first: str
    second: str
    probability_of_improvement: Estimate
    score_difference: Estimate = _with_plain_interval()

    def swapped(self) -> "SuiteDifference":
        """Return the same comparison with the two agents the other way round."""
        chance = self.probability_of_improvement
        return SuiteDifference(
            first=self.second,
            second=self.first,
            probability_of_improvement=Estimate(1 - chance.value, 1 - chance.high, 1 - chance.low),
            score_difference=self.score_difference.negated(),
        )


@dataclass(frozen=True)
class AcrossTasks:
    """The statistics that join several tasks.

    Attributes:
        partial: Whether fewer tasks were asked for than the suite has.
        suite: By label, the score of each agent that has one.
        twins: Each agent's gap between each pair of twin tasks that it played.
        differences: The difference between each pair of suite scores.
    """

    partial: bool
    suite: dict[str, SuiteScore]
    twins: list[Twins]
    differences: list[SuiteDifference]


@dataclass(frozen=True)
class LadderScore:
    """One agent's mean share of the optimum over the rungs, and its track over them."""

    score: Estimate
    standing: Standing = _inline()


@dataclass(frozen=True)
class LadderDifference:
    """The ladder score of the agent `first` less that of `second`, paired by deal."""

    first: str
    second: str
    score_difference: Estimate = _with_plain_interval()


@dataclass(frozen=True)
class AcrossRungs:
    """The statistics that join the rungs of the ladder.

    Attributes:
        partial: Whether the result has fewer rungs than the ladder.
        scores: By label, the score of each agent that played all the result's rungs.
        differences: The difference between each pair of those scores.
    """

    partial: bool
    scores: dict[str, LadderScore]
    differences: list[LadderDifference]
