"""Masked PPO (proximal policy optimisation) on the reference network, in JAX. It needs no torch.

Each update plays a short rollout in many games at once, estimates the advantages, and then takes
gradient steps on minibatches of that rollout. Games, rollouts and updates are one compiled loop,
and several seeds train side by side under one `vmap`. Python steps in only to log and save.

To train, call `python -m p13agents.baselines.ppo_jax`; each setting is a flag. For several tasks or
settings, call `p13 train --method ppo_jax`.

The game is Pyramid13, a card game with observations of 780 zeros and ones, and 58 actions.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from p13agents import nn_jax
from p13agents.baselines.runs import Run, RunSettings, keep_compiled_code, main
from p13agents.nn_jax import Weights
from p13env import InputError
from p13env import jax as p13jax
from p13env.toolkit.game import is_mid_game
from p13env.toolkit.support import check_choice

ILLEGAL_LOGIT = -1e8  # finite, since minus infinity would make the entropy NaN
WARMUP_UPDATES = 5  # the learning rate rises over the first updates
UPDATES_PER_CALL = 10  # at most, of the compiled loop. Between calls, Python logs and hears Ctrl-C
N_SUITS = 4

# These have a learning rate of 1, and `PPO.update` scales their steps by the annealed one.
# Muon takes the matrices and leaves the rest to Adam. `consistent_rms` sizes its steps like Adam's.
OPTIMIZERS = {
    "muon": optax.contrib.muon(1.0, beta=0.9, weight_decay=0.05, adam_b2=0.99, consistent_rms=0.2),
    "adam": optax.adam(1.0, b2=0.99),
}


@dataclass(frozen=True)
class Settings(RunSettings):
    """PPO's hyperparameters.

    `RunSettings` adds the task, the seed, `steps` (the total to train for), `n_envs` (the games
    that are played at once), `n_steps` (the steps of each game in one rollout) and more.
    Its `updates` is the number of rollouts: `steps / (n_envs * n_steps)`, rounded up.

    Raises:
        InputError: If a setting is out of range, or minibatches do not divide a rollout evenly.
    """

    n_seeds: int = 1  # the runs to train side by side, with the seeds `seed`, `seed + 1` and so on
    optimizer: Literal["muon", "adam"] = "muon"  # Muon orthogonalises each matrix's step
    learning_rate: float = 5e-3  # the peak, from which it falls linearly to 0
    n_epochs: int = 1  # passes over each rollout
    batch_size: int = 256  # steps in a minibatch
    gamma: float = 0.99  # the discount factor
    gae_lambda: float = 0.6  # λ of generalised advantage estimation
    clip_range: float = 0.2  # how far the probability ratio may move from 1 before it is clipped
    ent_coef: float = 0.03  # the weight of the entropy bonus, which falls linearly to 0
    vf_coef: float = 40.0  # the value loss's weight: large, so the critic shapes the shared layers
    max_grad_norm: float = 0.5  # gradients are clipped to this norm

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("n_seeds", "learning_rate", "n_epochs", "batch_size", "max_grad_norm")
        self.require_positive(
            "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef", or_zero=True
        )
        if self.deals and is_mid_game(self.rules.start):
            raise InputError("in JAX, a task in mid-game has no chosen deals: leave deals out")
        check_choice("optimizer", self.optimizer, tuple(OPTIMIZERS))
        if self.seed + self.n_seeds > 2**32:
            raise InputError("JAX's seeds have 32 bits: give a smaller seed")
        rollout_size = self.n_envs * self.n_steps
        if rollout_size % self.batch_size != 0:
            raise InputError(f"batch_size must divide n_envs * n_steps, which is {rollout_size}")


def make_network(settings: Settings) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return the network's functions. Training and evaluation both take them from here.

    They are `init(key)`, which makes new weights, and `apply(weights, observation)`, which gives
    one game's logits and value.
    """
    return nn_jax.init, nn_jax.apply


class Statistics(NamedTuple):
    """What is logged of an update, as means over its minibatches."""

    policy_loss: Array
    value_loss: Array
    entropy: Array
    approx_kl: Array
    clip_fraction: Array
    explained_variance: Array


class TrainState(NamedTuple):
    """All that one seed carries from an update to the next."""

    weights: Weights
    optimizer_state: Any
    observations: Array  # (n_envs, 780)
    env_states: p13jax.State
    key: Array
    statistics: Statistics  # of the latest update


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
    weights: Weights, observations: Array, masks: Array, apply: Callable[..., Any] = nn_jax.apply
) -> tuple[Array, Array]:
    """Run the actor and the critic, with illegal actions masked out.

    Args:
        weights: The weights of one network.
        observations: Shape (n, 780).
        masks: Shape (n, 58), true for each legal action.
        apply: The network's second function, from `make_network`.

    Returns:
        Every action's log-probability, of shape (n, 58), and the values, of shape (n,).
    """
    logits, values = jax.vmap(apply, in_axes=(None, 0))(weights, observations)
    logits = jnp.where(masks, logits, ILLEGAL_LOGIT)
    return jax.nn.log_softmax(logits), values


judge = log_probs_and_values  # users' scripts import it under this name too


@jax.jit
def best_moves(weights: Weights, observations: Array, masks: Array) -> Array:
    """Choose the likeliest legal action in each game, with the reference network.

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
        decks: The cards of the setting `deals`, of shape (deals, 52). With none, any deal comes up.
    """

    def __init__(self, settings: Settings, decks: np.ndarray | None = None) -> None:
        self.settings = settings
        self.init, apply = make_network(settings)
        self.apply = jax.jit(apply)  # so that its three uses in an update are traced only once
        names = ("goal", "hand_size", "sight", "reward")
        options = {name: getattr(settings, name) for name in names if getattr(settings, name)}
        self.env, _ = p13jax.make(settings.task, **options)
        self.chosen_ranks = None
        if decks is not None and len(decks) > 0:
            self.chosen_ranks = jnp.asarray(decks // N_SUITS)
        self.optimizer = optax.chain(
            optax.clip_by_global_norm(settings.max_grad_norm), OPTIMIZERS[settings.optimizer]
        )

    def start(self, key: Array) -> TrainState:
        """Make new weights, and deal the first games."""
        key, weights_key, envs_key = jax.random.split(key, 3)
        weights = self.init(weights_key)
        reset_keys = jax.random.split(envs_key, self.settings.n_envs)
        observations, env_states = jax.vmap(self.reset)(reset_keys)
        return TrainState(
            weights=weights,
            optimizer_state=self.optimizer.init(weights),
            observations=observations,
            env_states=env_states,
            key=key,
            statistics=Statistics(*jnp.zeros(len(Statistics._fields))),
        )

    def reset(self, key: Array) -> tuple[Array, p13jax.State]:
        """Start one game, and return its observation and its state."""
        if self.chosen_ranks is None:
            return self.env.reset(key)
        return self.env.from_ranks(jax.random.choice(key, self.chosen_ranks))

    def step(self, key: Array, state: p13jax.State, action: Array) -> tuple[Any, ...]:
        """Make a move in one game. If that ends it, another starts within the same step."""
        if self.chosen_ranks is None:
            return self.env.step(key, state, action)
        observation, state, reward, done, info = self.env.step_env(key, state, action)
        reset_if_done = partial(jnp.where, done)
        observation, state = jax.tree.map(reset_if_done, self.reset(key), (observation, state))
        return observation, state, reward, done, info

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
        _, next_value = jax.vmap(self.apply, in_axes=(None, 0))(state.weights, state.observations)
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
        def gradient_step(state: TrainState, indices: Array) -> tuple[TrainState, Statistics]:
            minibatch = jax.tree.map(lambda field: field[indices], batch)
            gradients_of_loss = jax.grad(self.loss, has_aux=True)
            gradients, statistics = gradients_of_loss(state.weights, minibatch, ent_coef)
            steps, optimizer_state = self.optimizer.update(
                gradients, state.optimizer_state, state.weights
            )
            weights = optax.apply_updates(state.weights, optax.tree.scale(learning_rate, steps))
            return state._replace(weights=weights, optimizer_state=optimizer_state), statistics

        state, statistics = jax.lax.scan(gradient_step, state, minibatch_indices)
        return state._replace(key=next_key, statistics=jax.tree.map(jnp.mean, statistics))

    def roll_out(self, state: TrainState, key: Array) -> tuple[TrainState, Transition]:
        """Sample actions from the policy for `n_steps` steps in every game."""

        def step(state: TrainState, keys: Array) -> tuple[TrainState, Transition]:
            action_key = keys[0]
            env_keys = keys[1:]
            masks = jax.vmap(self.env.action_mask)(state.env_states)
            log_probs, values = log_probs_and_values(
                state.weights, state.observations, masks, self.apply
            )
            actions = jax.random.categorical(action_key, log_probs)

            next_observations, env_states, rewards, dones, _ = jax.vmap(self.step)(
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

    def loss(
        self, weights: Weights, minibatch: TrainingBatch, ent_coef: Array
    ) -> tuple[Array, Statistics]:
        """Compute PPO's loss on a minibatch, with the given weight for the entropy bonus."""
        settings = self.settings
        log_probs, values = log_probs_and_values(
            weights, minibatch.observations, minibatch.masks, self.apply
        )

        # Policy loss: the clipped surrogate objective.
        ratio = jnp.exp(select(log_probs, minibatch.actions) - minibatch.old_log_probs)
        clipped_ratio = ratio.clip(1 - settings.clip_range, 1 + settings.clip_range)
        advantages = minibatch.advantages
        policy_loss = -jnp.minimum(ratio * advantages, clipped_ratio * advantages).mean()

        # Value loss: the mean squared error, with no clipping.
        value_loss = jnp.square(values - minibatch.returns).mean()

        # Entropy, which is a bonus that keeps the policy exploring.
        entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=-1).mean()

        statistics = Statistics(
            policy_loss=policy_loss,
            value_loss=value_loss,
            entropy=entropy,
            approx_kl=(ratio - 1 - jnp.log(ratio)).mean(),
            clip_fraction=(ratio != clipped_ratio).mean(),
            explained_variance=1 - (minibatch.returns - values).var() / minibatch.returns.var(),
        )
        return policy_loss + settings.vf_coef * value_loss - ent_coef * entropy, statistics


@jax.jit
def part_of_seed(tree: Any, index: int) -> Any:
    """Take one seed's row from each array of a tree."""
    return jax.tree.map(lambda array: array[index], tree)


def train(settings: Settings) -> Weights:
    """Train a network for each seed, and save each with its curve and its log in its own folder.

    Args:
        settings: The task, the seeds and the hyperparameters.

    Returns:
        The trained weights. Each array has a first axis of length `n_seeds`.

    Raises:
        InputError: If the task is unknown, a folder already holds a run, or training diverges.
    """
    keep_compiled_code()
    seeds = range(settings.seed, settings.seed + settings.n_seeds)
    runs = [Run(replace(settings, seed=seed, n_seeds=1)) for seed in seeds]
    ppo = PPO(settings, runs[0].decks)
    learn = jax.jit(jax.vmap(ppo.learn, in_axes=(0, 0, None)))

    # A run's checkpoint holds its seed's part of the states. In a resumed run, it is restored here.
    states = jax.jit(jax.vmap(ppo.start))(jax.vmap(jax.random.key)(np.array(seeds, np.uint32)))
    kept = [run.keep(state=part_of_seed(states, index)) for index, run in enumerate(runs)]
    states = jax.tree.map(lambda *parts: jnp.stack(parts), *(of_run.state for of_run in kept))
    updates_done = np.array([run.updates().start for run in runs])

    # `settings.stops` lists the updates, ten by default, after which the runs save.
    stops = set(settings.stops)
    for last in sorted(stops.union(range(UPDATES_PER_CALL, settings.updates, UPDATES_PER_CALL))):
        states = learn(states, updates_done, last)
        statistics = jax.device_get(states.statistics)
        for index in np.flatnonzero(updates_done < last):  # a resumed run may be further on
            if last in stops:
                kept[index].state = part_of_seed(states, index)
            runs[index].log(**part_of_seed(statistics, index)._asdict())
            get_weights = partial(jax.device_get, kept[index].state.weights)
            runs[index].after_update(last, weights=get_weights)
        updates_done = np.maximum(updates_done, last)
    return states.weights


if __name__ == "__main__":
    description = (
        "Masked PPO on the reference network, in JAX: games, rollouts and updates are one compiled "
        "loop. It trains the seeds SEED, SEED + 1, ... under one `vmap`, and needs no torch."
    )
    main(Settings, train, description)
