"""What an evaluation spends on language models: the forecast, the limit, and each call's record."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from p13agents.core.agent import Agent
from p13agents.core.calls import Allowance
from p13agents.core.play import play
from p13agents.evaluation.planning.plan import Fixture, Plan
from p13agents.evaluation.result import Json
from p13agents.loading import agent_for
from p13agents.support.console import notice
from p13env import InputError, Rules
from p13env.toolkit.support import check_integer

SO_FAR = "transcripts.partial.jsonl"  # an earlier result in the folder keeps its own until the end
_GAMES_MEASURED = 16  # of `greedy`'s, whose length stands in for the model's


class Spending:
    def __init__(self, allowance: Allowance, path: Path | None) -> None:
        self.allowance, self._path = allowance, path
        self.lines: list[Json] = []

    def write(self, line: Json) -> None:
        """A run that goes on begins the file again, with the calls that its journal holds."""
        if self._path:
            with self._path.open("a" if self.lines else "w", encoding="utf-8") as file:
                file.write(json.dumps(line) + "\n")
        self.lines.append(line)


@contextlib.contextmanager
def open_spending(
    plan: Plan, max_calls: int | None = None, folder: Path | None = None
) -> Iterator[Spending]:
    """The transcript so far is removed once the work is done."""
    most = None if max_calls is None else check_integer("max_calls", max_calls, 1)
    expected: dict[str, float] = {}
    for label, agent, rules, seat in _models(plan):
        if most and folder and not agent.is_trusted:
            raise InputError(
                f"{label} has no version, so its replies could not be used after a stop at the "
                'limit on calls: give it one, as in from_text(f, version="1")'
            )
        _, decks = next(plan.deals.chunks(_GAMES_MEASURED))
        moves = play([agent_for("p13:greedy", rules)] * rules.players, rules, decks).moves[seat]
        expected[label] = expected.get(label, 0) + moves / len(decks) * len(plan.deals)
    for label, calls in expected.items():
        notice(
            f"expect about {float(f'{calls:.2g}'):,.0f} calls to {label} in all, one a move, "
            "and more for replies that are no move"
        )
    spending = Spending(Allowance(most), folder and folder / SO_FAR)
    yield spending
    if folder and spending.lines:
        (folder / SO_FAR).unlink(missing_ok=True)


def _models(plan: Plan) -> Iterator[tuple[str, Agent, Rules, int]]:
    """Each language model that is to play: its label, itself, its game and its seat."""
    for task in plan.tasks:
        for fixture in (match for match in task.matches if isinstance(match, Fixture)):
            for seat, agent in enumerate(fixture.agents):
                if agent.is_language_model:
                    yield fixture.lineup[seat].label, agent, task.rules, seat
