"""The built-in agents. A new one is a line of `BUILT_IN`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.core.about import AgentKind
from p13agents.heuristics import Careful, Random, Tips, greedy
from p13agents.search import Search
from p13agents.search.fair import Fair
from p13agents.search.guided import Guided
from p13agents.search.known_stock import Solver
from p13agents.search.quick import Quick
from p13env import Rules
from p13env.toolkit.game import find_task, without_start

PRETRAINED = Path(__file__).parent.parent / "pretrained"
SHIPPED = tuple(sorted(path.stem for path in PRETRAINED.glob("*.safetensors")))


class Need(NamedTuple):
    is_met_by: Callable[[Rules], bool]
    refusal: str = ""


A_TABLE = Need(
    lambda rules: rules.players > 1,
    "plays at a table, and cannot play solo: set players to 2, 3 or 4",
)
AN_OPEN_STOCK = Need(
    lambda rules: rules.sight == "open",
    "needs to see the stock's order: use the task open3 or open2, or the sight open",
)
A_HIDDEN_STOCK = Need(
    lambda rules: rules.players == 1 and rules.sight != "open",
    "plays solo, with the stock face down: use search, or solver on an open stock",
)
A_LATE_START = Need(
    lambda rules: rules.start is not None,
    "plays exactly, which a whole game is too large for: use the task tiny, small or endgame",
)


class BuiltIn(NamedTuple):
    build: Callable[..., Any] | None = None  # (rules, seed, **options) -> any kind of agent
    kind: AgentKind | None = None
    version: int = 1  # raised whenever its play changes
    needs: Need = Need(lambda rules: True)
    option: str | None = None
    weights: str | None = None  # the shipped network that it is, or that it is built with
    tracked: bool = False  # under the sight "top" it is given the tracker


def _tips(rules: Rules, seed: int, **options: Any) -> Tips:
    return Tips(has_opponents=rules.players > 1 and not rules.cooperative, **options)


BUILT_IN = {
    "random": BuiltIn(lambda rules, seed: Random(seed), "scripted"),
    "greedy": BuiltIn(lambda rules, seed: greedy, "scripted"),
    "tips": BuiltIn(_tips, "scripted", option="without", tracked=True),
    "careful": BuiltIn(lambda rules, seed: Careful(rules), "scripted", tracked=True),
    "search": BuiltIn(Search, "search", option="effort", tracked=True),
    "solver": BuiltIn(lambda rules, seed: Solver(rules), "solver", needs=AN_OPEN_STOCK),
    "fair": BuiltIn(lambda rules, seed: Fair(rules), "search", needs=A_LATE_START),
    "ppo": BuiltIn(weights="ppo"),
    "best": BuiltIn(weights="best", tracked=True),
    "duel": BuiltIn(weights="duel", needs=A_TABLE),
}
# The others are in no line-up unless they are named.
NAMED = {
    **{name: BuiltIn(weights=name) for name in SHIPPED},
    "ppo-classic": BuiltIn(weights="ppo-classic"),
    "best-classic": BuiltIn(weights="best-classic"),
    "best-memory": BuiltIn(weights="best-hand3", tracked=True),
    "quick": BuiltIn(lambda rules, seed: Quick(rules), "scripted", tracked=True),
    "guided": BuiltIn(Guided, "search", 1, A_HIDDEN_STOCK, "effort", "best", tracked=True),
    **BUILT_IN,
}


def network_for(name: str, rules: Rules) -> str:
    """`ppo` and `best` are the networks of the task with these rules, or else those of classic."""
    if name not in ("ppo", "best"):
        return name
    task = without_start(rules).task
    own = f"{name}-{find_task(task).name}" if task else name
    return own if own in SHIPPED else f"{name}-classic"


def weights_file(network: str) -> Path:
    return PRETRAINED / f"{network.removesuffix('-classic')}.safetensors"
