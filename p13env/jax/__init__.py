"""The solo game in JAX: pure functions for `jit`, `vmap` and `scan`. It needs the extra `jax`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

try:
    import jax
    import jax.numpy as jnp
    from jax import Array
    from jax.typing import ArrayLike
except ImportError as error:
    raise ImportError(f"p13env.jax needs JAX: pip install jax ({error})") from None

from p13env.engine.layout import (
    ACTIONS,
    DECK_SIZE,
    GONE,
    MEAN_PYRAMID_SCORE,
    OBSERVATION_SIZE,
    ON_THE_PILE,
    PYRAMID_SIZE,
)
from p13env.game.deal import Deal
from p13env.game.starts import late_decks
from p13env.jax.rules import State, deal, is_won, lay_out, observe, play, random_deck, shuffle_stock
from p13env.plain.tasks import find_task
from p13env.plain.variant import REWARDS, Rules, default_reward
from p13env.support.errors import InputError, check_choice

__all__ = ["Env", "Params", "State", "make"]

Step = tuple[Array, State, Array, Array, dict[str, Array]]

_method = partial(jax.jit, static_argnums=0)
_SHARE_DEALT = 1 / 24  # of a batch at one go: a little more than ends at a usual step


class Params(NamedTuple):
    """Empty, since `Env` holds every choice. It is there for loops that pass one on."""


def make(task: str = "classic", **options: Any) -> tuple["Env", Params]:
    """A task, by its id or short name. `goal`, `hand_size`, `sight` and `reward` override its."""
    for name in options:
        check_choice("an option", name, ("goal", "hand_size", "sight", "reward"))
    options = find_task(task).options | options
    rules = Rules(**{name: value for name, value in options.items() if name != "reward"})
    env = Env(rules, options.get("reward", default_reward(rules)))
    check_choice("reward", env.reward, REWARDS)
    return env, env.default_params


@dataclass(frozen=True)
class Env:
    """Each method is for one game: `jax.vmap` makes it one for many."""

    rules: Rules
    reward: str

    @property
    def default_params(self) -> Params:
        return Params()

    @_method
    def reset(self, key: Array, params: Params | None = None) -> tuple[Array, State]:
        state = self._new_game(key)
        return observe(state, self.rules), state

    def from_ranks(self, ranks: Any, params: Params | None = None) -> tuple[Array, State]:
        """A given deal: 52 ranks in dealing order."""
        if np.shape(ranks) != (DECK_SIZE,):
            raise InputError(
                f"a deal is 52 ranks, as in p13env.Deal.from_seed(7).ranks, not an array of shape "
                f"{np.shape(ranks)}: use jax.vmap for several deals"
            )
        if not isinstance(ranks, jax.core.Tracer):  # the values of a traced array cannot be checked
            ranks = np.array(Deal(np.asarray(ranks).tolist()).ranks)
        return self._from_ranks(ranks)

    @_method
    def step_env(
        self, key: Array, state: State, action: ArrayLike, params: Params | None = None
    ) -> Step:
        """Play an action. A masked one changes nothing, and in a finished game all are masked."""
        action = jnp.asarray(action)
        if action.shape or state.over.shape or not jnp.issubdtype(action.dtype, np.integer):
            raise InputError(
                f"a step takes one game and one integer, not games of shape {state.over.shape} and "
                f"{action.dtype} of shape {action.shape}: use jax.vmap for several games"
            )
        state, points, legal = play(state, action, self.rules)
        won = is_won(state, self.rules)
        reward = (won & legal).astype(np.float32)
        if self.reward == "score":
            reward += points / np.float32(MEAN_PYRAMID_SCORE)
        info = {
            "action_mask": state.mask,
            "illegal_action": ~legal,
            "is_success": won,
            "score": state.pyramid.sum(dtype=np.int32),
            "cards_left": state.heights.sum(dtype=np.int32),
        }
        return observe(state, self.rules), state, reward, state.over, info

    @_method
    def step(
        self, key: Array, state: State, action: ArrayLike, params: Params | None = None
    ) -> Step:
        """As `step_env`, but a game that ends gives way to the one that `reset(key)` starts.

        The observation, the state and the mask are then the new game's, and the rest the old one's.
        """
        _, state, reward, done, info = self.step_env(key, state, action, params)
        state = _replace_finished(self._new_game, key, state)
        info["action_mask"] = state.mask
        return observe(state, self.rules), state, reward, done, info

    def action_mask(self, state: State) -> Array:
        return state.mask

    @_method
    def resample(self, key: Array, state: State) -> State:
        """The same position with a hidden stock shuffled. An open stock stays as it is."""
        if self.rules.sight == "open":
            return state
        # Sorted first, so that nothing of the true order is left for any key.
        return shuffle_stock(key, state._replace(stock=jnp.sort(state.stock, descending=True)))

    def observation_space(self, params: Params | None = None) -> spaces.Box:
        return spaces.Box(0, 1, (OBSERVATION_SIZE,), np.int8)

    def action_space(self, params: Params | None = None) -> spaces.Discrete:
        return spaces.Discrete(ACTIONS)

    @_method
    def _from_ranks(self, ranks: Array) -> tuple[Array, State]:
        state = deal(ranks.astype(np.uint8), self.rules)
        return observe(state, self.rules), state

    def _new_game(self, key: Array) -> State:
        if self.rules.start is None:
            return deal(random_deck(key), self.rules)
        choice_key, stock_key = jax.random.split(key)
        starts = _training_positions(self.rules.start, self.rules.hand_size)
        chosen = jax.random.randint(choice_key, (), 0, len(starts[0]), np.int32)
        return shuffle_stock(stock_key, lay_out(*(jnp.asarray(part)[chosen] for part in starts)))


def _training_positions(start: str, hand_size: int) -> list[np.ndarray]:
    """The pyramids, piles, hands and stocks of a task in mid-game, a row for each position."""
    pyramid, rest = np.hsplit(late_decks(start, "train"), [PYRAMID_SIZE])

    def packed(cards: np.ndarray, kept: np.ndarray) -> np.ndarray:
        return np.take_along_axis(kept * (cards % GONE // 4), np.argsort(~kept, stable=True), 1)

    pile = packed(rest[:, ::-1], rest[:, ::-1] >= ON_THE_PILE)
    hand, stock = np.hsplit(packed(rest, rest < GONE), [hand_size])
    return [(pyramid < GONE) * (pyramid // 4), pile, hand, stock]


def _replace_finished(new_game: Callable[[Array], State], key: Array, state: State) -> State:
    """A new game if this one is over.

    Under `vmap` both sides of a choice run, so every game is dealt at every step. On a CPU that
    would take most of the time, so there a batch deals only the games that are over, with the same
    result. Other devices keep the plain form, since a loop of unknown length makes them wait.
    """

    def plain(key: Array, state: State) -> State:
        return jax.tree.map(partial(jnp.where, state.over), new_game(key), state)

    def in_a_batch(size: int, batched: list[Any], *arguments: Any) -> tuple[State, State]:
        keys, states = jax.tree.map(
            lambda is_batched, part: part if is_batched else jax.lax.broadcast(part, [size]),
            tuple(batched),
            arguments,
        )

        def deal_some(carry: tuple[Array, State]) -> tuple[Array, State]:
            waiting, states = carry
            found, games = jax.lax.top_k(waiting.astype(np.float32), math.ceil(size * _SHARE_DEALT))
            places = jnp.where(found > 0, games, size)  # a place past the end is not written
            dealt = jnp.zeros(len(games), bool), jax.vmap(new_game)(keys[games])
            return jax.tree.map(lambda old, new: old.at[places].set(new), (waiting, states), dealt)

        _, states = jax.lax.while_loop(lambda now: now[0].any(), deal_some, (states.over, states))
        return states, jax.tree.map(lambda _: True, states)

    sparing = jax.custom_batching.custom_vmap(plain)
    sparing.def_vmap(in_a_batch)
    return jax.lax.platform_dependent(key, state, cpu=sparing, default=plain)
