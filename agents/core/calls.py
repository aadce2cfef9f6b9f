"""The record of the calls that are made to language models, and the limits that they are under."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from p13env import InputError


class Question(NamedTuple):
    """What a model is asked, and where.

    Attributes:
        game: The game's number in the evaluation.
        seat: The seat that the model plays.
        move: Which of that seat's moves is asked for, counted from 1.
        prompt: The whole text that the model is sent.
    """

    game: int
    seat: int
    move: int
    prompt: str


class Call(NamedTuple):
    """One call to a model: the fields of a `Question`, and what came of it.

    Attributes:
        game: The game's number in the evaluation.
        seat: The seat that the model plays.
        move: Which of that seat's moves was asked for, counted from 1.
        prompt: The whole text that the model was sent.
        reply: The model's text, or None if it did not come within the time limit.
        accepted: Whether the reply named a legal move.
    """

    game: int
    seat: int
    move: int
    prompt: str
    reply: str | None
    accepted: bool


class UnfinishedError(InputError):
    """A model cannot be called any more for now, so its games are neither won nor lost.

    Attributes:
        transcripts: The calls that were made before the evaluation stopped.
    """

    transcripts: Sequence[dict[str, Any]] = ()


class Allowance:
    """The number of calls that one evaluation may make, to all its models together.

    Args:
        most: The most calls that may be made, or None for no limit. A call that fails counts too.
    """

    def __init__(self, most: int | None = None) -> None:
        self.most = most
        self._spent = 0
        self._lock = threading.Lock()

    @property
    def is_used_up(self) -> bool:
        """Whether one more call would pass the limit."""
        return self._spent == self.most

    def spend(self) -> None:
        """Count a call that is about to be made.

        Raises:
            UnfinishedError: If that call would pass the limit.
        """
        with self._lock:
            if self.is_used_up:
                noun = "call" if self.most == 1 else "calls"
                raise UnfinishedError(f"reached the limit of {self.most:,} {noun}")
            self._spent += 1


class CallLog:
    """The calls of one match. Several threads may share a log, if each has its own games.

    An evaluation uses a subclass, which stores the replies so that they outlast a stop.

    Args:
        time_limit: The seconds that one call may take, or None for no limit.
        allowance: The cap on the number of calls. By default there is none.

    Attributes:
        calls: All the calls so far, in the order in which they were added.
        replies: The reply that each question has had.
    """

    def __init__(self, time_limit: float | None = None, allowance: Allowance | None = None) -> None:
        self.time_limit = time_limit
        self.allowance = allowance or Allowance()
        self.calls: list[Call] = []
        self.replies: dict[Question, str | None] = {}

    def add(self, question: Question, reply: str | None, accepted: bool, is_new: bool) -> None:
        """Record a call, and store it unless its reply came from the store."""
        call = Call(**question._asdict(), reply=reply, accepted=accepted)
        self.calls.append(call)
        self.replies[question] = reply
        if is_new:
            self.store(call)

    def store(self, call: Call) -> None:
        """Keep a call for a later evaluation. This class has nowhere to keep it."""

    def take_stored_reply(self, question: Question) -> str | None:
        """Return a reply that an earlier evaluation stored for this question, if there is one."""
        return None
