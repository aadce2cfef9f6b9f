"""Stepping speed, as ratios to peers that are timed in turn with it. Writes docs/speed.md's tables.

Run it on an idle machine. Every environment replays actions that were drawn beforehand, uniformly
among the legal ones, so that choosing them is timed for none. Resets are timed for all.
"""

import contextlib
import random
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from pages import publish, table
from timing import Work, compare, machine

import p13env

SINGLE_STEPS = 20_000
# What a second virtual core is worth changes from second to second, so threads get more rounds.
ROUNDS, THREAD_ROUNDS = 9, 199
OURS, CARTPOLE = "Pyramid13-v0", "CartPole-v1"


def legal_actions(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return ((1 + rng.random(masks.shape)) * masks).argmax(-1)


def single(name: str, **options: Any) -> Work:
    env, rng, actions = gym.make(name, **options), np.random.default_rng(0), []
    _, info = env.reset(seed=0)
    for _ in range(SINGLE_STEPS):
        actions.append(legal_actions(info.get("action_mask", np.ones(2)), rng))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            _, info = env.reset()

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return Work(run, len(actions), lambda: env.reset(seed=0))


def batched(env: Any, reset: Callable[[], Any], steps: int) -> Work:
    rng, actions = np.random.default_rng(0), []
    reset()
    for _ in range(steps):
        masks = env.action_masks() if hasattr(env, "action_masks") else np.ones((env.num_envs, 2))
        actions.append(legal_actions(masks, rng))
        env.step(actions[-1])

    def run() -> None:
        for batch in actions:
            _ = env.step(batch)  # kept until the next step, as a caller would keep it

    return Work(run, steps * env.num_envs, reset)


def vector(name: str, games: int, steps: int = 300, **options: Any) -> Work:
    env = gym.make_vec(name, games, **options)
    return batched(env, lambda: env.reset(seed=0), steps)


def sb3(games: int) -> Work:
    from p13agents.ppo import make_vec_env

    env = make_vec_env(games, dtype=np.int8)
    return batched(env, lambda: (env.seed(0), env.reset()), 100)


def sample_one_by_one() -> Work:
    observation, rng = p13env.State(1).observation(), np.random.default_rng(0)
    return Work(lambda: [p13env.sample_state(observation, rng) for _ in range(300)], 300)


def sample_states(games: int) -> Work:
    observation, rng = p13env.State(1).observation(), np.random.default_rng(0)

    def run() -> None:
        for _ in range(100):
            _ = p13env.States.sample(observation, games, rng)

    return Work(run, 100 * games)


def step_states(games: int, dtype: Any = None) -> Work:
    """Moves are timed only until the first game ends, since a finished one costs nothing."""
    start, rng = p13env.States(map(p13env.State, range(games))), np.random.default_rng(0)
    states, actions = start.copy(), []
    while not states.over.any():
        actions.append(legal_actions(states.masks(), rng))
        states.step(actions[-1])

    def run() -> None:
        for states in (start.copy() for _ in range(15)):
            for batch in actions:
                states.step(batch)
                if dtype is not None:
                    _ = states.observations(dtype), states.masks()

    return Work(run, 15 * len(actions) * games)


def bare_copy(games: int, dtype: Any) -> Work:
    env = gym.make_vec(OURS, games, dtype=dtype)
    *arrays, info = env.step(env.reset(seed=0)[1]["action_mask"].argmax(1))
    returned = np.ones(sum(array.nbytes for array in (*arrays, *info.values())), np.uint8)

    def run() -> None:
        for _ in range(300):
            _ = returned.copy()

    return Work(run, 300 * games)


def matrix_products(threads: int) -> Work:
    """Work that shares nothing and stays in the cache: what a second thread can give at best."""
    helpers = ThreadPoolExecutor(threads)

    def multiply(_: int) -> None:
        matrices = np.ones((16, 48, 48), np.float32)  # too small for BLAS to use threads
        out = np.empty_like(matrices)
        for _ in range(200):
            np.matmul(matrices, matrices, out=out)

    return Work(lambda: list(helpers.map(multiply, range(2))), 2 * 200 * 16)


def open_spiel() -> Work:
    import pyspiel

    game, rng, lines = pyspiel.load_game("solitaire"), random.Random(0), []
    moves = 0
    while moves < 5000:
        state = game.new_initial_state()
        while not state.is_terminal():
            moves += not state.is_chance_node()
            state.apply_action(rng.choice(state.legal_actions()))
        lines.append(state.history())

    def run() -> None:
        for line in lines:
            state = game.new_initial_state()
            for action in line:
                if not state.is_chance_node():
                    state.observation_tensor(0)
                    state.legal_actions_mask()
                state.apply_action(action)

    return Work(run, moves)


def rlcard_uno() -> Work:
    import rlcard

    env, rng, actions = rlcard.make("uno"), random.Random(0), []

    def reset() -> Any:
        env.seed(0)
        return env.reset()[0]

    state = reset()
    for _ in range(5000):
        actions.append(rng.choice(list(state["legal_actions"])))
        state = env.step(actions[-1])[0]
        if env.is_over():
            state = env.reset()[0]

    def run() -> None:
        for action in actions:
            env.step(action)
            if env.is_over():
                env.reset()

    return Work(run, len(actions), reset)


def start_up(name: str) -> Work:
    script = f"import gymnasium as g; e = g.make({name!r}); e.reset(); e.step(0)"
    return Work(lambda: subprocess.run([sys.executable, "-c", script], check=True), 1)


def ratio_table(pairs: list[tuple[str, Work, str, Work]], unit: str = "steps") -> str:
    rows = []
    for work, ours, peer, theirs in pairs:
        result = compare(ours, theirs, THREAD_ROUNDS if peer == "one thread" else ROUNDS)
        rows.append([work, f"{result.ours:,.0f}", peer, f"{result.theirs:,.0f}", result.ratio])
    return table(["work", f"{unit} a second", "peer", f"its {unit} a second", "ratio"], rows)


def sights() -> str:
    """At hand size 2, which has the longest stock of the suite's tasks."""
    forms = {
        "one game": partial(single, OURS, hand_size=2),
        "1,024 games, int8": partial(vector, OURS, 1024, dtype=np.int8, hand_size=2),
        "1,024 games, float32": partial(vector, OURS, 1024, hand_size=2),
    }
    rows = []
    for name, form in forms.items():
        standard = form()
        rows.append([name, *(compare(form(sight=s), standard, 19).ratio for s in ("open", "top"))])
    return table(["against the standard sight", '`"open"`', '`"top"`'], rows)


def states() -> str:
    int8, float32 = vector(OURS, 1024, dtype=np.int8), vector(OURS, 1024)
    observed = "`step`, `observations`, `masks`"
    pairs = [
        ("`sample`", sample_states(1024), "`sample_state`", sample_one_by_one()),
        ("`step`", step_states(1024), "`make_vec`, int8", int8),
        (f"{observed}, int8", step_states(1024, np.int8), "`make_vec`, int8", int8),
        (f"{observed}, float32", step_states(1024, np.float32), "`make_vec`, float32", float32),
    ]
    return ratio_table(pairs, "games")


def stepping() -> str:
    one, int8 = single(OURS), vector(OURS, 1024, dtype=np.int8)
    float32, cartpoles = vector(OURS, 1024), vector(CARTPOLE, 1024)
    same_step = vector(OURS, 1024, dtype=np.int8, autoreset_mode="SameStep")
    pairs = [
        ("one game", one, "CartPole-v1", single(CARTPOLE)),
        ("1,024 games, int8", int8, "vector CartPole", cartpoles),
        ("1,024 games, float32", float32, "vector CartPole", cartpoles),
        ("1,024 games, int8", int8, "a bare copy of its bytes", bare_copy(1024, np.int8)),
        ("1,024 games, float32", float32, "a bare copy of its bytes", bare_copy(1024, np.float32)),
        ("1,024 games, int8, same-step", same_step, "next-step", int8),
        ("1,024 games, int8, SB3 `VecEnv`", sb3(1024), "next-step", int8),
    ]
    for dtype in ("int8", "float32"):
        two, alone = (vector(OURS, 16_384, 40, dtype=dtype, num_threads=n) for n in (2, 1))
        pairs.append((f"16,384 games, {dtype}, two threads", two, "one thread", alone))
    pairs.append(
        ("matrix products, two threads", matrix_products(2), "one thread", matrix_products(1))
    )
    for name, peer in (("OpenSpiel's solitaire", open_spiel), ("RLCard's UNO", rlcard_uno)):
        with contextlib.suppress(ImportError):  # they come with the extra "peers"
            pairs.append(("one game", one, name, peer()))

    text = ratio_table(pairs)
    started = compare(start_up(f"p13env:{OURS}"), start_up(CARTPOLE), rounds=5)
    return text + (
        f"\n\nA new process imports, makes, resets and steps in {1 / started.ours:.2f} s once the "
        f"compile cache is warm; for CartPole-v1 that takes {1 / started.theirs:.2f} s."
        f"\n\nMachine: {machine()}."
    )


if __name__ == "__main__":
    tables = {"stepping": stepping, "sights": sights, "states": states}
    for name in sys.argv[1:] or tables:
        if name not in tables:
            sys.exit(f"there is no table {name!r}: name some of {', '.join(tables)}")
        publish("docs/speed.md", name, tables[name]())
