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
from p13env.game.starts import start_decks
from p13env.plain.tasks import is_mid_game
from p13env.plain.variant import OPTIONS, REWARDS, Rules, default_reward, set_rules
from p13env.plain.view import as_dtype
from p13env.render.scene import RENDER_MODES
from p13env.support.errors import InputError, check_choice, short_repr
from p13env.support.limits import MAX_DEAL_POOL

SpaceType = TypeVar("SpaceType", bound=spaces.Space[Any])

MAX_EPISODE_STEPS = 200  # legal play never reaches it
ILLEGAL_MODES = ("ignore", "terminate", "raise")  # the engine stores a mode as its index here

_UNREACHABLE_STEPS = np.iinfo(np.int64).max
_FIXED_OPTIONS = (
    *OPTIONS,
    "task",
    "rules",
    "reward",
    "illegal",
    "deals",
    "dtype",
    "max_episode_steps",
    "autoreset_mode",
    "num_threads",
)


def check_settable(name: str) -> None:
    """Raise an `InputError` if an attribute names an option, since setting it would do nothing."""
    if name in _FIXED_OPTIONS:
        raise InputError(f"{name} is fixed when an environment is made: make another one")


def with_rules(space: SpaceType, rules: Rules) -> SpaceType:
    """Return a copy of a space that names its game, as the attribute `p13_rules`.

    Stable-Baselines3 saves the observation space with a model, so the model then knows its rules.
    """
    space = copy.copy(space)
    vars(space)["p13_rules"] = rules.as_dict()
    return space


class EnvSettings:
    """An environment's checked options. `Pyramid13Env` describes each of them.

    Args:
        rules: which game is played.
        reward: "score", "win", or None for the default of these rules.
        illegal: what a masked action does: "ignore", "terminate" or "raise".
        deals: the deals or numbers from which every reset draws, or None for the numbered deals.
        dtype: the observations' dtype, `np.float32`, `np.int8` or `np.uint8`.
        render_mode: "ansi", "rgb_array", "human" or None.

    Attributes:
        rules: as given.
        reward: "score" or "win".
        illegal: as given.
        pool: the decks from which the engine draws at a reset, of shape (decks, 52). They are the
            given deals, or else the training positions of a task in mid-game. With no decks, the
            engine shuffles numbered deals.
        numbers_deals: whether no deals were given, so that a seed is a deal's number.
        dtype: the observations' dtype.
        render_mode: as given.

    Raises:
        InputError: if an option is not valid.
    """

    def __init__(
        self,
        rules: Rules,
        reward: str | None = None,
        illegal: str = "ignore",
        deals: Any = None,
        dtype: DTypeLike = np.float32,
        render_mode: str | None = None,
    ) -> None:
        if reward is None:
            reward = default_reward(rules)
        check_choice("reward", reward, REWARDS)
        check_choice("illegal", illegal, ILLEGAL_MODES)
        check_choice("render_mode", render_mode, (None, *RENDER_MODES))
        self.rules = rules
        self.reward = reward
        self.illegal = illegal

        given_deals = [] if deals is None else _as_sequence_of_deals(deals)
        self.numbers_deals = deals is None
        if is_mid_game(rules.start) and self.numbers_deals:
            self.pool = start_decks(rules.start, "train")
        else:
            self.pool = as_decks(given_deals, rules.start)
        # In mid-game a deal can only be given as a number, so `as_arguments` needs the numbers.
        self._numbers = None
        if is_mid_game(rules.start):
            self._numbers = [int(number) for number in given_deals]

        self.dtype = as_dtype(dtype)
        self.render_mode = render_mode

    def observation_space(self, size: int = OBSERVATION_SIZE) -> spaces.Box:
        """Return the space of one game's observations, which have `size` entries of 0 or 1."""
        space = spaces.Box(low=0, high=1, shape=(size,), dtype=self.dtype.type)
        return with_rules(space, self.rules)

    def new_episodes(self, count: int, max_steps: int | None = None) -> np.ndarray:
        """Return the engine's memory for episodes with these settings that are not dealt yet.

        Args:
            count: the number of episodes.
            max_steps: the number of steps after which an episode is truncated, or None.

        Returns:
            `count` records of the dtype `EPISODE`, as plain bytes.
        """
        memory = np.zeros(count * EPISODE.itemsize, np.uint8)
        episodes = memory.view(EPISODE)
        set_rules(episodes["game"], self.rules)
        episodes["max_steps"] = max_steps or _UNREACHABLE_STEPS
        episodes["counts_points"] = self.reward == "score"
        episodes["on_illegal"] = ILLEGAL_MODES.index(self.illegal)
        return memory

    def as_arguments(self) -> dict[str, Any]:
        """Return the keywords with which an environment's constructor makes these settings."""
        rule_options = self.rules.as_dict()
        if self.rules.players == 1:  # the solo environments do not take these two
            del rule_options["players"]
            del rule_options["cooperative"]

        deals: list[Any]
        if self._numbers is not None:
            deals = self._numbers
        else:
            deals = [Deal._from_cards(deck.tobytes()) for deck in self.pool]
        return {
            **rule_options,
            "reward": self.reward,
            "illegal": self.illegal,
            "deals": deals or None,
            "dtype": self.dtype.name,
            "render_mode": self.render_mode,
        }


def _as_sequence_of_deals(deals: Any) -> Any:
    """Check the option `deals`, and return it as something that has a length and can be sliced."""
    is_collection = isinstance(deals, Iterable) and not isinstance(deals, str | bytes | Mapping)
    if not is_collection:
        raise InputError(f"deals must be a sequence of deals or numbers, not {short_repr(deals)}")

    # An iterator may be endless, and a range too long for `len`, so no more than this is looked at.
    one_too_many = MAX_DEAL_POOL + 1
    if not isinstance(deals, range | list | tuple | np.ndarray):
        deals = list(islice(deals, one_too_many))
    count = len(deals[:one_too_many])
    if not 1 <= count <= MAX_DEAL_POOL:
        raise InputError(
            f"deals must hold 1 to {MAX_DEAL_POOL:,} deals; leave it out to play numbered ones"
        )
    return deals
