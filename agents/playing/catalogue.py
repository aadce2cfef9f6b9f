"""The built-in agents. A new one is a line of `BUILT_IN`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from p13env import Rules

from ..heuristics import Careful, Random, Tips, greedy
from ..search import Search

PRETRAINED = Path(__file__).parent.parent / "pretrained"


class Games(NamedTuple):
    include: Callable[[Rules], bool]
    refusal: str = ""


EVERY_GAME = Games(lambda rules: True)
TABLES = Games(
    lambda rules: rules.players > 1,
    "plays at a table, and cannot play solo: set players to 2, 3 or 4",
)


class BuiltIn(NamedTuple):
    build: Callable[..., Any]  # (rules, seed, **options) -> an agent, or the path of its weights
    version: int = 1  # raised whenever its play changes. A network is known by its weights' hash
    games: Games = EVERY_GAME
    options: tuple[str, ...] = ()
    apart: str = ""  # why it is listed apart from the protocol's tracks


def _tips(rules: Rules, seed: int, **options: Any) -> Tips:
    return Tips(has_opponents=rules.players > 1 and not rules.cooperative, **options)


def _search(rules: Rules, seed: int, **options: Any) -> Search:
    return Search(rules, seed=seed, **options)


def _shipped(name: str) -> Callable[[Rules, int], Path]:
    return lambda rules, seed: PRETRAINED / f"{name}.safetensors"


BUILT_IN = {
    "random": BuiltIn(lambda rules, seed: Random(seed), apart="scripted"),
    "greedy": BuiltIn(lambda rules, seed: greedy, apart="scripted"),
    "tips": BuiltIn(_tips, options=("without",), apart="scripted"),
    "careful": BuiltIn(lambda rules, seed: Careful(rules), apart="scripted"),
    "search": BuiltIn(_search, options=("effort",), apart="search"),
    "ppo": BuiltIn(_shipped("ppo")),
    "best": BuiltIn(_shipped("best")),
    "duel": BuiltIn(_shipped("duel"), games=TABLES),
}
SHIPPED = tuple(sorted(path.stem for path in PRETRAINED.glob("*.safetensors")))


def able_to_play(rules: Rules) -> list[str]:
    return [name for name, row in BUILT_IN.items() if row.games.include(rules)]
