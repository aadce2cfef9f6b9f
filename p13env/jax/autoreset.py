"""Replacing a finished game with a new one, without dealing every game of a batch at every step.

Under `vmap` both sides of a choice run, so a plain reset shuffles a deck for every game at every
step. On a CPU that would take most of the time. So there, a custom batching rule deals only the
games that are over, with the same result. Other devices keep the plain form, since a loop of
unknown length makes them wait.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from p13env.jax.dealing import new_game
from p13env.jax.rules import State
from p13env.plain.variant import Rules

# The share of a batch that is dealt in one go: a little more than ends at a usual step.
_SHARE_DEALT_AT_ONCE = 1 / 24


class _Resetting(NamedTuple):
    """A batch of games, partway through being reset."""

    is_waiting: Array  # true for each game that is over, and has not been dealt again yet
    states: State


def reset_if_over(key: Array, state: State, rules: Rules) -> State:
    """Return the game that the key deals if this one is over, and otherwise this one."""

    def reset_one(key: Array, state: State) -> State:
        return jax.tree.map(partial(jnp.where, state.over), new_game(key, rules), state)

    def reset_batch(size: int, is_batched: list[Any], *arguments: Any) -> tuple[State, State]:
        """Stand in for `vmap(reset_one)`. JAX says which arrays have the batch's axis."""

        def add_batch_axis(has_axis: bool, array: Array) -> Array:
            return array if has_axis else jax.lax.broadcast(array, [size])

        keys, states = jax.tree.map(add_batch_axis, tuple(is_batched), arguments)
        states = _deal_finished_games(keys, states, rules)
        result_is_batched = jax.tree.map(lambda _: True, states)
        return states, result_is_batched

    reset_on_cpu = jax.custom_batching.custom_vmap(reset_one)
    reset_on_cpu.def_vmap(reset_batch)
    return jax.lax.platform_dependent(key, state, cpu=reset_on_cpu, default=reset_one)


def _deal_finished_games(keys: Array, states: State, rules: Rules) -> State:
    """Deal a batch's finished games again, a fixed number at a time, until none is left."""
    batch_size = len(states.over)
    n_at_once = math.ceil(batch_size * _SHARE_DEALT_AT_ONCE)

    def any_is_waiting(batch: _Resetting) -> Array:
        return batch.is_waiting.any()

    def deal_next_games(batch: _Resetting) -> _Resetting:
        # If too few games are waiting, `top_k` also picks others. Those are sent to an index past
        # the end, where JAX writes nothing.
        was_waiting, picked = jax.lax.top_k(batch.is_waiting.astype(np.float32), n_at_once)
        targets = jnp.where(was_waiting > 0, picked, batch_size)
        new_states = jax.vmap(partial(new_game, rules=rules))(keys[picked])
        dealt = _Resetting(is_waiting=jnp.zeros(n_at_once, bool), states=new_states)
        return jax.tree.map(lambda old, new: old.at[targets].set(new), batch, dealt)

    start = _Resetting(is_waiting=states.over, states=states)
    return jax.lax.while_loop(any_is_waiting, deal_next_games, start).states
