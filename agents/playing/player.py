"""Asking any kind of agent for moves, and finding out in which game it failed."""

import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from p13env.engine.layout import OBSERVATION_SIZE
from p13env.plain.actions import as_action
from p13env.support.errors import InputError, shorten

from ..support.protocol import Policy, sees_table

WHOLE_BATCH = -1
_LONGEST_REASON, _LONGEST_TRACEBACK = 300, 8000
_OUR_PACKAGE = __name__.partition(".")[0]


def describe_error(error: BaseException) -> str:
    verb = "exited with" if isinstance(error, SystemExit) else "raised"
    try:
        message = str(error)
    except Exception:
        message = "(its message cannot be shown)"
    return f"{verb} {type(error).__name__}: {message}".rstrip(": ")[:_LONGEST_REASON]


def _users_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not ours; "" if all are."""
    frames = error.__traceback__
    while frames and str(frames.tb_frame.f_globals.get("__name__")).startswith(f"{_OUR_PACKAGE}."):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames) if frames else []
    return "".join(lines)[-_LONGEST_TRACEBACK:]


class Player:
    """One agent in many games, which are known by number.

    `announce` is told which game is about to be asked, so that a watcher can name it if the agent
    never comes back.
    """

    def __init__(
        self,
        agent: Any,
        rng_for_game: Callable[[int], np.random.Generator],
        announce: Callable[[int], None] = lambda game: None,
        one_at_a_time: bool = False,
    ) -> None:
        self._agent, self._rng_for_game, self._announce = agent, rng_for_game, announce
        self._by_game = hasattr(agent, "new_game") and not getattr(agent, "acts_in_batches", False)
        self._batches = not self._by_game and not one_at_a_time
        self._policies: dict[int, Policy] = {}
        self.tracebacks: dict[int, str] = {}  # by game, where the user's code raised

    def forget(self, game: int) -> None:
        self._policies.pop(game, None)

    def choose(
        self, games: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, Mapping[int, str]]:
        """A legal action for each game, or by row the reason why the agent gave none."""
        if not sees_table(self._agent):
            observations = observations[:, :OBSERVATION_SIZE]
        answers = self._ask_batch(observations, masks) if self._batches else None
        actions, faults = np.zeros(len(games), np.int64), {}
        for row, game in enumerate(games.tolist()):
            try:
                answer = (
                    self._ask(game, observations[row], masks[row])
                    if answers is None
                    else answers[row]
                )
                actions[row], reason = _check_answer(answer, masks[row])
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                reason = describe_error(error)
                if text := _users_traceback(error):
                    self.tracebacks[game] = text
            if reason:
                faults[row] = reason
        return actions, faults

    def choose_or_raise(
        self, name: str, games: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> np.ndarray:
        actions, faults = self.choose(games, observations, masks)
        for reason in faults.values():
            raise InputError(f"{name} {reason}")
        return actions

    def _ask_batch(self, observations: np.ndarray, masks: np.ndarray) -> list[Any] | None:
        """None if the batch failed as a whole: asking game by game then shows where."""
        self._announce(WHOLE_BATCH)
        try:
            answers = self._agent.act(observations.copy(), masks.copy())
            if len(answers) == len(masks):
                return list(answers.tolist() if getattr(answers, "ndim", 0) == 1 else answers)
        except KeyboardInterrupt:
            raise
        except BaseException:
            return None
        return None

    def _ask(self, game: int, observation: np.ndarray, mask: np.ndarray) -> Any:
        self._announce(game)
        if not self._by_game:
            answers = self._agent.act(observation[None].copy(), mask[None].copy())
            if np.shape(answers)[:1] != (1,):
                raise TypeError(f"act() must return one action a game, not {shorten(answers)}")
            return answers[0]
        if game not in self._policies:
            self._policies[game] = self._agent.new_game(self._rng_for_game(game))
        return self._policies[game](observation.copy(), mask.copy())


def _check_answer(answer: Any, mask: np.ndarray) -> tuple[int, str]:
    """The action, and what is wrong with it, if anything."""
    try:
        action = as_action(answer)
    except InputError:
        return 0, f"returned {shorten(answer)}, which is not an action"
    return action, "" if mask[action] else f"played the masked action {action}"
