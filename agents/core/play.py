"""The one loop that plays games, for evaluations, tournaments, exports, GIFs and validation."""

import contextlib
import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from p13agents.core.agent import Agent, BatchContext, Policy, Turn, agent_rng, one_per_game
from p13agents.core.calls import CallLog, UnfinishedError
from p13agents.core.faults import Fault, NoMoveError, describe_error, fault_of
from p13agents.runner.worker import mark, unmark
from p13env import InputError, Rules, State
from p13env.toolkit.game import Tables, as_action
from p13env.toolkit.layout import ACTIONS

MAX_MOVES = 52
GAME_RECORD = np.dtype(
    [
        ("winners", np.uint8),  # a set of seats
        ("score", np.uint16),
        ("cards_left", np.uint8),
        ("steps", np.uint8),
        ("actions", np.uint8, MAX_MOVES),
    ]
)
_NOBODY = 9  # in place of the seat to move


@dataclass(frozen=True)
class PlayedGames:
    records: np.ndarray  # a RECORD for each game
    faults: tuple[Fault, ...]
    seconds: np.ndarray  # by seat
    moves: np.ndarray

    @staticmethod
    def joined(parts: Sequence["PlayedGames"]) -> "PlayedGames":
        return PlayedGames(
            np.concatenate([part.records for part in parts]),
            tuple(fault for part in parts for fault in part.faults),
            np.sum([part.seconds for part in parts], 0),
            np.sum([part.moves for part in parts], 0),
        )


def play(
    lineup: Sequence[Agent],
    rules: Rules,
    decks: np.ndarray,
    seed: int = 0,
    first: int = 0,
    known_fault: Fault | None = None,
    log: CallLog | None = None,
) -> PlayedGames:
    """Play the games numbered from `first`, with an agent for each seat.

    A `known_fault` ends every game at its move, where the agent is not asked.
    """
    with contextlib.suppress(_BatchError):
        return _side_by_side(lineup, rules, decks, seed, first, known_fault, log)
    # Which game the agent failed in shows when each is played alone.
    games = enumerate(decks[:, None], first)
    return PlayedGames.joined([play(lineup, rules, deck, seed, n, None, log) for n, deck in games])


class _BatchError(Exception):
    pass


def _side_by_side(
    lineup: Sequence[Agent],
    rules: Rules,
    decks: np.ndarray,
    seed: int,
    first: int,
    known_fault: Fault | None,
    log: CallLog | None,
) -> PlayedGames:
    count = len(decks)
    tables, records = _dealt(rules, decks), np.zeros(count, GAME_RECORD)
    faults = [known_fault] if known_fault else []
    is_live, are_new = np.ones(count, bool), np.ones((rules.players, count), bool)
    seconds, moves = np.zeros((2, rules.players))

    @functools.cache
    def policy_of(seat: int) -> Policy:
        def before_a_call() -> None:
            if lineup[seat].runs_users_code:  # ours have no time limit: they may be compiling
                mark(0, move, seat)

        rng = lambda game: agent_rng(seed, first + game, seat)  # noqa: E731
        batch = BatchContext(count, rng, rules.players == 1, first, seat, log, before_a_call)
        return lineup[seat].start(batch)

    for move in range(1, known_fault.move if known_fault else MAX_MOVES + 1):
        to_move = np.where(is_live & (tables.games["legal"] != 0), tables.games["seat"], _NOBODY)
        if to_move.min(initial=_NOBODY) == _NOBODY:
            break
        for seat in range(rules.players):
            if not len(games := np.flatnonzero(to_move == seat)):
                continue
            turn = Turn(games, *tables.observe(games, np.float32), are_new[seat, games])
            are_new[seat, games], began = False, time.perf_counter()
            try:
                actions, errors = _ask(policy_of(seat), turn)
            except (KeyboardInterrupt, UnfinishedError):
                raise
            except BaseException as error:
                if count > 1:
                    raise _BatchError from error
                actions, errors = np.zeros(1, np.int64), {0: error}
            finally:
                unmark()
            seconds[seat] += time.perf_counter() - began
            moves[seat] += len(games)
            for row, failure in errors.items():
                faults.append(fault_of(failure, first + int(games[row]), move, seat))
                is_live[games[row]] = False
            games, actions = games[is_live[games]], actions[is_live[games]]
            tables.play(games, actions)
            records["actions"][games, move - 1], records["steps"][games] = actions, move
    faults.sort(key=lambda fault: fault.game)
    return PlayedGames(_with_ends(records, tables), tuple(faults), seconds, moves)


def _ask(policy: Policy, turn: Turn) -> tuple[np.ndarray, dict[int, BaseException]]:
    """A legal action for each game, or by row the reason why the agent gave none."""
    count = len(turn.games)
    answers = one_per_game(policy(turn._replace(masks=turn.masks.copy())), count)
    if isinstance(answers, np.ndarray) and answers.shape == (count,) and answers.dtype.kind in "iu":
        are_actions = answers.min() >= 0 and answers.max() < ACTIONS
        if are_actions and turn.masks[np.arange(count), answers].all():
            return answers, {}
    actions, errors = np.zeros(count, np.int64), dict[int, BaseException]()
    for row, answer in enumerate(answers):
        if isinstance(answer, BaseException):
            errors[row] = answer
            continue
        try:
            actions[row] = action = as_action(answer)
            if not turn.masks[row, action]:
                errors[row] = NoMoveError(f"played the masked action {action}")
        except Exception as error:
            shown = answer if isinstance(answer, int | np.integer | None) else type(answer).__name__
            errors[row] = NoMoveError(f"returned {shown}, which is not an action")
            errors[row].__cause__ = error
    return actions, errors


def ask_or_raise(policy: Policy, turn: Turn, name: str) -> np.ndarray:
    """For games that are no evaluation's, and cannot go on without this agent."""
    try:
        actions, errors = _ask(policy, turn)
    except (Exception, SystemExit) as error:
        errors = {0: error}
    for failure in errors.values():
        raise InputError(f"{name} {describe_error(failure)}") from failure
    return actions


class Player:
    """An agent in one game that something else runs, from whichever position it is first shown."""

    def __init__(self, agent: Agent, name: str, seat: int = 0) -> None:
        self._policy = agent.start(
            BatchContext(1, lambda game: agent_rng(0, game, seat), seat=seat)
        )
        self._tracked, self._name, self._is_new = agent.tracked, name, True

    def move(self, state: State) -> int:
        # In mid-game, the tracker is told what it would have kept.
        seen = state.observation(sight="standard") if self._tracked else state.seat_observation()
        is_new, self._is_new = np.array([self._is_new]), False
        turn = Turn(np.zeros(1, np.int64), seen[None], state.mask()[None], is_new)
        return int(ask_or_raise(self._policy, turn, self._name)[0])


def replay(
    rules: Rules, decks: np.ndarray, stored: np.ndarray, by_place: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Whole records from their steps and actions, and the set of legal actions at each move.

    With `by_place`, each action is given as its place among the legal ones.
    """
    tables, records = _dealt(rules, decks), stored.copy()
    records["actions"], legal = tables.replay(stored["steps"], stored["actions"], by_place)
    return _with_ends(records, tables), legal


def _dealt(rules: Rules, decks: np.ndarray) -> Tables:
    tables = Tables(rules, len(decks))
    tables.deal(np.arange(len(decks)), decks)
    return tables


def _with_ends(records: np.ndarray, tables: Tables) -> np.ndarray:
    for name in ("winners", "score", "cards_left"):
        records[name] = tables.games[name]
    return records
