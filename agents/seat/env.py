"""`seat_env`: one seat of a game of several players, as a Gymnasium environment.

The opponents move inside `step`, so any library that trains a single agent can use it. The game's
logic is in `SeatBatch`, of which this is a batch of one.
"""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import DTypeLike

from p13agents.loading import agent_for
from p13agents.seat.batch import SeatBatch
from p13env import Rules, State
from p13env.toolkit.envs import (
    RENDER_FPS,
    RENDER_MODES,
    TERMINATED,
    TRUNCATED,
    EnvSettings,
    Renderer,
    StepOutputs,
)
from p13env.toolkit.game import MAX_PLAYERS, DealLike, as_action
from p13env.toolkit.layout import ACTIONS, TABLE_OBSERVATION_SIZE
from p13env.toolkit.support import check_integer

_ONLY_TABLE = 0  # the index of the game in its batch of one


def seat_env(
    opponents: Any = "greedy",
    players: int = 2,
    *,
    seat: int | None = None,
    cooperative: bool = False,
    goal: str = "standard",
    hand_size: int = 5,
    reward: str = "score",
    illegal: str = "ignore",
    deals: Sequence[DealLike] | None = None,
    dtype: DTypeLike = np.float32,
    render_mode: str | None = None,
) -> gymnasium.Env:
    """Make a Gymnasium environment for one seat at a table, whose other seats are played by agents.

    One step is the learner's move and all the opponents' moves up to its next turn. A competitive
    game pays 1 for a win and -1 for a loss, at its last step. A cooperative game pays the solo
    game's reward for the moves of every seat.

    Args:
        opponents: An agent in any form that `p13agents.load` takes, or a list of them. Each game's
            other seats are drawn from the list.
        players: The number of seats, from 2 to 4.
        seat: The learner's seat, counted from 0. By default it is drawn for each game.
        cooperative: Whether all the players win together.
        goal: What wins a game: "standard", "pyramid" or "all".
        hand_size: The number of cards in a full hand.
        reward: What a cooperative game pays for: "score" or "win", as in the solo environment.
        illegal: What a masked action does. With "ignore" the step changes nothing, with
            "terminate" it ends the game with the reward -1, and with "raise" it is an error.
        deals: The deals from which each game is drawn. By default any deal may come up.
        dtype: The observations' type, `np.float32` or `np.int8`.
        render_mode: One of the solo environment's render modes, or None.

    Returns:
        An environment with observations of shape (848,) and 58 discrete actions. The legal ones
        are given by `info["action_mask"]` and by `action_masks()`.

    Raises:
        InputError: If an argument is not valid, or an opponent cannot be loaded for these rules.
    """
    rules = Rules(
        goal=goal,
        hand_size=hand_size,
        players=check_integer("players", players, 2, MAX_PLAYERS),
        cooperative=cooperative,
    )
    if not isinstance(opponents, list | tuple):
        opponents = [opponents]
    agents = [agent_for(opponent, rules) for opponent in opponents]
    settings = EnvSettings(rules, reward, illegal, deals, dtype, render_mode)
    return SeatEnv(SeatBatch(settings, count=1, opponents=agents, seat=seat, warns=True))


class SeatEnv(gymnasium.Env[np.ndarray, Any]):
    """The environment that `seat_env` returns.

    Args:
        batch: A batch of one table, which plays the game.

    Attributes:
        rules: The rules of the game.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, batch: SeatBatch) -> None:
        self.rules = batch.settings.rules
        self.render_mode = batch.settings.render_mode
        self.observation_space = batch.settings.observation_space(TABLE_OBSERVATION_SIZE)
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
        self._batch = batch
        self._renderer = Renderer()
        self._is_in_progress = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a game, and play the opponents' moves up to the learner's first turn.

        Args:
            seed: The seed of the deals, the seating and the opponents' random choices.
            options: The solo environment's options, such as {"deal": 7}.

        Returns:
            The observation, of shape (848,), and the info.

        Raises:
            InputError: If an option is not valid, or an opponent fails to move.
        """
        super().reset(seed=seed)
        self._batch.reset(self._batch.everyone, [seed], options, self.np_random)
        self._is_in_progress = True
        outputs = self._batch.observe()
        if self.render_mode == "human":
            self.render()
        return _observation_and_info(outputs)

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Play the learner's move, and the opponents' moves up to its next turn.

        Args:
            action: An integer from 0 to 57.

        Returns:
            The observation, the reward, whether the game has ended, whether the episode has
            reached its limit of steps, and the info.

        Raises:
            ResetNeeded: If no game is in progress.
            InputError: If the action is refused, or an opponent fails to move.
        """
        if not self._is_in_progress:
            raise ResetNeeded("the game is over or has not begun: call reset() before step()")
        outputs = self._batch.step([as_action(action)], autoresets=False)
        reward = float(outputs.rewards[_ONLY_TABLE])
        terminated = bool(outputs.flags[TERMINATED, _ONLY_TABLE])
        truncated = bool(outputs.flags[TRUNCATED, _ONLY_TABLE])
        self._is_in_progress = not terminated
        if self.render_mode == "human":
            self.render()
        observation, info = _observation_and_info(outputs)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Return which actions are legal, as bools of shape (58,). MaskablePPO calls this."""
        mask = self._batch.observe().masks[_ONLY_TABLE]
        return np.asarray(mask != 0)

    def get_state(self) -> State:
        """Return a copy of the game, with every hand and the order of the stock.

        Raises:
            ResetNeeded: If no game has been started.
        """
        if not self._batch.started:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._batch.get_state(_ONLY_TABLE)

    def render(self) -> Any:
        """Draw the table as `render_mode` asks, and return the text or the picture, if any."""
        return self._renderer.render(self.get_state(), self.render_mode)

    def close(self) -> None:
        """Close the window, if one is open."""
        self._renderer.close()


def _observation_and_info(outputs: StepOutputs) -> tuple[np.ndarray, dict[str, Any]]:
    """Take the single game's observation and info out of its batch's outputs."""
    every_row = slice(None)
    (info,) = outputs.infos(every_row)
    return outputs.observations[_ONLY_TABLE], info
