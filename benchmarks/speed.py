"""Stepping speed, as ratios to peers that are timed in turn with it. Writes docs/speed.md's tables.

Run it on an idle machine. Every environment replays actions that were drawn beforehand, uniformly
among the legal ones, so that choosing them is timed for none. Resets are timed for all.
Each function that returns a `Workload` prepares one thing to time.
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
from numpy.typing import DTypeLike
from pages import publish, table
from timing import Pairing, Workload, compare, machine, ratio_table

import p13env

PYRAMID13 = "Pyramid13-v0"
CARTPOLE = "CartPole-v1"
CARTPOLE_MASK = np.ones(2)  # both of its actions are always legal
BATCH_SIZE = 1024
SINGLE_ENV_STEPS = 20_000
CARD_GAME_STEPS = 5000  # for the slower peers
# What a second virtual core is worth changes from second to second, so threads get more rounds.
THREAD_ROUNDS = 199


def random_legal_actions(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a legal action uniformly, for one mask or for each of a batch."""
    scores = 1 + rng.random(masks.shape)  # all above 0, so a masked action is never the highest
    return (scores * masks).argmax(axis=-1)


def single_env(env_id: str, **options: Any) -> Workload:
    """Step one Gymnasium environment."""
    env = gym.make(env_id, **options)
    rng = np.random.default_rng(0)
    actions = []
    _, info = env.reset(seed=0)
    for _ in range(SINGLE_ENV_STEPS):
        action = random_legal_actions(info.get("action_mask", CARTPOLE_MASK), rng)
        actions.append(action)
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            _, info = env.reset()

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return Workload(run, len(actions), prepare=lambda: env.reset(seed=0))


def batch_of_envs(envs: Any, reset: Callable[[], object], steps: int) -> Workload:
    """Step a vector environment of Gymnasium's or SB3's."""
    rng = np.random.default_rng(0)
    recorded = []
    reset()
    for _ in range(steps):
        if hasattr(envs, "action_masks"):
            masks = envs.action_masks()
        else:
            masks = np.tile(CARTPOLE_MASK, (envs.num_envs, 1))
        actions = random_legal_actions(masks, rng)
        recorded.append(actions)
        envs.step(actions)

    def run() -> None:
        for actions in recorded:
            _ = envs.step(actions)  # kept until the next step, as a caller would keep it

    return Workload(run, steps * envs.num_envs, prepare=reset)


def vector_env(env_id: str, games: int, steps: int = 300, **options: Any) -> Workload:
    """Step what `gym.make_vec` returns."""
    envs = gym.make_vec(env_id, games, **options)
    return batch_of_envs(envs, lambda: envs.reset(seed=0), steps)


def sb3_vec_env(games: int) -> Workload:
    """Step our `VecEnv` for Stable-Baselines3."""
    from p13agents.ppo import make_vec_env

    envs = make_vec_env(games, dtype=np.int8)

    def reset() -> None:
        envs.seed(0)
        envs.reset()

    return batch_of_envs(envs, reset, steps=100)


def sample_one_by_one() -> Workload:
    """Sample states behind an observation, with one call each."""
    observation = p13env.State(1).observation()
    rng = np.random.default_rng(0)
    n_samples = 300

    def run() -> object:
        return [p13env.sample_state(observation, rng) for _ in range(n_samples)]

    return Workload(run, n_samples)


def sample_states(games: int) -> Workload:
    """Sample states behind an observation, in batches."""
    observation = p13env.State(1).observation()
    rng = np.random.default_rng(0)
    n_batches = 100

    def run() -> None:
        for _ in range(n_batches):
            _ = p13env.States.sample(observation, games, rng)

    return Workload(run, n_batches * games)


def step_states(games: int, dtype: DTypeLike | None = None) -> Workload:
    """Step `States` and, given a `dtype`, observe them too.

    Moves are timed only until the first game ends, since a finished one costs nothing.
    """
    start = p13env.States(p13env.State(deal) for deal in range(games))
    rng = np.random.default_rng(0)
    states = start.copy()
    recorded = []
    while not states.over.any():
        actions = random_legal_actions(states.masks(), rng)
        recorded.append(actions)
        states.step(actions)
    n_repeats = 15

    def run() -> None:
        for _ in range(n_repeats):
            states = start.copy()
            for actions in recorded:
                states.step(actions)
                if dtype is not None:
                    _kept = states.observations(dtype), states.masks()

    return Workload(run, n_repeats * len(recorded) * games)


def bare_copy(games: int, dtype: DTypeLike) -> Workload:
    """Copy as many bytes as a step returns, which no environment with these outputs can beat."""
    envs = gym.make_vec(PYRAMID13, games, dtype=dtype)
    _, info = envs.reset(seed=0)
    *arrays, info = envs.step(info["action_mask"].argmax(axis=1))
    n_bytes = sum(array.nbytes for array in [*arrays, *info.values()])
    returned = np.ones(n_bytes, np.uint8)
    n_copies = 300

    def run() -> None:
        for _ in range(n_copies):
            _kept = returned.copy()

    return Workload(run, n_copies * games)


def matrix_products(threads: int) -> Workload:
    """Do work that shares nothing and stays in the cache: the most that a second thread gives."""
    pool = ThreadPoolExecutor(threads)
    n_jobs = 2
    n_repeats = 200
    n_matrices = 16

    def multiply(job: int) -> None:
        matrices = np.ones((n_matrices, 48, 48), np.float32)  # too small for BLAS to use threads
        products = np.empty_like(matrices)
        for _ in range(n_repeats):
            np.matmul(matrices, matrices, out=products)

    def run() -> object:
        return list(pool.map(multiply, range(n_jobs)))

    return Workload(run, n_jobs * n_repeats * n_matrices)


def open_spiel_solitaire() -> Workload:
    """Step OpenSpiel's solitaire, with an observation and a mask at each of the player's moves."""
    import pyspiel

    game = pyspiel.load_game("solitaire")
    rng = random.Random(0)
    histories = []
    n_moves = 0
    while n_moves < CARD_GAME_STEPS:
        state = game.new_initial_state()
        while not state.is_terminal():
            if not state.is_chance_node():
                n_moves += 1
            state.apply_action(rng.choice(state.legal_actions()))
        histories.append(state.history())

    def run() -> None:
        for history in histories:
            state = game.new_initial_state()
            for action in history:
                if not state.is_chance_node():
                    state.observation_tensor(0)
                    state.legal_actions_mask()
                state.apply_action(action)

    return Workload(run, n_moves)


def rlcard_uno() -> Workload:
    """Step RLCard's UNO."""
    import rlcard

    env = rlcard.make("uno")
    rng = random.Random(0)

    def reset() -> Any:
        env.seed(0)
        state, _ = env.reset()
        return state

    state = reset()
    actions = []
    for _ in range(CARD_GAME_STEPS):
        action = rng.choice(list(state["legal_actions"]))
        actions.append(action)
        state, _ = env.step(action)
        if env.is_over():
            state, _ = env.reset()

    def run() -> None:
        for action in actions:
            env.step(action)
            if env.is_over():
                env.reset()

    return Workload(run, len(actions), prepare=reset)


def start_up(env_id: str) -> Workload:
    """Start a new process that makes one step."""
    script = f"import gymnasium as g; e = g.make({env_id!r}); e.reset(); e.step(0)"
    return Workload(lambda: subprocess.run([sys.executable, "-c", script], check=True), steps=1)


def sights_table() -> str:
    """Compare the sights at hand size 2, which has the longest stock of the suite's tasks."""
    forms: dict[str, Callable[..., Workload]] = {
        "one game": partial(single_env, PYRAMID13),
        "1,024 games, int8": partial(vector_env, PYRAMID13, BATCH_SIZE, dtype=np.int8),
        "1,024 games, float32": partial(vector_env, PYRAMID13, BATCH_SIZE),
    }
    rows = []
    for name, make_workload in forms.items():
        standard = make_workload(hand_size=2)
        row = [name]
        for sight in ("open", "top"):
            row.append(compare(make_workload(hand_size=2, sight=sight), standard, rounds=19).ratio)
        rows.append(row)
    return table(["against the standard sight", '`"open"`', '`"top"`'], rows)


def states_table() -> str:
    """Compare `States` with the other ways to sample and to step."""
    int8 = vector_env(PYRAMID13, BATCH_SIZE, dtype=np.int8)
    float32 = vector_env(PYRAMID13, BATCH_SIZE)
    observed = "`step`, `observations`, `masks`"
    observed_int8 = step_states(BATCH_SIZE, np.int8)
    observed_float32 = step_states(BATCH_SIZE, np.float32)
    pairings = [
        Pairing("`sample`", sample_states(BATCH_SIZE), "`sample_state`", sample_one_by_one()),
        Pairing("`step`", step_states(BATCH_SIZE), "`make_vec`, int8", int8),
        Pairing(f"{observed}, int8", observed_int8, "`make_vec`, int8", int8),
        Pairing(f"{observed}, float32", observed_float32, "`make_vec`, float32", float32),
    ]
    return ratio_table(pairings, unit="games")


def thread_pairings() -> list[Pairing]:
    """Pair each workload on two threads with the same on one."""
    workloads: dict[str, Callable[[int], Workload]] = {
        "16,384 games, int8": partial(large_batch, np.int8),
        "16,384 games, float32": partial(large_batch, np.float32),
        "matrix products": matrix_products,
    }
    return [
        Pairing(f"{name}, two threads", on_threads(2), "one thread", on_threads(1), THREAD_ROUNDS)
        for name, on_threads in workloads.items()
    ]


def large_batch(dtype: DTypeLike, threads: int) -> Workload:
    """Step a batch that is large enough to share among threads."""
    return vector_env(PYRAMID13, 16_384, steps=40, dtype=dtype, num_threads=threads)


def stepping_table() -> str:
    """Compare each way to step the game with its peers."""
    one_game = single_env(PYRAMID13)
    int8 = vector_env(PYRAMID13, BATCH_SIZE, dtype=np.int8)
    float32 = vector_env(PYRAMID13, BATCH_SIZE)
    same_step = vector_env(PYRAMID13, BATCH_SIZE, dtype=np.int8, autoreset_mode="SameStep")
    cartpoles = vector_env(CARTPOLE, BATCH_SIZE)
    int8_copy = bare_copy(BATCH_SIZE, np.int8)
    float32_copy = bare_copy(BATCH_SIZE, np.float32)
    pairings = [
        Pairing("one game", one_game, "CartPole-v1", single_env(CARTPOLE)),
        Pairing("1,024 games, int8", int8, "vector CartPole", cartpoles),
        Pairing("1,024 games, float32", float32, "vector CartPole", cartpoles),
        Pairing("1,024 games, int8", int8, "a bare copy of its bytes", int8_copy),
        Pairing("1,024 games, float32", float32, "a bare copy of its bytes", float32_copy),
        Pairing("1,024 games, int8, same-step", same_step, "next-step", int8),
        Pairing("1,024 games, int8, SB3 `VecEnv`", sb3_vec_env(BATCH_SIZE), "next-step", int8),
        *thread_pairings(),
    ]
    card_games = {"OpenSpiel's solitaire": open_spiel_solitaire, "RLCard's UNO": rlcard_uno}
    for name, make_workload in card_games.items():
        with contextlib.suppress(ImportError):  # they come with the extra "peers"
            pairings.append(Pairing("one game", one_game, name, make_workload()))

    ratios = ratio_table(pairings)
    starts = compare(start_up(f"p13env:{PYRAMID13}"), start_up(CARTPOLE), rounds=5)
    start_up_sentence = (
        f"A new process imports, makes, resets and steps in {1 / starts.our_rate:.2f} s once the "
        f"compile cache is warm; for CartPole-v1 that takes {1 / starts.peer_rate:.2f} s."
    )
    return f"{ratios}\n\n{start_up_sentence}"


TABLES = {"stepping": stepping_table, "sights": sights_table, "states": states_table}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or TABLES:
        if chosen not in TABLES:
            sys.exit(f"there is no table {chosen!r}: name some of {', '.join(TABLES)}")
        publish("docs/speed.md", chosen, f"{TABLES[chosen]()}\n\nMachine: {machine()}.")
