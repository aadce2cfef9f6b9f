"""Game records: the compact form in which played games are held and stored.

A record is one element of a NumPy array of the dtype `GAME_RECORD`. It holds a game's actions and
how the game ended. Together with the deal, that is enough to play the game again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from p13agents.core.faults import Fault
from p13env import Rules
from p13env.toolkit.game import Tables

MAX_MOVES = 52  # no game is longer
GAME_RECORD = np.dtype(
    [
        ("winners", np.uint8),  # bit i is set if seat i won
        ("score", np.uint16),
        ("cards_left", np.uint8),
        ("steps", np.uint8),  # the number of moves that were made
        ("actions", np.uint8, MAX_MOVES),  # only the first `steps` of them count
    ]
)
_OUTCOME_FIELDS = ("winners", "score", "cards_left")


@dataclass(frozen=True)
class PlayedGames:
    """The outcome of playing a batch of games.

    Attributes:
        records: A `GAME_RECORD` for each game.
        faults: The agents' failures to move, in the order of their games.
        seconds: For each seat, the time that its agent took over all its moves.
        moves: For each seat, the number of moves that its agent was asked for.
        batch_fault: An agent's failure in the whole batch that it did not repeat when the games
            were played one at a time, if there was one. It lost no game.
    """

    records: np.ndarray
    faults: tuple[Fault, ...]
    seconds: np.ndarray
    moves: np.ndarray
    batch_fault: Fault | None = None

    def after_failed_batch(self, fault: Fault) -> "PlayedGames":
        """Note on games that were played one at a time the fault that had ended their batch."""
        was_repeated = any(single.reason == fault.reason for single in self.faults)
        return self if was_repeated else replace(self, batch_fault=fault)

    @staticmethod
    def joined(parts: Sequence["PlayedGames"]) -> "PlayedGames":
        """Join consecutive batches into one."""
        faults: list[Fault] = []
        for part in parts:
            faults += part.faults
        return PlayedGames(
            records=np.concatenate([part.records for part in parts]),
            faults=tuple(faults),
            seconds=np.sum([part.seconds for part in parts], axis=0),
            moves=np.sum([part.moves for part in parts], axis=0),
        )


def replay(
    rules: Rules, decks: np.ndarray, stored: np.ndarray, by_place: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Play stored games again, to work out how they ended.

    Args:
        rules: The rules of the games.
        decks: Each game's cards, of shape (n, 52).
        stored: Each game's record, of which only `steps` and `actions` are read.
        by_place: Whether each stored action is given as its index among the legal actions.

    Returns:
        The complete records, and the legal actions before each move. Those have shape
        (n, MAX_MOVES), and each is an integer in which bit i is set if action i was legal.

    Raises:
        ValueError: If a game is too long, or one of its moves is not legal.
    """
    tables = deal_tables(rules, decks)
    actions, legal_actions = tables.replay(stored["steps"], stored["actions"], by_place)
    records = stored.copy()
    records["actions"] = actions
    record_outcomes(records, tables)
    return records, legal_actions


def records_of_actions(
    rules: Rules, decks: np.ndarray, actions_by_game: Sequence[Sequence[int]]
) -> np.ndarray:
    """Return the complete record of each game, given its deck and its actions.

    Raises:
        ValueError: If a game is too long, or one of its moves is not legal.
    """
    moves = np.zeros(len(actions_by_game), GAME_RECORD)
    for game, actions in enumerate(actions_by_game):
        moves["steps"][game] = len(actions)
        moves["actions"][game, : len(actions)] = actions
    records, _ = replay(rules, decks, moves)
    return records


def deal_tables(rules: Rules, decks: np.ndarray) -> Tables:
    """Return a batch of new games, one for each deck."""
    tables = Tables(rules, len(decks))
    tables.deal(np.arange(len(decks)), decks)
    return tables


def record_outcomes(records: np.ndarray, tables: Tables) -> None:
    """Write the winners, the score and the cards left of each game into its record."""
    for name in _OUTCOME_FIELDS:
        records[name] = tables.games[name]
