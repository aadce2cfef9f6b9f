"""Masked PPO on the reference network, in JAX: games, rollouts and updates are one compiled loop.

It trains the seeds SEED, SEED + 1, ... under one `vmap`, and needs no torch.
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

# At a learning rate of 1: each update scales their steps by its own.
OPTIMIZERS = {
    "muon": optax.contrib.muon(1.0, beta=0.9, weight_decay=0.05, adam_b2=0.99, consistent_rms=0.2),
    "adam": optax.adam(1.0, b2=0.99),
}


@dataclass(frozen=True)
class Settings(RunSettings):
    n_seeds: int = 1
    optimizer: str = "muon"  # or adam
    learning_rate: float = 5e-3  # it falls in a straight line to 0, and so does the entropy bonus
    n_epochs: int = 1
    batch_size: int = 256
    gamma: float = 0.99
    gae_lambda: float = 0.6
    clip_range: float = 0.2
    ent_coef: float = 0.03
    vf_coef: float = 40.0  # large, so that predicting the outcome shapes the shared layers
    max_grad_norm: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("optimizer", self.optimizer, tuple(OPTIMIZERS))
        if self.seed + self.n_seeds > 2**32:
            raise InputError("JAX's seeds have 32 bits: give a smaller seed")
        if (moves := self.n_envs * self.n_steps) % self.batch_size:
            raise InputError(f"batch_size must divide n_envs * n_steps, which is {moves}")


class Learner(NamedTuple):
    """All that one seed carries from an update to the next."""

    weights: Weights
    moments: Any  # the optimiser's
    observations: Array
    games: p13jax.State
    key: Array


def judge(weights: Weights, observations: Array, masks: Array) -> tuple[Array, Array]:
    logits, values = jax.vmap(nn_jax.apply, (None, 0))(weights, observations)
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e8)), values


@jax.jit
def best_moves(weights: Weights, observations: Array, masks: Array) -> Array:
    return judge(weights, observations, masks)[0].argmax(-1)


class PPO:
    """`start` and `learn` are pure, and for one seed."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.env, _ = p13jax.make(settings.task)
        self.optimizer = optax.chain(
            optax.clip_by_global_norm(settings.max_grad_norm), OPTIMIZERS[settings.optimizer]
        )

    def start(self, key: Array) -> Learner:
        key, weights_key, games_key = jax.random.split(key, 3)
        weights = nn_jax.init(weights_key)
        seen, games = jax.vmap(self.env.reset)(jax.random.split(games_key, self.settings.n_envs))
        return Learner(weights, self.optimizer.init(weights), seen, games, key)

    def learn(self, learner: Learner, first: int, last: int) -> Learner:
        """Make the updates from `first` up to `last`, counted from 0."""
        return jax.lax.fori_loop(first, last, self.update, learner)

    def update(self, number: Array, learner: Learner) -> Learner:
        settings, left = self.settings, 1 - number / self.settings.updates
        rate = settings.learning_rate * jnp.minimum(left, (number + 1) / 5)
        key, play_key, order_key = jax.random.split(learner.key, 3)
        learner, moves = self.roll_out(learner, play_key)

        def descend(learner: Learner, some: Array) -> tuple[Learner, None]:
            gradients = jax.grad(self.loss)(learner.weights, left, *(part[some] for part in moves))
            steps, moments = self.optimizer.update(gradients, learner.moments, learner.weights)
            weights = optax.apply_updates(learner.weights, optax.tree.scale(rate, steps))
            return learner._replace(weights=weights, moments=moments), None

        shuffle = partial(jax.random.permutation, x=len(moves[0]))
        orders = jax.vmap(shuffle)(jax.random.split(order_key, settings.n_epochs))
        learner, _ = jax.lax.scan(descend, learner, orders.reshape(-1, settings.batch_size))
        return learner._replace(key=key)

    def roll_out(self, learner: Learner, key: Array) -> tuple[Learner, list[Array]]:
        """Play on in every game. The moves come as the arguments of `loss`."""
        settings, env = self.settings, self.env

        def look(learner: Learner) -> tuple[Array, Array]:
            return learner.observations, jax.vmap(env.action_mask)(learner.games)

        def move(learner: Learner, keys: Array) -> tuple[Learner, list[Array]]:
            seen = look(learner)
            log_probs, value = judge(learner.weights, *seen)
            action = jax.random.categorical(keys[0], log_probs)
            after, games, reward, over, _ = jax.vmap(env.step)(keys[1:], learner.games, action)
            record = [*seen, action, _of(action, log_probs), value, reward, over]
            return learner._replace(observations=after, games=games), record

        def look_back(following: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
            value, reward, over = step
            target = reward + settings.gamma * ~over * following
            return value + settings.gae_lambda * (target - value), target

        keys = jax.random.split(key, (settings.n_steps, 1 + settings.n_envs))
        learner, records = jax.lax.scan(move, learner, keys)
        *played, values, rewards, ends = records
        following = judge(learner.weights, *look(learner))[1]
        _, returns = jax.lax.scan(look_back, following, (values, rewards, ends), reverse=True)
        advantages = returns - values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        return learner, [jax.lax.collapse(part, 0, 2) for part in (*played, advantages, returns)]

    def loss(self, weights: Weights, left: Array, *moves: Array) -> Array:
        settings, (*seen, action, old_log_prob, advantage, target) = self.settings, moves
        log_probs, value = judge(weights, *seen)
        ratio = jnp.exp(_of(action, log_probs) - old_log_prob)
        clipped = ratio.clip(1 - settings.clip_range, 1 + settings.clip_range)
        gain = jnp.minimum(ratio * advantage, clipped * advantage)
        bonus = settings.ent_coef * left * -(jnp.exp(log_probs) * log_probs).sum(1)
        return (settings.vf_coef * (value - target) ** 2 - gain - bonus).mean()


def _of(actions: Array, log_probs: Array) -> Array:
    return jnp.take_along_axis(log_probs, actions[:, None], 1)[:, 0]


def train(settings: Settings) -> Weights:
    """The weights come back with a first axis for the seeds."""
    ppo, seeds = PPO(settings), range(settings.seed, settings.seed + settings.n_seeds)
    runs = [Run(replace(settings, seed=s, n_seeds=1), "ppo_jax", "ActorCritic") for s in seeds]
    print(f"Compiling for the {jax.default_backend().upper()}, and then training", flush=True)
    learners = jax.jit(jax.vmap(ppo.start))(jax.vmap(jax.random.key)(np.array(seeds, np.uint32)))
    learn = jax.jit(jax.vmap(ppo.learn, (0, None, None)))
    for first, last in pairwise([0, *settings.stops]):  # Python steps in only to validate and save
        learners = learn(learners, first, last)
        every = jax.device_get(learners.weights)
        for place, run in enumerate(runs):
            weights = {name: array[place] for name, array in every.items()}
            run.after_update(last, partial(partial, best_moves, weights), weights.copy)
    return learners.weights


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl-C would wait for the compiled loop
    main(Settings, train, __doc__)
