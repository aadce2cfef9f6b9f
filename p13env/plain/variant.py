"""The one value that says which game is played. It is checked once, and handed on whole."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from p13env.engine.game import GAME
from p13env.engine.layout import OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.plain.tasks import EVERY_TASK, LATE_TASKS, find_task, find_tasks
from p13env.support.errors import InputError, check_choice, check_integer, short_repr

Goal = Literal["standard", "pyramid", "all"]
GOALS = ("standard", "pyramid", "all")
Sight = Literal["standard", "open", "top"]
SIGHTS = ("standard", "open", "top")
REWARDS = ("score", "win")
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
    sight: str = "standard"  # what a solo player is shown. It changes no rule
    # The task in mid-game whose positions stand in for whole deals. It changes no rule either.
    start: str | None = None

    def __post_init__(self) -> None:
        check_choice("goal", self.goal, GOALS)
        check_choice("sight", self.sight, SIGHTS)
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
        if self.players > 1 and self.sight != "standard":
            raise InputError(f"sight={self.sight!r} is for solo games: at a table, leave it out")
        if self.start is not None:
            check_choice("start", self.start, [task.name for task in LATE_TASKS])
            own = {"goal": "standard", "players": 1} | find_task(self.start).options
            for name in (name for name in own if getattr(self, name) != own[name]):
                raise InputError(
                    f"the positions of {self.start} are for {name} {own[name]!r}, not "
                    f"{getattr(self, name)!r}: name the task, and leave {name} out"
                )

    @property
    def task(self) -> str | None:
        """The id of the task that has these rules, if one has."""
        return _TASK_OF.get(self)

    @property
    def observation_size(self) -> int:
        return OBSERVATION_SIZE if self.players == 1 else TABLE_OBSERVATION_SIZE

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __str__(self) -> str:
        mode = "cooperative" if self.cooperative else "competitive"
        table = "solo" if self.players == 1 else f"{self.players} players, {mode}"
        sight = f", sight {self.sight}" * (self.sight != "standard")
        start = f", from the positions of {self.start}" * bool(self.start)
        return f"{table}, goal {self.goal}, hand size {self.hand_size}{sight}{start}"


OPTIONS = tuple(field.name for field in fields(Rules))
_CHOICES = {"goal": GOALS, "sight": SIGHTS}  # the engine stores a choice by its place
_TASK_OF = {Rules(**task.options): task.id for task in EVERY_TASK}


def rules_from(options: Mapping[str, Any]) -> Rules:
    """The rules that a caller's keywords name: `task`, or rule options. None is "not given"."""
    for name in options:
        if name not in (*OPTIONS, "task"):
            known = ", ".join(OPTIONS)
            raise InputError(f"unknown option {name!r}: the rule options are task, {known}")
    given = {name: value for name, value in options.items() if value is not None}
    if "task" not in given:
        if (rules := Rules(**given)).start is None:
            return rules
        given["task"] = rules.start  # its positions were chosen for its own rules
    task = find_task(given.pop("task"))
    rules = Rules(**task.options)
    for name, value in given.items():
        if value != getattr(rules, name):
            raise InputError(
                f"the task {task.name} has {name} {getattr(rules, name)!r}, not {short_repr(value)}: "
                f"leave out the task or {name}"
            )
    return rules


def rules_of_each_task(options: Mapping[str, Any]) -> list[Rules]:
    """As `rules_from`, where `task` may name several."""
    if options.get("task") is None:
        return [rules_from(options)]
    return [rules_from({**options, "task": task.id}) for task in find_tasks(options["task"])]


@functools.cache
def with_sight(rules: Rules, sight: str) -> Rules:
    return replace(rules, sight=sight)


@functools.cache
def as_solo(rules: Rules) -> Rules:
    """The game as one seat sees it, if the other hands are taken for more stock."""
    return replace(rules, players=1, cooperative=False)


@functools.cache
def without_start(rules: Rules) -> Rules:
    """The same rules, played from whole deals."""
    return replace(rules, start=None)


def default_reward(rules: Rules) -> Literal["score", "win"]:
    """In mid-game the win alone is paid, so that a return is a chance."""
    return "win" if rules.start else "score"


def set_rules(games: np.ndarray, rules: Rules) -> None:
    """Write each option into the field of its name, in an array of GAME records."""
    for name, value in without_start(rules).as_dict().items():
        games[name] = _CHOICES[name].index(value) if name in _CHOICES else value


def new_games(rules: Rules, count: int = 1) -> np.ndarray:
    """The engine's memory for games that are not dealt yet, as plain bytes."""
    return np.tile(_empty_game(rules), count)


@functools.cache
def _empty_game(rules: Rules) -> np.ndarray:
    memory = np.zeros(GAME.itemsize, np.uint8)
    set_rules(memory.view(GAME), rules)
    return memory
