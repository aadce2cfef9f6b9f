"""What the statistics of every kind of result have in common."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from p13agents.core.about import About
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.protocol import (
    has_privileged_critic,
    positions_per_move_of,
    reference_encoder_of,
    reference_network_of,
)
from p13agents.evaluation.statistics.serialising import Json, as_json
from p13agents.evaluation.statistics.settings import shared_settings, without_those_of_a_run
from p13agents.evaluation.statistics.standings import (
    AgentGroup,
    Place,
    group_by_training,
    standings,
)
from p13agents.evaluation.statistics.tables import (
    rules_name,
    share_cell,
    task_name,
    transferred_from,
    with_transfer_mark,
)
from p13agents.evaluation.statistics.types import (
    AcrossTasks,
    AgentStatistics,
    Standing,
    TaskStatistics,
)
from p13agents.support.tabular import Cell, Row, Table
from p13agents.support.wording import duration
from p13env.toolkit.game import is_rung

_HEADLINE_WIDTH = 345  # in points: the text of LaTeX's `article` class

# One agent's cells in a table, by their columns' headings.
Cells = dict[str, Cell | str]


class TerminalSummary(NamedTuple):
    """What `p13 evaluate` prints of a result.

    Attributes:
        head: The headings of a table's columns.
        rows: The table's rows.
        notes: The lines under the table.
        is_compact: Whether the table has so many columns that they need less padding.
    """

    head: list[str]
    rows: list[list[str]]
    notes: list[str]
    is_compact: bool = False


class Statistics(ABC):
    """The statistics of a result. Each kind of result has its own subclass.

    Args:
        deals: The deals that every agent played.
        tasks: The statistics of each task.

    Attributes:
        deals: The deals that every agent played.
        tasks: The statistics of each task. Only a suite or a ladder has more than one.
        across_tasks: A suite's scores and its gaps between twin tasks. It is None without a suite.
        score_name: What `performance` gives, in words.
    """

    across_tasks: AcrossTasks | None = None
    score_name = "win rate"
    _stacks_headline_intervals = False
    _who_shares_a_place = "Agents that these games cannot tell apart"

    def __init__(self, deals: Deals, tasks: list[TaskStatistics]) -> None:
        self.deals = deals
        self.tasks = tasks

    # How agents are ranked and compared.

    @property
    @abstractmethod
    def ranking(self) -> list[str]:
        """The agents' labels, the best first."""

    @abstractmethod
    def performance(self, label: str) -> Estimate | None:
        """Return what an agent is ranked by, or None if it cannot be ranked."""

    @abstractmethod
    def lead(self, first: str, second: str) -> Estimate:
        """Return how far the agent `first` is ahead of `second`, as a difference of shares."""

    def is_ahead(self, first: str, second: str) -> bool:
        """Return whether the games show that `first` is better than `second`."""
        return self.lead(first, second).low > 0

    def outranks(self, first: str, second: str) -> bool:
        """Return whether the games show that `first` deserves a better place than `second`."""
        return self.is_ahead(first, second)

    def abouts(self, label: str) -> list[About]:
        """Return what is known about each of an agent's runs, on each task that it played."""
        abouts = []
        for task in self.tasks:
            if label in task.agents:
                abouts += task.agents[label].abouts
        return abouts

    def is_person(self, label: str) -> bool:
        """Return whether a label's games were played by a person, or by several."""
        return any(about.kind == "person" for about in self.abouts(label))

    def standing(self, label: str) -> Standing | None:
        """Return an agent's standing under the protocol, on the first task that it played."""
        first_task = next(task for task in self.tasks if label in task.agents)
        return first_task.agents[label].standing

    def group_of(self, label: str) -> AgentGroup:
        """Return the group that an agent is ranked in."""
        return group_by_training(self.abouts(label), self.standing(label))

    def settings_of(self, labels: Iterable[str]) -> dict[str, dict[str, Any]]:
        """Return by label the settings that an agent's runs share, where they are known."""
        settings_by_label = {}
        for label in labels:
            settings = shared_settings(self.abouts(label))
            if settings is not None:
                settings_by_label[label] = without_those_of_a_run(settings)
        return settings_by_label

    def network_note(self, label: str) -> str:
        """Return what a fair comparison needs of an agent's network, critic and search, or ""."""
        abouts = self.abouts(label)
        sentences = []
        if reference_network_of(abouts):
            sentences.append("Every run is the reference network, unchanged.")
        elif reference_encoder_of(abouts):
            sentences.append("Its network stands on the reference encoder, which is unchanged.")
        if has_privileged_critic(abouts):
            sentences.append("Its critic saw hidden cards in training.")
        positions = positions_per_move_of(abouts)
        if positions:
            sentences.append(f"In play it searches {positions:,} positions a move.")
        return " ".join(sentences)

    def transfer_note(self, label: str) -> str:
        """Return words on the tasks that an agent played without training on them, or ""."""
        new_tasks = [task for task in self.tasks if transferred_from(task, label)]
        if not new_tasks:
            return ""
        sources = {name for task in new_tasks for name in transferred_from(task, label)}
        targets = [rules_name(task.rules) for task in new_tasks]
        return f"trained on {', '.join(sorted(sources))}, and not on {', '.join(targets)}"

    def name_cell(self, label: str, is_users: bool = False) -> Cell:
        """Return an agent's label, marked if it is the user's own or on the reference network."""
        return Cell(label, mark="own" if is_users else "", footnote=self.network_note(label))

    # How the result is summed up.

    @abstractmethod
    def setting(self) -> str:
        """Return which deals were played, and under which rules, in words."""

    @abstractmethod
    def json_summary(self, header: Json) -> Json:
        """Return the contents of `summary.json`, beginning with the keys of `header`."""

    @abstractmethod
    def terminal_summary(self) -> TerminalSummary:
        """Return what `p13 evaluate` prints."""

    def unknown_deals_note(self) -> str:
        """Return a sentence for any table of shares if the solver left deals unknown, or ""."""
        if any(task.ceiling and task.ceiling.unknown for task in self.tasks):
            return "Some deals are undecided, so each share of the winnable is a lower bound."
        return ""

    def headline(self, users_labels: Collection[str] = ()) -> Table:
        """Return the one table that sums the result up, with the agents in their groups.

        Args:
            users_labels: The agents to mark as the user's own.
        """
        places = standings(self)
        cells_by_label = {label: self._headline_cells(label) for label in places}
        group_sizes = Counter(place.group for place in places.values() if place.place)
        columns = list(next(iter(cells_by_label.values())))

        rows = self._rows_above_agents(columns)
        current_group = ""
        for label, place in places.items():
            if place.group != current_group:
                current_group = place.group
                rows.append([current_group])
            name = self.name_cell(label, is_users=label in users_labels)
            rows.append(
                [self._place_cell(place, group_sizes), name, *cells_by_label[label].values()]
            )

        caption = f"{self.measure()}, with 95% intervals: {self.setting()}."
        note = self.unknown_deals_note()
        if note:
            caption += f" {note}"
        if len(group_sizes) > 1:
            caption += " Each group has its own places."
        if any(place.place.endswith("=") for place in places.values()):
            caption += f" {self._who_shares_a_place} share a place (=)."

        head = ["", "Agent", *columns]
        return Table(
            caption,
            head,
            rows,
            text_columns=[head.index("Agent")],
            stacked=self._stacks_headline_intervals,
            width=_HEADLINE_WIDTH,
        )

    def _place_cell(self, place: Place, group_sizes: Counter[str]) -> Cell | str:
        """Return a place as the headline table shows it: "2", or "2 of 4" beside other groups."""
        if not place.place or len(group_sizes) == 1:
            return place.place
        out_of = f"of {group_sizes[place.group]}"
        if self._stacks_headline_intervals:  # Such a table has no width to spare.
            return Cell(place.place, interval=out_of)
        return f"{place.place} {out_of}"

    @abstractmethod
    def _headline_cells(self, label: str) -> Cells:
        """Return an agent's cells in the headline table."""

    def measure(self) -> str:
        """Return what the headline table shows, as the first words of its caption."""
        return "Results"

    def _rows_above_agents(self, columns: list[str]) -> list[Row]:
        """Return the headline table's rows that are no agent's, given its columns of numbers."""
        return []

    def _describe_deals(self) -> str:
        """Return the number and the name of the deals, such as "1,000 deals (test)"."""
        noun = "deals" if len(self.deals) > 1 else "deal"
        return f"{len(self.deals):,} {noun} ({self.deals.name})"


class OneTaskStatistics(Statistics):
    """The statistics of games under one set of rules, as every kind has but a suite and a ladder.

    Args:
        deals: The deals that every agent played.
        task: The statistics of the games.

    Attributes:
        task: The only one of `tasks`.
    """

    def __init__(self, deals: Deals, task: TaskStatistics) -> None:
        super().__init__(deals, [task])
        self.task = task

    @property
    def ranking(self) -> list[str]:
        """The agents' labels, the best first."""
        return self.task.ranking

    def performance(self, label: str) -> Estimate:
        """Return an agent's win rate or, on a solved task, its share of the optimum."""
        return self.task.agents[label].performance

    def setting(self) -> str:
        """Return which deals were played, and under which rules, in words."""
        rules = self.task.rules
        if rules.task:
            return f"{self._describe_deals()}; task {task_name(self.task)}: {rules}"
        return f"{self._describe_deals()}; {rules}"

    def json_summary(self, header: Json) -> Json:
        """Return the header's keys, and then the task's statistics."""
        return header | as_json(self.task)

    def _headline_cells(self, label: str) -> Cells:
        agent = self.task.agents[label]
        score = agent.mean_score
        cells = self._success_cells(agent)
        heading, first_cell = next(iter(cells.items()))
        assert isinstance(first_cell, Cell)
        cells[heading] = with_transfer_mark(first_cell, self.task, label)
        if agent.runs:
            n_seeds = len(agent.runs)
            cells["Games"] = f"{n_seeds} × {agent.games // n_seeds:,}"
        else:
            cells["Games"] = f"{agent.games:,}"
        cells["Mean score"] = Cell(f"{score.value:.1f}", f"{score.low:.1f}–{score.high:.1f}")
        cells["Cards left"] = f"{agent.mean_cards_left:.1f}"
        if any(other.seconds_per_move is not None for other in self.task.agents.values()):
            cells["Time a move"] = duration(agent.seconds_per_move)
        return cells

    def _success_cells(self, agent: AgentStatistics) -> Cells:
        """Return the headline table's first cells, which say how often an agent won."""
        return {"Win rate": share_cell(agent.win_rate)}


class SeveralTasksStatistics(Statistics):
    """The statistics of solo games on several tasks, with agents ranked by one score over them.

    Args:
        each_task: The statistics of each task that some agent played.

    Attributes:
        each_task: Each task's statistics, as a result of that task alone would have them.
    """

    _stacks_headline_intervals = True

    def __init__(self, each_task: list[OneTaskStatistics]) -> None:
        super().__init__(each_task[0].deals, [statistics.task for statistics in each_task])
        self.each_task = each_task

    @property
    def ranking(self) -> list[str]:
        """The agents' labels, the best first. Those with no score come last."""
        labels: set[str] = set()
        for task in self.tasks:
            labels.update(task.agents)

        def rank(label: str) -> tuple[float, str]:
            score = self.performance(label)
            best_first = -score.value if score else math.inf
            return best_first, label

        return sorted(labels, key=rank)

    def setting(self) -> str:
        """Return which deals were played, and on how many tasks, in words."""
        return f"{self._describe_deals()} on each of {len(self.tasks)} tasks"

    def _task_summaries(self, header: Json) -> Json:
        """Return each task's own summary, by its id, in the order of the games: the rungs last."""
        in_order = sorted(self.each_task, key=lambda one: is_rung(one.task.rules.start))
        return {
            str(statistics.task.rules.task): statistics.json_summary(header)
            for statistics in in_order
        }


class MultiplayerStatistics(OneTaskStatistics):
    """The statistics of games of several players, as rivals or as a team."""

    def group_of(self, label: str) -> AgentGroup:
        """Return the only group: tracks are for solo games, so all the agents stand together."""
        return AgentGroup(order=(), heading="")
