"""The tasks `p13env/puzzles` and `p13env/games` for Inspect, which loads them by an entry point.

In `puzzles`, a sample is one position, and the model must choose a move that keeps the win. In
`games`, a sample is a deal, and the model is asked for each of its moves in turn.

"Task" has two meanings here: Inspect's `Task`, and the argument `task`, which names a variant of
the game such as "open3". Likewise Inspect's "solver" is the code that calls the model, and its
`TaskState` is a sample in progress. Logs store the names of the tasks, solvers and scorers below.

A sample is "cut off" if a cap ended it: the provider's on its last reply, or one of Inspect's
budgets. It fails, and is counted apart. A sample is "unfinished" if anything else stopped it, such
as an outage. Its scorers raise an error, so that it has no score and Inspect can retry it.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import click
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.event import SampleLimitEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ModelOutput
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

import p13env.puzzle
from p13env._version import __version__
from p13env.game.deal import HELD_OUT
from p13env.game.state import State, replay_states
from p13env.notation.dialogue import (
    INSPECT_BUDGETS,
    INSPECT_LOG_FORMAT,
    RETRIES,
    Dialogue,
    check_retries,
)
from p13env.notation.prompts import rules_text
from p13env.notation.replies import read_reply
from p13env.plain.tasks import find_tasks
from p13env.support.errors import InputError, check_choice, check_integer

# By Inspect's `stop_reason`, what kept the model from finishing its reply.
_REPLY_CAPS = {
    "max_tokens": "the cap on a reply's tokens (--max-tokens)",
    "model_length": "the length of the model's context",
    "content_filter": "the provider's content filter",
}


class _OptionError(click.ClickException, InputError):
    """A wrong option, which Inspect's command line shows without a traceback."""


@contextlib.contextmanager
def _without_traceback() -> Iterator[None]:
    """Turn any InputError into an `_OptionError`."""
    try:
        yield
    except InputError as error:
        raise _OptionError(str(error)) from None


@task
@_without_traceback()
def puzzles(
    task: str | None = None, level: int | None = None, count: int | None = None, split: str = "test"
) -> Task:
    """Choose a move that keeps the win, in each of `p13env.puzzles`.

    Args:
        task: "open3" or "open2", to get only the puzzles of that task.
        level: From 1 to 5, to get only the puzzles of that level.
        count: How many puzzles. The default is all of a test or validation set.
        split: "test", "validation" or "train".

    Returns:
        Inspect's task, which is scored by `keeps_the_win`, `outcome` and `cut_off`.

    Raises:
        InputError: If an option is wrong.
    """
    samples = []
    for puzzle in p13env.puzzle.puzzles(split, count, task=task, level=level):
        listed_moves = list(puzzle.moves.values())
        sample = Sample(
            _chat_messages(puzzle.instructions, puzzle.question),
            target=[puzzle.moves[action] for action in puzzle.winning_actions],
            id=f"{puzzle.task}-{puzzle.deal}",
            metadata={
                "task": puzzle.task,
                "deal": puzzle.deal,
                "level": puzzle.level,
                "moves": listed_moves,
            },
        )
        samples.append(sample)
    return Task(
        samples,
        scorer={"keeps_the_win": keeps_the_win(), "outcome": outcome(), "cut_off": cut_off()},
        continue_on_fail=True,  # one unfinished sample must not cancel the others' paid calls
        version=p13env.puzzle.FORMAT,
    )


@task
@_without_traceback()
def games(
    task: str | list[str] = "open3", count: int = 20, split: str = "test", retries: int = RETRIES
) -> Task:
    """Play whole games on the first test or validation deals.

    Args:
        task: One of the game's tasks, several of them, "all" for the suite, or "ladder".
        count: How many deals to play in each of those tasks.
        split: "test" or "validation".
        retries: How often a move is asked for again after a reply that is no move.

    Returns:
        Inspect's task, which is scored by `game` and `cut_off`. `p13 evaluate` reads its log.

    Raises:
        InputError: If an option is wrong.
    """
    check_choice("split", split, HELD_OUT)
    deals = HELD_OUT[split]
    count = check_integer("count", count, 1, len(deals))
    task_names = [game_task.name for game_task in find_tasks(task)]

    # The deals are the outer loop, so that Inspect's --limit cuts all tasks alike.
    samples = []
    for deal in deals[:count]:
        for task_name in task_names:
            sample = Sample(
                rules_text(State(deal, task=task_name).rules),
                id=f"{task_name}-{deal}",
                metadata={"task": task_name, "deal": deal},
            )
            samples.append(sample)
    versions = {"p13env_format": INSPECT_LOG_FORMAT, "p13env_version": __version__}
    return Task(
        samples,
        solver=play(check_retries(retries)),
        scorer={"game": game(), "cut_off": cut_off()},
        continue_on_fail=True,  # one unfinished sample must not cancel the others' paid calls
        metadata=versions,
    )


# Inspect adds the prefix "p13env/" itself, but not in an editable install that has another name.
for _task in (puzzles, games):
    _has_prefix = "/" in registry_info(_task).name
    if not _has_prefix:
        _register = task(name=f"p13env/{_task.__name__}")
        _register(_task.__wrapped__)


def _chat_messages(instructions: str, question: str) -> list[Any]:
    """Make a system message and a user's message."""
    return [ChatMessageSystem(content=instructions), ChatMessageUser(content=question)]


def _deal_game(state: TaskState) -> State:
    """Deal the game that a sample names."""
    return State(state.metadata["deal"], task=state.metadata["task"])


def _cap_on_reply(output: ModelOutput) -> str | None:
    """Name what cut a reply off, or return None if nothing did."""
    if not output.choices:
        return None
    return _REPLY_CAPS.get(output.stop_reason)


@solver
def play(retries: int) -> Solver:
    """Ask the model for one move after another, until the game ends or it gives no move.

    Args:
        retries: How often a move is asked for again after a reply that is no move.

    Returns:
        A solver that keeps the game in the sample's store, as `actions`, `calls`, `failure`,
        `instructions` and `caps`, which names the cap on each reply that was cut off.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        game_state = _deal_game(state)
        dialogue = Dialogue(game_state.rules, retries)
        actions = []
        calls = []
        caps = []
        while not game_state.over and dialogue.failure is None:
            observation = game_state.observation()
            mask = game_state.mask()
            move_number = dialogue.move
            question = dialogue.question(observation, mask)

            # Each question stands alone, so it replaces the earlier messages.
            state.messages = _chat_messages(dialogue.instructions, question)
            state = await generate(state)

            cap = _cap_on_reply(state.output)
            if cap is None:
                reply = state.output.completion
                action = dialogue.read(reply, observation, mask)
            else:
                # The text is a draft, or the provider's error message, so it is never read.
                reply = f"[cut off by {cap}]"
                action = None
                caps.append(cap)
                dialogue.reject(f"it was cut off by {cap}")
                if dialogue.failure is not None:
                    dialogue.failure += f": the last was cut off by {cap}"

            was_accepted = action is not None
            if action is not None:
                game_state.step(action)
                actions.append(action)
            calls.append([move_number, question, reply, was_accepted])  # as the log stores a call

            # Store the game after each call, since one of Inspect's limits may end it at any.
            state.store.set("actions", actions.copy())
            state.store.set("calls", calls.copy())
            state.store.set("caps", caps.copy())
            state.store.set("failure", dialogue.failure)
            state.store.set("instructions", dialogue.instructions)
        return state

    return solve


def _limit_that_was_met() -> str | None:
    """Get the kind of Inspect's limit that stopped the sample being scored, if one did."""
    for event in reversed(transcript().events):
        if isinstance(event, SampleLimitEvent):
            return str(event.type)
    return None


def _cap_on_sample(state: TaskState) -> str | None:
    """Name what cut off the sample being scored, or return None if nothing did."""
    limit = _limit_that_was_met()
    if limit in INSPECT_BUDGETS:
        return f"Inspect's {limit} limit"
    return _cap_on_reply(state.output)


def _check_finished(has_ended: bool) -> None:
    """Raise an error if the sample being scored has neither ended nor used up a budget."""
    limit = _limit_that_was_met()
    if has_ended or limit in INSPECT_BUDGETS:
        return
    # Inspect goes on to score a sample after a TimeoutError, and records nothing of it.
    cause = "a call that failed or timed out" if limit is None else f"Inspect's {limit} limit"
    raise RuntimeError(f"this sample was stopped by {cause}, so it is unfinished and has no score")


def _shared_scorer(metrics: Any) -> Callable[[Callable[[], Scorer]], Callable[[], Scorer]]:
    """Make a decorator like Inspect's `scorer`, whose scorers `inspect score LOG` can find.

    Inspect registers a package's scorer as "package/name", but a log records only "name". A
    function that belongs to no package is registered under the name that the log records.
    """

    def register(make_scorer: Callable[[], Scorer]) -> Callable[[], Scorer]:
        make_scorer.__module__ = ""
        name = f"p13env_{make_scorer.__name__}"  # so that it hides no scorer of the user's
        registered: Callable[[], Scorer] = scorer(metrics, name)(make_scorer)
        return registered

    return register


def _grade_puzzle(state: TaskState, target: Target) -> Score:
    """Grade the reply to a puzzle as correct, incorrect or no answer."""
    _check_finished(has_ended=bool(state.output.choices or state.output.completion))
    cap = _cap_on_sample(state)
    if cap is not None:
        return Score(value=NOANSWER, explanation=f"the reply was cut off by {cap}")

    moves = dict(enumerate(state.metadata["moves"]))
    try:
        index = read_reply(state.output.completion, moves)
    except InputError as error:
        return Score(value=NOANSWER, explanation=str(error))
    is_winning = moves[index] in target.target
    return Score(value=CORRECT if is_winning else INCORRECT, answer=moves[index])


@_shared_scorer(
    metrics=[
        accuracy(),
        stderr(),
        grouped(accuracy(), "level", all=False, name_template="level_{group_name}"),
        grouped(stderr(), "level", all=False, name_template="level_{group_name}_stderr"),
    ]
)
def keeps_the_win() -> Scorer:
    """Score a puzzle by whether the chosen move keeps the win, in all and for each level."""

    async def score(state: TaskState, target: Target) -> Score:
        return _grade_puzzle(state, target)

    return score


@_shared_scorer(metrics={name: [mean(), stderr()] for name in ("wrong_move", "no_move", "chance")})
def outcome() -> Scorer:
    """Count a whole reply's two ways to fail a puzzle, and what a random legal move would score."""

    async def score(state: TaskState, target: Target) -> Score:
        grade = _grade_puzzle(state, target).value
        gave_no_move = grade == NOANSWER and _cap_on_sample(state) is None
        values = {
            "wrong_move": int(grade == INCORRECT),
            "no_move": int(gave_no_move),
            "chance": len(target) / len(state.metadata["moves"]),
        }
        return Score(value=values)

    return score


# Several tasks play the same deals, and their games on one deal are not independent.
_METRICS_BY_DEAL = [mean(), stderr(cluster="deal")]


@_shared_scorer(metrics=dict.fromkeys(("won", "score", "no_move"), _METRICS_BY_DEAL))
def game() -> Scorer:
    """Score a game by playing its stored actions again.

    `score` is the points that are left in the pyramid. `no_move` is 1 for a game that was lost to
    replies that were no move, unless it was cut off.
    """

    async def score(state: TaskState, target: Target) -> Score:
        actions = state.store.get("actions", [])
        failure = state.store.get("failure")
        end = replay_states(_deal_game(state), actions)[-1]
        _check_finished(has_ended=end.over or failure is not None)
        gave_no_move = not end.over and _cap_on_sample(state) is None
        values = {"won": int(end.won), "score": end.score, "no_move": int(gave_no_move)}
        return Score(value=values, explanation=failure)

    return score


@_shared_scorer(metrics=_METRICS_BY_DEAL)
def cut_off() -> Scorer:
    """Count the puzzles or games that were cut off, and name the cap on each."""

    async def score(state: TaskState, target: Target) -> Score:
        cap = _cap_on_sample(state)
        return Score(value=int(cap is not None), explanation=cap)

    return score
