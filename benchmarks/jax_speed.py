"""`vmap(env.step)` under `scan`, as ratios to peers. Writes the table of docs/jax.md.

Run it on one idle core: `taskset -c 0 python benchmarks/jax_speed.py`. It needs the extras `jax`
and `peers`. As in speed.py, every environment replays legal actions that were drawn beforehand.
"""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array
from pages import publish
from pgx.experimental import auto_reset
from speed import vector_env
from timing import Pairing, Workload, machine, ratio_table

from p13env import jax as p13jax

GAMES = 1024
STEPS = 200


class TimeStep(NamedTuple):
    """All that an agent needs of a step. The loop carries it, so the compiler can drop none."""

    state: Any
    observation: Any
    mask: Any
    reward: Any = np.float32(0)
    done: Any = np.False_


def replayed(reset: Callable[[Array], TimeStep], step: Callable[..., TimeStep]) -> Workload:
    """Play a batch of games at random once, and return the work of playing them again."""

    def step_all(last: TimeStep, key: Array, actions: Array) -> TimeStep:
        return jax.vmap(step)(jax.random.split(key, GAMES), last.state, actions)

    def draw_and_step(last: TimeStep, keys: Array) -> tuple[TimeStep, Array]:
        step_key, action_key = keys
        actions = jax.random.categorical(action_key, jnp.where(last.mask, 0, -np.inf))
        return step_all(last, step_key, actions), actions

    def replay_step(last: TimeStep, recorded: tuple[Array, Array]) -> tuple[TimeStep, None]:
        step_key, actions = recorded
        return step_all(last, step_key, actions), None

    @jax.jit
    def replay(first: TimeStep, step_keys: Array, actions: Array) -> TimeStep:
        last, _ = jax.lax.scan(replay_step, first, (step_keys, actions))
        return last

    first = jax.jit(jax.vmap(reset))(jax.random.split(jax.random.key(0), GAMES))
    keys = jax.random.split(jax.random.key(1), (STEPS, 2))
    _, actions = jax.lax.scan(draw_and_step, first, keys)
    step_keys = keys[:, 0]
    return Workload(lambda: jax.block_until_ready(replay(first, step_keys, actions)), GAMES * STEPS)


def pyramid13(task: str) -> Workload:
    """Step our game."""
    env, params = p13jax.make(task)

    def reset(key: Array) -> TimeStep:
        observation, state = env.reset(key, params)
        return TimeStep(state, observation, env.action_mask(state))

    def step(key: Array, state: p13jax.State, action: Array) -> TimeStep:
        observation, state, reward, done, info = env.step(key, state, action, params)
        return TimeStep(state, observation, info["action_mask"], reward, done)

    return replayed(reset, step)


def pgx_2048(resets: bool) -> Workload:
    """Step Pgx's 2048. Its state already holds the observation, the reward and the end."""
    env = pgx.make("2048")
    env_step = auto_reset(env.step, env.init) if resets else env.step

    def as_time_step(state: pgx.State) -> TimeStep:
        mask = state.legal_action_mask
        return TimeStep(state, observation=None, mask=mask, reward=None, done=None)

    def reset(key: Array) -> TimeStep:
        return as_time_step(env.init(key))

    def step(key: Array, state: pgx.State, action: Array) -> TimeStep:
        return as_time_step(env_step(state, action, key))

    return replayed(reset, step)


def gymnax_cartpole() -> Workload:
    """Step gymnax's CartPole, both of whose actions are always legal."""
    env, params = gymnax.make("CartPole-v1")
    mask = np.ones(2, bool)

    def reset(key: Array) -> TimeStep:
        observation, state = env.reset(key, params)
        return TimeStep(state, observation, mask)

    def step(key: Array, state: Any, action: Array) -> TimeStep:
        observation, state, reward, terminated, truncated, _ = env.step(key, state, action, params)
        return TimeStep(state, observation, mask, reward, terminated | truncated)

    return replayed(reset, step)


if __name__ == "__main__":
    hand3 = pyramid13("hand3")
    pgx_with_resets = pgx_2048(resets=True)
    engine = vector_env("Pyramid13-Hand3-v0", GAMES, dtype=np.int8, autoreset_mode="SameStep")
    pairings = [
        Pairing("`hand3`", hand3, "Pgx's 2048, with its `auto_reset`", pgx_with_resets),
        Pairing(
            "`open2`", pyramid13("open2"), "Pgx's 2048, with its `auto_reset`", pgx_with_resets
        ),
        Pairing("`hand3`", hand3, "Pgx's 2048, never starting again", pgx_2048(resets=False)),
        Pairing("`hand3`", hand3, "gymnax's CartPole", gymnax_cartpole()),
        Pairing("`hand3`", hand3, "our `make_vec`, int8, same-step", engine),
    ]
    libraries = ", ".join(f"{name} {version(name)}" for name in ("jax", "pgx", "gymnax"))
    text = f"{ratio_table(pairings)}\n\nMachine: {machine()}, {libraries}."
    publish("docs/jax.md", "speed", text)
