"""What an evaluation spends on language models: a forecast, a limit, and the store of replies."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from p13agents.core.agent import Agent
from p13agents.core.calls import Allowance, UnfinishedError
from p13agents.core.play import play
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.planning.plan import Plan
from p13agents.evaluation.records import Entrant
from p13agents.evaluation.running.reply_store import ReplyStore
from p13agents.loading import agent_for
from p13agents.support.console import notice
from p13env import InputError, Rules
from p13env.toolkit.support import check_integer

_GAMES_MEASURED = 16  # for the forecast
_GIVE_A_VERSION = 'give it one, as in from_text(f, version="my-model-1")'


class Spending(NamedTuple):
    """What all the language models of one evaluation share.

    Attributes:
        allowance: The limit on the number of calls.
        store: The replies that have been paid for.
    """

    allowance: Allowance
    store: ReplyStore


@contextlib.contextmanager
def open_spending(
    plan: Plan, max_calls: int | None = None, folder: Path | None = None, resume: bool = True
) -> Iterator[Spending]:
    """Tell the user how many calls to expect, and yield the `Spending` that counts them.

    Args:
        plan: The evaluation's plan, which need not have a language model.
        max_calls: The most calls to make, or None for no limit.
        folder: Where the replies are stored until the block ends normally. It must be locked.
        resume: Whether to use the replies that the folder holds.

    Raises:
        InputError: If a model's replies would be paid for again after a stop at `max_calls`.
        UnfinishedError: If the block raises one. This one says how to go on, and holds the calls.
    """
    if max_calls is not None:
        max_calls = check_integer("max_calls", max_calls, 1)
    models = [model.entrant for model in _model_seats(plan)]
    labels = dict.fromkeys(model.label for model in models if model.about.version is None)
    warnings = [
        f"{label} has no version, so after a stop all its calls are made again: {_GIVE_A_VERSION}"
        for label in labels
    ]
    if folder is not None:
        if warnings and max_calls is not None:
            raise InputError(warnings[0])
        for warning in warnings:
            notice(warning)

    for label, calls in _expected_calls(plan).items():
        to_two_digits = float(f"{calls:.2g}")
        notice(
            f"expect about {to_two_digits:,.0f} calls to {label} in all, one a move, "
            "and more for replies that are no move"
        )

    store = ReplyStore(folder if models else None, models, resume)
    try:
        yield Spending(Allowance(max_calls), store)
    except UnfinishedError as error:
        advice = _advice_on_going_on(folder, resume, warnings)
        advised = UnfinishedError(
            f"{error}, so its games are unfinished, and have no score. {advice}"
        )
        advised.transcripts = store.transcript
        raise advised from error.__cause__
    finally:
        with contextlib.suppress(OSError):
            store.save()  # a disk that was full may have room again
    store.remove_if_used_up()


def _advice_on_going_on(folder: Path | None, resume: bool, warnings: list[str]) -> str:
    """Say what becomes of an unfinished evaluation's replies, given the `warnings` of versions."""
    if folder is None:
        return (
            "This error's transcripts hold the calls so far. "
            "An evaluation can go on after a stop if it has out=, and each model has a version"
        )
    if warnings:
        return ". ".join(warnings)
    without_flag = "" if resume else " without --no-resume"
    return f"The same command{without_flag} goes on from the replies that are saved in {folder}"


class _ModelSeat(NamedTuple):
    """A language model in one seat of one match."""

    entrant: Entrant
    agent: Agent
    rules: Rules
    seat: int


def _model_seats(plan: Plan) -> Iterator[_ModelSeat]:
    """Yield every seat in which a language model is to play."""
    for task in plan.tasks:
        for match in task.matches_to_play:
            for seat, agent in enumerate(match.agents):
                if agent.is_language_model:
                    yield _ModelSeat(match.lineup[seat], agent, task.rules, seat)


def _expected_calls(plan: Plan) -> dict[str, float]:
    """Return, by label, the number of moves that each language model is likely to make."""
    expected: dict[str, float] = defaultdict(float)
    for model in _model_seats(plan):
        moves_per_game = _greedy_moves_per_game(model.rules, plan.deals, model.seat)
        expected[model.entrant.label] += moves_per_game * len(plan.deals)
    return expected


def _greedy_moves_per_game(rules: Rules, deals: Deals, seat: int) -> float:
    """Return the mean number of moves of `greedy` in a seat, which stands in for a model's."""
    _, decks = next(deals.for_start(rules.start).chunks(_GAMES_MEASURED))
    lineup = [agent_for("p13:greedy", rules)] * rules.players
    played = play(lineup, rules, decks)
    return float(played.moves[seat]) / len(decks)
