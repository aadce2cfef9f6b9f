"""`Rules`, the one value that says which variant of the game is played.

Users choose a variant with keywords: the *rule options*, which are the fields of `Rules`, or
`task`, which names a registered choice of them. `rules_from` checks those keywords once, and the
rest of the code hands on the `Rules`. This module also writes rules into the engine's games.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from p13env.engine.game import GAME
from p13env.engine.layout import NO_ACTION, OBSERVATION_SIZE, PYRAMID_SIZE, TABLE_OBSERVATION_SIZE
from p13env.plain.tasks import (
    EVERY_TASK,
    FULL_DECK,
    LADDER,
    MID_GAME_TASKS,
    deck_shape,
    find_task,
    find_tasks,
    is_mid_game,
    is_rung,
)
from p13env.support.errors import InputError, check_choice, check_integer, short_repr

# The engine stores a goal or a sight as its index in these tuples.
GOALS = ("standard", "pyramid", "all")
SIGHTS = ("standard", "open", "top")
REWARDS = ("score", "win")
MAX_PLAYERS = 4
MAX_HAND_SIZE = 10
MAX_CARDS_IN_HANDS = 23  # the deck, less the pyramid and the pile's first card


@dataclass(frozen=True)
class Rules:
    """Which game is played. Environments and states have theirs as `rules`.

    The constructor takes the attributes as arguments.

    Attributes:
        goal: what wins. "standard" is an empty pyramid, stock and hand, "pyramid" is an empty
            pyramid, and "all" is the removal of all 52 cards.
        hand_size: the number of cards in a full hand, from 1 to 10. All hands together hold at
            most 23.
        players: the number of players, from 1 to 4. A game of two or more is called a table.
        cooperative: whether the players at a table win together.
        sight: what a solo player is shown, which changes no rule. "standard" shows all but the
            stock's order, "open" shows that too, and "top" shows only the pyramid, the hand and the
            top of the pile.
        start: what a game begins from, which changes no rule either. None is a deal of 52 cards.
            "deck24", "deck32" and "deck40" are a deal of that task's smaller deck. "tiny", "small"
            and "endgame" are that task's positions in mid-game.

    Raises:
        InputError: if an option is out of range, or the options contradict each other.
    """

    __module__ = "p13env"

    goal: str = "standard"
    hand_size: int = 5
    players: int = 1
    cooperative: bool = False
    sight: str = "standard"
    start: str | None = None

    def __post_init__(self) -> None:
        check_choice("goal", self.goal, GOALS)
        check_choice("sight", self.sight, SIGHTS)
        check_choice("cooperative", self.cooperative, (False, True))
        hand_size = check_integer("hand_size", self.hand_size, 1, MAX_HAND_SIZE)
        players = check_integer("players", self.players, 1, MAX_PLAYERS)
        # NumPy's integers are kept as plain ones, which a frozen class allows only in this way.
        object.__setattr__(self, "hand_size", hand_size)
        object.__setattr__(self, "players", players)

        if hand_size * players > MAX_CARDS_IN_HANDS:
            raise InputError(
                f"{players} hands of {hand_size} need more than the "
                f"{MAX_CARDS_IN_HANDS} cards there are: use a hand_size of at most "
                f"{MAX_CARDS_IN_HANDS // players}"
            )
        if self.cooperative and players == 1:
            raise InputError("cooperative play needs 2 to 4 players: set players too")
        if players > 1 and self.sight != "standard":
            raise InputError(f"sight={self.sight!r} is for solo games: at a table, leave it out")
        if self.start is not None:
            self._check_start()

    def _check_start(self) -> None:
        """Refuse other rules than those for which the start's positions were chosen."""
        check_choice("start", self.start, [task.name for task in LADDER + MID_GAME_TASKS])
        required_options = {"goal": "standard", "players": 1} | find_task(self.start).options
        for name, required in required_options.items():
            actual = getattr(self, name)
            if actual != required:
                starts = "deals" if is_rung(self.start) else "positions"
                raise InputError(
                    f"the {starts} of {self.start} are for {name} {required!r}, not "
                    f"{actual!r}: name the task, and leave {name} out"
                )

    @property
    def task(self) -> str | None:
        """The Gymnasium id of the task that has these rules, or None if no task has them."""
        return _TASK_ID_BY_RULES.get(self)

    @property
    def observation_size(self) -> int:
        """The number of entries in a seat's observation: 780 in a solo game, and 848 at a table."""
        return OBSERVATION_SIZE if self.players == 1 else TABLE_OBSERVATION_SIZE

    def as_dict(self) -> dict[str, Any]:
        """Return the keywords that make the same game, as in `State(7, **rules.as_dict())`.

        `start` is left out when it is None.
        """
        return {name: value for name, value in vars(self).items() if value is not None}

    def __str__(self) -> str:
        if self.players == 1:
            parts = ["solo"]
        else:
            mode = "cooperative" if self.cooperative else "competitive"
            parts = [f"{self.players} players", mode]
        parts.append(f"goal {self.goal}")
        parts.append(f"hand size {self.hand_size}")
        if self.sight != "standard":
            parts.append(f"sight {self.sight}")
        if is_rung(self.start):
            parts.append(f"a deck of {deck_shape(self.start).size} cards")
        if is_mid_game(self.start):
            parts.append(f"from the positions of {self.start}")
        return ", ".join(parts)


OPTIONS = tuple(field.name for field in fields(Rules))
_TASK_ID_BY_RULES = {Rules(**task.options): task.id for task in EVERY_TASK}
_CHOICES_BY_OPTION = {"goal": GOALS, "sight": SIGHTS}


def rules_from(options: Mapping[str, Any]) -> Rules:
    """Make the rules that a caller's keywords name.

    Args:
        options: rule options, or `task` with a task's id or short name. A value of None counts as
            not given. Rule options may come with a task if they agree with it.

    Returns:
        The rules.

    Raises:
        InputError: if an option is unknown or out of range, or contradicts the task.
    """
    for name in options:
        if name != "task" and name not in OPTIONS:
            choices = ", ".join(OPTIONS)
            raise InputError(f"unknown option {name!r}: the rule options are task, {choices}")

    given = {name: value for name, value in options.items() if value is not None}
    task_name = given.pop("task", None)
    if task_name is None:
        rules = Rules(**given)
        if rules.start is None:
            return rules
        task_name = rules.start  # a start's positions were chosen for its own task's rules

    task = find_task(task_name)
    rules = Rules(**task.options)
    for name, value in given.items():
        required = getattr(rules, name)
        if value != required:
            raise InputError(
                f"the task {task.name} has {name} {required!r}, not {short_repr(value)}: "
                f"leave out the task or {name}"
            )
    return rules


def rules_of_each_task(options: Mapping[str, Any]) -> list[Rules]:
    """Make rules as `rules_from` does, where `task` may name several tasks, or "all"."""
    if options.get("task") is None:
        return [rules_from(options)]
    return [rules_from({**options, "task": task.id}) for task in find_tasks(options["task"])]


@functools.cache
def with_sight(rules: Rules, sight: str) -> Rules:
    """Return the same rules under another sight."""
    return replace(rules, sight=sight)


@functools.cache
def as_solo(rules: Rules) -> Rules:
    """Return the game as one seat sees it, if it takes the other hands for more stock."""
    return replace(rules, players=1, cooperative=False)


@functools.cache
def without_start(rules: Rules) -> Rules:
    """Return the same rules, played from deals of 52 cards."""
    return replace(rules, start=None)


def default_reward(rules: Rules) -> Literal["score", "win"]:
    """Return the reward that is paid unless another is asked for.

    In mid-game only the win is paid, so that an expected return is a chance to win.
    """
    return "win" if is_mid_game(rules.start) else "score"


def set_rules(games: np.ndarray, rules: Rules) -> None:
    """Write the rules into an array of `GAME` records.

    Each option goes into the field of its name. Of the `start`, only the deck's shape is needed.
    """
    for name, value in without_start(rules).as_dict().items():
        if name in _CHOICES_BY_OPTION:
            games[name] = _CHOICES_BY_OPTION[name].index(value)
        else:
            games[name] = value

    deck = deck_shape(rules.start)
    games["missing_ranks"] = sum(1 << rank for rank in FULL_DECK.ranks if rank not in deck.ranks)
    games["missing_slots"] = PYRAMID_SIZE - deck.pyramid_size


def new_games(rules: Rules, count: int = 1) -> np.ndarray:
    """Return the engine's memory, as plain bytes, for `count` games that are not dealt yet."""
    return np.tile(_empty_game(rules), count)


@functools.cache
def _empty_game(rules: Rules) -> np.ndarray:
    """Return the memory of one game that has its rules, and no cards or moves."""
    memory = np.zeros(GAME.itemsize, np.uint8)
    games = memory.view(GAME)
    set_rules(games, rules)
    games["last_action"] = NO_ACTION
    return memory
