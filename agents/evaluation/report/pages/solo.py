"""The page of solo games on one task: who won most, and why games were lost.

A losing move is the first of a game after which no win was left. A move's regret is the exact
chance to win that it gave away, and a move with any regret is a blunder.
"""

from markupsafe import Markup

from p13agents.evaluation.report.bars import (
    ReferenceLine,
    losing_move_charts,
    score_chart,
    win_rate_chart,
)
from p13agents.evaluation.report.findings import (
    bold_name,
    bold_names,
    leader_sentence,
    level_with_leader,
    sentence,
    users_agents_paragraphs,
)
from p13agents.evaluation.report.pages.base import Chart, OneTaskPage
from p13agents.evaluation.report.verdicts import graded_outcomes
from p13agents.evaluation.statistics.kinds.solo import SoloStatistics
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.tables import (
    difference_cell,
    score_difference_cell,
    share_cell,
    task_name,
)
from p13agents.evaluation.statistics.types import LosingMoves, Regret
from p13agents.support.tabular import Cell, Row, Table
from p13agents.support.wording import percent
from p13env.toolkit.game import is_rung
from p13env.toolkit.solver import LOSING_MOVE_KINDS


class SoloPage(OneTaskPage[SoloStatistics]):
    """The page of a solo result, or of one task of a suite."""

    template = "solo.html.jinja"
    _lead_heading = "Win rate, in points"

    def title(self) -> str:
        """Return the agents, and the task's name or else its rules."""
        if self.task.rules.task:
            return f"{self._agents_in_title()} on Pyramid13 {task_name(self.task)}"
        return f"{self._agents_in_title()} on Pyramid13: {self.task.rules}"

    def findings(self) -> list[Markup]:
        """Return a paragraph on the leader, and one on each of the user's agents."""
        return [
            self._leader_paragraph(),
            *users_agents_paragraphs(self.statistics, self.roster, self._achievement),
        ]

    def charts(self) -> dict[str, Chart]:
        """Return the win rates and the scores, and any losing moves and learning curves."""
        caption = "Win rates in percent, with intervals."
        best_possible = self._best_possible_line()
        return {
            "win_rates": win_rate_chart(self.statistics, self.roster, caption, best_possible),
            "scores": score_chart(self.statistics, self.roster, self.games),
            **losing_move_charts(self.statistics, self.roster),
            **self._training_charts(),
        }

    def tables(self) -> dict[str, Table]:
        """Return the results, and the losing moves and the regrets if games were analysed."""
        losing_moves = {}
        regrets = {}
        for label in standings(self.statistics):
            agent = self.task.agents[label]
            if agent.losing_moves:
                losing_moves[label] = agent.losing_moves
            if agent.regret:
                regrets[label] = agent.regret

        tables = {"results": self._headline_table()}
        if any(moves.analysed for moves in losing_moves.values()):
            tables["losing_moves"] = self._losing_moves_table(losing_moves)
        if regrets:
            tables["regrets"] = self._regrets_table(regrets)
        return tables

    def _comparison_caption(self, agent: str, other: str) -> str:
        return (
            f"The figures of {agent} less those of {other}, deal by deal. "
            "A lower mean score is better."
        )

    def _comparison_cells(self, label: str, other: str) -> dict[str, Cell]:
        difference = self.task.difference(label, other)
        return {
            self._lead_heading: difference_cell(difference.lead),
            "Mean score": score_difference_cell(difference.mean_score_difference),
        }

    def _leader_paragraph(self) -> Markup:
        """Say who leads, how near it came to the ceiling, and whom it leads only by score."""
        leader = self.statistics.ranking[0]
        text = leader_sentence(self.statistics, self._achievement)
        text += self._ceiling_sentence(leader)

        behind_in_score = [
            other
            for other in level_with_leader(self.statistics)
            if self.statistics.is_ahead_in_score(leader, other)
        ]
        if behind_in_score:
            others = bold_names(behind_in_score)
            text += sentence(" By mean score, {} is ahead of {}.", bold_name(leader), others)
        return text

    def _ceiling_sentence(self, label: str) -> str:
        """Say how near an agent came to the ceiling, or return "" if there is none."""
        ceiling = self.task.ceiling
        share = self.task.agents[label].share_of_winnable
        if not (share and ceiling and ceiling.winnable):
            return ""
        bound = "at least " if ceiling.unknown else ""
        pronoun = "They" if self.statistics.is_person(label) else "It"
        return f" {pronoun} won {bound}{percent(share.value)} of the deals that can be won."

    def _best_possible_line(self) -> ReferenceLine | None:
        """Return the win rate chart's line at the best possible, if that is known."""
        if self.task.ceiling:
            rate = self.task.ceiling.rate.value
            return ReferenceLine(rate, f"ceiling {rate:.1%}")
        return None

    def _losing_moves_table(self, losing_moves: dict[str, LosingMoves]) -> Table:
        """Return how many losing moves of each kind each agent made."""
        rows: list[Row] = []
        for label, moves in losing_moves.items():
            counts = [moves.analysed, *moves.kinds.values(), moves.undecided]
            rows.append([self._label_cell(label), *(f"{count:,}" for count in counts)])
        caption = "Losing moves by kind. An undecided one was beyond the solver's budget."
        return Table(caption, ["Agent", "Games analysed", *LOSING_MOVE_KINDS, "undecided"], rows)

    def _regrets_table(self, regrets: dict[str, Regret]) -> Table:
        """Return how much of its chances each agent's late moves gave away."""
        outcomes = graded_outcomes(self.task.rules)
        rows: list[Row] = []
        for label, regret in regrets.items():
            cells: dict[str, Cell | str] = {
                "Agent": self._label_cell(label),
                "Games": f"{regret.games:,}",
                "Best chance": percent(regret.best_chance) if regret.games else "",
                "Given away": percent(regret.given_away) if regret.games else "",
                "Share kept": share_cell(regret.kept),
                "Blunders": f"{regret.blunders:,} of {regret.moves:,}",
                outcomes.with_blunder.capitalize(): f"{regret.lost_after_a_blunder:,}",
                outcomes.without_blunder.capitalize(): f"{regret.lost_by_bad_luck:,}",
            }
            rows.append(list(cells.values()))
        head = list(cells)  # Every row has the same columns.

        stock = max(regret.stock for regret in regrets.values())
        caption = (
            f"Moves made with a stock of {stock} or less, in games that still had a chance then."
        )
        if is_rung(self.task.rules.start):
            caption = "All the moves of the graded games that had a chance at the start."
        n_ungraded = sum(regret.out_of_reach for regret in regrets.values())
        if n_ungraded:
            caption += f" {n_ungraded:,} games were too large to grade."
        return Table(caption, head, rows)
