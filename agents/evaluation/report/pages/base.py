"""What every kind of page has in common.

Charts and tables are kept by name. A template places one by that name, and it is also the name of
its files, as in `win_rates.pdf`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

from markupsafe import Markup

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.report.bars import BarChart, win_rate_chart
from p13agents.evaluation.report.curves import learning_curves
from p13agents.evaluation.report.findings import (
    bold_name,
    bold_names,
    describe_share,
    leader_sentence,
    list_in_words,
    ranked_labels,
    sentence,
    users_agents_paragraphs,
)
from p13agents.evaluation.report.gains import late_gain_sentences
from p13agents.evaluation.report.lines import LineChart
from p13agents.evaluation.report.replays import choose_replays
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.report.sweeps import settings_table, sweep_charts
from p13agents.evaluation.report.tables import provenance_tables
from p13agents.evaluation.statistics.kinds.base import (
    MultiplayerStatistics,
    OneTaskStatistics,
    SeveralTasksStatistics,
    Statistics,
)
from p13agents.evaluation.statistics.tables import difference_cell, task_name
from p13agents.support.tabular import Cell, Row, Table

Chart = BarChart | LineChart

_MOST_NAMED_IN_TITLE = 2
_MOST_MATRIX_COLUMNS = 6

_AnyKind = TypeVar("_AnyKind", bound=Statistics)
_OneTaskKind = TypeVar("_OneTaskKind", bound=OneTaskStatistics)
_SeveralTasksKind = TypeVar("_SeveralTasksKind", bound=SeveralTasksStatistics)
_MultiplayerKind = TypeVar("_MultiplayerKind", bound=MultiplayerStatistics)


class Page(ABC, Generic[_AnyKind]):
    """What one page of a report shows. Each kind of result has its own subclass.

    Args:
        statistics: The statistics to show.
        roster: The agents of the whole report.

    Attributes:
        template: The file name of the template that lays the page out.
    """

    template: ClassVar[str]
    _other_agent_heading = "Against"  # in a table that compares one agent with the others

    def __init__(self, statistics: _AnyKind, roster: Roster) -> None:
        self.statistics = statistics
        self.roster = roster

    @abstractmethod
    def title(self) -> str:
        """Return the page's title."""

    @abstractmethod
    def findings(self) -> list[Markup]:
        """Return the page's first paragraphs, which say what was found."""

    @abstractmethod
    def charts(self) -> dict[str, Chart]:
        """Return the page's charts, by name."""

    @abstractmethod
    def tables(self) -> dict[str, Table]:
        """Return the tables of this kind of page, by name. `contents` adds those of every kind."""

    @abstractmethod
    def _comparison_caption(self, agent: str, other: str) -> str:
        """Return the caption of a table of comparisons. One of the two is "each agent" or such."""

    @abstractmethod
    def _comparison_cells(self, label: str, other: str) -> dict[str, Cell]:
        """Return how one agent compares with another, by the columns' headings."""

    def contents(self) -> dict[str, Any]:
        """Return the template's variables, apart from the charts."""
        tables = self.tables() | provenance_tables(self.statistics, self.roster)
        tables |= settings_table(self.statistics, self.roster)
        comparisons = self.comparisons()
        if comparisons:  # The first one is also written as a file.
            tables["differences"] = next(iter(comparisons.values()))
        return {
            "statistics": self.statistics,
            "roster": self.roster,
            "title": self.title(),
            "findings": self.findings(),
            "tables": tables,
            "comparisons": comparisons,
            "late_gains": late_gain_sentences(self.statistics, self.roster),
        }

    def comparisons(self) -> dict[str, Table]:
        """Return the tables that compare agents, by their names in the page's picker.

        Each agent has a table against all the others, the user's own first. With a baseline, a
        table of all the others against it comes before them.
        """
        ranked = ranked_labels(self.statistics)
        if len(ranked) < 2:
            return {}
        tables = {}
        baseline = self.roster.baseline
        if baseline and baseline in ranked:
            cells_by_label = {
                label: self._comparison_cells(label, baseline)
                for label in ranked
                if label != baseline
            }
            caption = self._comparison_caption("each agent", baseline)
            name = f"All against {self.roster.short_names[baseline]}"
            tables[name] = self._comparison_table(caption, "Agent", cells_by_label)

        labels = self.roster.charted(ranked)
        for label in labels:
            cells_by_label = {
                other: self._comparison_cells(label, other)
                for other in ranked
                if other in labels and other != label
            }
            caption = self._comparison_caption(label, "each other agent")
            name = self.roster.short_names[label]
            tables[name] = self._comparison_table(
                caption, self._other_agent_heading, cells_by_label
            )
        return tables

    def _comparison_table(
        self, caption: str, agent_heading: str, cells_by_label: dict[str, dict[str, Cell]]
    ) -> Table:
        """Return a table with a row for each label. All the rows have the same columns."""
        rows: list[Row] = [
            [self._label_cell(label), *cells.values()] for label, cells in cells_by_label.items()
        ]
        columns = list(next(iter(cells_by_label.values())))
        return Table(caption, [agent_heading, *columns], rows, stacked=len(columns) > 1)

    def _training_charts(self, name_tasks: bool = False) -> dict[str, Chart]:
        """Return the charts of any learning curves, and of any swept settings."""
        return {
            **learning_curves(self.statistics, self.roster, name_tasks),
            **sweep_charts(self.statistics, self.roster),
        }

    def _agents_in_title(self) -> str:
        """Name the user's agents, or else all of them. Where those are many, count the agents."""
        labels = self.statistics.ranking
        users_labels = [label for label in self.roster.users_labels if label in labels]
        named = users_labels or labels
        if len(named) > _MOST_NAMED_IN_TITLE:
            return f"{len(labels)} agents"
        return list_in_words([self.roster.short_names[label] for label in named])

    def _headline_table(self) -> Table:
        """Return the table that sums the result up, with the user's agents marked."""
        return self.statistics.headline(self.roster.users_labels)

    def _label_cell(self, label: str) -> Cell:
        """Return an agent's label, marked if it is the user's own or the reference network."""
        return self.statistics.name_cell(label, self.roster.is_users(label))


class SeveralTasksPage(Page[_SeveralTasksKind]):
    """A page that ranks agents by one score over several tasks, and links to each task's page."""

    _what_a_score_needs: ClassVar[str]

    def findings(self) -> list[Markup]:
        """Return a paragraph on the leader, and one on each of the user's agents.

        If no agent has a score, return one that names the best on each task.
        """
        if not ranked_labels(self.statistics):
            return [self._best_on_each_task()]
        return [
            leader_sentence(self.statistics, self._achievement),
            *users_agents_paragraphs(self.statistics, self.roster, self._achievement),
        ]

    @abstractmethod
    def _why_no_score(self, label: str) -> str:
        """Say why an agent has no score, in words that follow its name."""

    def _comparison_caption(self, agent: str, other: str) -> str:
        return f"The figures of {agent} less those of {other}, deal by deal."

    def _comparison_cells(self, label: str, other: str) -> dict[str, Cell]:
        return {"Score, in points": difference_cell(self.statistics.lead(label, other))}

    def _achievement(self, label: str) -> str:
        """Say what an agent achieved, in words that follow its name."""
        score = self.statistics.performance(label)
        if score is None:
            return self._why_no_score(label)
        return f"reached a {self.statistics.score_name} of {describe_share(score)}"

    def _best_on_each_task(self) -> Markup:
        """Say which agents won the most games of each task."""
        task_names_by_winners: dict[tuple[str, ...], list[str]] = {}
        for task in self.statistics.tasks:
            win_rates = {label: task.agents[label].performance.value for label in task.ranking}
            best_rate = win_rates[task.ranking[0]]
            winners = tuple(label for label, rate in win_rates.items() if rate == best_rate)
            task_names_by_winners.setdefault(winners, []).append(task_name(task))
        clauses = [
            sentence("{} on {}", bold_names(winners), ", ".join(task_names))
            for winners, task_names in task_names_by_winners.items()
        ]
        text = sentence("Most games were won by {}.", Markup("; ").join(clauses))
        return text + f" {self._what_a_score_needs}"


class OneTaskPage(Page[_OneTaskKind]):
    """A page of games under one set of rules, which has replays of them.

    Args:
        statistics: The statistics to show.
        games: The games that they come from.
        roster: The agents of the whole report.
    """

    def __init__(self, statistics: _OneTaskKind, games: TaskGames, roster: Roster) -> None:
        super().__init__(statistics, roster)
        self.games = games
        self.task = statistics.task

    def contents(self) -> dict[str, Any]:
        """Return the template's variables, with the task's statistics and the replays."""
        labels = self.roster.users_first(self.statistics.ranking)
        replays = choose_replays(self.games, labels)
        return super().contents() | {"task": self.task, "replays": replays}

    def _achievement(self, label: str) -> str:
        """Say what an agent achieved, in words that follow its name."""
        # The words may stand for all who tie, so one person among the agents changes them.
        has_people = any(map(self.statistics.is_person, self.statistics.ranking))
        games = "the games" if has_people else "its games"
        return f"won {describe_share(self.statistics.performance(label))} of {games}"


class MultiplayerPage(OneTaskPage[_MultiplayerKind]):
    """A page of games of several players, as rivals or as a team."""

    def charts(self) -> dict[str, Chart]:
        """Return the win rates, and any learning curves."""
        caption = "Win rates in percent, with intervals, shared wins included."
        return {
            "win_rates": win_rate_chart(self.statistics, self.roster, caption),
            **self._training_charts(),
        }

    def _users_agents_paragraphs(self) -> list[Markup]:
        """Say what each of the user's agents won."""
        return [
            sentence("Your agent {} {}.", bold_name(label), self._achievement(label))
            for label in self.roster.own_labels
            if label in self.task.agents
        ]

    def _matrix(self, cells: Mapping[tuple[str, str], Cell], caption_start: str) -> Table:
        """Return a table of every agent with each of the best.

        Args:
            cells: The cells, by the labels of their row and their column.
            caption_start: The caption, up to the words "the column's agent".
        """
        ranking = self.statistics.ranking
        columns = ranking[:_MOST_MATRIX_COLUMNS]
        rows: list[Row] = []
        for label in ranking:
            name = self._label_cell(label)
            rows.append([name, *(cells.get((label, other), "") for other in columns)])

        caption = f"{caption_start} the column's agent"
        if self.task.rules.players > 2:
            caption += " in every other seat"
        caption += "."
        if len(columns) < len(ranking):
            caption += f" The columns are the best {len(columns)} agents."
        return Table(caption, ["", *columns], rows, stacked=True)
