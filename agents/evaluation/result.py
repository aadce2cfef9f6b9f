"""What an evaluation gives, whether it was just played or is read from its folder."""

import functools
from dataclasses import dataclass, field
from typing import Any

from p13agents.core.calls import Call
from p13agents.evaluation.compact_games import Arrays, checksum, pack_archive
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.games_csv import FORMAT, Rows
from p13agents.evaluation.records import Entrant, Origin, TaskGames
from p13agents.evaluation.statistics.kinds import statistics_of
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.serialising import as_json
from p13env import __version__

Json = dict[str, Any]

# The version of a result's folder. Since version 2 the scoreboard's games have a file of their own.
SUMMARY_FORMAT = 2


@dataclass(frozen=True, repr=False)
class Result:
    """The games of an evaluation, and their statistics.

    `p13agents.evaluate` and `p13agents.open_result` return a result; do not build one yourself.
    Its `summary`, `games` and `transcripts` are what the files of its folder hold. It can be
    pickled, or passed to `evaluate` in place of an agent to reuse its games. A notebook shows it as
    its headline table.

    Example:
        >>> result = p13agents.evaluate(["careful"], games=100)
        >>> win_rate = result.summary["agents"]["careful"]["win_rate"]
        >>> actions = result.games[0]["actions"]

    Attributes:
        tasks: The games of each task that some agent played, in their inner form.
        asked: How many tasks were asked for. More than one make the result a suite or a ladder.
        origin: The command and the versions that made the result.
        joined: The same for each stored result whose games it includes.
        stored_summary: The `summary.json` that it was read from, or None if it was just made.
    """

    __module__ = "p13agents"

    tasks: tuple[TaskGames, ...]
    asked: int
    origin: Origin
    joined: tuple[Origin, ...] = ()
    stored_summary: Json | None = field(default=None, compare=False)

    @functools.cached_property
    def summary(self) -> Json:
        """The contents of `summary.json`, as a dict.

        For one task, `summary["agents"][label]` holds an agent's statistics, such as `win_rate` and
        its 95% `win_rate_interval`. For a suite, `summary["suite"][label]` holds its score, and
        `summary["tasks"]` each task's summary by id. The ladder's scores are under
        `summary["ladder"]["scores"]`. docs/evaluation.md lists all the keys.
        """
        if self.stored_summary:
            return self.stored_summary
        how_it_was_made = {
            "solver_budget": None,  # The key is there even if the origin has no budget.
            **as_json(self.origin),
            "deals_sha256": self.deals.sha256,
            "scoreboard_sha256": checksum(self.archive),
            "joined": as_json(self.joined),
        }
        header = {
            "format": SUMMARY_FORMAT,
            "package_version": __version__,
            "deals": self.deals.describe(),
            "seed": self.seed,
            "made": how_it_was_made,
        }
        return self.statistics.json_summary(header)

    @property
    def games(self) -> Rows:
        """The rows of `games.csv`, as a sequence with one dict for each game.

        The games of any rows of the scoreboard follow them. Most of those have None for `actions`.
        """
        return Rows(self.tasks, names_tasks=self.asked > 1)

    @functools.cached_property
    def archive(self) -> Arrays:
        """The arrays of `scoreboard.npz`, or none if no row of the scoreboard was joined."""
        return pack_archive(self.tasks)

    @functools.cached_property
    def transcripts(self) -> list[Json]:
        """The lines of `transcripts.jsonl`, as a list with one dict for each call to a model.

        Each has the `prompt`, the `reply`, and whether the reply was `accepted` as a move. Its
        `row` is the index of its game in `games`. The list is empty if no language model played.
        """
        lines = []
        first_row = 0  # of the match
        for task in self.tasks:
            for match in task.matches:
                if match.is_compact:
                    continue  # Its rows come last, and it has no calls.
                for call in match.calls:
                    line = transcript_line(call, match.lineup, self.deals)
                    line["row"] = first_row + call.game
                    lines.append(line)
                first_row += len(self.deals)
        return lines

    @functools.cached_property
    def statistics(self) -> Statistics:
        """The statistics as typed values, computed from the games. `summary` is the stable form."""
        return statistics_of(self.tasks, self.asked)

    @property
    def deals(self) -> Deals:
        """The deals that every agent played, on every task."""
        return self.tasks[0].deals

    @property
    def seed(self) -> int | None:
        """The seed of the agents' random choices, or None if they played under different ones."""
        seeds: set[int | None] = set()
        for task in self.tasks:
            for match in task.matches:
                seeds.update(entrant.about.seed for entrant in match.lineup)
        return seeds.pop() if len(seeds) == 1 else None

    def __getstate__(self) -> Json:
        # These follow from the games, so a pickle need not hold them, or name their classes.
        derived = ("statistics", "archive")
        return {name: value for name, value in vars(self).items() if name not in derived}

    def __repr__(self) -> str:
        return f"<Result of {len(self.games):,} games>"

    def _repr_html_(self) -> str:
        """Return the headline table, which a notebook shows."""
        return self.statistics.headline().as_html(with_caption=True)


def transcript_line(call: Call, lineup: tuple[Entrant, ...], deals: Deals) -> Json:
    """Return one call to a language model as a line of `transcripts.jsonl`, without its row."""
    call_fields = call._asdict()
    del call_fields["game"]  # The line names the game by its deal.
    return {
        "format": FORMAT,
        "agent": lineup[call.seat].label,
        "deal": deals.label(call.game),
        **call_fields,
    }
