"""A suite: solo games on several tasks, with agents ranked by their suite score.

The suite score is the mean over the tasks of the share of the winnable deals won. It is called
partial if fewer tasks were asked for than the suite has. An agent that missed a task has no score.
"""

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import (
    Cells,
    OneTaskStatistics,
    SeveralTasksStatistics,
    TerminalSummary,
)
from p13agents.evaluation.statistics.serialising import Json, as_json
from p13agents.evaluation.statistics.tables import share_cell, share_in_words, task_name, task_score
from p13agents.evaluation.statistics.types import AcrossTasks, Standing, SuiteDifference
from p13env.toolkit.game import find_task


class SuiteStatistics(SeveralTasksStatistics):
    """The statistics of several tasks.

    Args:
        each_task: The statistics of each task that some agent played.
        across_tasks: The statistics that join the tasks.

    Attributes:
        score_name: "suite score", or "partial score".
    """

    across_tasks: AcrossTasks

    def __init__(self, each_task: list[OneTaskStatistics], across_tasks: AcrossTasks) -> None:
        super().__init__(each_task)
        self.across_tasks = across_tasks
        self.score_name = "partial score" if across_tasks.partial else "suite score"

    def performance(self, label: str) -> Estimate | None:
        """Return an agent's suite score, if it has one."""
        entry = self.across_tasks.suite.get(label)
        return entry.score if entry else None

    def lead(self, first: str, second: str) -> Estimate:
        """Return the suite score of `first` less that of `second`, paired by deal."""
        return self._difference(first, second).score_difference

    def probability_of_improvement(self, first: str, second: str) -> Estimate:
        """Return the chance that a run of `first` scores above one of `second` on a random task."""
        return self._difference(first, second).probability_of_improvement

    def _difference(self, first: str, second: str) -> SuiteDifference:
        """Return how `first` compares with `second`. Both must have a suite score."""
        for difference in self.across_tasks.differences:
            if difference.first == first and difference.second == second:
                return difference
            if difference.first == second and difference.second == first:
                return difference.swapped()
        raise KeyError((first, second))

    def standing(self, label: str) -> Standing | None:
        """Return an agent's standing over all the tasks or, with no suite score, on its first."""
        entry = self.across_tasks.suite.get(label)
        return entry.standing if entry else super().standing(label)

    def json_summary(self, header: Json) -> Json:
        """Return the header's keys, the statistics across tasks, and each task's own summary."""
        return header | as_json(self.across_tasks) | {"tasks": self._task_summaries(header)}

    # The headline table.

    def measure(self) -> str:
        """Return what the tasks' scores are shares of."""
        return "Shares of the winnable deals" if self.tasks[0].ceiling else "Win rates"

    def _headline_cells(self, label: str) -> Cells:
        cells: Cells = {self.score_name.capitalize(): share_cell(self.performance(label))}
        for task in self.tasks:
            cells[task_name(task)] = share_cell(task_score(task, label))
        return cells

    # The terminal.

    def terminal_summary(self) -> TerminalSummary:
        """Return each agent's scores, and notes on its track and on twins that say nothing.

        Eighty columns have no room for the tasks' intervals, which are in the report.
        """
        score_heading = "partial" if self.across_tasks.partial else "suite"
        head = ["agent", score_heading, *(task_name(task) for task in self.tasks)]
        rows = []
        for label in self.ranking:
            scores = [self.performance(label), *(task_score(task, label) for task in self.tasks)]
            rows.append([label, *(share_cell(score).text for score in scores)])
        notes = [
            f"{self.measure()}.",
            *self._score_notes(),
            *self._no_track_notes(),
            *self._too_weak_notes(),
        ]
        return TerminalSummary(head, rows, notes, is_compact=True)

    def _score_notes(self) -> list[str]:
        """Return each agent's suite score and IQM with their intervals, and its track."""
        notes = []
        for label in self.ranking:
            entry = self.across_tasks.suite.get(label)
            if entry is None:
                continue
            note = f"{label}: {self.score_name} {share_in_words(entry.score)}"
            note += f", IQM {share_in_words(entry.iqm)}"
            if entry.standing.track:
                note += f", {entry.standing.track} track"
            notes.append(note)
        return notes

    def _no_track_notes(self) -> list[str]:
        """Return what keeps each learner out of the tracks."""
        return [
            f"{label} is in no track: {'; '.join(entry.standing.outside_tracks)}"
            for label, entry in self.across_tasks.suite.items()
            if not entry.standing.track and not entry.standing.listed_as
        ]

    def _too_weak_notes(self) -> list[str]:
        """Return a note on each agent that wins too little for a gap between twins to count."""
        pairs_by_label: dict[str, list[str]] = {}
        for twins in self.across_tasks.twins:
            if twins.too_weak:
                pair = f"{find_task(twins.first).name} and {find_task(twins.second).name}"
                pairs_by_label.setdefault(twins.agent, []).append(pair)
        return [
            f"{label} is too weak for a gap to mean anything between {'; '.join(pairs)}"
            for label, pairs in pairs_by_label.items()
        ]
