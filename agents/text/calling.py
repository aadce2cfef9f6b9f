"""Calling a user's model function: plain or async, within a time limit, and again if it fails.

A call *fails* if it raises or gives no reply in time. That is blamed on the service and not on the
model, so it loses no game. The call is made again after a wait, and if it keeps failing the whole
evaluation stops unfinished.
"""

import asyncio
import copy
import functools
import inspect
import queue
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from p13agents.core.calls import CallLog, Question, UnfinishedError
from p13agents.core.faults import NoMoveError, describe_error
from p13agents.support.console import notice
from p13env.toolkit.support import WAKE_SECONDS

# A user's function from a prompt, or from a list of chat messages, to a reply.
ModelFunction: TypeAlias = Callable[[Any], str | Awaitable[str | None] | None]
ChatMessages: TypeAlias = list[dict[str, str]]

_RETRY_WAITS = (1, 3, 9, 27)  # the seconds between each failed call and the next
_TIMED_OUT = object()  # the outcome of a call that neither returned nor raised in time
_EVENT_LOOP_LOCK = threading.Lock()


class ModelCaller:
    """Makes the calls to one model.

    Args:
        function: The user's function.
        chat: Whether it takes a list of messages in place of a prompt.
        log: The log whose time limit and allowance apply. A call that times out is added to it.
    """

    def __init__(self, function: ModelFunction, chat: bool, log: CallLog) -> None:
        self._function = function
        self._chat = chat
        self._log = log

    def get_reply(self, question: Question, messages: ChatMessages) -> str:
        """Call the model until it replies, and return the reply.

        Args:
            question: The prompt, and where in the evaluation it is asked.
            messages: The same text as chat messages, for a function that takes those.

        Raises:
            NoMoveError: If the function returns something that is not text.
            UnfinishedError: If every attempt fails, or the allowance of calls is used up.
        """
        waits = (*_RETRY_WAITS, 0)  # nothing follows the last attempt
        for wait in waits:
            self._log.allowance.spend()
            # Each attempt gets its own messages, since the function may change them.
            model_input = copy.deepcopy(messages) if self._chat else question.prompt
            # A late call is waited for in place of a sleep. If its reply comes, none is paid again.
            outcome = self._call_once(model_input, extra_seconds=wait)

            if isinstance(outcome, str):
                return outcome
            if outcome is None:  # clients give None for a refusal
                return ""
            if isinstance(outcome, KeyboardInterrupt):
                raise outcome

            if outcome is _TIMED_OUT:
                last_error = None
                last_failure = f"gave no reply within {self._log.time_limit:g} s"
                self._log.add(question, reply=None, accepted=False)
            elif isinstance(outcome, BaseException):
                last_error = outcome
                last_failure = describe_error(outcome)
                if wait > 0:
                    notice(f"the model {last_failure}; it is called again in {wait:g} s")
                time.sleep(wait)
            else:
                raise NoMoveError(f"returned {type(outcome).__name__}, and a reply must be text")
        raise UnfinishedError(f"{last_failure}, in {len(waits)} calls in a row") from last_error

    def _call_once(self, model_input: str | ChatMessages, extra_seconds: float) -> object:
        """Make one call, and wait for it for the time limit plus `extra_seconds`.

        Returns:
            The call's outcome: what the function returned, the exception that it raised, or
            `_TIMED_OUT`.
        """
        time_limit = self._log.time_limit
        if time_limit is None:
            return _outcome_of_call(self._function, model_input)

        # A running call cannot be stopped, so it gets a thread that can be left behind.
        outcomes: queue.SimpleQueue[object] = queue.SimpleQueue()

        def call_and_report() -> None:
            outcomes.put(_outcome_of_call(self._function, model_input))

        start_daemon_thread(call_and_report)
        return _wait_for_outcome(outcomes, seconds=time_limit + extra_seconds)


def start_daemon_thread(function: Callable[[], None]) -> None:
    """Call a function on a thread that the program does not wait for, as after Ctrl-C."""
    threading.Thread(target=function, daemon=True).start()


def _outcome_of_call(function: ModelFunction, model_input: str | ChatMessages) -> object:
    """Call a plain or an async function, and return its result or the exception that it raised."""
    try:
        reply = function(model_input)
        if inspect.isawaitable(reply):
            return _run_on_event_loop(reply)
        return reply
    except BaseException as error:
        return error


def _wait_for_outcome(outcomes: queue.SimpleQueue[object], seconds: float) -> object:
    """Return the outcome that arrives within so many seconds, or `_TIMED_OUT`."""
    deadline = time.monotonic() + seconds
    while True:
        seconds_left = max(deadline - time.monotonic(), 0)
        try:
            # The waits are short, so that Windows hears Ctrl-C.
            return outcomes.get(timeout=min(seconds_left, WAKE_SECONDS))
        except queue.Empty:
            if time.monotonic() >= deadline:
                return _TIMED_OUT


def _run_on_event_loop(awaitable: Awaitable[str | None]) -> str | None:
    """Wait for an async function's result, from a thread that has no event loop."""

    async def as_coroutine() -> str | None:
        return await awaitable

    with _EVENT_LOOP_LOCK:  # or two threads could each start a loop
        loop = _shared_event_loop()
    return asyncio.run_coroutine_threadsafe(as_coroutine(), loop).result()


@functools.cache
def _shared_event_loop() -> asyncio.AbstractEventLoop:
    """Return the one loop for all calls. An async client belongs to the loop that first used it."""
    loop = asyncio.new_event_loop()
    start_daemon_thread(loop.run_forever)
    return loop
