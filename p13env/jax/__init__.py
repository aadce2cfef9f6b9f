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

from ..engine.layout import ACTIONS, DECK_SIZE, MEAN_PYRAMID_SCORE, OBSERVATION_SIZE
from ..game.deal import Deal
from ..plain.tasks import find_task
from ..plain.variant import REWARDS, Rules
from ..support.errors import InputError, check_choice
from .rules import State, deal, is_won, observe, play, random_deck, shuffle_stock

__all__ = ["Env", "Params", "State", "make"]

Step = tuple[Array, State, Array, Array, dict[str, Array]]

_method = partial(jax.jit, static_argnums=0)
_SHARE_DEALT = 1 / 24  # of a batch at one go: a little more than ends at a usual step


class Params(NamedTuple):
    starts: State | None = None  # a batch of positions to start from; None deals whole games


def make(task: str = "classic", **options: Any) -> tuple["Env", Params]:
    """A task, by its id or short name. `goal`, `hand_size`, `sight` and `reward` override its."""
    for name in options:
        check_choice("an option", name, ("goal", "hand_size", "sight", "reward"))
    options = find_task(task).options | options
    reward = options.pop("reward", "score")
    check_choice("reward", reward, REWARDS)
    env = Env(Rules(**options), reward)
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
        state = self._new_game(key, params or self.default_params)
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
        state = _replace_finished(self._new_game, key, state, params or self.default_params)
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

    def _new_game(self, key: Array, params: Params) -> State:
        if params.starts is None:
            return deal(random_deck(key), self.rules)
        choice_key, stock_key = jax.random.split(key)
        chosen = jax.random.randint(choice_key, (), 0, len(params.starts.over), np.int32)
        start = jax.tree.map(lambda part: jnp.asarray(part)[chosen], params.starts)
        return shuffle_stock(stock_key, start)


def _replace_finished(
    new_game: Callable[[Array, Params], State], key: Array, state: State, params: Params
) -> State:
    """A new game if this one is over.

    Under `vmap` both sides of a choice run, so every game is dealt at every step. On a CPU that
    would take most of the time, so there a batch deals only the games that are over, with the same
    result. Other devices keep the plain form, since a loop of unknown length makes them wait.
    """

    def plain(key: Array, state: State, params: Params) -> State:
        return jax.tree.map(partial(jnp.where, state.over), new_game(key, params), state)

    def in_a_batch(size: int, batched: list[Any], *arguments: Any) -> tuple[State, State]:
        def deal_for(game: Array) -> State:
            key, _, params = jax.tree.map(
                lambda is_batched, part: part[game] if is_batched else part, (*batched,), arguments
            )
            return new_game(key, params)

        def deal_some(carry: tuple[Array, State]) -> tuple[Array, State]:
            waiting, states = carry
            found, games = jax.lax.top_k(waiting.astype(np.float32), math.ceil(size * _SHARE_DEALT))
            places = jnp.where(found > 0, games, size)  # a place past the end is not written
            dealt = jnp.zeros(len(games), bool), jax.vmap(deal_for)(games)
            return jax.tree.map(lambda old, new: old.at[places].set(new), (waiting, states), dealt)

        states = jax.tree.map(
            lambda is_batched, part: part if is_batched else jax.lax.broadcast(part, [size]),
            batched[1],
            arguments[1],
        )
        _, states = jax.lax.while_loop(lambda now: now[0].any(), deal_some, (states.over, states))
        return states, jax.tree.map(lambda _: True, states)

    sparing = jax.custom_batching.custom_vmap(plain)
    sparing.def_vmap(in_a_batch)
    return jax.lax.platform_dependent(key, state, params, cpu=sparing, default=plain)
