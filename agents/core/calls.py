"""The record of the calls that were made to a language model, and paid for."""

import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from p13env import InputError


class Call(NamedTuple):
    game: int
    seat: int
    move: int  # of that seat, counted from 1
    prompt: str
    reply: str | None  # None if it did not come in time
    accepted: bool


class UnfinishedError(InputError):
    """A model can be called no more for now. Its games are neither won nor lost, so they stop."""

    transcripts: Sequence[dict[str, Any]] = ()  # the calls so far


class Allowance:
    """The calls that one evaluation may make, to all its models. One that fails counts too."""

    def __init__(self, most: int | None = None) -> None:
        self.most, self._begun = most, itertools.count(1)

    def spend(self) -> None:
        if self.most is not None and next(self._begun) > self.most:
            raise UnfinishedError(
                f"reached the limit of {self.most:,} call{'s' * (self.most != 1)}"
            )


class CallLog:
    """A reply that it holds is never asked for again. Threads share it."""

    def __init__(
        self,
        earlier: Iterable[Call] = (),
        save: Callable[[int, Call], None] | None = None,
        time_limit: float | None = None,
        allowance: Allowance | None = None,
    ) -> None:
        self.allowance = allowance or Allowance()
        self.calls, self.time_limit, self._save = list(earlier), time_limit, save
        self._replies = {call[:4]: call.reply for call in self.calls}
        self._lock = threading.Lock()

    def reply_to(self, game: int, seat: int, move: int, prompt: str) -> str | None:
        return self._replies.get((game, seat, move, prompt))

    def add(self, call: Call) -> None:
        with self._lock:
            if self._save:
                self._save(len(self.calls), call)
            self.calls.append(call)
            self._replies[call[:4]] = call.reply
