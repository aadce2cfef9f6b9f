"""Playing one chunk of a match's games on a worker, whatever the agents do.

A chunk is the unit of work that is sent to a worker and kept in the journal. An agent that raises
or plays an illegal move is dealt with by `play`. This module deals with one that stops its worker,
by crashing it or by running over the time limit.
"""

import base64
import contextlib
import pickle
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.calls import CallLog
from p13agents.core.faults import Fault
from p13agents.core.game_records import GAME_RECORD, PlayedGames
from p13agents.core.play import play
from p13agents.core.policy import agent_rng
from p13agents.runner.worker import Caller, WorkerStoppedError
from p13agents.support.console import notice
from p13env import InputError, Rules

# Each stop costs a new process, or a whole time limit. An agent that stops its worker in more
# games of a chunk than these is given up on.
MOST_STOPS_IN_A_ROW = 5
MOST_STOPS = 25

_GLOBAL_SEED_LIMIT = 2**32  # `np.random.seed` takes nothing larger


class EncodedGames(NamedTuple):
    """The fields of `PlayedGames` in a form that the journal's JSON can hold."""

    records: str  # base64
    faults: list[tuple[Any, ...]]  # the fields of each
    seconds: list[float]
    moves: list[float]
    batch_fault: tuple[Any, ...] | None = None


def encode_games(played: PlayedGames) -> EncodedGames:
    """Return played games in a form that JSON can hold."""
    return EncodedGames(
        records=base64.b64encode(played.records.tobytes()).decode(),
        faults=[astuple(fault) for fault in played.faults],
        seconds=played.seconds.tolist(),
        moves=played.moves.tolist(),
        batch_fault=astuple(played.batch_fault) if played.batch_fault else None,
    )


def decode_games(fields: Sequence[Any]) -> PlayedGames:
    """Undo `encode_games`. The journal gives its fields back as a plain list."""
    encoded = EncodedGames(*fields)
    return PlayedGames(
        records=np.frombuffer(base64.b64decode(encoded.records), GAME_RECORD),
        faults=tuple(Fault(*fault) for fault in encoded.faults),
        seconds=np.array(encoded.seconds),
        moves=np.array(encoded.moves),
        batch_fault=Fault(*encoded.batch_fault) if encoded.batch_fault else None,
    )


def without_error_text(played: PlayedGames) -> PlayedGames:
    """Return played games with only what may be shared of their faults."""
    faults = tuple(replace(fault, private="") for fault in played.faults)
    return replace(played, faults=faults, batch_fault=None)


@dataclass(frozen=True)
class Chunk:
    """Consecutive games of one match, as a job for the runner.

    Attributes:
        key: The name of its result in the journal.
        lineup: The agent in each seat. One that can be pickled is given as its pickle, so that
            every chunk plays a fresh copy.
        rules: The rules of the games.
        decks: The cards of each game, one deck in each row.
        first: The index of its first game in the match.
        seed: The seed of the agents' random numbers.
        time_limit: The seconds that an agent may take over one call, or None for no limit.
        log: Where calls to language models are recorded, if the lineup has one.
    """

    key: str
    lineup: list[Agent | bytes]
    rules: Rules
    decks: np.ndarray
    first: int
    seed: int
    time_limit: float | None
    log: CallLog | None = None

    def run(self, worker: Caller) -> EncodedGames:
        """Play the games side by side, or one by one if an agent stops the worker.

        The answer has fewer games than the chunk if an agent was given up on. The last fault is
        then that agent's.
        """
        outcome = self._attempt(worker, known_fault=None)
        if isinstance(outcome, PlayedGames):
            return encode_games(outcome)
        return encode_games(self._play_one_by_one(worker).after_failed_batch(outcome))

    def _play_one_by_one(self, worker: Caller) -> PlayedGames:
        """Play each game alone, so that a stop costs only the game in which it happens."""
        games = []
        stops = 0
        stops_in_a_row = 0
        for index in range(len(self.decks)):
            single_game = replace(
                self, decks=self.decks[index : index + 1], first=self.first + index
            )
            outcome = single_game._attempt(worker, known_fault=None)
            if isinstance(outcome, Fault):
                stops += 1
                stops_in_a_row += 1
            else:
                stops_in_a_row = 0

            # The moves before a stop were lost with the worker, so they are played again.
            while isinstance(outcome, Fault):
                outcome = single_game._attempt(worker, known_fault=outcome)
            games.append(outcome)

            if stops > MOST_STOPS or stops_in_a_row > MOST_STOPS_IN_A_ROW:
                break
        return PlayedGames.joined(games)

    def _attempt(self, worker: Caller, known_fault: Fault | None) -> PlayedGames | Fault:
        """Play on the worker. Return the games, or the fault of the agent that stopped it."""
        try:
            return self._play_on(worker, known_fault)
        except WorkerStoppedError as stopped:
            stopped_by_agent = stopped.where is not None and not stopped.killed
            if stopped_by_agent:
                return self._fault_of(stopped)
            notice(f"a worker process died, and its games start again: {stopped.reason}")

        # The cause may have been outside, such as a lack of memory. A second stop is the agent's.
        try:
            return self._play_on(worker, known_fault)
        except WorkerStoppedError as stopped:
            return self._fault_of(stopped)

    def _fault_of(self, stopped: WorkerStoppedError) -> Fault:
        """Return the fault of the agent that was moving when the worker stopped."""
        if stopped.where is None:
            raise InputError(f"an agent {stopped.reason} before it was asked to move") from None
        _, move, seat = stopped.where
        return Fault(game=self.first, move=move, seat=seat, reason=stopped.reason)

    def _play_on(self, worker: Caller, known_fault: Fault | None) -> PlayedGames:
        """Have the worker play the games under the time limit, and wait for them."""
        encoded = worker.call(self._play_in_worker, known_fault, limit=self.time_limit)
        return decode_games(encoded)

    def _play_in_worker(self, known_fault: Fault | None) -> EncodedGames:
        """Load the agents and play. With a `known_fault`, play only up to its move."""
        try:
            lineup = [_unpickled(agent) for agent in self.lineup]
        except Exception as error:
            raise InputError(f"a worker cannot load an agent ({error!r}): try workers=0") from None
        with _seeded_global_generators(self.seed, self.first):
            played = play(
                lineup,
                self.rules,
                self.decks,
                seed=self.seed,
                first=self.first,
                known_fault=known_fault,
                log=self.log,
            )
        return encode_games(played)


def _unpickled(agent: Agent | bytes) -> Agent:
    """Return the agent that a pickle holds, or an agent as it is."""
    return pickle.loads(agent) if isinstance(agent, bytes) else agent


@contextlib.contextmanager
def _seeded_global_generators(seed: int, first_game: int) -> Iterator[None]:
    """Seed Python's, numpy's and torch's global generators for a chunk, and restore them after.

    An agent that draws from them then plays the same games, whichever worker gets the chunk.
    """
    chunk_seed = int(agent_rng(seed, first_game).integers(_GLOBAL_SEED_LIMIT))
    with contextlib.ExitStack() as on_exit:
        on_exit.callback(random.setstate, random.getstate())
        random.seed(chunk_seed)

        on_exit.callback(np.random.set_state, np.random.get_state())
        np.random.seed(chunk_seed)

        torch = sys.modules.get("torch")  # an agent that uses torch has imported it
        if torch is not None:
            on_exit.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(chunk_seed)
        yield
