"""Many solo games stepped at once: the core of the Gymnasium and SB3 vector environments."""

import os
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from p13env.engine.layout import ACTIONS
from p13env.engine.stepping import (
    CARDS_LEFT,
    ILLEGAL,
    SCORE,
    SUCCESS,
    first_refused,
    report_batch,
    restart_batch,
    step_batch,
)
from p13env.envs.episodes import Episodes
from p13env.envs.ignored_masks import BatchWatch
from p13env.envs.settings import MAX_EPISODE_STEPS, EnvSettings
from p13env.plain.actions import as_action, as_actions, masked_action_error
from p13env.support.buffers import Recycler
from p13env.support.errors import check_integer, prefix_errors
from p13env.support.limits import MAX_BATCH, MAX_WORKERS
from p13env.support.threads import ThreadPool

# Waking a thread costs about as much as stepping this many games.
_FEWEST_GAMES_A_THREAD = 2048


class StepOutputs(NamedTuple):
    observations: np.ndarray
    masks: np.ndarray
    rewards: np.ndarray
    flags: np.ndarray  # rows: terminated, truncated, illegal, success
    counts: np.ndarray  # rows: score, cards left

    def infos(self, rows: slice | np.ndarray) -> list[dict[str, Any]]:
        """These games' `info`, as a single environment gives it."""
        columns = (
            self.masks[rows].copy(),
            self.flags[ILLEGAL, rows].tolist(),
            self.flags[SUCCESS, rows].tolist(),
            self.counts[SCORE, rows].tolist(),
            self.counts[CARDS_LEFT, rows].tolist(),
        )
        return [
            {
                "action_mask": mask,
                "illegal_action": illegal,
                "is_success": won,
                "score": score,
                "cards_left": cards_left,
            }
            for mask, illegal, won, score, cards_left in zip(*columns, strict=True)
        ]


class GameBatch(Episodes):
    def __init__(
        self,
        settings: EnvSettings,
        count: int,
        max_steps: int | None = None,
        threads: int = 1,
        warns: bool = False,
    ) -> None:
        """`max_steps` is Gymnasium's: None for the registered limit, -1 for none.

        `warns` of masked actions that repeat, for a batch that users step themselves.
        """
        count = check_integer("num_envs", count, 1, MAX_BATCH)
        limit = MAX_EPISODE_STEPS if max_steps is None else max_steps
        limit = 0 if limit == -1 else check_integer("max_episode_steps", limit, 1, 2**62)
        super().__init__(settings, count, limit)
        self.max_steps = max_steps
        self.threads = check_integer("num_threads", threads, 1, MAX_WORKERS)
        self.everyone = np.arange(count)
        self._observations = Recycler((count, settings.rules.observation_size), settings.dtype)
        shares = max(1, min(threads, count // _FEWEST_GAMES_A_THREAD))
        self._shares = [(count * i // shares, count * (i + 1) // shares) for i in range(shares)]
        self._thread_pool: ThreadPool | None = None
        self._threads_pid = 0
        self._watch = BatchWatch() if warns else None

    def new_outputs(self) -> StepOutputs:
        count = self.count
        return StepOutputs(
            self._observations.empty(),
            np.empty((count, ACTIONS), np.int8),
            np.empty(count),
            np.empty((4, count), np.bool_),
            np.empty((2, count), np.int64),
        )

    def observe(self) -> StepOutputs:
        """Every game as it stands. Rewards, terminations and truncations are left unset."""
        out = self.new_outputs()
        self.report(self.everyone, out)
        return out

    def step(self, actions: Any, autoresets: bool) -> StepOutputs:
        """Step every game, or none. With `autoresets`, a finished game is reset instead."""
        if not self.started:
            raise ResetNeeded("call reset() before step()")
        actions = as_actions(actions, self.count)
        refused = first_refused(self.memory, actions, autoresets)
        if refused >= 0:
            self._refuse(refused, int(actions[refused]))
        out = self.new_outputs()
        if len(self._shares) == 1:
            step_batch(self.memory, self.settings.pool, actions, 0, self.count, tuple(out))
        else:
            self._step_in_threads(actions, tuple(out))
        if self._watch is not None:
            self._watch.note(actions, out.flags[ILLEGAL])
        return out

    def _step_in_threads(self, actions: np.ndarray, arrays: tuple[Any, ...]) -> None:
        submit, pool = self._helpers().submit, self.settings.pool
        others = [
            submit(step_batch, self.memory, pool, actions, start, stop, arrays)
            for start, stop in self._shares[1:]
        ]
        try:
            step_batch(self.memory, pool, actions, *self._shares[0], arrays)
        finally:
            for other in others:
                other.result()

    def restart(self, which: np.ndarray, out: StepOutputs) -> None:
        """Deal these games anew, and overwrite their rows of `out` with the new positions."""
        self.deal_anew(which)
        self.report(which, out)

    def report(self, which: np.ndarray, out: StepOutputs) -> None:
        report_batch(self.memory, which, tuple(out))

    def deal_anew(self, which: np.ndarray) -> None:
        restart_batch(self.memory, self.settings.pool, which)

    def _refuse(self, index: int, action: int) -> None:
        record = self.records[index]
        if record["finished"]:
            raise ResetNeeded(
                f'game {index} is over: reset it with options={{"reset_mask": ...}} before step()'
            )
        with prefix_errors(f"game {index}"):
            raise masked_action_error(as_action(action), int(record["game"]["legal"]))

    def _helpers(self) -> ThreadPool:
        if self._thread_pool is None or self._threads_pid != os.getpid():  # a fork has no threads
            self._thread_pool = ThreadPool(len(self._shares) - 1)
            self._threads_pid = os.getpid()
        return self._thread_pool

    def close(self) -> None:
        if self._thread_pool is not None and self._threads_pid == os.getpid():
            self._thread_pool.close()
        self._thread_pool = None
