"""Many solo games stepped at once: the core of the Gymnasium and SB3 vector environments.

A game's index is also its row in every array of results. An argument `which` is an int64 array of
such indices.
"""

import os
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np
from gymnasium.error import ResetNeeded

from p13env.engine.layout import ACTIONS
from p13env.engine.stepping import (
    CARDS_LEFT,
    ILLEGAL,
    SCORE,
    SUCCESS,
    TERMINATED,
    TRUNCATED,
    first_refused,
    report_batch,
    restart_batch,
    step_batch,
)
from p13env.envs.episodes import MAX_COUNT, Episodes
from p13env.envs.ignored_masks import BatchWatch
from p13env.envs.settings import MAX_EPISODE_STEPS, EnvSettings
from p13env.plain.actions import as_action, as_actions, masked_action_error
from p13env.support.buffers import Recycler
from p13env.support.errors import check_integer, prefix_errors
from p13env.support.limits import MAX_BATCH, MAX_WORKERS
from p13env.support.threads import ThreadPool

# Waking a thread costs about as much as stepping this many games.
_MIN_GAMES_PER_THREAD = 2048
_NO_TIME_LIMIT = -1  # Gymnasium's value of `max_episode_steps` for none
_FLAG_ROWS = len((TERMINATED, TRUNCATED, ILLEGAL, SUCCESS))
_COUNT_ROWS = len((SCORE, CARDS_LEFT))


class StepOutputs(NamedTuple):
    """The arrays that the engine fills for a batch of `n` games.

    The small results share two arrays, since every array adds to the cost of a step. Compiled code
    takes all five as a plain tuple, so their order matters.

    Attributes:
        observations: of shape (n, 780), or (n, 848) at tables.
        masks: the legal actions, as int8 of shape (n, 58).
        rewards: floats of shape (n,).
        flags: bools of shape (4, n), with the rows `TERMINATED`, `TRUNCATED`, `ILLEGAL` (the action
            was masked) and `SUCCESS` (the game is won).
        counts: integers of shape (2, n), with the rows `SCORE` and `CARDS_LEFT`.
    """

    observations: np.ndarray
    masks: np.ndarray
    rewards: np.ndarray
    flags: np.ndarray
    counts: np.ndarray

    def infos(self, rows: slice | np.ndarray) -> list[dict[str, Any]]:
        """Return the `info` of each of these games, as a single environment gives it."""
        masks = self.masks[rows].copy()
        were_illegal = self.flags[ILLEGAL, rows].tolist()
        are_won = self.flags[SUCCESS, rows].tolist()
        scores = self.counts[SCORE, rows].tolist()
        pyramid_sizes = self.counts[CARDS_LEFT, rows].tolist()
        games = zip(masks, were_illegal, are_won, scores, pyramid_sizes, strict=True)
        return [
            {
                "action_mask": mask,
                "illegal_action": was_illegal,
                "is_success": is_won,
                "score": score,
                "cards_left": cards_left,
            }
            for mask, was_illegal, is_won, score, cards_left in games
        ]


class GameBatch(Episodes):
    """Episodes that are stepped together, in one compiled call for each thread.

    Subclasses change the games by overriding `reset`, `step`, `deal_anew` and `report`.

    Args:
        settings: the options that the games share.
        count: the number of games.
        max_steps: the time limit in Gymnasium's terms: a number of steps, None for the registered
            limit, or -1 for none.
        threads: the most threads that may share a step.
        warns: whether to warn of a masked action that is repeated. That is for batches which users
            step themselves.

    Attributes:
        max_steps: as given.
        threads: as given.
        everyone: the indices of all the games, to pass as `which`.

    Raises:
        InputError: if a number is out of range.
    """

    def __init__(
        self,
        settings: EnvSettings,
        count: int,
        max_steps: int | None = None,
        threads: int = 1,
        warns: bool = False,
    ) -> None:
        count = check_integer("num_envs", count, 1, MAX_BATCH)
        super().__init__(settings, count, max_steps=_time_limit(max_steps))
        self.max_steps = max_steps
        self.threads = check_integer("num_threads", threads, 1, MAX_WORKERS)
        self.everyone = np.arange(count)
        self._observations = Recycler((count, settings.rules.observation_size), settings.dtype)
        self._shares = _share_among_threads(count, threads)  # each thread's (start, stop)
        self._thread_pool: ThreadPool | None = None
        self._threads_pid = 0  # the process that started the pool's threads
        self._watch = BatchWatch() if warns else None

    def new_outputs(self) -> StepOutputs:
        """Return fresh arrays for one step's results, with their entries not yet set."""
        count = self.count
        observations = self._observations.empty()
        masks = np.empty((count, ACTIONS), np.int8)
        rewards = np.empty(count)
        flags = np.empty((_FLAG_ROWS, count), np.bool_)
        counts = np.empty((_COUNT_ROWS, count), np.int64)
        return StepOutputs(observations, masks, rewards, flags, counts)

    def observe(self) -> StepOutputs:
        """Report every game as it stands. Rewards, terminations and truncations are left unset."""
        out = self.new_outputs()
        self.report(self.everyone, out)
        return out

    def step(self, actions: Any, autoresets: bool) -> StepOutputs:
        """Step every game. If any game cannot take its action, none is changed.

        Args:
            actions: integers of shape (count,), as a sequence, an array or a tensor.
            autoresets: whether a finished game ignores its action and is dealt anew. Otherwise it
                is an error to step one.

        Returns:
            The results, in fresh arrays.

        Raises:
            ResetNeeded: before the first reset, or for a finished game without `autoresets`.
            InputError: if an action is not valid, or is masked under `illegal="raise"`.
        """
        if not self.started:
            raise ResetNeeded("call reset() before step()")
        actions = as_actions(actions, self.count)
        refused_game = first_refused(self.memory, actions, autoresets)  # or -1 for none
        if refused_game >= 0:
            self._raise_for_refused_action(refused_game, int(actions[refused_game]))

        out = self.new_outputs()
        if len(self._shares) == 1:
            step_batch(self.memory, self.settings.pool, actions, 0, self.count, tuple(out))
        else:
            self._step_in_threads(actions, out)
        if self._watch is not None:
            self._watch.note(actions, out.flags[ILLEGAL])
        return out

    def _step_in_threads(self, actions: np.ndarray, out: StepOutputs) -> None:
        """Step the first share of the games in this thread, and the others in the pool's."""
        thread_pool = self._running_thread_pool()
        deal_pool = self.settings.pool
        arrays = tuple(out)
        own_share, *other_shares = self._shares
        futures = [
            thread_pool.submit(step_batch, self.memory, deal_pool, actions, start, stop, arrays)
            for start, stop in other_shares
        ]
        start, stop = own_share
        try:
            step_batch(self.memory, deal_pool, actions, start, stop, arrays)
        finally:  # even after Ctrl-C, no thread may go on writing
            for future in futures:
                future.result()

    def restart(self, which: np.ndarray, out: StepOutputs) -> None:
        """Deal these games anew, and overwrite their rows of `out` with the new positions."""
        self.deal_anew(which)
        self.report(which, out)

    def report(self, which: np.ndarray, out: StepOutputs) -> None:
        """Write these games' observations, masks and `info` entries into their rows of `out`."""
        report_batch(self.memory, which, tuple(out))

    def deal_anew(self, which: np.ndarray) -> None:
        """Start the next deal of each of these games' streams."""
        restart_batch(self.memory, self.settings.pool, which)

    def close(self) -> None:
        """Stop the threads. A later step starts new ones."""
        if self._thread_pool is not None and self._threads_pid == os.getpid():
            self._thread_pool.close()
        self._thread_pool = None

    def _raise_for_refused_action(self, index: int, action: int) -> NoReturn:
        """Say why a game cannot take its action."""
        record = self.records[index]
        if record["finished"]:
            raise ResetNeeded(
                f'game {index} is over: reset it with options={{"reset_mask": ...}} before step()'
            )
        with prefix_errors(f"game {index}"):
            action = as_action(action)  # raises if it is out of range
            raise masked_action_error(action, int(record["game"]["legal"]))

    def _running_thread_pool(self) -> ThreadPool:
        """Return the pool. It starts on first use, and again after a fork, which has no threads."""
        if self._thread_pool is None or self._threads_pid != os.getpid():
            self._thread_pool = ThreadPool(len(self._shares) - 1)
            self._threads_pid = os.getpid()
        return self._thread_pool


def _time_limit(max_episode_steps: int | None) -> int | None:
    """Convert Gymnasium's `max_episode_steps` to a number of steps, or to None for no limit."""
    if max_episode_steps is None:
        return MAX_EPISODE_STEPS
    if max_episode_steps == _NO_TIME_LIMIT:
        return None
    return check_integer("max_episode_steps", max_episode_steps, 1, MAX_COUNT)


def _share_among_threads(count: int, threads: int) -> list[tuple[int, int]]:
    """Divide games evenly among the threads that are worth waking, as ranges (start, stop)."""
    worthwhile_threads = max(1, count // _MIN_GAMES_PER_THREAD)
    share_count = min(threads, worthwhile_threads)
    boundaries = [count * share // share_count for share in range(share_count + 1)]
    return list(pairwise(boundaries))
