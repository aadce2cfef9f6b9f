"""`vmap(env.step)` under `scan`, as ratios to peers. Writes the table of docs/jax.md.

Run it on one idle core: `taskset -c 0 python benchmarks/jax_speed.py`. It needs the extras `jax`
and `peers`. As in speed.py, every environment replays legal actions that were drawn beforehand.
"""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import gymnax
import jax
import numpy as np
import pgx
from jax import Array
from pages import publish
from pgx.experimental import auto_reset
from speed import ratio_table, vector
from timing import Work, machine

from p13env import jax as p13jax

GAMES, STEPS = 1024, 200


class Outcome(NamedTuple):
    """All that an agent needs of a step. The loop carries it, so the compiler can drop none."""

    state: Any
    observation: Array
    mask: Array
    reward: Array
    done: Array


def replayed(reset: Callable[[Array], Outcome], step: Callable[..., Outcome]) -> Work:
    def advance(last: Outcome, key: Array, actions: Array) -> Outcome:
        return jax.vmap(step)(jax.random.split(key, GAMES), last.state, actions)

    def draw(last: Outcome, keys: Array) -> tuple[Outcome, Array]:
        actions = jax.random.categorical(keys[1], jax.numpy.where(last.mask, 0, -np.inf))
        return advance(last, keys[0], actions), actions

    @jax.jit
    def replay(first: Outcome, *turns: Array) -> Outcome:
        return jax.lax.scan(lambda last, turn: (advance(last, *turn), None), first, turns)[0]

    first = jax.jit(jax.vmap(reset))(jax.random.split(jax.random.key(0), GAMES))
    keys = jax.random.split(jax.random.key(1), (STEPS, 2))
    _, actions = jax.lax.scan(draw, first, keys)
    run = partial(replay, first, keys[:, 0], actions)
    return Work(lambda: jax.block_until_ready(run()), GAMES * STEPS)


def ours(task: str) -> Work:
    env, params = p13jax.make(task)

    def reset(key: Array) -> Outcome:
        observation, state = env.reset(key, params)
        return Outcome(state, observation, env.action_mask(state), np.float32(0), np.False_)

    def step(key: Array, state: p13jax.State, action: Array) -> Outcome:
        observation, state, reward, done, info = env.step(key, state, action, params)
        return Outcome(state, observation, info["action_mask"], reward, done)

    return replayed(reset, step)


def pgx_2048(resets: bool) -> Work:
    """Its state holds the observation, the mask, the reward and the end."""
    env = pgx.make("2048")
    step = auto_reset(env.step, env.init) if resets else env.step

    def outcome(state: pgx.State) -> Outcome:
        return Outcome(state, None, state.legal_action_mask, None, None)

    return replayed(
        lambda key: outcome(env.init(key)),
        lambda key, state, action: outcome(step(state, action, key)),
    )


def gymnax_cartpole() -> Work:
    env, params = gymnax.make("CartPole-v1")
    mask = np.ones(2, bool)

    def reset(key: Array) -> Outcome:
        observation, state = env.reset(key, params)
        return Outcome(state, observation, mask, np.float32(0), np.False_)

    def step(key: Array, state: Any, action: Array) -> Outcome:
        observation, state, reward, terminated, truncated, _ = env.step(key, state, action, params)
        return Outcome(state, observation, mask, reward, terminated | truncated)

    return replayed(reset, step)


if __name__ == "__main__":
    hand3, peer = ours("hand3"), pgx_2048(resets=True)
    engine = vector("Pyramid13-Hand3-v0", GAMES, dtype=np.int8, autoreset_mode="SameStep")
    pairs = [
        ("`hand3`", hand3, "Pgx's 2048, with its `auto_reset`", peer),
        ("`open2`", ours("open2"), "Pgx's 2048, with its `auto_reset`", peer),
        ("`hand3`", hand3, "Pgx's 2048, never starting again", pgx_2048(resets=False)),
        ("`hand3`", hand3, "gymnax's CartPole", gymnax_cartpole()),
        ("`hand3`", hand3, "our `make_vec`, int8, same-step", engine),
    ]
    libraries = ", ".join(f"{name} {version(name)}" for name in ("jax", "pgx", "gymnax"))
    publish("docs/jax.md", "speed", f"{ratio_table(pairs)}\n\nMachine: {machine()}, {libraries}.")
