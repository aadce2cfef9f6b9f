"""The one value that says which game is played. It is checked once, and handed on whole."""

import functools
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from ..engine.game import GAME
from ..engine.layout import OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from ..support.errors import InputError, check_choice, check_integer

Goal = Literal["standard", "pyramid", "all"]
GOALS = ("standard", "pyramid", "all")
MAX_PLAYERS = 4
MAX_HAND_SIZE = 10
MAX_CARDS_IN_HANDS = 23


@dataclass(frozen=True)
class Rules:
    """Which game is played. `rules.as_dict()` gives the keywords that make the same game."""

    __module__ = "p13env"

    goal: str = "standard"
    hand_size: int = 5
    players: int = 1
    cooperative: bool = False

    def __post_init__(self) -> None:
        check_choice("goal", self.goal, GOALS)
        check_choice("cooperative", self.cooperative, (False, True))
        for name, most in (("hand_size", MAX_HAND_SIZE), ("players", MAX_PLAYERS)):
            object.__setattr__(self, name, check_integer(name, getattr(self, name), 1, most))
        if self.hand_size * self.players > MAX_CARDS_IN_HANDS:
            raise InputError(
                f"{self.players} hands of {self.hand_size} need more than the "
                f"{MAX_CARDS_IN_HANDS} cards there are: use a hand_size of at most "
                f"{MAX_CARDS_IN_HANDS // self.players}"
            )
        if self.cooperative and self.players == 1:
            raise InputError("cooperative play needs 2 to 4 players: set players too")

    @property
    def observation_size(self) -> int:
        return OBSERVATION_SIZE if self.players == 1 else TABLE_OBSERVATION_SIZE

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        mode = "cooperative" if self.cooperative else "competitive"
        table = "solo" if self.players == 1 else f"{self.players} players, {mode}"
        return f"{table}, goal {self.goal}, hand size {self.hand_size}"


OPTIONS = tuple(field.name for field in fields(Rules))
_CHOICES = {"goal": GOALS}  # the engine stores an option's place among its choices


def rules_from(options: Mapping[str, Any]) -> Rules:
    """The rules that a caller's keywords name."""
    for name in options:
        if name not in OPTIONS:
            raise InputError(f"unknown option {name!r}: the rule options are {', '.join(OPTIONS)}")
    return Rules(**options)


@functools.cache
def as_solo(rules: Rules) -> Rules:
    """The game as one seat sees it, if the other hands are taken for more stock."""
    return replace(rules, players=1, cooperative=False)


def set_rules(games: np.ndarray, rules: Rules) -> None:
    """Write each option into the field of its name, in an array of GAME records."""
    for name, value in vars(rules).items():
        games[name] = _CHOICES[name].index(value) if name in _CHOICES else value


def new_games(rules: Rules, count: int = 1) -> np.ndarray:
    """The engine's memory for games that are not dealt yet, as plain bytes."""
    return np.tile(_empty_game(rules), count)


@functools.cache
def _empty_game(rules: Rules) -> np.ndarray:
    memory = np.zeros(GAME.itemsize, np.uint8)
    set_rules(memory.view(GAME), rules)
    return memory
