"""The record of the calls that an evaluation makes to language models.

Calls may cost money. So each one is saved as soon as it returns, and an evaluation that was stopped
reads the saved replies back and does not ask for them again. An `Allowance` caps the total.
"""

import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from p13env import InputError


class Question(NamedTuple):
    """What a model is asked, and where. A saved reply is reused only for an equal question.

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

    @property
    def question(self) -> Question:
        """The question that this call asked."""
        return Question(game=self.game, seat=self.seat, move=self.move, prompt=self.prompt)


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
        self._call_numbers = itertools.count(1)  # `next` is atomic, so threads can share this

    def spend(self) -> None:
        """Count a call that is about to be made.

        Raises:
            UnfinishedError: If that call would pass the limit.
        """
        if self.most is None:
            return
        call_number = next(self._call_numbers)
        if call_number > self.most:
            noun = "call" if self.most == 1 else "calls"
            raise UnfinishedError(f"reached the limit of {self.most:,} {noun}")


class CallLog:
    """The calls of one batch of games, with the limits that they are made under.

    Several threads may share a log.

    Args:
        earlier: The calls that were saved before an evaluation was stopped.
        save: A function that stores each new call. It is given the call's index in the log, and
            the call.
        time_limit: The seconds that one call may take, or None for no limit.
        allowance: The cap on the number of calls. By default there is none.

    Attributes:
        calls: All the calls so far, in the order in which they were added.
    """

    def __init__(
        self,
        earlier: Iterable[Call] = (),
        save: Callable[[int, Call], None] | None = None,
        time_limit: float | None = None,
        allowance: Allowance | None = None,
    ) -> None:
        self.calls = list(earlier)
        self.time_limit = time_limit
        self.allowance = allowance or Allowance()
        self._save = save
        self._replies = {call.question: call.reply for call in self.calls}
        self._lock = threading.Lock()

    def saved_reply(self, question: Question) -> str | None:
        """Return the reply that this question has already had, or None if it has had none."""
        return self._replies.get(question)

    def add(self, question: Question, reply: str | None, accepted: bool) -> None:
        """Record a call, and save it."""
        call = Call(**question._asdict(), reply=reply, accepted=accepted)
        with self._lock:
            if self._save is not None:
                self._save(len(self.calls), call)
            self.calls.append(call)
            self._replies[question] = reply
