"""Masked PPO on the reference network's recurrent form, for the task `memory`.

That task shows only the top of the pile, so the policy must remember which cards it has seen. The
method is that of `ppo.py`, with two differences. The network carries a recurrent state from step to
step, and a minibatch holds the whole rollouts of some games, so that their steps stay in order.

To train one run, call `python -m p13agents.baselines.recurrent_ppo`; each setting is a flag.
For several tasks, seeds or settings, call `p13 train --method recurrent_ppo`.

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
    """Recurrent PPO's hyperparameters.

    `RunSettings` adds the seed, `steps` (the total to train for) and more.
    Its `updates` is the number of rollouts: `steps / (n_envs * n_steps)`, rounded up.
    """

    task: str = "memory"  # the task's short name or id
    n_envs: int = 128  # the games that are played at once
    n_steps: int = 16  # the steps of each game in one rollout. Gradients flow back through these
    optimizer: Literal["muon", "adam"] = "muon"  # Muon orthogonalises each matrix's step
    learning_rate: float = 5e-3  # the peak, from which it falls linearly to 0
    n_epochs: int = 1  # passes over each rollout
    batch_size: int = 256  # steps in a minibatch, rounded down to a multiple of n_steps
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


def make_network(settings: Settings) -> nn.RecurrentActorCritic:
    """Build a new network. Training and evaluation both take it from here."""
    return nn.RecurrentActorCritic()


def masked_log_probs(logits: Tensor, masks: Tensor) -> Tensor:
    """Turn logits into log-probabilities over the legal actions. All have shape (..., 58)."""
    return logits.float().masked_fill(masks == 0, ILLEGAL_LOGIT).log_softmax(dim=-1)


def sample_actions(probabilities: Tensor, masks: Tensor) -> Tensor:
    """Draw a legal action from each row: (n, 58) and (n, 58) give (n,).

    This is how `torch.multinomial` draws, but on MPS that can give an action of probability 0.
    """
    noise = torch.empty_like(probabilities).exponential_()
    return (probabilities / noise).masked_fill(masks == 0, -1).argmax(dim=-1)


def select(log_probs: Tensor, actions: Tensor) -> Tensor:
    """Pick the log-probability of each given action: (..., 58) and (...) give (...)."""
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


def train(settings: Settings) -> nn.RecurrentActorCritic:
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
    # It maps observations, a state (None is blank) and episode starts to logits, values and the
    # next state. It takes one step of shape (games, ...), or a sequence (steps, games, ...).
    network = make_network(settings).to(device)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    run = Run(settings, method="recurrent-ppo", network=network)
    # A checkpoint holds these and the games. In a resumed run, they are restored here.
    kept = run.keep(
        network=network,
        optimizer=optimizer,
        state=network.new_state(settings.n_envs),
        episode_start=np.ones(settings.n_envs, bool),
    )

    def to_tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=device)

    # Storage for one rollout.
    shape = (settings.n_steps, settings.n_envs)
    observations = torch.zeros(*shape, OBSERVATION_SIZE, dtype=torch.int8, device=device)
    masks = torch.zeros(*shape, ACTIONS, dtype=torch.int8, device=device)
    episode_starts = torch.zeros(shape, dtype=torch.bool, device=device)
    actions = torch.zeros(shape, dtype=torch.int64, device=device)
    old_log_probs = torch.zeros(shape, device=device)
    values = torch.zeros(shape, device=device)
    rewards = torch.zeros(shape, device=device)
    dones = torch.zeros(shape, device=device)

    # A game that ends starts again within the same step, and the network then clears its state.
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
        initial_state = kept.state
        for t in range(settings.n_steps):
            observations[t] = to_tensor(observation)
            masks[t] = to_tensor(info["action_mask"])
            episode_starts[t] = to_tensor(kept.episode_start)
            with torch.no_grad(), precision:
                logits, values[t], kept.state = network(
                    observations[t], kept.state, episode_starts[t]
                )
            log_probs = masked_log_probs(logits, masks[t])
            actions[t] = sample_actions(log_probs.exp(), masks[t])
            old_log_probs[t] = select(log_probs, actions[t])

            # Legal play never reaches the time limit, so no episode is truncated.
            observation, reward, terminated, _, info = envs.step(actions[t].cpu().numpy())
            rewards[t] = to_tensor(reward.astype(np.float32))
            dones[t] = to_tensor(terminated)
            kept.episode_start = terminated

        # Generalised advantage estimation, bootstrapped from the value of the next observation.
        with torch.no_grad(), precision:
            next_start = to_tensor(kept.episode_start)
            _, next_value, _ = network(to_tensor(observation), kept.state, next_start)
        advantages = estimate_advantages(settings, rewards, values, dones, next_value)
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

        # Optimise the policy and the value function. A minibatch is a shuffled set of games, whose
        # rollouts the network runs through again from their initial states.
        games_per_minibatch = max(settings.batch_size // settings.n_steps, 1)
        for _ in range(settings.n_epochs):
            for games in torch.randperm(settings.n_envs).split(games_per_minibatch):
                with precision:
                    logits, new_values, _ = network(
                        observations[:, games], initial_state[games], episode_starts[:, games]
                    )
                log_probs = masked_log_probs(logits, masks[:, games])

                # Policy loss: the clipped surrogate objective.
                new_log_probs = select(log_probs, actions[:, games])
                ratio = (new_log_probs - old_log_probs[:, games]).exp()
                clipped_ratio = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
                advantage = advantages[:, games]
                policy_loss = -torch.min(ratio * advantage, clipped_ratio * advantage).mean()

                # Value loss: the mean squared error, with no clipping.
                value_loss = (new_values - returns[:, games]).square().mean()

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
    description = "Masked PPO on the reference network's recurrent form, for the task `memory`."
    main(Settings, train, description)
