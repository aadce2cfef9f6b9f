"""The agents that a page can watch, and their games.

An agent plays each deal once, a move at a time as its moves are asked for. So the game that is
watched is the one whose outcome a review lists, and stepping back does not confuse its memory.
"""

import functools
from collections.abc import Sequence

from p13agents.core.agent import Agent
from p13agents.core.asking import Player
from p13agents.loading import agent_for
from p13agents.loading.built_in import BUILT_IN
from p13agents.loading.names import BUILT_IN_PREFIX
from p13agents.support.extras import has_torch
from p13agents.support.paths import without_home
from p13env import InputError, Rules, State
from p13env.toolkit.support import short_repr

_MOST_GAMES = 200  # that are kept
_HOW_AGENTS_PLAY = {
    "random": "any legal move",
    "greedy": "pairs whenever it can",
    "tips": "follows rules of thumb",
    "careful": "avoids dead ends",
    "search": "looks ahead",
    "solver": "never misses a win",
    "fair": "takes the best chance",
    "ppo": "a trained network",
    "best": "the strongest network",
}


class AgentGame:
    """One agent's game, played as far as it has been asked for.

    Args:
        agent: The agent.
        name: What errors call it.
        start: The position from which it plays. It is not changed.

    Attributes:
        state: The position that it has reached.
        actions: Its actions so far.
    """

    def __init__(self, agent: Agent, name: str, start: State) -> None:
        self.state = start.copy()
        self.actions: list[int] = []
        self._name = name
        self._player = Player(agent, name)

    def action_after(self, actions: list[int]) -> int:
        """Return the action that follows these, which must be the agent's own first ones.

        Raises:
            InputError: If they are not, or if the agent fails to move.
        """
        while len(self.actions) <= len(actions) and not self.state.over:
            self._move()
        if self.actions[: len(actions)] != actions:
            raise InputError(f"{self._name} played other moves than these: start again")
        return self.actions[len(actions)]

    def finish(self) -> None:
        """Play to the end, or raise an `InputError` if the agent fails to move."""
        while not self.state.over:
            self._move()

    def _move(self) -> None:
        """Play the agent's next move."""
        action = self._player.move(self.state)
        self.state.step(action)
        self.actions.append(action)


class Agents:
    """The built-in agents, and those of the command line. A page can name no others.

    Args:
        specs: The agents that the command line names.
        rules: The rules of the command line. Those agents are loaded for them at once.
        allow_pickle: Whether code that is stored with a network may run.

    Raises:
        InputError: If one of those agents cannot be loaded, or cannot play the rules.
    """

    def __init__(self, specs: Sequence[str], rules: Rules, allow_pickle: bool = False) -> None:
        self._own_specs = {without_home(spec).removeprefix(BUILT_IN_PREFIX): spec for spec in specs}
        self._allow_pickle = allow_pickle
        self._has_networks = has_torch()
        self._load = functools.cache(self._load_anew)
        self._games: dict[tuple[str, Rules, bytes], AgentGame] = {}
        for name in self._own_specs:
            self._load(name, rules)

    def on_offer(self, rules: Rules) -> dict[str, str]:
        """Return a few words on each agent, by name. The user's own may be slow, and come last."""
        built_in = {}
        for name, entry in BUILT_IN.items():
            is_installed = self._has_networks or not entry.weights
            if is_installed and entry.needs.is_met_by(rules) and name not in self._own_specs:
                built_in[name] = _HOW_AGENTS_PLAY.get(name, "")
        return built_in | dict.fromkeys(self._own_specs, "your own")

    def check(self, name: str, rules: Rules) -> None:
        """Raise an `InputError` unless an agent of this name is on offer under these rules."""
        names = self.on_offer(rules)
        if name not in names:
            raise InputError(f"no agent {short_repr(name)} plays here: use {', '.join(names)}")

    def game_of(self, name: str, start: State) -> AgentGame:
        """Return an agent's game from a position. This may be slow, and is for one thread only."""
        rules = start.rules
        self.check(name, rules)
        key = (name, rules, start.key())
        if key not in self._games:
            if len(self._games) == _MOST_GAMES:
                oldest = next(iter(self._games))
                del self._games[oldest]
            self._games[key] = AgentGame(self._load(name, rules), name, start)
        return self._games[key]

    def _load_anew(self, name: str, rules: Rules) -> Agent:
        """Load the agent of this name. A built-in name never stands for a file."""
        spec = self._own_specs.get(name, BUILT_IN_PREFIX + name)
        return agent_for(spec, rules, seed=0, allow_pickle=self._allow_pickle)
