"""The losing moves of a sample of each agent's lost, winnable games."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from p13env import Deal, Rules, State
from p13env.plain.variant import with_sight
from p13env.solver.post_mortem import LosingMove, find_losing_move

from ..runner import Runner
from ..runner.executors import call_again_if_killed
from ..runner.journal import key_of
from ..runner.worker import Caller
from ..support.console import progress_bar
from .ceiling import WINNABLE
from .contestants import Member
from .results import Match, Result

_DEALS_A_JOB = 8

_Line = tuple[int, ...]


@dataclass
class _Job:
    """All the lines played on a deal stand together, since they share the solver's work."""

    deals: list[tuple[Rules, int | Deal, list[_Line]]]
    budget: int | None

    @property
    def key(self) -> str:
        return key_of("losing moves", self.deals, self.budget)

    def run(self, worker: Caller) -> Any:
        return call_again_if_killed(worker, self.analyse)

    def analyse(self) -> list[LosingMove | None]:
        return [
            find_losing_move(State(deal, **rules.as_dict()), line, self.budget)
            for rules, deal, lines in self.deals
            for line in lines
        ]


def games_to_analyse(result: Result, match: Match, count: int) -> list[int]:
    """The first lost, winnable games. Only an open task grades those that an agent broke off."""
    lost = np.flatnonzero((result.verdicts == WINNABLE) & ~match.won())
    left_out = {} if result.rules.sight == "open" else match.faults
    return [game for game in lost[: count + len(left_out)].tolist() if game not in left_out][:count]


def find_losing_moves(
    results: list[Result], sample: int, budget: int | None, runner: Runner, progress: bool
) -> None:
    """Fill in the findings of the matches just played. A group's runs share one sample's size."""
    wanted: dict[tuple[Rules, int], dict[_Line, list[Match]]] = {}
    for result in results:
        rules = with_sight(result.rules, "standard")
        for runs in result.by_label().values():
            for match in (run for run in runs if isinstance(run.lineup[0], Member)):
                for game in games_to_analyse(result, match, -(-sample // len(runs))):
                    lines = wanted.setdefault((rules, game), {})
                    lines.setdefault(tuple(match.actions(game)), []).append(match)
                    match.findings[game] = None  # so that they stand in the deals' order

    items = results[0].deals.items
    deals = [(rules, items[game], list(lines)) for (rules, game), lines in wanted.items()]
    jobs = (_Job(deals[i : i + _DEALS_A_JOB], budget) for i in range(0, len(deals), _DEALS_A_JOB))
    answers = (answer for answers in runner.map(jobs) for answer in answers)
    games = [(game, matches) for (_, game), lines in wanted.items() for matches in lines.values()]
    with progress_bar("losing moves", len(games), progress and bool(games)) as bar:
        for (game, matches), answer in zip(games, answers, strict=True):
            for match in matches:
                match.findings[game] = answer and LosingMove(*answer)
            bar.advance(1)
