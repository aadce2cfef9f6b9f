"""A function from a prompt to a reply, such as a language model, as an agent."""

import asyncio
import functools
import inspect
import queue
import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from p13agents.core.about import About
from p13agents.core.agent import Agent, Answers, BatchContext, Policy, Turn
from p13agents.core.calls import Call, CallLog, UnfinishedError
from p13agents.core.faults import NoMoveError, describe_error
from p13agents.support.console import notice
from p13agents.support.sights import options_shown
from p13env import InputError, Rules, decode
from p13env.toolkit.layout import OBSERVATION_SIZE
from p13env.toolkit.notation import RETRIES, Dialogue, as_chat, as_prompt, check_retries
from p13env.toolkit.support import WAKE_SECONDS, Future, check_choice, check_integer, short_repr

Model: TypeAlias = Callable[[Any], str | Awaitable[str | None] | None]

_MOST_GAMES_AT_ONCE = 256
_WAITS = (1, 3, 9, 27)  # seconds after each call that fails, before the next


def from_text(
    function: Model,
    version: str | int | None = None,
    *,
    chat: bool = False,
    retries: int = RETRIES,
    games_at_once: int = 8,
) -> Agent:
    """An agent that calls `function(prompt)` for each move, and reads the move from its reply.

    Args:
        function: a plain or an async function.
        version: your word that the model is the same, so that a stopped evaluation keeps its calls.
        chat: give it a list of messages in place of a prompt, with the rules as the system's.
        retries: how often a reply that is no move is asked for again, before the game is lost.
        games_at_once: how many calls may run at the same time.
    """
    if not callable(function):
        raise InputError(f"from_text takes a function prompt -> reply, not {short_repr(function)}")
    if not isinstance(version, str | int | None):
        raise InputError(f"a version is text or a whole number, not {short_repr(version)}")
    check_choice("chat", chat, (False, True))
    at_once = check_integer("games_at_once", games_at_once, 1, _MOST_GAMES_AT_ONCE)
    return _Model(function, version, check_retries(retries), at_once, chat).agent(None)


@dataclass(frozen=True)
class _Model:
    function: Model
    version: str | int | None
    retries: int
    games_at_once: int
    chat: bool = False

    def agent(self, rules: Rules | None) -> Agent:
        return Agent(
            functools.partial(self.begin, rules),
            None if rules and rules.sight == "top" else functools.partial(self.act, rules),
            About(None, self.version),
            rules,
            self.agent,
            sees_table=rules is not None and rules.players > 1,
            runs_users_code=True,
            is_language_model=True,
            games_at_once=self.games_at_once,
        )

    def act(self, rules: Rules | None, observations: np.ndarray, masks: np.ndarray) -> Answers:
        rows = np.arange(len(masks))
        policy = self.begin(rules, BatchContext(len(rows), np.random.default_rng))
        return policy(Turn(rows, observations, masks, rows >= 0))

    def begin(self, rules: Rules | None, batch: BatchContext) -> Policy:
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
                tasks = [Future(answer, row) for row in rows[first : first + self.games_at_once]]
                for task in tasks:
                    _in_a_thread(task.run)
                for task in tasks:  # every reply is paid for, even if another call has failed
                    task.wait()
                answers += [task.result() for task in tasks]
            return answers

        return choose


class _Conversation:
    """One game's calls. A reply that the log holds is not asked for again."""

    def __init__(self, model: _Model, rules: Rules, batch: BatchContext, game: int) -> None:
        self._model, self._log = model, batch.log or CallLog()
        self._place = batch.first + game, batch.seat
        self._dialogue = Dialogue(rules, model.retries)

    def move(self, observation: np.ndarray, mask: np.ndarray) -> int:
        dialogue = self._dialogue
        while True:
            parts = dialogue.instructions, dialogue.question(observation, mask)
            asked = (*self._place, dialogue.move, as_prompt(*parts))
            known = self._log.reply_to(*asked)
            reply = self._call(asked, parts) if known is None else known
            action = dialogue.read(reply, observation, mask)
            if known is None:
                self._log.add(Call(*asked, reply, action is not None))
            if action is not None:
                return action
            if dialogue.failure:
                raise NoMoveError(dialogue.failure)

    def _call(self, asked: tuple[int, int, int, str], parts: tuple[str, str]) -> str:
        """A failure is the service's, not the model's, so it is tried again and loses no game."""
        limit = self._log.time_limit
        for wait in (*_WAITS, 0):
            self._log.allowance.spend()
            outcomes = queue.SimpleQueue[object]()
            prompt = (as_chat if self._model.chat else as_prompt)(*parts)
            call = functools.partial(_call_into, outcomes, self._model.function, prompt)
            call() if limit is None else _in_a_thread(call)
            # A reply that comes while we wait is still taken, and saves paying again.
            outcome = _wait_for(outcomes, (limit or 0) + wait)
            if isinstance(outcome, str | None):  # clients give None for a refusal
                return outcome or ""
            if isinstance(outcome, KeyboardInterrupt):
                raise outcome
            if outcome is _NO_REPLY:
                self._log.add(Call(*asked, None, False))
                failure = f"gave no reply within {limit:g} s"
            elif isinstance(outcome, BaseException):
                failure = describe_error(outcome)
                if wait:
                    notice(f"the model {failure}; it is called again in {wait:g} s")
                time.sleep(wait)
            else:
                raise NoMoveError(f"returned {type(outcome).__name__}, and a reply must be text")
        cause = outcome if isinstance(outcome, BaseException) else None
        raise UnfinishedError(f"{failure}, in {len(_WAITS) + 1} calls in a row") from cause


_NO_REPLY = object()


def _call_into(outcomes: queue.SimpleQueue[object], function: Model, prompt: object) -> None:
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


def _rules_shown(observation: np.ndarray) -> Rules:
    """For an agent that was never loaded. A hand that is not full is never refilled."""
    shown = options_shown(observation)
    if not shown:
        raise InputError(
            "this position does not show its task: use p13agents.load(agent, task=...)"
        )
    return replace(Rules(hand_size=len(decode(observation).hand) or 1), **shown)
