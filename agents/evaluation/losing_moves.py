"""The losing moves of a sample of each agent's lost, winnable games."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from p13env import Deal, State
from p13env.plain.variant import Rules, with_sight
from p13env.solver.post_mortem import LosingMove, find_losing_move

from ..runner import Runner
from ..runner.executors import call_again_if_killed
from ..runner.journal import key_of
from ..runner.worker import Caller
from ..support.console import progress_bar
from .deals import Deals
from .matches import Match, by_label

_CHUNK = 20

Findings = dict[int, LosingMove | None]  # by game


@dataclass
class _Chunk:
    games: list[tuple[int | Deal, list[int]]]
    rules: Rules
    budget: int | None

    @property
    def key(self) -> str:
        return key_of("losing moves", self.games, self.rules, self.budget)

    def run(self, worker: Caller) -> Any:
        return call_again_if_killed(worker, self.analyse)

    def analyse(self) -> list[LosingMove | None]:
        rules = self.rules.as_dict()
        return [
            find_losing_move(State(deal, **rules), line, self.budget) for deal, line in self.games
        ]


def find_losing_moves(
    matches: list[Match],
    deals: Deals,
    rules: Rules,
    winnable: np.ndarray,
    sample: int,
    budget: int | None,
    runner: Runner,
    progress: bool,
) -> list[Findings]:
    """For each match, its first `sample` such games. A group's runs share one sample's size."""
    chosen: list[tuple[int, int]] = []
    groups = by_label(matches)
    for number, match in enumerate(matches):
        runs = len(groups[match.lineup[0].label])
        lost = np.flatnonzero(winnable & ~match.won())[: sample + len(match.faults)].tolist()
        played_out = [game for game in lost if game not in match.faults]
        chosen += [(number, game) for game in played_out[: -(-sample // runs)]]
    games = [(deals.items[game], matches[number].actions(game)) for number, game in chosen]
    rules = with_sight(rules, "standard")
    chunks = (_Chunk(games[i : i + _CHUNK], rules, budget) for i in range(0, len(games), _CHUNK))
    answers = (answer for answers in runner.map(chunks) for answer in answers)
    findings: list[Findings] = [{} for _ in matches]
    with progress_bar("losing moves", len(games), progress) as bar:
        for (number, game), answer in zip(chosen, answers, strict=True):
            findings[number][game] = answer and LosingMove(*answer)
            bar.advance(1)
    return findings
