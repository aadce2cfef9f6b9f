"""The games that a run trains on, as an SB3 vector environment that a checkpoint can store.

Games in progress continue across validations, and across a stop and a resume. A game is stored as
its deal and its moves so far, and is restored by replaying them. So a checkpoint does not depend on
the engine's memory layout, and opponents that remember a game get their memory back.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from p13agents.core.agent import Agent
from p13agents.core.game_records import MAX_MOVES
from p13agents.core.policy import agent_rng
from p13agents.ppo.vec_env import BatchVecEnv
from p13agents.seat import SeatBatch
from p13agents.support.weights import Tensors
from p13agents.training.config import Config
from p13agents.training.teacher import WinnableGameBatch
from p13env.toolkit.envs import EnvSettings, GameBatch
from p13env.toolkit.layout import ACTIONS

_DEALING_STREAM = 1  # keeps the deals' random numbers apart from the trainer's, of the same seed


def make_env(
    config: Config, opponents: list[Agent], decks: np.ndarray | None = None
) -> "ResumableGames":
    """Make a run's `n_envs` games.

    Args:
        config: the run's settings.
        opponents: the agents that fill the other seats, if the rules have several players.
        decks: the deals to draw from, of shape (deals, 52). With none, any deal may come up.
    """
    settings = EnvSettings(config.rules, config.reward, dtype=np.int8)
    if decks is not None and len(decks) > 0:
        settings.pool = decks

    batch: GameBatch
    if config.rules.players > 1:
        batch = SeatBatch(settings, config.n_envs, opponents)
    elif config.teacher:
        batch = WinnableGameBatch(settings, config.n_envs)
    else:
        batch = GameBatch(settings, config.n_envs)
    return ResumableGames(batch, config.seed)


class ResumableGames(VecEnvWrapper):
    """A vector environment that records each game's moves, and whose `reset` replays them.

    Each row of the batch has its own sequence of deals. The engine's records name the row's current
    deal by the "seed" of that sequence and by the number of "resets" so far.

    Args:
        batch: the games.
        seed: the run's seed, which decides the deals.
    """

    def __init__(self, batch: GameBatch, seed: int) -> None:
        self._batch = batch
        self._env = BatchVecEnv(batch)
        super().__init__(self._env)
        # Row i's current game has had the legal actions `_moves[i, :_lengths[i]]`.
        self._lengths = np.zeros(batch.count, np.int64)
        self._moves = np.zeros((batch.count, MAX_MOVES + 1), np.uint8)
        self.start_new_deals(seed, steps=0)

    def start_new_deals(self, seed: int, steps: int) -> None:
        """Start the sequences of deals that belong to a run's seed and to its steps so far."""
        rng = agent_rng(seed, steps, _DEALING_STREAM)
        self.venv.seed(int(rng.integers(2**63)))
        self.venv.reset()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Do nothing. SB3 calls this whenever it is seeded, but the games must keep their deals."""
        return [None] * self.num_envs

    def save(self) -> Tensors:
        """Return the games in progress, for a checkpoint."""
        columns = self._lengths.max() + 1
        # Beyond a game's length, its row still holds moves of earlier games.
        is_of_current_game = np.arange(columns) < self._lengths[:, None]
        return {
            "seeds": self._batch.records["seed"].copy(),
            "resets": self._batch.records["resets"].copy(),
            "lengths": self._lengths.copy(),
            "moves": np.where(is_of_current_game, self._moves[:, :columns], 0),
        }

    def load(self, stored: Tensors) -> None:
        """Take over the games that `save` returned. The next `reset` puts them back in play.

        Raises:
            ValueError: if the stored moves or lengths are impossible.
        """
        moves = stored["moves"]
        lengths = stored["lengths"]
        columns = moves.shape[1]
        are_actions_valid = moves.max() < ACTIONS
        are_lengths_valid = lengths.min() >= 0 and lengths.max() < columns
        if not (are_actions_valid and are_lengths_valid):
            raise ValueError("its games in progress cannot be played")

        self._batch.records["seed"] = stored["seeds"]
        self._batch.records["resets"] = stored["resets"]
        self._moves[:, :columns] = moves
        self._lengths[:] = lengths

    def reset(self) -> Any:
        """Deal each row's current game again, replay its moves, and return the observations."""
        self._batch.records["resets"] -= 1  # so that the reset deals the same game, not the next
        observations = self.venv.reset()
        for move in range(self._lengths.max()):
            # A game that has caught up waits by taking a masked action, which does nothing.
            masked_actions = self._env.action_masks().argmin(axis=1)
            is_behind = move < self._lengths
            actions = np.where(is_behind, self._moves[:, move], masked_actions)
            observations, _, _, _ = self.venv.step(actions)
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        """Record the legal actions among these, and start the step."""
        rows = self._batch.everyone
        self._moves[rows, self._lengths] = actions
        # A masked action does not count towards the length, so the next one overwrites it.
        is_legal = self._env.action_masks()[rows, actions]
        self._lengths += is_legal
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        """Finish the step, and forget the moves of the games that have ended."""
        observations, rewards, dones, infos = self.venv.step_wait()
        self._lengths[dones] = 0
        return observations, rewards, dones, infos
