"""Masked PPO (proximal policy optimisation) on the reference network, in JAX. It needs no torch.

Each update plays a short rollout in many games at once, estimates the advantages, and then takes
gradient steps on minibatches of that rollout. Games, rollouts and updates are one compiled loop,
and several seeds train side by side under one `vmap`. Python steps in only to validate and save.
To train, run `python -m p13agents.baselines.ppo_jax`; each setting is a flag.

The game is Pyramid13, a card game with observations of 780 zeros and ones, and 58 actions.
"""

import signal
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from p13agents import nn_jax
from p13agents.baselines.runs import Run, RunSettings, main
from p13agents.nn_jax import Weights
from p13env import InputError
from p13env import jax as p13jax
from p13env.toolkit.support import check_choice

ILLEGAL_LOGIT = -1e8  # finite, since minus infinity would make the entropy NaN
WARMUP_UPDATES = 5  # the learning rate rises over the first updates

# These have a learning rate of 1, and `PPO.update` scales their steps by the annealed one.
# Muon takes the matrices and leaves the rest to Adam. `consistent_rms` sizes its steps like Adam's.
OPTIMIZERS = {
    "muon": optax.contrib.muon(1.0, beta=0.9, weight_decay=0.05, adam_b2=0.99, consistent_rms=0.2),
    "adam": optax.adam(1.0, b2=0.99),
}


@dataclass(frozen=True)
class Settings(RunSettings):
    """PPO's hyperparameters.

    `RunSettings` adds `out`, `task`, `seed`, `steps` (the total to train for), `n_envs` (the games
    that are played at once) and `n_steps` (the steps of each game in one rollout).

    Raises:
        InputError: If a setting is out of range, or minibatches do not divide a rollout evenly.
    Its `updates` is the number of rollouts: `steps / (n_envs * n_steps)`, rounded up.
    """

    n_seeds: int = 1  # the runs to train side by side, with the seeds `seed`, `seed + 1` and so on
    optimizer: str = "muon"  # "adam", or "muon", which orthogonalises each matrix's step
    learning_rate: float = 5e-3  # the peak, from which it falls linearly to 0
    n_epochs: int = 1  # passes over each rollout
    batch_size: int = 256  # steps in a minibatch
    gamma: float = 0.99  # the discount factor
    gae_lambda: float = 0.6  # λ of generalised advantage estimation
    clip_range: float = 0.2  # how far the probability ratio may move from 1 before it is clipped
    ent_coef: float = 0.03  # the weight of the entropy bonus, which falls linearly to 0
    # The weight of the value loss. It is large, so that the critic shapes the shared layers.
    vf_coef: float = 40.0
    max_grad_norm: float = 0.5  # gradients are clipped to this norm

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("optimizer", self.optimizer, tuple(OPTIMIZERS))
        if self.seed + self.n_seeds > 2**32:
            raise InputError("JAX's seeds have 32 bits: give a smaller seed")
        rollout_size = self.n_envs * self.n_steps
        if rollout_size % self.batch_size != 0:
            raise InputError(f"batch_size must divide n_envs * n_steps, which is {rollout_size}")


class TrainState(NamedTuple):
    """All that one seed carries from an update to the next."""

    weights: Weights
    optimizer_state: Any
    observations: Array  # (n_envs, 780)
    env_states: p13jax.State
    key: Array


class Transition(NamedTuple):
    """One step of every game. In a rollout, each field starts with the axes (n_steps, n_envs)."""

    observation: Array
    mask: Array
    action: Array
    log_prob: Array  # of that action, under the policy that took it
    value: Array
    reward: Array
    done: Array


class TrainingBatch(NamedTuple):
    """Steps to learn from: a flattened rollout, or a minibatch of it."""

    observations: Array
    masks: Array
    actions: Array
    old_log_probs: Array
    advantages: Array
    returns: Array


def log_probs_and_values(
    weights: Weights, observations: Array, masks: Array
) -> tuple[Array, Array]:
    """Run the actor and the critic, with illegal actions masked out.

    Args:
        weights: The weights of one network.
        observations: Shape (n, 780).
        masks: Shape (n, 58), true for each legal action.

    Returns:
        Every action's log-probability, of shape (n, 58), and the values, of shape (n,).
    """
    logits, values = jax.vmap(nn_jax.apply, in_axes=(None, 0))(weights, observations)
    logits = jnp.where(masks, logits, ILLEGAL_LOGIT)
    return jax.nn.log_softmax(logits), values


judge = log_probs_and_values  # users' scripts import it under this name too


@jax.jit
def best_moves(weights: Weights, observations: Array, masks: Array) -> Array:
    """Choose the likeliest legal action in each game. Validation plays this policy.

    Args:
        weights: The weights of one network.
        observations: Shape (n, 780).
        masks: Shape (n, 58), true for each legal action.

    Returns:
        Actions of shape (n,).
    """
    log_probs, _ = log_probs_and_values(weights, observations, masks)
    return log_probs.argmax(axis=-1)


def select(log_probs: Array, actions: Array) -> Array:
    """Pick the log-probability of the given action from each row: (n, 58) and (n,) give (n,)."""
    return jnp.take_along_axis(log_probs, actions[:, None], axis=-1).squeeze(-1)


class PPO:
    """The steps of PPO, as pure functions for one seed. `train` compiles them and maps over seeds.

    Args:
        settings: The task and the hyperparameters.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.env, _ = p13jax.make(settings.task)
        self.optimizer = optax.chain(
            optax.clip_by_global_norm(settings.max_grad_norm), OPTIMIZERS[settings.optimizer]
        )

    def start(self, key: Array) -> TrainState:
        """Make new weights, and deal the first games."""
        key, weights_key, envs_key = jax.random.split(key, 3)
        weights = nn_jax.init(weights_key)
        reset_keys = jax.random.split(envs_key, self.settings.n_envs)
        observations, env_states = jax.vmap(self.env.reset)(reset_keys)
        return TrainState(
            weights=weights,
            optimizer_state=self.optimizer.init(weights),
            observations=observations,
            env_states=env_states,
            key=key,
        )

    def learn(self, state: TrainState, first: int, last: int) -> TrainState:
        """Make the updates in `range(first, last)`, which count from 0."""
        return jax.lax.fori_loop(first, last, self.update, state)

    def update(self, update_index: Array, state: TrainState) -> TrainState:
        """Play one rollout, and learn from it."""
        settings = self.settings
        next_key, rollout_key, shuffle_key = jax.random.split(state.key, 3)

        # Anneal the learning rate and the entropy bonus.
        fraction_left = 1 - update_index / settings.updates
        warmup = (update_index + 1) / WARMUP_UPDATES
        learning_rate = settings.learning_rate * jnp.minimum(fraction_left, warmup)
        ent_coef = settings.ent_coef * fraction_left

        # Rollout.
        state, rollout = self.roll_out(state, rollout_key)

        # Generalised advantage estimation, bootstrapped from the value of the next observation.
        _, next_value = jax.vmap(nn_jax.apply, in_axes=(None, 0))(state.weights, state.observations)
        advantages = self.estimate_advantages(rollout, next_value)
        returns = advantages + rollout.value
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        # Flatten the rollout into one batch of n_steps * n_envs steps.
        batch = TrainingBatch(
            observations=rollout.observation,
            masks=rollout.mask,
            actions=rollout.action,
            old_log_probs=rollout.log_prob,
            advantages=advantages,
            returns=returns,
        )
        batch = jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), batch)

        # Shuffle it once for each epoch, and cut the orders into a row of indices a minibatch.
        epoch_keys = jax.random.split(shuffle_key, settings.n_epochs)
        shuffle = partial(jax.random.permutation, x=len(batch.actions))
        minibatch_indices = jax.vmap(shuffle)(epoch_keys).reshape(-1, settings.batch_size)

        # Optimise the policy and the value function.
        def gradient_step(state: TrainState, indices: Array) -> tuple[TrainState, None]:
            minibatch = jax.tree.map(lambda field: field[indices], batch)
            gradients = jax.grad(self.loss)(state.weights, minibatch, ent_coef)
            steps, optimizer_state = self.optimizer.update(
                gradients, state.optimizer_state, state.weights
            )
            weights = optax.apply_updates(state.weights, optax.tree.scale(learning_rate, steps))
            return state._replace(weights=weights, optimizer_state=optimizer_state), None

        state, _ = jax.lax.scan(gradient_step, state, minibatch_indices)
        return state._replace(key=next_key)

    def roll_out(self, state: TrainState, key: Array) -> tuple[TrainState, Transition]:
        """Sample actions from the policy for `n_steps` steps in every game."""

        def step(state: TrainState, keys: Array) -> tuple[TrainState, Transition]:
            action_key = keys[0]
            env_keys = keys[1:]
            masks = jax.vmap(self.env.action_mask)(state.env_states)
            log_probs, values = log_probs_and_values(state.weights, state.observations, masks)
            actions = jax.random.categorical(action_key, log_probs)

            # A game that ends starts again within the same step.
            next_observations, env_states, rewards, dones, _ = jax.vmap(self.env.step)(
                env_keys, state.env_states, actions
            )
            transition = Transition(
                observation=state.observations,
                mask=masks,
                action=actions,
                log_prob=select(log_probs, actions),
                value=values,
                reward=rewards,
                done=dones,
            )
            return state._replace(observations=next_observations, env_states=env_states), transition

        # Each step needs a key to sample the actions, and one for each game in case it ends.
        keys = jax.random.split(key, (self.settings.n_steps, 1 + self.settings.n_envs))
        return jax.lax.scan(step, state, keys)

    def estimate_advantages(self, rollout: Transition, next_value: Array) -> Array:
        """Compute advantages by generalised advantage estimation (GAE).

        Args:
            rollout: What `roll_out` returned.
            next_value: The critic's value after the last step, of shape (n_envs,).

        Returns:
            The advantages, of shape (n_steps, n_envs).
        """
        gamma = self.settings.gamma
        gae_lambda = self.settings.gae_lambda

        def step_back(
            carry: tuple[Array, Array], transition: Transition
        ) -> tuple[tuple[Array, Array], Array]:
            next_advantage, next_value = carry
            continues = 1.0 - transition.done
            delta = transition.reward + gamma * continues * next_value - transition.value
            advantage = delta + gamma * gae_lambda * continues * next_advantage
            return (advantage, transition.value), advantage

        after_last_step = (jnp.zeros_like(next_value), next_value)
        _, advantages = jax.lax.scan(step_back, after_last_step, rollout, reverse=True)
        return advantages

    def loss(self, weights: Weights, minibatch: TrainingBatch, ent_coef: Array) -> Array:
        """Compute PPO's loss on a minibatch, with the given weight for the entropy bonus."""
        settings = self.settings
        log_probs, values = log_probs_and_values(weights, minibatch.observations, minibatch.masks)

        # Policy loss: the clipped surrogate objective.
        ratio = jnp.exp(select(log_probs, minibatch.actions) - minibatch.old_log_probs)
        clipped_ratio = ratio.clip(1 - settings.clip_range, 1 + settings.clip_range)
        advantages = minibatch.advantages
        policy_loss = -jnp.minimum(ratio * advantages, clipped_ratio * advantages).mean()

        # Value loss: the mean squared error, with no clipping.
        value_loss = jnp.square(values - minibatch.returns).mean()

        # Entropy, which is a bonus that keeps the policy exploring.
        entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=-1).mean()

        return policy_loss + settings.vf_coef * value_loss - ent_coef * entropy


def validate_and_save(run: Run, update: int, weights: Weights) -> None:
    """Play validation games with one seed's weights, and save them as its run's checkpoint."""
    greedy_policy = partial(best_moves, weights)
    # It takes functions, and calls them only at the updates where it validates.
    run.after_update(update, new_policy=lambda: greedy_policy, weights=lambda: weights)


def train(settings: Settings) -> Weights:
    """Train a new network for each seed, and save each with its curve in a folder of its own.

    Args:
        settings: The task, the seeds and the hyperparameters.

    Returns:
        The trained weights. Each array has a first axis of length `n_seeds`.

    Raises:
        InputError: If the task is unknown, a folder already holds a run, or training diverges.
    """
    ppo = PPO(settings)
    seeds = range(settings.seed, settings.seed + settings.n_seeds)
    runs = []
    for seed in seeds:
        seed_settings = replace(settings, seed=seed, n_seeds=1)
        runs.append(Run(seed_settings, method="ppo_jax", module="ActorCritic"))

    print(f"Compiling for the {jax.default_backend().upper()}, and then training", flush=True)
    start = jax.jit(jax.vmap(ppo.start))
    learn = jax.jit(jax.vmap(ppo.learn, in_axes=(0, None, None)))
    keys = jax.vmap(jax.random.key)(np.array(seeds, np.uint32))
    states = start(keys)

    # `settings.stops` lists the updates, ten in a run, after which the runs validate and save.
    for first, last in pairwise([0, *settings.stops]):
        states = learn(states, first, last)
        weights_of_all_seeds = jax.device_get(states.weights)
        for index, run in enumerate(runs):
            weights = {name: array[index] for name, array in weights_of_all_seeds.items()}
            validate_and_save(run, last, weights)
    return states.weights


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl-C would wait for the compiled loop
    description = (
        "Masked PPO on the reference network, in JAX: games, rollouts and updates are one compiled "
        "loop. It trains the seeds SEED, SEED + 1, ... under one `vmap`, and needs no torch."
    )
    main(Settings, train, description)
