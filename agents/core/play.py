"""The one loop that plays games, for evaluations, tournaments, exports, GIFs and validation.

It steps a batch of games together, so that an agent can answer many positions in one call. An agent
that fails to give a legal move ends only the game in which it failed, and that is recorded as a
`Fault`.
"""

import time
from collections.abc import Sequence

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.asking import ask
from p13agents.core.calls import CallLog, UnfinishedError
from p13agents.core.faults import Fault, fault_of
from p13agents.core.game_records import (
    GAME_RECORD,
    MAX_MOVES,
    PlayedGames,
    deal_tables,
    record_outcomes,
)
from p13agents.core.policy import BatchContext, Policy, Turn, agent_rng
from p13agents.runner.heartbeat import start_timed_call, stop_timed_call
from p13env import Rules

_NOBODY = 9  # stands for the seat to move in a game that has ended; it is above every real seat


def play(
    lineup: Sequence[Agent],
    rules: Rules,
    decks: np.ndarray,
    seed: int = 0,
    first: int = 0,
    known_fault: Fault | None = None,
    log: CallLog | None = None,
) -> PlayedGames:
    """Play a game on each deck.

    Args:
        lineup: An agent for each seat.
        rules: The rules of the games.
        decks: Each game's cards, of shape (n, 52).
        seed: The seed of the agents' random numbers.
        first: The number of the first game. The games' numbers appear in faults and in the log,
            and are part of the agents' seeds.
        known_fault: A fault that has happened before, such as a crash of the process. Play stops
            just before its move, so that it does not happen again, and it is reported as given.
        log: Where the calls to language models are recorded.

    Returns:
        The games' records, the faults, and the time that each seat took.

    Raises:
        UnfinishedError: If a language model cannot be called any more.
    """
    try:
        loop = _PlayLoop(lineup, rules, decks, seed=seed, first_game=first, log=log)
        return loop.run(known_fault)
    except _BatchError as error:
        batch_fault = error.fault

    # An agent raised for a whole turn. Playing each game alone shows in which games it fails.
    single_games = []
    for game, deck in enumerate(decks, first):
        single_games.append(play(lineup, rules, deck[None], seed=seed, first=game, log=log))
    return PlayedGames.joined(single_games).after_failed_batch(batch_fault)


class _BatchError(Exception):
    """An agent raised an exception in a batch of several games, and any of them may be why."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


class _PlayLoop:
    """A batch of games while it is being played. The arguments are those of `play`."""

    def __init__(
        self,
        lineup: Sequence[Agent],
        rules: Rules,
        decks: np.ndarray,
        *,
        seed: int,
        first_game: int,
        log: CallLog | None,
    ) -> None:
        self._lineup = lineup
        self._players = rules.players
        self._seed = seed
        self._first_game = first_game
        self._log = log

        self._count = len(decks)
        self._tables = deal_tables(rules, decks)
        self._move = 0  # the move that is being asked for in every game, counted from 1
        self._policies: dict[int, Policy] = {}  # by seat
        self._has_no_fault = np.ones(self._count, bool)
        self._awaits_first_move = np.ones((rules.players, self._count), bool)

        self._records = np.zeros(self._count, GAME_RECORD)
        self._faults: list[Fault] = []
        self._seconds_by_seat = np.zeros(rules.players)
        self._moves_by_seat = np.zeros(rules.players)

    def run(self, known_fault: Fault | None) -> PlayedGames:
        """Make one move in every game at a time, until all have ended."""
        last_move = MAX_MOVES
        if known_fault is not None:
            self._faults.append(known_fault)
            last_move = known_fault.move - 1

        for move in range(1, last_move + 1):
            self._move = move
            seats_to_move = self._seats_to_move()
            all_have_ended = seats_to_move.min(initial=_NOBODY) == _NOBODY
            if all_have_ended:
                break
            for seat in range(self._players):
                games = np.flatnonzero(seats_to_move == seat)
                if len(games) > 0:
                    self._play_turn(seat, games)

        record_outcomes(self._records, self._tables)
        self._faults.sort(key=lambda fault: fault.game)
        return PlayedGames(
            records=self._records,
            faults=tuple(self._faults),
            seconds=self._seconds_by_seat,
            moves=self._moves_by_seat,
        )

    def _seats_to_move(self) -> np.ndarray:
        """Return each game's seat to move, or `_NOBODY` where the game has ended."""
        games = self._tables.games
        has_legal_action = games["legal"] != 0
        return np.where(self._has_no_fault & has_legal_action, games["seat"], _NOBODY)

    def _play_turn(self, seat: int, games: np.ndarray) -> None:
        """Ask one seat's agent for a move in each of these games, and play the legal ones."""
        observations, masks = self._tables.observe(games, np.float32)
        turn = Turn(games, observations, masks, are_new=self._awaits_first_move[seat, games])
        self._awaits_first_move[seat, games] = False

        started_at = time.perf_counter()
        actions, errors = self._ask_agent(seat, turn)
        self._seconds_by_seat[seat] += time.perf_counter() - started_at
        self._moves_by_seat[seat] += len(games)

        for row, error in errors.items():
            game = int(games[row])
            self._faults.append(fault_of(error, self._first_game + game, self._move, seat))
            self._has_no_fault[game] = False

        has_action = self._has_no_fault[games]
        games = games[has_action]
        actions = actions[has_action]
        self._tables.play(games, actions)
        self._records["actions"][games, self._move - 1] = actions
        self._records["steps"][games] = self._move

    def _ask_agent(self, seat: int, turn: Turn) -> tuple[np.ndarray, dict[int, BaseException]]:
        """Return the actions and the errors by row, as `ask` does, whatever the agent raises."""
        try:
            # An agent is started at its first move, so that a failure to start is a fault too.
            if seat not in self._policies:
                self._policies[seat] = self._start_agent(seat)
            return ask(self._policies[seat], turn)
        except (KeyboardInterrupt, UnfinishedError):
            raise
        except BaseException as error:
            if self._count > 1:
                raise _BatchError(fault_of(error, self._first_game, self._move, seat)) from error
            return np.zeros(1, np.int64), {0: error}
        finally:
            stop_timed_call()

    def _start_agent(self, seat: int) -> Policy:
        """Return the policy of the agent in this seat."""
        agent = self._lineup[seat]

        def rng_for_game(game: int) -> np.random.Generator:
            return agent_rng(self._seed, self._first_game + game, seat)

        def start_time_limit() -> None:
            # The built-in agents have no time limit, since they may be compiling.
            if agent.runs_users_code:
                start_timed_call(self._move, seat)

        context = BatchContext(
            count=self._count,
            rng=rng_for_game,
            in_step=self._players == 1,
            first=self._first_game,
            seat=seat,
            log=self._log,
            before_a_call=start_time_limit,
        )
        return agent.start(context)
