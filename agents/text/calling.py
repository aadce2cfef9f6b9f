"""Calling a user's model function: plain or async, within a time limit, and again if it fails.

A call *fails* if it raises or gives no reply in time. That is blamed on the service and not on the
model, so it loses no game. The call is made again after a wait, and if it keeps failing the whole
evaluation stops unfinished. A late call cannot be stopped, so its reply is still listened for.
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
        log: The log whose time limit and allowance apply. A call that is left unanswered is added
            to it.
        may_overlap: Whether the function may be called while an earlier call is still running.
    """

    def __init__(
        self, function: ModelFunction, chat: bool, log: CallLog, may_overlap: bool
    ) -> None:
        self._function = function
        self._chat = chat
        self._log = log
        self._may_overlap = may_overlap

    def get_reply(self, question: Question, messages: ChatMessages) -> str:
        """Call the model until it replies, and return the first reply to come from any call.

        Args:
            question: The prompt, and where in the evaluation it is asked.
            messages: The same text as chat messages, for a function that takes those.

        Raises:
            NoMoveError: If the function returns something that is not text.
            UnfinishedError: If every attempt fails, or the allowance of calls is used up.
        """
        calls = _CallsForOneReply(self._function, self._log.time_limit)
        try:
            return self._attempt_until_reply(calls, messages if self._chat else question.prompt)
        finally:
            for _ in range(calls.unanswered):
                self._log.add(question, reply=None, accepted=False, is_new=True)

    def _attempt_until_reply(
        self, calls: "_CallsForOneReply", model_input: str | ChatMessages
    ) -> str:
        """Make one attempt after another, each of which waits for the outcome of one call."""
        waits = (*_RETRY_WAITS, 0)  # nothing follows the last attempt
        for wait in waits:
            if self._needs_new_call(calls):
                self._log.allowance.spend()
                calls.start(copy.deepcopy(model_input))  # the function may change its messages
            # A late call is waited for in place of a sleep.
            outcome = calls.next_outcome(extra_seconds=wait)

            if isinstance(outcome, str):
                return outcome
            if outcome is None:  # clients give None for a refusal
                return ""
            if isinstance(outcome, KeyboardInterrupt):
                raise outcome

            if outcome is _TIMED_OUT:
                last_error = None
                last_failure = f"gave no reply within {self._log.time_limit:g} s (the time limit)"
                if wait > 0:
                    notice(f"the model {last_failure}; it is still waited for")
            elif isinstance(outcome, BaseException):
                last_error = outcome
                last_failure = describe_error(outcome)
                if wait > 0:
                    notice(f"the model {last_failure}; it is called again in {wait:g} s")
                time.sleep(wait)
            else:
                raise NoMoveError(f"returned {type(outcome).__name__}, and a reply must be text")
        raise UnfinishedError(f"{last_failure}, in {len(waits)} attempts in a row") from last_error

    def _needs_new_call(self, calls: "_CallsForOneReply") -> bool:
        """Return whether an attempt makes a call, or only waits for those that are late."""
        if calls.unanswered == 0:
            return True
        return self._may_overlap and not calls.has_outcome and not self._log.allowance.is_used_up


class _CallsForOneReply:
    """The calls that are made for one question, whose outcomes are taken as they come.

    An outcome is what the function returned, or the exception that it raised.

    Attributes:
        unanswered: The number of calls whose outcomes have not been taken.
    """

    def __init__(self, function: ModelFunction, time_limit: float | None) -> None:
        self.unanswered = 0
        self._function = function
        self._time_limit = time_limit
        self._outcomes: queue.SimpleQueue[object] = queue.SimpleQueue()

    @property
    def has_outcome(self) -> bool:
        """Whether an outcome is waiting to be taken."""
        return not self._outcomes.empty()

    def start(self, model_input: str | ChatMessages) -> None:
        """Make a call. Under a time limit it gets a thread, which can be left behind."""

        def call_and_report() -> None:
            self._outcomes.put(_outcome_of_call(self._function, model_input))

        if self._time_limit is None:
            call_and_report()
        else:
            start_daemon_thread(call_and_report)
        self.unanswered += 1

    def next_outcome(self, extra_seconds: float) -> object:
        """Return the next outcome, or `_TIMED_OUT` after the time limit plus `extra_seconds`."""
        deadline = time.monotonic() + (self._time_limit or 0) + extra_seconds
        while True:
            seconds_left = max(deadline - time.monotonic(), 0)
            try:
                # The waits are short, so that Windows hears Ctrl-C.
                outcome = self._outcomes.get(timeout=min(seconds_left, WAKE_SECONDS))
            except queue.Empty:
                if time.monotonic() >= deadline:
                    return _TIMED_OUT
            else:
                self.unanswered -= 1
                return outcome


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


def _run_on_event_loop(awaitable: Awaitable[str | None]) -> object:
    """Wait for an async function's outcome, from a thread that has no event loop."""

    async def as_coroutine() -> object:
        try:
            return await awaitable
        except (KeyboardInterrupt, SystemExit) as error:  # these would stop the loop for good
            return error

    with _EVENT_LOOP_LOCK:  # or two threads could each start a loop
        loop = _shared_event_loop()
    return asyncio.run_coroutine_threadsafe(as_coroutine(), loop).result()


@functools.cache
def _shared_event_loop() -> asyncio.AbstractEventLoop:
    """Return the one loop for all calls. An async client belongs to the loop that first used it."""
    loop = asyncio.new_event_loop()
    start_daemon_thread(loop.run_forever)
    return loop
