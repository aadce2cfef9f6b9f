"""Asking any kind of agent for moves, and finding out in which game it failed."""

import collections
import functools
import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from p13env.engine.layout import OBSERVATION_SIZE
from p13env.support.errors import InputError, shorten

from ..support.protocol import Policy, games_at_once, sees_table
from .failures import checked_action, describe_error, users_traceback
from .tracked import Recall, Tracked

WHOLE_BATCH = -1


class Player:
    """One agent in many games, which are known by number.

    `announce` is told which game's answer is waited for next, so that a watcher can name it if the
    agent never comes back.
    """

    def __init__(
        self,
        agent: Any,
        rng_for_game: Callable[[int], np.random.Generator],
        announce: Callable[[int], None] = lambda game: None,
    ) -> None:
        self._rng_for_game, self._announce = rng_for_game, announce
        is_tracked = isinstance(agent, Tracked)
        self._recalls = collections.defaultdict[int, Recall](Recall) if is_tracked else None
        self._agent = agent = agent.agent if is_tracked else agent
        self._by_game = hasattr(agent, "new_game") and not getattr(agent, "acts_in_batches", False)
        self._threads = games_at_once(agent) if self._by_game else 1
        # A batch with a memory.
        self._follower = agent.follow_games() if hasattr(agent, "follow_games") else None
        self._policies: dict[int, Policy] = {}
        self.tracebacks: dict[int, str] = {}  # by game, where the user's code raised

    def forget(self, game: int) -> None:
        for kept in (self._policies, self._recalls or {}):
            kept.pop(game, None)
        if self._follower is not None:
            self._follower.forget(game)

    def transcripts(self) -> dict[int, list[dict[str, Any]]]:
        """By game, every call to a language model so far."""
        policies = self._policies.items()
        return {game: kept for game, p in policies if (kept := getattr(p, "transcript", None))}

    def choose(
        self, games: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, Mapping[int, str]]:
        """A legal action for each game, or by row the reason why the agent gave none."""
        numbers = games.tolist()
        if not sees_table(self._agent):
            observations = observations[:, :OBSERVATION_SIZE]
        if self._recalls is not None:
            shown = zip(numbers, observations, strict=True)
            observations = np.array([self._recalls[game].see(seen) for game, seen in shown])
        actions, faults = np.zeros(len(games), np.int64), {}
        for row, answer in enumerate(self._answers(games, observations, masks)):
            if not isinstance(answer, _Failure):
                answer = _attempt(checked_action, answer, masks[row])
            if isinstance(answer, _Failure):
                faults[row] = describe_error(answer.error)
                if text := users_traceback(answer.error):
                    self.tracebacks[numbers[row]] = text
                continue
            actions[row] = answer
            if self._recalls is not None:
                self._recalls[numbers[row]].last_action = answer
        return actions, faults

    def choose_or_raise(
        self, name: str, games: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> np.ndarray:
        actions, faults = self.choose(games, observations, masks)
        for reason in faults.values():
            raise InputError(f"{name} {reason}")
        return actions

    def _answers(
        self, games: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> Iterator[Any]:
        """For each game, what the agent returned, or a `_Failure`."""
        if self._follower is not None:  # its memory has moved on, so it cannot be asked again
            act = functools.partial(self._follower.act, games)
            answers = _attempt(self._ask_batch, act, observations, masks)
            yield from [answers] * len(games) if isinstance(answers, _Failure) else answers
            return
        if not self._by_game:
            answers = _attempt(self._ask_batch, self._agent.act, observations, masks)
            if not isinstance(answers, _Failure):  # else, asking game by game shows where
                yield from answers
                return
        questions = list(zip(games.tolist(), observations, masks, strict=True))
        if self._threads > 1:
            yield from self._ask_side_by_side(questions)
            return
        for question in questions:
            self._announce(question[0])
            yield _attempt(self._ask, *question)

    def _ask_batch(self, act: Callable[..., Any], seen: np.ndarray, masks: np.ndarray) -> list[Any]:
        self._announce(WHOLE_BATCH)
        answers = act(seen.copy(), masks.copy())
        if len(answers) != len(masks):
            raise TypeError(f"act() must return one action a game, not {shorten(answers)}")
        return list(answers.tolist() if getattr(answers, "ndim", 0) == 1 else answers)

    def _ask_side_by_side(self, questions: list[Any]) -> Iterator[Any]:
        """Answers are waited for in turn, so one that never comes is the last to be announced."""

        def answer(question: Any, reply: queue.SimpleQueue[Any]) -> None:
            try:
                reply.put(self._ask(*question))
            except BaseException as error:
                reply.put(_Failure(error))

        for first in range(0, len(questions), self._threads):
            wave = [(q, queue.SimpleQueue[Any]()) for q in questions[first : first + self._threads]]
            self._announce(wave[0][0][0])
            for arguments in wave:  # daemons, so that Ctrl-C does not wait for a slow call
                threading.Thread(target=answer, args=arguments, daemon=True).start()
            for (game, *_), reply in wave:
                self._announce(game)
                result = reply.get()
                if isinstance(result, _Failure) and isinstance(result.error, KeyboardInterrupt):
                    raise result.error
                yield result

    def _ask(self, game: int, observation: np.ndarray, mask: np.ndarray) -> Any:
        if not self._by_game:
            answers = self._agent.act(observation[None].copy(), mask[None].copy())
            if np.shape(answers)[:1] != (1,):
                raise TypeError(f"act() must return one action a game, not {shorten(answers)}")
            return answers[0]
        if game not in self._policies:
            self._policies[game] = self._agent.new_game(self._rng_for_game(game))
        return self._policies[game](observation.copy(), mask.copy())


class _Failure:
    def __init__(self, error: BaseException) -> None:
        self.error = error


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return _Failure(error)
