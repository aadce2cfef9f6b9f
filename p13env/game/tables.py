"""Many bare games of any number of players, for evaluation and for training at a table."""

import numpy as np
from numpy.typing import DTypeLike

from p13env.engine.bare_games import deal_games, observe_many, play_many, replay_many
from p13env.engine.game import GAME
from p13env.engine.layout import ACTIONS
from p13env.game.state import State
from p13env.plain.variant import Rules, new_games


class Tables:
    """`which` is always an int64 array of table numbers."""

    def __init__(self, rules: Rules, count: int) -> None:
        self.rules = rules
        self._memory = new_games(rules, count)

    @property
    def games(self) -> np.ndarray:
        return self._memory.view(GAME)

    def deal(self, which: np.ndarray, decks: np.ndarray) -> None:
        deal_games(self._memory, which, decks)

    def observe(
        self, which: np.ndarray, dtype: DTypeLike, seats: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What these seats (by default those to move) see, and the masks of those to move."""
        observations = np.empty((len(which), self.rules.observation_size), dtype)
        masks = np.empty((len(which), ACTIONS), np.int8)
        seats = self.games["seat"][which] if seats is None else seats
        observe_many(self._memory, which, seats.astype(np.int64), observations, masks)
        return observations, masks

    def play(
        self, which: np.ndarray, actions: np.ndarray, counts_points: bool = True
    ) -> np.ndarray:
        """Returns each move's solo reward, or -1 where it was masked and nothing changed."""
        assert actions.shape == which.shape and ((actions >= 0) & (actions < ACTIONS)).all()
        rewards = np.empty(len(which))
        play_many(self._memory, which, actions.astype(np.int64), counts_points, rewards)
        return rewards

    def replay(
        self, steps: np.ndarray, lines: np.ndarray, by_place: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Play each table's line. Returns the actions, and the set of legal ones at each move."""
        if len(lines) != len(self.games) or steps.max(initial=0) > lines.shape[1]:
            raise ValueError("a game has more moves than any can")
        actions, legal = np.array(lines, np.uint8), np.zeros(lines.shape, np.int64)
        if move := replay_many(self._memory, steps.astype(np.int64), actions, by_place, legal):
            raise ValueError(f"move {move} of a game is not legal")
        return actions, legal

    def state(self, index: int) -> State:
        return State._of(self._memory[index * GAME.itemsize :], self.rules)
