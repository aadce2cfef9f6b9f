"""A function from a prompt to a reply, such as a language model, as an agent."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from p13env import InputError, Rules, decode
from p13env.engine.layout import OBSERVATION_SIZE
from p13env.notation.prompts import moves_in_words, position_text, rules_text
from p13env.notation.replies import read_reply
from p13env.support.errors import check_integer, shorten

from ..support.protocol import MAX_GAMES_AT_ONCE, FunctionAgent
from ..support.sights import options_shown
from .failures import NoMoveError

_MOST_RETRIES = 20


def from_text(
    function: Callable[[str], str],
    version: str | int | None = None,
    *,
    retries: int = 2,
    games_at_once: int = 8,
) -> "TextAgent":
    """An agent that calls `function(prompt)` for each move, and reads the move from its reply.

    Args:
        version: your word that the model is the same, so that a stopped evaluation keeps its games.
        retries: how often a reply that is no move is asked for again, before the game is lost.
        games_at_once: how many calls may run at the same time, each in a thread.
    """
    if not callable(function):
        raise InputError(f"from_text takes a function prompt -> reply, not {shorten(function)}")
    if inspect.iscoroutinefunction(function):
        raise InputError(
            "from_text takes a plain function: pass lambda prompt: asyncio.run(function(prompt))"
        )
    if not isinstance(version, str | int | None):
        raise InputError(f"a version is text or a whole number, not {shorten(version)}")
    return TextAgent(
        function,
        version,
        check_integer("retries", retries, 0, _MOST_RETRIES),
        check_integer("games_at_once", games_at_once, 1, MAX_GAMES_AT_ONCE),
    )


@dataclass(frozen=True)
class TextAgent:
    function: Callable[[str], str]
    version: str | int | None
    retries: int
    games_at_once: int
    rules: Rules | None = None  # until it is loaded, it goes by what an observation shows

    @property
    def sees_table(self) -> bool:
        return self.rules is not None and self.rules.players > 1

    def for_rules(self, rules: Rules) -> Self:
        return replace(self, rules=rules)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return FunctionAgent(self.new_game()).act(observations, masks)

    def new_game(self, rng: np.random.Generator | None = None) -> "Conversation":
        return Conversation(self)


class Conversation:
    """One game's policy. Each prompt stands alone; `transcript` has a dict for each call."""

    def __init__(self, agent: TextAgent) -> None:
        self._agent, self._rules, self._moves = agent, agent.rules, 0
        self.sees_table = agent.sees_table
        self.transcript: list[dict[str, Any]] = []

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        if self._rules is None:
            self._rules = _rules_shown(observation[:OBSERVATION_SIZE])
        self._moves += 1
        moves, tries = moves_in_words(observation, mask), 1 + self._agent.retries
        question = f"{rules_text(self._rules)}\n\n{position_text(observation, mask, self._rules)}"
        prompt = question
        for attempt in range(1, tries + 1):
            call = {"move": self._moves, "prompt": prompt, "reply": self._ask(prompt)}
            try:
                action = read_reply(str(call["reply"]), moves)
            except InputError as error:
                self.transcript.append(call | {"accepted": False})
                prompt = f"{question}\n\nYour reply {attempt} of {tries} was no move: {error}."
            else:
                self.transcript.append(call | {"accepted": True})
                return action
        raise NoMoveError(f"gave no move in {tries} {'reply' if tries == 1 else 'replies'}")

    def _ask(self, prompt: str) -> str:
        reply = self._agent.function(prompt)
        if not isinstance(reply, str | None):  # clients give None for a refusal
            raise NoMoveError(f"returned {shorten(reply)}, and a reply must be text")
        return reply or ""


def _rules_shown(observation: np.ndarray) -> Rules:
    """A hand that is not full is never refilled, so its size serves as well as the true one."""
    hand: dict[str, Any] = {"hand_size": len(decode(observation).hand) or 1}
    return Rules(**hand | (options_shown(observation) or {}))
