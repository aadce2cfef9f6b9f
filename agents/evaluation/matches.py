"""Playing lineups of agents through the runner, whatever the agents do."""

import base64
import contextlib
import pickle
import random
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from p13env.plain.variant import Rules
from p13env.support.errors import InputError

from ..playing.many_games import RESULT, Fault, Watcher, play_games
from ..playing.player import WHOLE_BATCH
from ..runner import Runner
from ..runner.executors import InProcess
from ..runner.journal import key_of
from ..runner.worker import Caller, WorkerStoppedError, mark, unmark
from ..support.console import Bar, notice
from ..support.protocol import agent_rng
from .contestants import Member
from .deals import Deals

CHUNK = 250
# An agent that hangs or crashes in every game would otherwise take a time limit for each.
_STOPS_IN_A_ROW = 5
GIVEN_UP = f"was not asked, having stopped its worker in {_STOPS_IN_A_ROW} games in a row"


@dataclass
class Match:
    """One lineup's games on all the deals."""

    lineup: Sequence[Member]
    focus: int = 0  # the seat whose games these are in games.csv
    results: np.ndarray = field(default_factory=lambda: np.zeros(0, RESULT))
    faults: dict[int, Fault] = field(default_factory=dict)
    seconds: np.ndarray = field(default_factory=lambda: np.zeros(4))  # by seat
    moves: np.ndarray = field(default_factory=lambda: np.zeros(4))

    def won(self, seat: int = 0) -> np.ndarray:
        return np.asarray(self.results["winners"] >> seat & 1 == 1)

    def actions(self, game: int) -> list[int]:
        return list(self.results["actions"][game, : self.results["steps"][game]].tolist())


def by_label(matches: list[Match]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for number, match in enumerate(matches):
        groups.setdefault(match.lineup[0].label, []).append(number)
    return groups


class _Stopwatch(Watcher):
    def __init__(self, watched: list[bool]) -> None:
        self._watched = watched
        self.seconds, self.moves = [0.0] * 4, [0] * 4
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


@dataclass
class _Chunk:
    key: str
    lineup: list[Any]  # each seat's agent, packed if it can be
    watched: list[bool]  # by seat. Our own agents have no time limit: they may be compiling
    rules: Rules
    decks: np.ndarray
    first_game: int
    seed: int
    time_limit: float | None
    given_up_on: list[int]  # the seat, if any; shared by a match's chunks on this machine

    def run(self, worker: Caller) -> dict[str, Any]:
        """Play the chunk. When an agent stops its worker, play it again without that move."""
        faults: list[Fault] = []
        one_at_a_time, suspect = False, None
        while True:
            if self.given_up_on:
                known = {fault.game for fault in faults}
                skipped = [game for game in range(len(self.decks)) if game not in known]
                faults += [Fault(game, 1, self.given_up_on[0], GIVEN_UP) for game in skipped]
            try:
                return dict(worker.call(self.play, faults, one_at_a_time, limit=self.time_limit))
            except WorkerStoppedError as stopped:
                if stopped.killed and suspect != [stopped.where]:
                    # It may have been killed from outside: blame needs the same place twice.
                    notice(f"a worker process died, and its games start again: {stopped.reason}")
                    suspect = [stopped.where]
                elif stopped.where is None:
                    raise InputError(
                        f"an agent {stopped.reason} before it was asked to move"
                    ) from None
                elif stopped.where[0] == WHOLE_BATCH:
                    one_at_a_time = True
                else:
                    faults.append(Fault(*stopped.where, stopped.reason))
                    if _in_a_row(faults) and not self.given_up_on:
                        self.given_up_on.append(faults[-1].seat)

    def play(self, known_faults: list[Fault], one_at_a_time: bool) -> dict[str, Any]:
        try:
            lineup = [pickle.loads(a) if isinstance(a, bytes) else a for a in self.lineup]
        except Exception as error:
            raise InputError(f"a worker cannot load an agent ({error!r}): try workers=0") from None
        watch = _Stopwatch(self.watched)
        with _shared_generators_seeded(self.seed, self.first_game):
            results, faults = play_games(
                lineup, self.rules, self.decks, self.seed, self.first_game,
                watch, known_faults, one_at_a_time,
            )  # fmt: skip
        return {
            "results": base64.b64encode(results.tobytes()).decode(),
            "faults": [list(fault) for fault in faults],
            "seconds": watch.seconds,
            "moves": watch.moves,
        }


def _in_a_row(faults: list[Fault]) -> bool:
    games = [fault.game for fault in faults[-_STOPS_IN_A_ROW:]]
    return games == list(range(games[0], games[0] + _STOPS_IN_A_ROW))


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


def play_match(
    match: Match,
    deals: Deals,
    rules: Rules,
    seed: int,
    time_limit: float | None,
    runner: Runner,
    bar: Bar,
) -> None:
    lineup = [member.packed or member.entry.agent for member in match.lineup]
    watched = [not member.entry.is_ours for member in match.lineup]
    prints = [member.fingerprint for member in match.lineup]
    seed, given_up_on = seed + match.lineup[match.focus].run, list[int]()

    def chunks() -> Iterator[_Chunk]:
        for start, decks in deals.chunks(CHUNK):
            key = key_of("play", prints, rules, decks.tobytes(), start, seed, time_limit)
            yield _Chunk(key, lineup, watched, rules, decks, start, seed, time_limit, given_up_on)

    travels = all(member.packed for member in match.lineup)
    match.results = np.zeros(len(deals), RESULT)
    status = " v ".join(dict.fromkeys(member.label for member in match.lineup))
    for number, played in enumerate(runner.map(chunks(), None if travels else InProcess())):
        start, results = number * CHUNK, np.frombuffer(base64.b64decode(played["results"]), RESULT)
        match.results[start : start + len(results)] = results
        for game, *rest in played["faults"]:
            match.faults[start + game] = Fault(start + game, *rest)
        match.seconds += played["seconds"]
        match.moves += played["moves"]
        bar.advance(len(results), status)
