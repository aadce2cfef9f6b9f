"""`from_text`, and the agent that it makes of a function from a prompt to a reply.

Each game has its own `Conversation` with the model. A call mostly waits for a service, so the games
of a turn are asked side by side, on threads.
"""

import functools
import inspect
from dataclasses import dataclass, replace

import numpy as np

from p13agents.core.about import About
from p13agents.core.agent import Agent
from p13agents.core.calls import CallLog, UnfinishedError
from p13agents.core.faults import NoMoveError
from p13agents.core.policy import Answers, BatchContext, Policy, Turn
from p13agents.support.sights import options_shown
from p13agents.text.calling import ModelCaller, ModelFunction, start_daemon_thread
from p13agents.text.conversation import Conversation
from p13env import InputError, Rules, decode
from p13env.toolkit.layout import OBSERVATION_SIZE
from p13env.toolkit.notation import RETRIES, Dialogue, check_retries
from p13env.toolkit.support import Future, check_choice, check_integer, short_repr

_ASYNC_GAMES_AT_ONCE = 8  # the default for an async function
_MAX_GAMES_AT_ONCE = 256


def from_text(
    function: ModelFunction,
    version: str | int | None = None,
    *,
    chat: bool = False,
    retries: int = RETRIES,
    games_at_once: int | None = None,
) -> Agent:
    """Make an agent that calls `function(prompt)` for each move, and reads the move from its reply.

    A call that raises or passes the time limit is taken for a failure of the service and not of
    the model. It is made again after a wait, and loses no game.

    Args:
        function: A plain or an async function from a prompt to the reply's text. It may return
            None for a refusal, which counts as an empty reply.
        version: Your name for this exact model and its settings. An evaluation that was stopped
            finds its replies again by this name, so no other model may have it.
        chat: Whether to give the function a list of messages in place of a prompt. Each has a
            "role" and a "content". The rules are the system's message, and the position the user's.
        retries: How many times a reply that names no legal move is asked for again, from 0 to 20.
            After that the game is lost.
        games_at_once: How many calls may run at the same time, from 1 to 256. The default is 8 for
            an async function, and 1 for a plain one, since that may not be thread-safe.

    Returns:
        An agent, which `p13agents.evaluate` and `p13agents.load` take.

    Raises:
        InputError: If `function` is not callable, or another argument is not valid.
    """
    if not callable(function):
        raise InputError(f"from_text takes a function prompt -> reply, not {short_repr(function)}")
    if not isinstance(version, str | int | None):
        raise InputError(f"a version is text or a whole number, not {short_repr(version)}")
    check_choice("chat", chat, (False, True))
    if games_at_once is None:
        games_at_once = _ASYNC_GAMES_AT_ONCE if _is_async(function) else 1
    games_at_once = check_integer("games_at_once", games_at_once, 1, _MAX_GAMES_AT_ONCE)
    model = LanguageModel(
        function=function,
        version=version,
        retries=check_retries(retries),
        games_at_once=games_at_once,
        chat=chat,
    )
    return model.agent(rules=None)


def _is_async(function: ModelFunction) -> bool:
    """Return whether a function, or the `__call__` of an object, is declared with `async def`."""
    call_method = type(function).__call__
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(call_method)


@dataclass(frozen=True)
class LanguageModel:
    """A user's function with its options, which are the arguments of `from_text`.

    Each method takes the `rules` of the game. They are None until the agent has been loaded for a
    game, and are then worked out from each game's first observation. Pickled agents name this
    class's fields and its three methods.
    """

    function: ModelFunction
    version: str | int | None
    retries: int
    games_at_once: int
    chat: bool = False

    def agent(self, rules: Rules | None) -> Agent:
        """Return this model as an agent for these rules."""
        # Under the sight "top" each prompt holds the game so far, which takes a memory.
        needs_memory = rules is not None and rules.sight == "top"
        without_memory = None if needs_memory else functools.partial(self.act, rules)
        return Agent(
            begin=functools.partial(self.begin, rules),
            without_memory=without_memory,
            about=About(source=None, version=self.version),
            rules=rules,
            remake=self.agent,
            sees_table=rules is not None and rules.players > 1,
            runs_users_code=True,
            is_language_model=True,
            games_at_once=self.games_at_once,
        )

    def act(self, rules: Rules | None, observations: np.ndarray, masks: np.ndarray) -> Answers:
        """Answer a batch of unrelated positions, each as if it were the first of a new game."""
        count = len(masks)
        policy = self.begin(rules, BatchContext(count, rng=np.random.default_rng))
        return policy(Turn(np.arange(count), observations, masks, are_new=np.ones(count, bool)))

    def begin(self, rules: Rules | None, batch: BatchContext) -> Policy:
        """Return the policy for a batch of games."""
        return _LanguageModelPolicy(self, rules, batch)


class _LanguageModelPolicy:
    """The policy for one batch of games, which holds a conversation for each of them."""

    def __init__(self, model: LanguageModel, rules: Rules | None, batch: BatchContext) -> None:
        self._model = model
        self._rules = rules
        self._batch = batch
        self._conversations: dict[int, Conversation] = {}  # by the game's index in the batch

    def __call__(self, turn: Turn) -> Answers:
        """Answer a turn's games. A failure of this machine is not held against the model."""
        try:
            return self._answer_in_groups(turn)
        except (OSError, MemoryError, RuntimeError) as error:
            # The function's own errors never get here. These are a full disk, or no more threads.
            cause = str(error) or type(error).__name__
            raise UnfinishedError(f"was stopped by a failure of this machine ({cause})") from error

    def _answer_in_groups(self, turn: Turn) -> Answers:
        """Answer a turn's games, in groups of `games_at_once`."""
        rows = range(len(turn.games))
        group_size = self._model.games_at_once
        if group_size == 1:
            return [self._answer(turn, row) for row in rows]

        answers = []
        for start in range(0, len(rows), group_size):
            answers += self._answer_side_by_side(turn, rows[start : start + group_size])
        return answers

    def _answer_side_by_side(self, turn: Turn, rows: range) -> list[int | NoMoveError]:
        """Answer each of these rows on a thread of its own."""
        futures = [Future(self._answer, (turn, row)) for row in rows]
        for future in futures:
            start_daemon_thread(future.run)
        # Every reply is paid for, so all are waited for and saved before any error is raised.
        for future in futures:
            future.wait()
        return [future.result() for future in futures]

    def _answer(self, turn: Turn, row: int) -> int | NoMoveError:
        """Return the model's action in one game, or the error that loses that game."""
        game = int(turn.games[row])
        observation = turn.observations[row]
        if turn.are_new[row]:
            self._conversations[game] = self._start_conversation(game, observation)
        try:
            return self._conversations[game].ask_for_move(observation, turn.masks[row])
        except NoMoveError as error:
            return error

    def _start_conversation(self, game: int, first_observation: np.ndarray) -> Conversation:
        """Return the conversation for a game that is beginning."""
        rules = self._rules or _infer_rules(first_observation[:OBSERVATION_SIZE])
        log = self._batch.log or CallLog()
        may_overlap = self._model.games_at_once > 1
        return Conversation(
            dialogue=Dialogue(rules, self._model.retries),
            caller=ModelCaller(self._model.function, self._model.chat, log, may_overlap),
            log=log,
            game=self._batch.first + game,
            seat=self._batch.seat,
        )


def _infer_rules(observation: np.ndarray) -> Rules:
    """Work out the rules from an observation, for an agent that was never loaded for any."""
    options = options_shown(observation)
    if not options:
        raise InputError(
            "this position does not show its task: use p13agents.load(agent, task=...)"
        )
    # A hand that is not full will never be refilled, so its present size does for the rule.
    cards_in_hand = len(decode(observation).hand)
    return replace(Rules(hand_size=max(cards_in_hand, 1)), **options)
