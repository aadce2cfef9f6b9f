"""The built-in agents. A new one is a line of `BUILT_IN`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from p13env import Rules
from p13env.plain.tasks import find_task

from ..heuristics import Careful, Random, Tips, greedy
from ..search import Search
from ..search.guided import Guided
from ..search.known_stock import Solver
from ..search.quick import Quick

PRETRAINED = Path(__file__).parent.parent / "pretrained"


class Games(NamedTuple):
    include: Callable[[Rules], bool]
    refusal: str = ""


EVERY_GAME = Games(lambda rules: True)
TABLES = Games(
    lambda rules: rules.players > 1,
    "plays at a table, and cannot play solo: set players to 2, 3 or 4",
)
OPEN_STOCK = Games(
    lambda rules: rules.sight == "open",
    "needs to see the stock's order: use the task open3 or open2, or the sight open",
)
HIDDEN_STOCK = Games(
    lambda rules: rules.players == 1 and rules.sight != "open",
    "plays solo, with the stock face down: use search, or solver on an open stock",
)


class BuiltIn(NamedTuple):
    build: Callable[..., Any]  # (rules, seed, **options) -> an agent, or the path of its weights
    version: int = 1  # raised whenever its play changes. A network is known by its weights' hash
    games: Games = EVERY_GAME
    options: tuple[str, ...] = ()
    apart: str = ""  # why it is listed apart from the protocol's tracks
    yields_to_a_path: bool = False  # as a new name must: users may have a run that is so named
    tracked: bool = False  # a network that is given the tracker under the sight "top"
    takes_a_network: bool = False  # it is built with the task's `best`


def _tips(rules: Rules, seed: int, **options: Any) -> Tips:
    return Tips(has_opponents=rules.players > 1 and not rules.cooperative, **options)


def _search(rules: Rules, seed: int, **options: Any) -> Search:
    return Search(rules, seed=seed, **options)


def _guided(rules: Rules, seed: int, **options: Any) -> Guided:
    return Guided(rules, seed=seed, **options)


def _shipped(name: str) -> Callable[[Rules, int], Path]:
    return lambda rules, seed: PRETRAINED / f"{name}.safetensors"


BUILT_IN = {
    "random": BuiltIn(lambda rules, seed: Random(seed), apart="scripted"),
    "greedy": BuiltIn(lambda rules, seed: greedy, apart="scripted"),
    "tips": BuiltIn(_tips, options=("without",), apart="scripted"),
    "careful": BuiltIn(lambda rules, seed: Careful(rules), apart="scripted"),
    "search": BuiltIn(_search, options=("effort",), apart="search"),
    "solver": BuiltIn(
        lambda rules, seed: Solver(rules), games=OPEN_STOCK, apart="solver", yields_to_a_path=True
    ),
    "ppo": BuiltIn(_shipped("ppo")),
    "best": BuiltIn(_shipped("best")),
    "duel": BuiltIn(_shipped("duel"), games=TABLES),
}
SHIPPED = tuple(sorted(path.stem for path in PRETRAINED.glob("*.safetensors")))
# These are in no line-up unless they are named: the player of `p13 advise`'s games, a second
# slow search, and the networks of single tasks, such as ppo-hand3.
NAMED = {
    **{name: BuiltIn(_shipped(name), yields_to_a_path=True) for name in SHIPPED},
    "best-memory": BuiltIn(_shipped("best-hand3"), yields_to_a_path=True, tracked=True),
    "quick": BuiltIn(lambda rules, seed: Quick(rules), apart="scripted", yields_to_a_path=True),
    "guided": BuiltIn(
        _guided,
        games=HIDDEN_STOCK,
        options=("effort",),
        apart="search",
        yields_to_a_path=True,
        takes_a_network=True,
    ),
    **BUILT_IN,
}


class OurName(str):
    """A built-in name that we chose, and that therefore means no path of the user's."""

    __slots__ = ()


def able_to_play(rules: Rules) -> list[str]:
    return [OurName(name) for name, row in BUILT_IN.items() if row.games.include(rules)]


def for_task(spec: Any, task: str | None) -> Any:
    """Where a task is named, `ppo` and `best` mean its own networks. Other agents are unchanged."""
    if task is None or not isinstance(spec, str) or spec not in ("ppo", "best"):
        return spec
    names = (f"{kind}-{find_task(task).name}" for kind in (spec, "ppo"))
    return next((OurName(name) for name in names if name in NAMED), spec)
