"""The rule options, checked once on their way to the engine."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, Self

from .engine.layout import OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from .errors import InputError, check_choice, check_integer

Goal = Literal["standard", "pyramid", "all"]
GOALS = ("standard", "pyramid", "all")
MAX_PLAYERS = 4
MAX_HAND_SIZE = 10
MAX_CARDS_IN_HANDS = 23


@dataclass(frozen=True)
class Rules:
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

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise InputError(
                    f"unknown option {name!r}: the rule options are {', '.join(known)}"
                )
        return cls(**options)

    @property
    def observation_size(self) -> int:
        return OBSERVATION_SIZE if self.players == 1 else TABLE_OBSERVATION_SIZE

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def codes(self) -> tuple[int, int, int, int]:
        """The options as the engine's `set_rules` takes them."""
        return GOALS.index(self.goal), self.hand_size, self.players, int(self.cooperative)

    def __str__(self) -> str:
        mode = "cooperative" if self.cooperative else "competitive"
        table = "solo" if self.players == 1 else f"{self.players} players, {mode}"
        return f"{table}, goal {self.goal}, hand size {self.hand_size}"
