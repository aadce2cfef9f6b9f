"""What an evaluation spends on language models: a forecast, a limit, and a record of each call."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from p13agents.core.agent import Agent
from p13agents.core.calls import Allowance
from p13agents.core.play import play
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.planning.plan import Plan
from p13agents.evaluation.result import Json
from p13agents.loading import agent_for
from p13agents.support.console import notice
from p13env import InputError, Rules
from p13env.toolkit.support import check_integer

# It has a name of its own, so that an earlier result in the folder keeps its transcript meanwhile.
PARTIAL_TRANSCRIPT = "transcripts.partial.jsonl"
_GAMES_MEASURED = 16  # for the forecast


class Spending:
    """The calls that one evaluation makes to all its language models.

    Args:
        allowance: The limit on the number of calls.
        path: A file in which the user can follow the transcript, or None.

    Attributes:
        allowance: The limit on the number of calls.
        transcript: A line of `transcripts.jsonl` for each call so far.
    """

    def __init__(self, allowance: Allowance, path: Path | None) -> None:
        self.allowance = allowance
        self.transcript: list[Json] = []
        self._path = path

    def record(self, line: Json) -> None:
        """Add one call to the transcript, and to its file."""
        if self._path is not None:
            # After a stop, the journal's calls are recorded again, so the file starts anew.
            mode = "a" if self.transcript else "w"
            with self._path.open(mode, encoding="utf-8") as file:
                file.write(json.dumps(line) + "\n")
        self.transcript.append(line)


@contextlib.contextmanager
def open_spending(
    plan: Plan, max_calls: int | None = None, folder: Path | None = None
) -> Iterator[Spending]:
    """Tell the user how many calls to expect, and yield the `Spending` that counts them.

    Args:
        plan: The evaluation's plan, which need not have a language model.
        max_calls: The most calls to make, or None for no limit.
        folder: Where to keep the partial transcript. It is removed if the block ends normally.

    Raises:
        InputError: If a model's replies would be paid for again after a stop at `max_calls`.
    """
    if max_calls is not None:
        max_calls = check_integer("max_calls", max_calls, 1)
    is_meant_to_go_on = max_calls is not None and folder is not None
    if is_meant_to_go_on:
        _check_models_have_versions(plan)

    for label, calls in _expected_calls(plan).items():
        to_two_digits = float(f"{calls:.2g}")
        notice(
            f"expect about {to_two_digits:,.0f} calls to {label} in all, one a move, "
            "and more for replies that are no move"
        )

    path = None if folder is None else folder / PARTIAL_TRANSCRIPT
    spending = Spending(Allowance(max_calls), path)
    yield spending
    if path is not None and spending.transcript:
        path.unlink(missing_ok=True)


class _ModelSeat(NamedTuple):
    """A language model in one seat of one match."""

    label: str
    agent: Agent
    rules: Rules
    seat: int


def _model_seats(plan: Plan) -> Iterator[_ModelSeat]:
    """Yield every seat in which a language model is to play."""
    for task in plan.tasks:
        for match in task.matches_to_play:
            for seat, agent in enumerate(match.agents):
                if agent.is_language_model:
                    yield _ModelSeat(match.lineup[seat].label, agent, task.rules, seat)


def _check_models_have_versions(plan: Plan) -> None:
    """Refuse a model with no version, since nothing would show that its replies are still its."""
    for model in _model_seats(plan):
        if not model.agent.is_trusted:
            raise InputError(
                f"{model.label} has no version, so its replies could not be used after a stop at "
                'the limit on calls: give it one, as in from_text(f, version="1")'
            )


def _expected_calls(plan: Plan) -> dict[str, float]:
    """Return, by label, the number of moves that each language model is likely to make."""
    expected: dict[str, float] = defaultdict(float)
    for model in _model_seats(plan):
        moves_per_game = _greedy_moves_per_game(model.rules, plan.deals, model.seat)
        expected[model.label] += moves_per_game * len(plan.deals)
    return expected


def _greedy_moves_per_game(rules: Rules, deals: Deals, seat: int) -> float:
    """Return the mean number of moves of `greedy` in a seat, which stands in for a model's."""
    _, decks = next(deals.chunks(_GAMES_MEASURED))
    lineup = [agent_for("p13:greedy", rules)] * rules.players
    played = play(lineup, rules, decks)
    return float(played.moves[seat]) / len(decks)
