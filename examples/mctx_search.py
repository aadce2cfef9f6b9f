"""Gumbel MuZero's search on an open stock, with mctx, against the network that guides it.

pip install mctx
python -m p13agents.baselines.ppo_jax --task open2
python examples/mctx_search.py runs/ppo_jax/open2/seed-1 [GAMES [SIMULATIONS]]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array
from safetensors.numpy import load_file

import p13agents
import p13env
from p13agents.baselines.ppo_jax import Settings, best_moves, judge
from p13agents.nn_jax import Weights
from p13env import jax as p13jax

Policy = Callable[[np.ndarray, np.ndarray], Array]

TASK = "open2"
env, params = p13jax.make(TASK)
step = jax.vmap(env.step_env, (None, 0, 0))  # `step` would search on into a new game


def expand(
    weights: Weights, key: Array, actions: Array, states: p13jax.State
) -> tuple[mctx.RecurrentFnOutput, p13jax.State]:
    observations, states, rewards, done, info = step(key, states, actions)
    logits, values = judge(weights, observations, info["action_mask"])  # mctx masks only the root
    discounts = jnp.where(done, 0, Settings.gamma)
    return mctx.RecurrentFnOutput(
        reward=rewards, discount=discounts, prior_logits=logits, value=values * ~done
    ), states


@partial(jax.jit, static_argnums=1)
def plan_and_move(
    weights: Weights, simulations: int, states: p13jax.State, observations: Array, masks: Array
) -> tuple[Array, p13jax.State]:
    key = jax.random.key(0)  # nothing is left to chance, in the game or in this search
    logits, values = judge(weights, observations, masks)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
    actions = mctx.gumbel_muzero_policy(
        weights, key, root, expand, simulations, masks == 0, gumbel_scale=0.0
    ).action
    return actions, step(key, states, actions)[1]


def deal_shown(first_observation: np.ndarray) -> list[int]:
    """An open stock hides nothing, so a game's first observation gives its whole deal."""
    view = p13env.decode(first_observation)
    return [*np.concatenate(view.pyramid), *view.pile, *view.hand, *view.stock]


@dataclass
class Search:
    weights: Weights
    simulations: int

    def new_games(self, count: int, rng: np.random.Generator) -> Policy:
        states = None

        def choose(observations: np.ndarray, masks: np.ndarray) -> Array:
            nonlocal states
            if states is None:
                _, states = jax.vmap(env.from_ranks)(np.array([*map(deal_shown, observations)]))
            actions, states = plan_and_move(
                self.weights, self.simulations, states, observations, masks
            )
            return actions

        return choose


@dataclass
class Network:
    weights: Weights

    def new_games(self, count: int, rng: np.random.Generator) -> Policy:
        return partial(best_moves, self.weights)


def main(run: str, games: int = 500, simulations: int = 32) -> None:
    weights = load_file(Path(run, "best.safetensors"))
    agents = {"search": Search(weights, simulations), "network": Network(weights)}
    summary = p13agents.evaluate(  # with no time limit, since the first move compiles
        agents, games, "validation", task=TASK, ceiling=False, workers=0, time_limit=None
    ).summary
    for label, figures in summary["agents"].items():
        low, high = figures["win_rate_interval"]
        print(f"{label}: won {figures['win_rate']:.1%} ({low:.1%} to {high:.1%}) of {games} deals")
    (lead,) = summary["differences"]
    low, high = lead["interval"]
    print(
        f"{lead['first']} leads by {lead['win_rate_difference']:+.1%} ({low:+.1%} to {high:+.1%})"
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], *map(int, sys.argv[2:]))
