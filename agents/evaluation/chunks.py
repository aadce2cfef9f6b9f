"""One chunk of a match's games, played on a worker whatever the agents do."""

import base64
import contextlib
import pickle
import random
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from p13env import InputError, Rules

from ..playing.many_games import RESULT, Fault, Watcher, play_games
from ..playing.player import Player
from ..runner.worker import Caller, WorkerStoppedError, mark, unmark
from ..support.console import notice
from ..support.protocol import agent_rng

# Each stop costs a new process, or a whole time limit. Past these, an agent is given up on.
MOST_STOPS_IN_A_ROW, MOST_STOPS = 5, 25

Played = dict[str, Any]  # as JSON, for the journal


def results_of(played: Played) -> np.ndarray:
    return np.frombuffer(base64.b64decode(played["results"]), RESULT)


class _Recorder(Watcher):
    def __init__(self, watched: list[bool]) -> None:
        self._watched = watched
        self.seconds, self.moves = [0.0] * 4, [0] * 4
        self.calls: list[tuple[int, dict[str, Any]]] = []
        self._began: float | None = None

    def asking(self, game: int, move: int, seat: int) -> None:
        if self._watched[seat]:
            mark(game, move, seat)
        self._began = self._began or time.perf_counter()

    def answered(self, seat: int, moves: int) -> None:
        self.seconds[seat] += time.perf_counter() - (self._began or 0)
        self.moves[seat] += moves
        self._began = None
        unmark()

    def finished(self, players: list[Player]) -> None:
        for seat, player in enumerate(players):
            for game, calls in player.transcripts().items():
                self.calls += [(game, call | {"seat": seat}) for call in calls]


@dataclass
class Chunk:
    key: str
    lineup: list[Any]  # each seat's agent, packed if it can be
    watched: list[bool]  # by seat. Our own agents have no time limit: they may be compiling
    rules: Rules
    decks: np.ndarray
    first_game: int
    seed: int
    time_limit: float | None

    def run(self, worker: Caller) -> Played:
        """All games side by side. If an agent stops its worker, one after the other instead."""
        played = self._try(worker, [])
        if not isinstance(played, Fault):
            return played
        parts: list[Played] = []
        stops: list[Fault] = []
        for game in range(len(self.decks)):
            single = replace(self, decks=self.decks[game:][:1], first_game=self.first_game + game)
            faults: list[Fault] = []
            while isinstance(played := single._try(worker, faults), Fault):
                faults = [played]  # the game again, up to that move
            parts.append(played)
            stops += [fault._replace(game=game) for fault in faults]
            in_a_row = [s for s in stops if s.game >= game - MOST_STOPS_IN_A_ROW]
            if len(stops) > MOST_STOPS or len(in_a_row) > MOST_STOPS_IN_A_ROW:
                reason = f"was not asked, having stopped its worker in {len(stops)} games"
                return _joined(parts) | {"given_up": [stops[-1].seat, reason]}
        return _joined(parts)

    def _try(self, worker: Caller, faults: list[Fault]) -> Played | Fault:
        for is_last_try in (False, True):
            try:
                return dict(worker.call(self.play, faults, limit=self.time_limit))
            except WorkerStoppedError as stopped:
                if is_last_try or (stopped.where and not stopped.killed):
                    where, reason = stopped.where, stopped.reason
                    break
                notice(f"a worker process died, and its games start again: {stopped.reason}")
        if where is None:
            raise InputError(f"an agent {reason} before it was asked to move")
        return Fault(0, where[1], where[2], reason)

    def play(self, known_faults: list[Fault]) -> Played:
        try:
            lineup = [pickle.loads(a) if isinstance(a, bytes) else a for a in self.lineup]
        except Exception as error:
            raise InputError(f"a worker cannot load an agent ({error!r}): try workers=0") from None
        record = _Recorder(self.watched)
        with _shared_generators_seeded(self.seed, self.first_game):
            results, faults = play_games(
                lineup, self.rules, self.decks, self.seed, self.first_game, record, known_faults
            )
        return {
            "results": base64.b64encode(results.tobytes()).decode(),
            "faults": [list(fault) for fault in faults],
            "calls": record.calls,
            "seconds": record.seconds,
            "moves": record.moves,
        }


def _joined(games: list[Played]) -> Played:
    results = np.concatenate([results_of(played) for played in games])
    joined: Played = {"results": base64.b64encode(results.tobytes()).decode()}
    for name in ("faults", "calls"):  # each begins with its game's number
        joined[name] = [[n, *rest] for n, played in enumerate(games) for _, *rest in played[name]]
    for name in ("seconds", "moves"):
        joined[name] = np.sum([played[name] for played in games], 0).tolist()
    return joined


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
