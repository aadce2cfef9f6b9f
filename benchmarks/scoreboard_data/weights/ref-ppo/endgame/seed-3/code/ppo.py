"""Masked PPO (proximal policy optimisation) on the reference network.

Each update plays a short rollout in many games at once, estimates the advantages, and then takes
gradient steps on minibatches of that rollout. An illegal action gets a probability of zero, both in
play and in the loss.

To train one run, call `python -m p13agents.baselines.ppo`; each setting is a flag.
For several tasks, seeds or settings, call `p13 train --method ppo`.

The game is Pyramid13, a card game with observations of 780 zeros and ones, and 58 actions.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.baselines.runs import Run, RunSettings, choose_device, choose_precision, main
from p13agents.muon import make_optimizer
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE

ILLEGAL_LOGIT = -1e8  # finite, since minus infinity would make the entropy NaN
WARMUP_UPDATES = 5  # the learning rate rises over the first updates


@dataclass(frozen=True)
class Settings(RunSettings):
    """PPO's hyperparameters.

    `RunSettings` adds the task, the seed, `steps` (the total to train for), `n_envs` (the games
    that are played at once), `n_steps` (the steps of each game in one rollout) and more.
    Its `updates` is the number of rollouts: `steps / (n_envs * n_steps)`, rounded up.
    """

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
    # The type of the layers' products in training: "auto" is bfloat16 if the CPU is faster in it.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: str = "cpu"  # the torch device that holds the network
    threads: int = 1  # the CPU threads that torch may use

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("learning_rate", "n_epochs", "batch_size", "max_grad_norm", "threads")
        self.require_positive(
            "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef", or_zero=True
        )


def make_network(settings: Settings) -> nn.ActorCritic:
    """Build a new network. Training and evaluation both take it from here."""
    return nn.ActorCritic()


def log_probs_and_values(
    network: nn.ActorCritic, observations: Tensor, masks: Tensor
) -> tuple[Tensor, Tensor]:
    """Run the actor and the critic, with illegal actions masked out.

    Args:
        network: The actor-critic.
        observations: Shape (n, 780).
        masks: Shape (n, 58), with a 1 for each legal action.

    Returns:
        Every action's log-probability, of shape (n, 58), and the values, of shape (n,).
    """
    logits, values = network(observations)
    logits = logits.float().masked_fill(masks == 0, ILLEGAL_LOGIT)
    return logits.log_softmax(dim=-1), values


def sample_actions(probabilities: Tensor, masks: Tensor) -> Tensor:
    """Draw a legal action from each row: (n, 58) and (n, 58) give (n,).

    This is how `torch.multinomial` draws, but on MPS that can give an action of probability 0.
    """
    noise = torch.empty_like(probabilities).exponential_()
    return (probabilities / noise).masked_fill(masks == 0, -1).argmax(dim=-1)


def select(log_probs: Tensor, actions: Tensor) -> Tensor:
    """Pick the log-probability of the given action from each row: (n, 58) and (n,) give (n,)."""
    return log_probs.gather(-1, actions.unsqueeze(-1)).squeeze(-1)


def estimate_advantages(
    settings: Settings, rewards: Tensor, values: Tensor, dones: Tensor, next_value: Tensor
) -> Tensor:
    """Compute advantages by generalised advantage estimation (GAE), backwards through a rollout.

    Args:
        settings: Gives `gamma` and `gae_lambda`.
        rewards: Shape (n_steps, n_envs).
        values: The critic's value before each step, of the same shape.
        dones: 1 where a step ended its episode and 0 elsewhere, of the same shape.
        next_value: The critic's value after the last step, of shape (n_envs,).

    Returns:
        The advantages, of shape (n_steps, n_envs).
    """
    advantages = torch.zeros_like(values)
    advantage = torch.zeros_like(next_value)
    for t in reversed(range(len(rewards))):
        continues = 1.0 - dones[t]
        delta = rewards[t] + settings.gamma * continues * next_value - values[t]
        advantage = delta + settings.gamma * settings.gae_lambda * continues * advantage
        advantages[t] = advantage
        next_value = values[t]
    return advantages


def train(settings: Settings) -> nn.ActorCritic:
    """Train a network, and save it, its learning curve and its log in the run's folder.

    Args:
        settings: The task, the seed and the hyperparameters.

    Returns:
        The trained network.

    Raises:
        InputError: If a setting is wrong, the folder already holds a run, or training diverges.
    """
    torch.manual_seed(settings.seed)
    torch.set_num_threads(settings.threads)
    device = choose_device(settings.device)
    precision = choose_precision(settings.precision, device)
    network = make_network(settings).to(device)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    run = Run(settings, network=network)
    # A checkpoint holds these and the games. In a resumed run, they are restored here.
    run.keep(network=network, optimizer=optimizer)

    def to_tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=device)

    # Storage for one rollout.
    shape = (settings.n_steps, settings.n_envs)
    observations = torch.zeros(*shape, OBSERVATION_SIZE, dtype=torch.int8, device=device)
    masks = torch.zeros(*shape, ACTIONS, dtype=torch.int8, device=device)
    actions = torch.zeros(shape, dtype=torch.int64, device=device)
    old_log_probs = torch.zeros(shape, device=device)
    values = torch.zeros(shape, device=device)
    rewards = torch.zeros(shape, device=device)
    dones = torch.zeros(shape, device=device)

    # A game that ends starts again within the same step.
    envs = run.games()
    observation, info = envs.reset(seed=settings.seed)

    for update in run.updates():
        # Anneal the learning rate and the entropy bonus.
        fraction_left = 1 - update / settings.updates
        warmup = (update + 1) / WARMUP_UPDATES
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * min(fraction_left, warmup)
        ent_coef = settings.ent_coef * fraction_left

        # Rollout: sample actions from the policy for n_steps steps in every game.
        for t in range(settings.n_steps):
            observations[t] = to_tensor(observation)
            masks[t] = to_tensor(info["action_mask"])
            with torch.no_grad(), precision:
                log_probs, values[t] = log_probs_and_values(network, observations[t], masks[t])
            actions[t] = sample_actions(log_probs.exp(), masks[t])
            old_log_probs[t] = select(log_probs, actions[t])

            # Legal play never reaches the time limit, so no episode is truncated.
            observation, reward, terminated, _, info = envs.step(actions[t].cpu().numpy())
            rewards[t] = to_tensor(reward.astype(np.float32))
            dones[t] = to_tensor(terminated)

        # Generalised advantage estimation, bootstrapped from the value of the next observation.
        with torch.no_grad(), precision:
            _, next_value = network(to_tensor(observation))
        advantages = estimate_advantages(settings, rewards, values, dones, next_value)
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

        # Flatten the rollout into one batch of n_steps * n_envs steps.
        batch_observations = observations.flatten(0, 1)
        batch_masks = masks.flatten(0, 1)
        batch_actions = actions.flatten()
        batch_old_log_probs = old_log_probs.flatten()
        batch_advantages = advantages.flatten()
        batch_returns = returns.flatten()

        # Optimise the policy and the value function, on shuffled minibatches.
        for _ in range(settings.n_epochs):
            for minibatch in torch.randperm(len(batch_actions)).split(settings.batch_size):
                with precision:
                    log_probs, new_values = log_probs_and_values(
                        network, batch_observations[minibatch], batch_masks[minibatch]
                    )

                # Policy loss: the clipped surrogate objective.
                new_log_probs = select(log_probs, batch_actions[minibatch])
                ratio = (new_log_probs - batch_old_log_probs[minibatch]).exp()
                clipped_ratio = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
                advantage = batch_advantages[minibatch]
                policy_loss = -torch.min(ratio * advantage, clipped_ratio * advantage).mean()

                # Value loss: the mean squared error, with no clipping.
                value_loss = (new_values - batch_returns[minibatch]).square().mean()

                # Entropy, which is a bonus that keeps the policy exploring.
                entropy = -(log_probs.exp() * log_probs).sum(dim=-1).mean()

                loss = policy_loss + settings.vf_coef * value_loss - ent_coef * entropy
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
                optimizer.step()

                # `run.log` takes the mean over an update's minibatches.
                run.log(
                    policy_loss=policy_loss,
                    value_loss=value_loss,
                    entropy=entropy,
                    approx_kl=(ratio - 1 - ratio.log()).mean(),
                    clip_fraction=(ratio != clipped_ratio).float().mean(),
                )

        run.log(
            explained_variance=1 - (returns - values).var(correction=0) / returns.var(correction=0)
        )

        # Ten times in a run by default, this plays validation games and saves a checkpoint.
        run.after_update(update + 1)

    return network


if __name__ == "__main__":
    main(Settings, train, "Masked PPO on the reference network.")
