"""`inspect eval p13env/puzzles` and `inspect eval p13env/games`. An entry point loads this."""

import contextlib
from collections.abc import Iterator
from typing import Any

import click
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import (
    CORRECT,
    INCORRECT,
    NOANSWER,
    Score,
    Scorer,
    Target,
    accuracy,
    grouped,
    mean,
    scorer,
    stderr,
)
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import registry_info

from p13env import puzzle
from p13env._version import __version__
from p13env.game.deal import HELD_OUT
from p13env.game.state import State, positions_of
from p13env.notation.dialogue import INSPECT_LOG_FORMAT, RETRIES, Dialogue, check_retries
from p13env.notation.prompts import rules_text
from p13env.notation.replies import read_reply
from p13env.plain.tasks import find_tasks
from p13env.support.errors import InputError, check_choice, check_integer


class _OptionError(click.ClickException, InputError):
    """Inspect's command line shows this without a traceback."""


@contextlib.contextmanager
def _reading_options() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise _OptionError(str(error)) from None


@task
@_reading_options()
def puzzles(
    task: str | None = None, level: int | None = None, count: int | None = None, split: str = "test"
) -> Task:
    """Choose a move that keeps the win. The options are those of `p13env.puzzles`."""
    samples = [
        Sample(
            _messages(one.instructions, one.question),
            target=[one.moves[action] for action in one.winning_actions],
            id=f"{one.task}-{one.deal}",
            metadata={"task": one.task, "level": one.level, "moves": list(one.moves.values())},
        )
        for one in puzzle.puzzles(split, count, task=task, level=level)
    ]
    return Task(samples, scorer=[keeps_the_win(), outcome()], version=puzzle.FORMAT)


@task
@_reading_options()
def games(
    task: str | list[str] = "open3", count: int = 20, split: str = "test", retries: int = RETRIES
) -> Task:
    """Play the first `count` test or validation deals of one task, of several, or of "all"."""
    check_choice("split", split, HELD_OUT)
    deals = HELD_OUT[split][: check_integer("count", count, 1, len(HELD_OUT[split]))]
    samples = [
        Sample(
            rules_text(State(deal, task=one.name).rules),
            id=f"{one.name}-{deal}",
            metadata={"task": one.name, "deal": deal},
        )
        for deal in deals  # outermost, so that Inspect's --limit cuts all tasks alike
        for one in find_tasks(task)
    ]
    made = {"p13env_format": INSPECT_LOG_FORMAT, "p13env_version": __version__}
    return Task(samples, solver=play(check_retries(retries)), scorer=game(), metadata=made)


for _task in (puzzles, games):
    # Inspect gives the prefix itself, but not in an editable install that has another name.
    if "/" not in registry_info(_task).name:
        task(name=f"p13env/{_task.__name__}")(_task.__wrapped__)


def _messages(instructions: str, question: str) -> list[Any]:
    return [ChatMessageSystem(content=instructions), ChatMessageUser(content=question)]


def _graded(state: TaskState, target: Target) -> Score:
    moves = dict(enumerate(state.metadata["moves"]))
    try:
        words = moves[read_reply(state.output.completion, moves)]
    except InputError as error:
        return Score(value=NOANSWER, explanation=str(error))
    return Score(value=CORRECT if words in target.target else INCORRECT, answer=words)


@scorer(
    metrics=[
        accuracy(),
        stderr(),
        grouped(accuracy(), "level", all=False, name_template="level_{group_name}"),
        grouped(stderr(), "level", all=False, name_template="level_{group_name}_stderr"),
    ]
)
def keeps_the_win() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        return _graded(state, target)

    return score


@scorer(metrics={name: [mean(), stderr()] for name in ("wrong_move", "no_move", "chance")})
def outcome() -> Scorer:
    """The two ways to fail, and what a legal move at random would score."""

    async def score(state: TaskState, target: Target) -> Score:
        grade, chance = _graded(state, target).value, len(target) / len(state.metadata["moves"])
        failures = {"wrong_move": int(grade == INCORRECT), "no_move": int(grade == NOANSWER)}
        return Score(value=failures | {"chance": chance})

    return score


@solver
def play(retries: int) -> Solver:
    """The store holds the game so far after each call, since a limit may end it at any."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        table = _dealt(state)
        dialogue, actions, calls = Dialogue(table.rules, retries), [], []
        while not (table.over or dialogue.failure):
            seen, move = (table.observation(), table.mask()), dialogue.move
            question = dialogue.question(*seen)
            state.messages = _messages(dialogue.instructions, question)
            state = await generate(state)
            action = dialogue.read(reply := state.output.completion, *seen)
            if action is not None:
                table.step(action)
                actions.append(action)
            calls.append([move, question, reply, action is not None])
            kept = {"actions": actions[:], "calls": calls[:], "failure": dialogue.failure}
            for name, value in (kept | {"instructions": dialogue.instructions}).items():
                state.store.set(name, value)
        return state

    return solve


@scorer(metrics={name: [mean(), stderr()] for name in ("won", "score", "no_move")})
def game() -> Scorer:
    """`no_move` is 1 for a game that was lost for want of a move, and not by its moves."""

    async def score(state: TaskState, target: Target) -> Score:
        end = positions_of(_dealt(state), state.store.get("actions", []))[-1]
        value = {"won": int(end.won), "score": end.score, "no_move": int(not end.over)}
        return Score(value=value, explanation=state.store.get("failure"))

    return score


def _dealt(state: TaskState) -> State:
    return State(state.metadata["deal"], task=state.metadata["task"])
