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
from p13agents.baselines.ppo_jax import Settings, best_moves, log_probs_and_values
from p13agents.nn_jax import Weights
from p13env import jax as p13jax

# Maps the observations and masks of a batch of games to their actions.
Policy = Callable[[np.ndarray, np.ndarray], Array]

TASK = "open2"
env, _ = p13jax.make(TASK)
# The search's model is `step_env`, since `step` would search on into a new game.
step_batch = jax.vmap(env.step_env, in_axes=(None, 0, 0))


def expand(
    weights: Weights, key: Array, actions: Array, states: p13jax.State
) -> tuple[mctx.RecurrentFnOutput, p13jax.State]:
    """Play an action in each game, and evaluate the new nodes. This is mctx's `recurrent_fn`."""
    observations, states, rewards, dones, info = step_batch(key, states, actions)
    # mctx masks only the root, so the priors of deeper nodes must be masked already.
    log_probs, values = log_probs_and_values(weights, observations, info["action_mask"])
    output = mctx.RecurrentFnOutput(
        reward=rewards,
        discount=jnp.where(dones, 0, Settings.gamma),
        prior_logits=log_probs,
        value=jnp.where(dones, 0, values),
    )
    return output, states


@partial(jax.jit, static_argnames="simulations")
def search_and_move(
    weights: Weights, states: p13jax.State, observations: Array, masks: Array, simulations: int
) -> tuple[Array, p13jax.State]:
    """Search from each game's state, and return the best actions and the states after them."""
    key = jax.random.key(0)  # nothing is left to chance, in the game or in this search
    log_probs, values = log_probs_and_values(weights, observations, masks)
    search = mctx.gumbel_muzero_policy(
        params=weights,
        rng_key=key,
        root=mctx.RootFnOutput(prior_logits=log_probs, value=values, embedding=states),
        recurrent_fn=expand,
        num_simulations=simulations,
        invalid_actions=masks == 0,
        gumbel_scale=0.0,
    )
    _, next_states, _, _, _ = step_batch(key, states, search.action)
    return search.action, next_states


def read_deal(first_observation: np.ndarray) -> list[int]:
    """Read a deal's 52 ranks from a game's first observation. An open stock hides none of them."""
    view = p13env.decode(first_observation)
    return [*np.concatenate(view.pyramid), *view.pile, *view.hand, *view.stock]


@dataclass
class SearchAgent:
    """Plays the move that the search finds, guided by a network with these weights."""

    weights: Weights
    simulations: int

    def new_games(self, count: int, rng: np.random.Generator) -> Policy:
        """Make the policy for a batch of new games. It keeps its own copy of them in JAX."""
        states = None

        def choose(observations: np.ndarray, masks: np.ndarray) -> Array:
            nonlocal states
            if states is None:
                deals = np.array([read_deal(observation) for observation in observations])
                _, states = jax.vmap(env.from_ranks)(deals)
            actions, states = search_and_move(
                self.weights, states, observations, masks, simulations=self.simulations
            )
            return actions

        return choose


@dataclass
class NetworkAgent:
    """Plays the network's likeliest move, with no search."""

    weights: Weights

    def new_games(self, count: int, rng: np.random.Generator) -> Policy:
        """Make the policy for a batch of new games."""
        return partial(best_moves, self.weights)


def main(run: str, games: int = 500, simulations: int = 32) -> None:
    """Compare the two agents on the same validation deals, with the weights in a run's folder."""
    weights = load_file(Path(run, "best.safetensors"))
    agents = {"search": SearchAgent(weights, simulations), "network": NetworkAgent(weights)}
    result = p13agents.evaluate(
        agents,
        games=games,
        deals="validation",
        task=TASK,
        ceiling=False,
        workers=0,
        time_limit=None,  # since the first move compiles the search
    )

    for label, statistics in result.summary["agents"].items():
        win_rate = statistics["win_rate"]
        low, high = statistics["win_rate_interval"]
        print(f"{label}: won {win_rate:.1%} ({low:.1%} to {high:.1%}) of {games} deals")
    (difference,) = result.summary["differences"]
    lead = difference["win_rate_difference"]
    low, high = difference["interval"]
    print(f"{difference['first']} leads by {lead:+.1%} ({low:+.1%} to {high:+.1%})")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    run_folder, *numbers = sys.argv[1:]
    main(run_folder, *map(int, numbers))
