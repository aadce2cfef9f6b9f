"""Playing the validation deals, which every trainer does at each of its checkpoints."""

import itertools
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.play import play
from p13agents.runs.validation import Validation
from p13agents.support.console import notice
from p13env import VALIDATION_DEALS, Rules
from p13env.toolkit.game import numbered_decks


class _GameTotals(NamedTuple):
    """The wins and the sum of the scores of some games."""

    wins: int
    score: int


class Validator:
    """Makes the validations of one run, and keeps its clocks, which start now.

    Args:
        rules: the rules that the run trains on.
        games: the number of validation deals to play each time.
        chosen_decks: the cards of the setting `deals`, of shape (deals, 52). It may have no rows.
        curve: the validations so far. The clocks continue from the latest.
        opponents: the agents that fill the other seats, if the rules have several players.
    """

    def __init__(
        self,
        rules: Rules,
        games: int,
        chosen_decks: np.ndarray,
        curve: Sequence[Validation],
        opponents: Sequence[Agent] = (),
    ) -> None:
        self._rules = rules
        self._decks = numbered_decks(VALIDATION_DEALS[:games], rules.start)
        self._chosen_decks = chosen_decks[:games]
        self._opponents = opponents
        self._start_time = time.perf_counter()
        self._start_cpu_time = time.process_time()
        if curve:
            latest = curve[-1]
            self._start_time -= latest.seconds
            self._start_cpu_time -= latest.cpu_seconds or latest.seconds

    def validate(self, agent: Agent, steps: int, losses: dict[str, float]) -> Validation:
        """Have an agent play, and return the point of the learning curve at these steps."""
        totals = self._play(agent, self._decks)
        chosen_win_rate = None
        if len(self._chosen_decks) > 0:
            chosen_win_rate = self._play(agent, self._chosen_decks).wins / len(self._chosen_decks)

        games = len(self._decks)
        return Validation(
            steps=steps,
            seconds=round(time.perf_counter() - self._start_time, 2),
            games=games,
            wins=totals.wins,
            win_rate=totals.wins / games,
            mean_score=totals.score / games,
            losses=losses,
            chosen_win_rate=chosen_win_rate,
            cpu_seconds=round(time.process_time() - self._start_cpu_time, 2),
        )

    def _play(self, agent: Agent, decks: np.ndarray) -> _GameTotals:
        """Play each deal once. With several players, the deals rotate over opponents and seats."""
        opponents = self._opponents or [agent]  # a solo game has no other seat to fill
        seatings = list(itertools.product(opponents, range(self._rules.players)))

        wins = 0
        score = 0
        for index, (opponent, seat) in enumerate(seatings):
            lineup = [opponent] * self._rules.players
            lineup[seat] = agent
            played = play(lineup, self._rules, decks[index :: len(seatings)].copy())
            if played.faults:
                reason = played.faults[0].reason
                notice(f"an agent failed in {len(played.faults)} validation games: it {reason}")
            has_won = (played.records["winners"] >> seat) & 1  # "winners" has a bit for each seat
            wins += int(has_won.sum())
            score += int(played.records["score"].sum())
        return _GameTotals(wins, score)
