"""A function from a prompt to a reply, such as a language model, as an agent."""

import asyncio
import functools
import inspect
import queue
import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from p13env import InputError, Rules, decode
from p13env.engine.layout import OBSERVATION_SIZE
from p13env.notation.prompts import moves_in_words, position_text, rules_text
from p13env.notation.replies import read_reply
from p13env.plain.cards import RANK_NAMES
from p13env.support.errors import check_integer, shorten
from p13env.support.threads import WAKE_SECONDS, Task

from .about import About
from .agent import Agent, Answers, Batch, Policy, Turn
from .calls import Call, CallLog, UnfinishedError
from .faults import NoMoveError, in_full
from .support.console import notice
from .support.sights import options_shown

Model: TypeAlias = Callable[[str], str | Awaitable[str | None] | None]

_MOST_RETRIES, _MOST_GAMES_AT_ONCE = 20, 256
_WAITS = (1, 3, 9, 27)  # seconds after each call that fails, before the next


def from_text(
    function: Model, version: str | int | None = None, *, retries: int = 2, games_at_once: int = 8
) -> Agent:
    """An agent that calls `function(prompt)` for each move, and reads the move from its reply.

    Args:
        function: a plain or an async function.
        version: your word that the model is the same, so that a stopped evaluation keeps its calls.
        retries: how often a reply that is no move is asked for again, before the game is lost.
        games_at_once: how many calls may run at the same time.
    """
    if not callable(function):
        raise InputError(f"from_text takes a function prompt -> reply, not {shorten(function)}")
    if not isinstance(version, str | int | None):
        raise InputError(f"a version is text or a whole number, not {shorten(version)}")
    retries = check_integer("retries", retries, 0, _MOST_RETRIES)
    at_once = check_integer("games_at_once", games_at_once, 1, _MOST_GAMES_AT_ONCE)
    return _Model(function, version, retries, at_once).agent(None)


@dataclass(frozen=True)
class _Model:
    function: Model
    version: str | int | None
    retries: int
    games_at_once: int

    def agent(self, rules: Rules | None) -> Agent:
        return Agent(
            functools.partial(self.begin, rules),
            None if rules and rules.sight == "top" else functools.partial(self.act, rules),
            About(None, self.version),
            rules,
            self.agent,
            sees_table=rules is not None and rules.players > 1,
            runs_users_code=True,
            games_at_once=self.games_at_once,
        )

    def act(self, rules: Rules | None, observations: np.ndarray, masks: np.ndarray) -> Answers:
        rows = np.arange(len(masks))
        policy = self.begin(rules, Batch(len(rows), np.random.default_rng))
        return policy(Turn(rows, observations, masks, rows >= 0))

    def begin(self, rules: Rules | None, batch: Batch) -> Policy:
        conversations: dict[int, _Conversation] = {}

        def answer(game: int, observation: np.ndarray, mask: np.ndarray, is_new: bool) -> object:
            if is_new:
                known = rules or _rules_shown(observation[:OBSERVATION_SIZE])
                conversations[game] = _Conversation(self, known, batch, game)
            try:
                return conversations[game].move(observation, mask)
            except NoMoveError as error:
                return error

        def choose(turn: Turn) -> Answers:
            rows = list(zip(turn.games.tolist(), *turn[1:], strict=True))
            if self.games_at_once == 1:
                return [answer(*row) for row in rows]
            answers = []
            for first in range(0, len(rows), self.games_at_once):
                tasks = [Task(answer, row) for row in rows[first : first + self.games_at_once]]
                for task in tasks:
                    _in_a_thread(task.run)
                for task in tasks:  # every reply is paid for, even if another call has failed
                    task.wait()
                answers += [task.result() for task in tasks]
            return answers

        return choose


class _Conversation:
    """One game. Each prompt stands alone, so where the sight hides the past, it has that too."""

    def __init__(self, model: _Model, rules: Rules, batch: Batch, game: int) -> None:
        self._model, self._rules, self._log = model, rules, batch.log or CallLog()
        self._place, self._turns = (batch.first + game, batch.seat), list[str]()

    def move(self, observation: np.ndarray, mask: np.ndarray) -> int:
        moves, tries = moves_in_words(observation, mask), 1 + self._model.retries
        parts = [rules_text(self._rules), position_text(observation, mask, self._rules)]
        if self._rules.sight == "top" and self._turns:
            parts.insert(1, "\n".join(["The game so far:", *self._turns]))
        prompt = question = "\n\n".join(parts)
        for attempt in range(1, tries + 1):
            asked = (*self._place, len(self._turns) + 1, prompt)
            known = self._log.reply_to(*asked)
            reply = self._call(*asked) if known is None else known
            try:
                action = read_reply(reply, moves)
            except InputError as error:
                action = None
                prompt = f"{question}\n\nYour reply {attempt} of {tries} was no move: {error}."
            if known is None:
                self._log.add(Call(*asked, reply, action is not None))
            if action is not None:
                self._turns.append(f"Turn {asked[2]}: {_in_sight(observation)}: {moves[action]}")
                return action
        raise NoMoveError(f"gave no move in {tries} {'reply' if tries == 1 else 'replies'}")

    def _call(self, game: int, seat: int, move: int, prompt: str) -> str:
        """A failure is the service's, not the model's, so it is tried again and loses no game."""
        limit = self._log.time_limit
        for wait in (*_WAITS, 0):
            outcomes = queue.SimpleQueue[object]()
            call = functools.partial(_call_into, outcomes, self._model.function, prompt)
            call() if limit is None else _in_a_thread(call)
            # A reply that comes while we wait is still taken, and saves paying again.
            outcome = _wait_for(outcomes, (limit or 0) + wait)
            if isinstance(outcome, str | None):  # clients give None for a refusal
                return outcome or ""
            if isinstance(outcome, KeyboardInterrupt):
                raise outcome
            if outcome is _NO_REPLY:
                self._log.add(Call(game, seat, move, prompt, None, False))
                failure = f"gave no reply within {limit:g} s"
            elif isinstance(outcome, BaseException):
                failure = in_full(outcome)
                if wait:
                    notice(f"the model {failure}; it is called again in {wait:g} s")
                time.sleep(wait)
            else:
                raise NoMoveError(f"returned {type(outcome).__name__}, and a reply must be text")
        cause = outcome if isinstance(outcome, BaseException) else None
        raise UnfinishedError(f"{failure}, in {len(_WAITS) + 1} calls in a row") from cause


_NO_REPLY = object()


def _call_into(outcomes: queue.SimpleQueue[object], function: Model, prompt: str) -> None:
    async def awaited(reply: Awaitable[str | None]) -> str | None:
        return await reply

    try:
        reply = function(prompt)
        if inspect.isawaitable(reply):
            with _LOOP_LOCK:
                loop = _event_loop()
            reply = asyncio.run_coroutine_threadsafe(awaited(reply), loop).result()
        outcomes.put(reply)
    except BaseException as error:
        outcomes.put(error)


def _wait_for(outcomes: queue.SimpleQueue[object], seconds: float) -> object:
    end = time.monotonic() + seconds
    while True:
        try:
            return outcomes.get(timeout=min(max(end - time.monotonic(), 0), WAKE_SECONDS))
        except queue.Empty:
            if time.monotonic() >= end:
                return _NO_REPLY


_LOOP_LOCK = threading.Lock()


@functools.cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for all calls, since an async client belongs to the loop that first used it."""
    loop = asyncio.new_event_loop()
    _in_a_thread(loop.run_forever)
    return loop


def _in_a_thread(function: Callable[[], None]) -> None:
    threading.Thread(target=function, daemon=True).start()  # so that Ctrl-C waits for no call


def _in_sight(observation: np.ndarray) -> str:
    view = decode(observation)
    top, hand = (" ".join(RANK_NAMES[r] for r in part) or "none" for part in (view.pile, view.hand))
    return f"with {top} on top of the pile and {hand} in hand, you played"


def _rules_shown(observation: np.ndarray) -> Rules:
    """For an agent that was never loaded. A hand that is not full is never refilled."""
    shown = options_shown(observation)
    if not shown:
        raise InputError(
            "this position does not show its task: use p13agents.load(agent, task=...)"
        )
    return replace(Rules(hand_size=len(decode(observation).hand) or 1), **shown)
