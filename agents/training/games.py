"""The games that a run trains on. They go on across validations, and across a resume."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from p13agents.core.agent import Agent, agent_rng
from p13agents.core.play import MAX_MOVES
from p13agents.ppo.vec_env import BatchVecEnv
from p13agents.seat import SeatBatch
from p13agents.support.weights import Tensors
from p13agents.training.config import Config
from p13agents.training.teacher import LiveGames
from p13env.toolkit.envs import EnvSettings, GameBatch
from p13env.toolkit.layout import ACTIONS


def make_env(config: Config, opponents: list[Agent], decks: np.ndarray | None = None) -> "Games":
    settings = EnvSettings(config.rules, config.reward, dtype=np.int8)
    if decks is not None and len(decks):
        settings.pool = decks
    batch: GameBatch
    if config.rules.players > 1:
        batch = SeatBatch(settings, config.n_envs, opponents)
    else:
        batch = (LiveGames if config.teacher else GameBatch)(settings, config.n_envs)
    return Games(batch, config.seed)


class Games(VecEnvWrapper):
    """`reset` brings back the games in progress, by dealing them again and repeating their moves.

    So a checkpoint holds nothing of the engine's layout, and opponents get their memory back.
    """

    def __init__(self, batch: GameBatch, seed: int) -> None:
        self._batch, self._env = batch, BatchVecEnv(batch)
        super().__init__(self._env)
        self._lengths = np.zeros(batch.count, np.int64)  # in legal moves
        self._moves = np.zeros((batch.count, MAX_MOVES + 1), np.uint8)
        self.deal_from(seed, 0)

    def deal_from(self, seed: int, steps: int) -> None:
        self.venv.seed(int(agent_rng(seed, steps, 1).integers(2**63)))
        self.venv.reset()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """SB3 seeds its environment along with its generators, but these games keep their deals."""
        return [None] * self.num_envs

    def save(self) -> Tensors:
        columns = np.arange(self._lengths.max() + 1)  # past a game's length lie older games' moves
        return {
            "seeds": self._batch.records["seed"].copy(),
            "resets": self._batch.records["resets"].copy(),
            "lengths": self._lengths.copy(),
            "moves": self._moves[:, : len(columns)] * (columns < self._lengths[:, None]),
        }

    def load(self, stored: Tensors) -> None:
        """The games are back after the next `reset`."""
        moves, lengths = stored["moves"], stored["lengths"]
        if moves.max() >= ACTIONS or not 0 <= lengths.min() <= lengths.max() < moves.shape[1]:
            raise ValueError("its games in progress cannot be played")
        self._batch.records["seed"] = stored["seeds"]
        self._batch.records["resets"] = stored["resets"]
        self._moves[:, : moves.shape[1]], self._lengths[:] = moves, lengths

    def reset(self) -> Any:
        self._batch.records["resets"] -= 1
        observations = self.venv.reset()
        for move in range(self._lengths.max()):
            waiting = self._env.action_masks().argmin(1)  # a masked action does nothing
            actions = np.where(move < self._lengths, self._moves[:, move], waiting)
            observations = self.venv.step(actions)[0]
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._moves[self._batch.everyone, self._lengths] = actions
        self._lengths += self._env.action_masks()[self._batch.everyone, actions]
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        self._lengths[dones] = 0
        return observations, rewards, dones, infos
