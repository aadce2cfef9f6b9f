"""The options that every environment takes, checked in one place."""

import copy
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike

from p13env.engine.layout import OBSERVATION_SIZE
from p13env.engine.stepping import EPISODE
from p13env.game.deal import Deal, as_decks
from p13env.game.starts import late_decks
from p13env.plain.variant import OPTIONS, REWARDS, Rules, default_reward, set_rules
from p13env.plain.view import as_dtype
from p13env.render.scene import RENDER_MODES
from p13env.support.errors import InputError, check_choice, short_repr
from p13env.support.limits import MAX_DEAL_POOL

Space = TypeVar("Space", bound=spaces.Space[Any])

MAX_EPISODE_STEPS = 200
ILLEGAL_MODES = ("ignore", "terminate", "raise")  # in the order of the engine's codes
_FIXED = (
    *OPTIONS, "task", "rules", "reward", "illegal", "deals", "dtype", "max_episode_steps",
    "autoreset_mode", "num_threads",
)  # fmt: skip


def check_settable(name: str) -> None:
    """Refuse to set an option as an attribute, where it would change nothing."""
    if name in _FIXED:
        raise InputError(f"{name} is fixed when an environment is made: make another one")


def _listed(deals: Any) -> Any:
    if isinstance(deals, str | bytes | Mapping) or not isinstance(deals, Iterable):
        raise InputError(f"deals must be a sequence of deals or numbers, not {short_repr(deals)}")
    if not isinstance(deals, range | list | tuple | np.ndarray):
        deals = list(islice(deals, MAX_DEAL_POOL + 1))
    if not 0 < len(deals[: MAX_DEAL_POOL + 1]) <= MAX_DEAL_POOL:
        raise InputError(
            f"deals must hold 1 to {MAX_DEAL_POOL:,} deals; leave it out to play numbered ones"
        )
    return deals


def with_rules(space: Space, rules: Rules) -> Space:
    """A copy that names its game. Stable-Baselines3 saves that with a model."""
    space = copy.copy(space)
    vars(space)["p13_rules"] = rules.as_dict()
    return space


class EnvSettings:
    def __init__(
        self,
        rules: Rules,
        reward: str | None = None,
        illegal: str = "ignore",
        deals: Any = None,
        dtype: DTypeLike = np.float32,
        render_mode: str | None = None,
    ) -> None:
        reward = default_reward(rules) if reward is None else reward
        check_choice("reward", reward, REWARDS)
        check_choice("illegal", illegal, ILLEGAL_MODES)
        check_choice("render_mode", render_mode, (None, *RENDER_MODES))
        self.rules = rules
        self.reward = reward
        self.illegal = illegal
        deals = [] if deals is None else _listed(deals)
        self.pool = as_decks(deals, rules.start)
        self._numbers = list(map(int, deals)) if rules.start else None
        self.numbers_deals = not len(deals)  # a seed is then a deal's number
        if rules.start and self.numbers_deals:
            self.pool = late_decks(rules.start, "train")
        self.dtype = as_dtype(dtype)
        self.render_mode = render_mode

    def observation_space(self, size: int = OBSERVATION_SIZE) -> spaces.Box:
        return with_rules(spaces.Box(0, 1, (size,), self.dtype.type), self.rules)

    def new_episodes(self, count: int, max_steps: int | None = None) -> np.ndarray:
        """The engine's memory for `count` episodes, as plain bytes."""
        memory = np.zeros(count * EPISODE.itemsize, np.uint8)
        episodes = memory.view(EPISODE)
        set_rules(episodes["game"], self.rules)
        episodes["max_steps"] = max_steps or np.iinfo(np.int64).max
        episodes["counts_points"] = self.reward == "score"
        episodes["on_illegal"] = ILLEGAL_MODES.index(self.illegal)
        return memory

    def as_arguments(self) -> dict[str, Any]:
        """Plain data from which a constructor makes these settings again."""
        rules = self.rules.as_dict()
        if self.rules.players == 1:  # solo constructors take no options of a table
            del rules["players"], rules["cooperative"]
        deals: list[Any] | None = self._numbers
        if deals is None:
            deals = [Deal._from_cards(deck.tobytes()) for deck in self.pool]
        return {
            **rules,
            "reward": self.reward,
            "illegal": self.illegal,
            "deals": deals or None,
            "dtype": self.dtype.name,
            "render_mode": self.render_mode,
        }
