"""Playing a batch of deals to their ends."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from p13env.engine.layout import ACTIONS
from p13env.game.tables import Tables
from p13env.plain.variant import Rules

from ..support.protocol import agent_rng
from .player import Player

MOST_MOVES = 52
RESULT = np.dtype(
    [
        ("winners", np.uint8),  # a set of seats
        ("score", np.uint16),
        ("cards_left", np.uint8),
        ("steps", np.uint8),
        ("actions", np.uint8, MOST_MOVES),
    ]
)


class Fault(NamedTuple):
    """An agent failed to move. Its game stops there."""

    game: int
    move: int  # counted from 1
    seat: int
    reason: str
    traceback: str = ""  # where the user's own code raised


class Watcher:
    """Told of each call into an agent."""

    def asking(self, game: int, move: int, seat: int) -> None: ...

    def answered(self, seat: int, moves: int) -> None: ...

    def finished(self, players: list[Player]) -> None: ...


def play_games(
    lineup: Sequence[Any],
    rules: Rules,
    decks: np.ndarray,
    seed: int = 0,
    first_game: int = 0,
    watcher: Watcher | None = None,
    known_faults: Iterable[Fault] = (),
) -> tuple[np.ndarray, list[Fault]]:
    """`lineup` has an agent for each seat. At a known fault the agent is not asked again."""
    watcher = watcher or Watcher()
    tables, results = Tables(rules, len(decks)), np.zeros(len(decks), RESULT)
    tables.deal(np.arange(len(decks)), decks)
    faults = list(known_faults)
    stops_at = np.full(len(decks), MOST_MOVES + 1)
    for fault in faults:
        stops_at[fault.game] = fault.move
    move = 0

    def player_for(seat: int) -> Player:
        announce: Callable[[int], None] = lambda game: watcher.asking(game, move, seat)  # noqa: E731
        rng_for_game = lambda game: agent_rng(seed, first_game + game, seat)  # noqa: E731
        return Player(lineup[seat], rng_for_game, announce)

    players = [player_for(seat) for seat in range(rules.players)]
    for move in range(1, MOST_MOVES + 1):
        to_move = np.where(
            (tables.games["legal"] != 0) & (move < stops_at), tables.games["seat"], 9
        )
        for seat, player in enumerate(players):
            games = np.flatnonzero(to_move == seat)
            if not len(games):
                continue
            actions, failed = player.choose(games, *tables.observe(games, np.float32))
            watcher.answered(seat, len(games))
            for row, reason in failed.items():
                game = int(games[row])
                faults.append(Fault(game, move, seat, reason, player.tracebacks.get(game, "")))
                stops_at[game] = move
            played = stops_at[games] > move
            games, actions = games[played], actions[played]
            tables.play(games, actions)
            results["actions"][games, move - 1], results["steps"][games] = actions, move
    watcher.finished(players)
    _note_the_ends(tables, results)
    return results, sorted(faults)


def _note_the_ends(tables: Tables, results: np.ndarray) -> None:
    for name in ("winners", "score", "cards_left"):
        results[name] = tables.games[name]


def replay_games(
    rules: Rules, decks: np.ndarray, results: np.ndarray, by_place: bool = False
) -> np.ndarray:
    """Play the actions in `results`, and fill in the rest. Returns each move's legal set.

    With `by_place`, each action is given as its place among the legal ones, and is replaced.
    """
    tables, legal = Tables(rules, len(decks)), np.zeros((len(decks), MOST_MOVES), np.int64)
    tables.deal(np.arange(len(decks)), decks)
    for move in range(MOST_MOVES):
        games = np.flatnonzero(results["steps"] > move)
        legal[games, move] = allowed = tables.games["legal"][games]
        actions = results["actions"][games, move]
        if by_place:
            for place in range(actions.max(initial=0)):
                allowed &= allowed - (actions > place)  # drops the lowest
            results["actions"][games, move] = actions = np.bitwise_count((allowed & -allowed) - 1)
        if (actions >= ACTIONS).any() or (tables.play(games, actions) < 0).any():
            raise ValueError(f"move {move + 1} of a game is not legal")
    _note_the_ends(tables, results)
    return legal
