"""One chunk of a match's games, played on a worker whatever the agents do."""

import base64
import contextlib
import pickle
import random
import sys
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from p13agents.core.agent import Agent, agent_rng
from p13agents.core.calls import CallLog
from p13agents.core.faults import Fault
from p13agents.core.play import GAME_RECORD, PlayedGames, play
from p13agents.runner.worker import Caller, WorkerStoppedError
from p13agents.support.console import notice
from p13env import InputError, Rules

# Each stop costs a new process, or a whole time limit. Past these, an agent is given up on.
MOST_STOPS_IN_A_ROW, MOST_STOPS = 5, 25


@dataclass(frozen=True)
class Chunk:
    key: str
    lineup: list[Agent | bytes]  # packed, where the chunk gets a copy
    rules: Rules
    decks: np.ndarray
    first: int
    seed: int
    time_limit: float | None
    log: CallLog | None

    def run(self, worker: Caller) -> list[Any]:
        """All games side by side. If an agent stops its worker, one after the other instead.

        The answer has fewer games than the chunk if the agent of its last fault was given up on.
        """
        played = self._try(worker, None)
        if isinstance(played, PlayedGames):
            return _as_json(played)
        parts, stops = [], []
        for game, deck in enumerate(self.decks[:, None], self.first):
            single, fault = replace(self, decks=deck, first=game), None
            while isinstance(played := single._try(worker, fault), Fault):
                fault = played  # the game again, up to that move
            parts.append(played)
            stops += [game] * bool(fault)
            in_a_row = sum(stop >= game - MOST_STOPS_IN_A_ROW for stop in stops)
            if len(stops) > MOST_STOPS or in_a_row > MOST_STOPS_IN_A_ROW:
                break
        return _as_json(PlayedGames.joined(parts))

    def _try(self, worker: Caller, fault: Fault | None) -> PlayedGames | Fault:
        for is_last_try in (False, True):
            try:
                return from_json(worker.call(self._play, fault, limit=self.time_limit))
            except WorkerStoppedError as stopped:
                if is_last_try or (stopped.where and not stopped.killed):
                    where, reason = stopped.where, stopped.reason
                    break
                notice(f"a worker process died, and its games start again: {stopped.reason}")
        if where is None:
            raise InputError(f"an agent {reason} before it was asked to move")
        return Fault(self.first, where[1], where[2], reason)

    def _play(self, fault: Fault | None) -> list[Any]:
        try:
            lineup = [pickle.loads(a) if isinstance(a, bytes) else a for a in self.lineup]
        except Exception as error:
            raise InputError(f"a worker cannot load an agent ({error!r}): try workers=0") from None
        with _shared_generators_seeded(self.seed, self.first):
            return _as_json(
                play(lineup, self.rules, self.decks, self.seed, self.first, fault, self.log)
            )


def _as_json(played: PlayedGames) -> list[Any]:
    records, faults = (
        base64.b64encode(played.records.tobytes()).decode(),
        map(astuple, played.faults),
    )
    return [records, list(faults), played.seconds.tolist(), played.moves.tolist()]


def from_json(stored: list[Any]) -> PlayedGames:
    records, faults, *by_seat = stored
    games = np.frombuffer(base64.b64decode(records), GAME_RECORD)
    return PlayedGames(games, tuple(Fault(*fault) for fault in faults), *map(np.array, by_seat))


@contextlib.contextmanager
def _shared_generators_seeded(seed: int, first_game: int) -> Iterator[None]:
    """For agents that draw from the global generators, so that workers do not change results."""
    number = int(agent_rng(seed, first_game).integers(2**32))
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(number)
        np.random.seed(number)
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng([]))
            torch.default_generator.manual_seed(number)
        yield
