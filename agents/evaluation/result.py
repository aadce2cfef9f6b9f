"""What an evaluation gives, whether it was just played or is read from its folder."""

import functools
from dataclasses import dataclass, field
from typing import Any

from p13agents.core.calls import Call
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.games_csv import FORMAT, Rows
from p13agents.evaluation.records import Entrant, Origin, TaskGames
from p13agents.evaluation.statistics.solo import solo_figures
from p13agents.evaluation.statistics.suite import suite_figures
from p13agents.evaluation.statistics.tables import headline
from p13agents.evaluation.statistics.tournament import tournament_figures
from p13agents.evaluation.statistics.types import Statistics, as_json
from p13env import __version__

Json = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Result:
    """`summary`, `games` and `transcripts` are what its three files hold."""

    tasks: tuple[TaskGames, ...]  # those that some agent played
    asked: int  # of tasks
    origin: Origin
    joined: tuple[Origin, ...] = ()
    stored_summary: Json | None = field(default=None, compare=False)

    @property
    def deals(self) -> Deals:
        return self.tasks[0].deals

    @functools.cached_property
    def statistics(self) -> Statistics:
        of_task = solo_figures if self.tasks[0].rules.players == 1 else tournament_figures
        whole = suite_figures(self.tasks, self.asked) if self.asked > 1 else None
        return Statistics(self.deals, list(map(of_task, self.tasks)), whole)

    @property
    def seed(self) -> int | None:
        """None if its agents played under different ones."""
        lineups = (match.lineup for task in self.tasks for match in task.matches)
        seeds = {entrant.about.seed for lineup in lineups for entrant in lineup}
        return seeds.pop() if len(seeds) == 1 else None

    @functools.cached_property
    def summary(self) -> Json:
        if self.stored_summary:
            return self.stored_summary
        made = {"solver_budget": None, **as_json(self.origin), "deals_sha256": self.deals.sha256}
        head = {"format": FORMAT, "package_version": __version__, "deals": self.deals.describe()}
        head |= {"seed": self.seed, "made": made | {"joined": as_json(self.joined)}}
        tasks = {}
        for task in self.statistics.tasks:
            tasks[task.rules.task] = own = head | as_json(task)
            if task.rules.players == 1:
                own.setdefault("ceiling", None)
        return head | as_json(self.statistics.whole) | {"tasks": tasks} if self.asked > 1 else own

    @property
    def games(self) -> Rows:
        return Rows(self.tasks, names_tasks=self.asked > 1)

    @functools.cached_property
    def transcripts(self) -> list[Json]:
        matches = [match for task in self.tasks for match in task.matches]
        return [
            as_line(call, match.lineup, self.deals) | {"row": number * len(self.deals) + call.game}
            for number, match in enumerate(matches)
            for call in match.calls
        ]

    def __getstate__(self) -> Json:
        """The figures follow from the games, so a pickle holds none of their classes."""
        return {name: value for name, value in vars(self).items() if name != "statistics"}

    def __repr__(self) -> str:
        return f"<Result of {len(self.games):,} games>"

    def _repr_html_(self) -> str:
        return headline(self.statistics).as_html(with_caption=True)


def as_line(call: Call, lineup: tuple[Entrant, ...], deals: Deals) -> Json:
    who = {"format": FORMAT, "agent": lineup[call.seat].label, "deal": deals.label(call.game)}
    return who | {name: value for name, value in call._asdict().items() if name != "game"}
