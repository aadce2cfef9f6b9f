"""A ladder: solo games on several tasks, some of which are rungs.

Agents are ranked by their ladder score: their mean share of the optimum over the rungs. It is
called partial if a rung is missing. A single task of the suite stands beside the rungs, as `hand2`
does. Two or more of them are also a suite of their own, which the rungs are no part of.
"""

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import (
    Cells,
    OneTaskStatistics,
    SeveralTasksStatistics,
    TerminalSummary,
)
from p13agents.evaluation.statistics.kinds.suite import SuiteStatistics
from p13agents.evaluation.statistics.serialising import Json, as_json
from p13agents.evaluation.statistics.tables import (
    share_cell,
    share_in_words,
    task_name,
    task_score,
    with_transfer_mark,
)
from p13agents.evaluation.statistics.types import AcrossRungs, AcrossTasks, Standing
from p13agents.support.wording import percent
from p13env.toolkit.game import is_rung

_NO_SUITE = AcrossTasks(partial=True, suite={}, twins=[], differences=[])


class LadderStatistics(SeveralTasksStatistics):
    """The statistics of some rungs, and of any tasks of the suite beside them.

    Args:
        each_task: The statistics of each task that some agent played, with the rungs first.
        across_rungs: The statistics that join the rungs.
        suite: The statistics of the suite's tasks alone, if there are two or more.

    Attributes:
        rungs: The statistics of each rung, from the smallest.
        columns: The tasks that the ladder's tables show: all but those of `suite`.
        score_name: "ladder score", or "partial ladder score".
    """

    def __init__(
        self,
        each_task: list[OneTaskStatistics],
        across_rungs: AcrossRungs,
        suite: SuiteStatistics | None,
    ) -> None:
        super().__init__(each_task)
        self.across_rungs = across_rungs
        self.suite = suite
        self.across_tasks = suite.across_tasks if suite else None
        self.rungs = [task for task in self.tasks if is_rung(task.rules.start)]
        self.columns = self.rungs if suite else self.tasks
        self.score_name = "partial ladder score" if across_rungs.partial else "ladder score"

    def performance(self, label: str) -> Estimate | None:
        """Return an agent's ladder score, if it has one."""
        entry = self.across_rungs.scores.get(label)
        return entry.score if entry else None

    def lead(self, first: str, second: str) -> Estimate:
        """Return the ladder score of `first` less that of `second`, paired by deal."""
        for difference in self.across_rungs.differences:
            if difference.first == first and difference.second == second:
                return difference.score_difference
            if difference.first == second and difference.second == first:
                return difference.score_difference.negated()
        raise KeyError((first, second))

    def standing(self, label: str) -> Standing | None:
        """Return an agent's standing over the rungs or, with no ladder score, on its first task."""
        entry = self.across_rungs.scores.get(label)
        return entry.standing if entry else super().standing(label)

    def setting(self) -> str:
        """Return which deals were played, and on how many tasks. A suite counts its own."""
        if self.suite:
            return f"{self._describe_deals()} on {', '.join(map(task_name, self.rungs))}"
        return super().setting()

    def json_summary(self, header: Json) -> Json:
        """Return a suite's keys, which are empty if there is no suite, and the key "ladder"."""
        suite = as_json(self.across_tasks or _NO_SUITE)
        ladder = {"ladder": as_json(self.across_rungs)}
        return header | suite | ladder | {"tasks": self._task_summaries(header)}

    # The headline table.

    def measure(self) -> str:
        """Return what the tasks' scores are shares of."""
        if not self.rungs[0].optimum:
            return "Win rates"
        subject = "Shares of the optimum"
        for task in self.columns[len(self.rungs) :]:
            subject += f", and on {task_name(task)} of the winnable deals"
        return subject

    def _headline_cells(self, label: str) -> Cells:
        cells: Cells = {self.score_name.capitalize(): share_cell(self.performance(label))}
        for task in self.columns:
            cell = share_cell(task_score(task, label))
            cells[task_name(task)] = with_transfer_mark(cell, task, label)
        return cells

    # The terminal.

    def terminal_summary(self) -> TerminalSummary:
        """Return each agent's score with its interval, its share on each task, and the optima."""
        score_heading = "partial" if self.across_rungs.partial else "ladder"
        head = ["agent", f"{score_heading} (95%)", *(task_name(task) for task in self.columns)]
        rows = []
        for label in self.ranking:
            score = self.performance(label)
            shares = [share_cell(task_score(task, label)).text for task in self.columns]
            rows.append([label, share_in_words(score) if score else "", *shares])

        notes = [f"{self.measure()}."]
        optima = [
            f"{percent(rung.optimum.rate)} on {task_name(rung)}"
            for rung in self.rungs
            if rung.optimum
        ]
        if optima:
            notes.append(f"The optimum, with the stock hidden: {', '.join(optima)}")
        return TerminalSummary(head, rows, notes, is_compact=True)
