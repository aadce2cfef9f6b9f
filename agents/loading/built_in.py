"""The table of built-in agents, and the files of the networks that ship with the package.

To add an agent, give it an entry in `BUILT_IN`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.core.about import AgentKind
from p13agents.core.policy import ActionFunction
from p13agents.heuristics import Careful, Random, Tips
from p13agents.loading.requirements import (
    NEEDS_NOTHING,
    NEEDS_OPEN_STOCK,
    NEEDS_SEVERAL_PLAYERS,
    NEEDS_SOLO_WITH_HIDDEN_STOCK,
    NEEDS_SOLVED_TASK,
    Requirement,
)
from p13agents.search import Search
from p13agents.search.fair import Fair
from p13agents.search.guided import Guided
from p13agents.search.known_stock import Solver
from p13agents.search.quick import Quick
from p13env import Rules
from p13env.toolkit.game import find_task, greedy_actions, is_rung, without_start

PRETRAINED = Path(__file__).parent.parent / "pretrained"  # the folder of the shipped networks
SHIPPED = tuple(sorted(path.stem for path in PRETRAINED.glob("*.safetensors")))  # their names

# Each of these names stands for several networks, one for each task, such as "ppo-hand2".
_NETWORK_FAMILIES = ("ppo", "best")


class BuiltIn(NamedTuple):
    """How a built-in agent is made. It has `build`, `weights` or both.

    Attributes:
        build: is called as `build(rules, seed=seed, **options)`, and returns anything that a user
            could give as an agent. If the entry has `weights` too, it also gets `network=`.
        kind: how a report classes the agent. It is None for a network that plays on its own.
        version: raise this whenever the agent's play changes, so that stored games are told apart.
        needs: what the agent requires of the rules.
        option: the name of the one option that it takes, if any.
        weights: the name of the shipped network that it is, or that it is built with.
        tracked: whether, under the sight "top", a tracker rebuilds the standard observation for it.
    """

    build: Callable[..., Any] | None = None
    kind: AgentKind | None = None
    version: int = 1
    needs: Requirement = NEEDS_NOTHING
    option: str | None = None
    weights: str | None = None
    tracked: bool = False


class _InBatches(NamedTuple):
    """A scripted agent, in the form that is asked about many games at once.

    The public classes have no `act`, since it would hide the `__call__` of a user's subclass.
    """

    act: ActionFunction


def _build_careful(rules: Rules, seed: int) -> _InBatches:
    """Make the agent "careful"."""
    return _InBatches(Careful(rules).choose_actions)


def _build_quick(rules: Rules, seed: int) -> _InBatches:
    """Make the agent "quick"."""
    return _InBatches(Quick(rules).choose_actions)


def _build_tips(rules: Rules, seed: int, **options: Any) -> _InBatches:
    """Make the agent "tips", which plays differently when other players compete with it."""
    has_opponents = rules.players > 1 and not rules.cooperative
    return _InBatches(Tips(has_opponents=has_opponents, **options).choose_actions)


# The agents that the help lists, and that `p13 evaluate` plays when none is named.
BUILT_IN = {
    "random": BuiltIn(build=lambda rules, seed: Random(seed), kind="scripted"),
    "greedy": BuiltIn(build=lambda rules, seed: _InBatches(greedy_actions), kind="scripted"),
    "tips": BuiltIn(build=_build_tips, kind="scripted", option="without", tracked=True),
    "careful": BuiltIn(build=_build_careful, kind="scripted", tracked=True),
    "search": BuiltIn(build=Search, kind="search", option="effort", tracked=True),
    "solver": BuiltIn(
        build=lambda rules, seed: Solver(rules), kind="solver", needs=NEEDS_OPEN_STOCK
    ),
    "fair": BuiltIn(build=lambda rules, seed: Fair(rules), kind="search", needs=NEEDS_SOLVED_TASK),
    "ppo": BuiltIn(weights="ppo"),
    "best": BuiltIn(weights="best", tracked=True),
    "duel": BuiltIn(weights="duel", needs=NEEDS_SEVERAL_PLAYERS),
}

# Those, and the agents that play only when they are named.
EVERY_BUILT_IN = {
    **{name: BuiltIn(weights=name) for name in SHIPPED},
    "ppo-classic": BuiltIn(weights="ppo-classic"),
    "best-classic": BuiltIn(weights="best-classic"),
    "best-memory": BuiltIn(weights="best-hand3", tracked=True),
    "quick": BuiltIn(build=_build_quick, kind="scripted", tracked=True),
    "guided": BuiltIn(
        build=Guided,
        kind="search",
        needs=NEEDS_SOLO_WITH_HIDDEN_STOCK,
        option="effort",
        weights="best",
        tracked=True,
    ),
    **BUILT_IN,
}


def shipped_network_for(name: str, rules: Rules) -> str:
    """Return the name of the shipped network that a name stands for under these rules.

    "ppo" and "best" stand for the network that was trained on these rules' task, or else for the
    one of the task classic. On the ladder they stand for that of hand2, which is the rung above it.
    Any other name stands for itself.
    """
    if name not in _NETWORK_FAMILIES:
        return name
    if is_rung(rules.start):
        return f"{name}-hand2"
    task = without_start(rules).task
    network_of_task = f"{name}-{find_task(task).name}" if task else name
    if network_of_task in SHIPPED:
        return network_of_task
    return f"{name}-classic"


def weights_file(network_name: str) -> Path:
    """Return a shipped network's file. Those of the task classic have no task in their names."""
    return PRETRAINED / f"{network_name.removesuffix('-classic')}.safetensors"
