"""Masked PQN (parallelised Q-network) on the reference network.

PQN is Q-learning with no replay buffer and no target network. Each update plays a short rollout in
many games at once, computes Q(λ) returns, and regresses the Q-values on them. Illegal actions are
never played, and never enter a maximum.

To train one run, call `python -m p13agents.baselines.pqn`; each setting is a flag.
For several tasks, seeds or settings, call `p13 train --method pqn`.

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
from p13env.toolkit.layout import OBSERVATION_SIZE

ILLEGAL_VALUE = -1e8  # the Q-value that is given to an illegal action
MIN_TEMPERATURE = 1e-6  # added to the temperature, so that nothing is divided by 0
WARMUP_UPDATES = 5  # the learning rate rises over the first updates


@dataclass(frozen=True)
class Settings(RunSettings):
    """PQN's hyperparameters.

    `RunSettings` adds the task, the seed, `steps` (the total to train for), `n_envs` (the games
    that are played at once), `n_steps` (the steps of each game in one rollout) and more.
    Its `updates` is the number of rollouts: `steps / (n_envs * n_steps)`, rounded up.
    """

    optimizer: Literal["muon", "adam"] = "muon"  # Muon orthogonalises each matrix's step
    learning_rate: float = 5e-3  # the peak, from which it falls linearly to 0
    n_epochs: int = 1  # passes over each rollout
    batch_size: int = 256  # steps in a minibatch
    gamma: float = 0.99  # the discount factor
    q_lambda: float = 0.6  # λ of the Q(λ) returns; 0 is one-step Q-learning
    # The temperature of softmax exploration, which falls linearly to 0. It takes the place of
    # ε-greedy exploration, since one uniformly random move often loses a game.
    temperature: float = 0.02
    max_grad_norm: float = 0.02  # gradients are clipped to this norm
    # The type of the layers' products in training: "auto" is bfloat16 if the CPU is faster in it.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: str = "cpu"  # the torch device that holds the network
    threads: int = 1  # the CPU threads that torch may use

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("learning_rate", "n_epochs", "batch_size", "max_grad_norm", "threads")
        self.require_positive("gamma", "q_lambda", "temperature", or_zero=True)


def make_network(settings: Settings) -> nn.QNetwork:
    """Build a new network. Training and evaluation both take it from here."""
    return nn.QNetwork()


@torch.no_grad()
def masked_q_values(network: nn.QNetwork, observations: Tensor, masks: Tensor) -> Tensor:
    """Compute the Q-values for acting and for targets, with no gradient.

    Args:
        network: The Q-network.
        observations: Shape (n, 780).
        masks: Shape (n, 58), with a 1 for each legal action.

    Returns:
        Q-values of shape (n, 58), with `ILLEGAL_VALUE` for each illegal action.
    """
    return network(observations).float().masked_fill(masks == 0, ILLEGAL_VALUE)


def sample_actions(probabilities: Tensor, masks: Tensor) -> Tensor:
    """Draw a legal action from each row: (n, 58) and (n, 58) give (n,).

    This is how `torch.multinomial` draws, but on MPS that can give an action of probability 0.
    """
    noise = torch.empty_like(probabilities).exponential_()
    return (probabilities / noise).masked_fill(masks == 0, -1).argmax(dim=-1)


def select(q_values: Tensor, actions: Tensor) -> Tensor:
    """Pick the Q-value of the given action from each row: (n, 58) and (n,) give (n,)."""
    return q_values.gather(-1, actions.unsqueeze(-1)).squeeze(-1)


def q_lambda_returns(
    settings: Settings,
    *,
    rewards: Tensor,
    dones: Tensor,
    chosen_values: Tensor,
    max_values: Tensor,
    last_max_value: Tensor,
) -> Tensor:
    """Compute Q(λ) returns, backwards through a rollout.

    A state is valued at its highest Q-value, plus λ times the error of the action that was taken.
    So an exploratory action passes back how much better or worse it went than expected, and its
    lower value does not count against the steps before it. This differs from Peng's Q(λ), which
    takes the error from the highest Q-value.

    Args:
        settings: Gives `gamma` and `q_lambda`.
        rewards: Shape (n_steps, n_envs).
        dones: 1 where a step ended its episode and 0 elsewhere, of the same shape.
        chosen_values: The Q-value of the action that was taken, of the same shape.
        max_values: The highest Q-value of a legal action at that step, of the same shape.
        last_max_value: The highest Q-value after the last step, of shape (n_envs,).

    Returns:
        The target for each action that was taken, of shape (n_steps, n_envs).
    """
    returns = torch.zeros_like(rewards)
    next_value = last_max_value
    for t in reversed(range(len(rewards))):
        continues = 1.0 - dones[t]
        returns[t] = rewards[t] + settings.gamma * continues * next_value
        error = returns[t] - chosen_values[t]
        next_value = max_values[t] + settings.q_lambda * error
    return returns


def train(settings: Settings) -> nn.QNetwork:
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
    actions = torch.zeros(shape, dtype=torch.int64, device=device)
    chosen_values = torch.zeros(shape, device=device)
    max_values = torch.zeros(shape, device=device)
    rewards = torch.zeros(shape, device=device)
    dones = torch.zeros(shape, device=device)

    # A game that ends starts again within the same step.
    envs = run.games()
    observation, info = envs.reset(seed=settings.seed)

    for update in run.updates():
        # Anneal the learning rate and the temperature.
        fraction_left = 1 - update / settings.updates
        warmup = (update + 1) / WARMUP_UPDATES
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * min(fraction_left, warmup)
        temperature = settings.temperature * fraction_left + MIN_TEMPERATURE

        # Rollout: sample actions from a softmax of the Q-values, for n_steps steps in every game.
        for t in range(settings.n_steps):
            observations[t] = to_tensor(observation)
            masks = to_tensor(info["action_mask"])
            with precision:
                q_values = masked_q_values(network, observations[t], masks)
            probabilities = (q_values / temperature).softmax(dim=-1)
            actions[t] = sample_actions(probabilities, masks)
            run.log(entropy=torch.special.entr(probabilities).sum(dim=-1).mean())
            chosen_values[t] = select(q_values, actions[t])
            max_values[t] = q_values.amax(dim=-1)

            # Legal play never reaches the time limit, so no episode is truncated.
            observation, reward, terminated, _, info = envs.step(actions[t].cpu().numpy())
            rewards[t] = to_tensor(reward.astype(np.float32))
            dones[t] = to_tensor(terminated)

        # Q(λ) returns, bootstrapped from the best Q-value of the next observation.
        masks = to_tensor(info["action_mask"])
        with precision:
            q_values = masked_q_values(network, to_tensor(observation), masks)
        returns = q_lambda_returns(
            settings,
            rewards=rewards,
            dones=dones,
            chosen_values=chosen_values,
            max_values=max_values,
            last_max_value=q_values.amax(dim=-1),
        )

        # Flatten the rollout into one batch of n_steps * n_envs steps.
        batch_observations = observations.flatten(0, 1)
        batch_actions = actions.flatten()
        batch_returns = returns.flatten()

        # TD loss: regress the Q-values of the actions taken on their returns, in minibatches.
        for _ in range(settings.n_epochs):
            for minibatch in torch.randperm(len(batch_actions)).split(settings.batch_size):
                with precision:
                    q_values = network(batch_observations[minibatch])
                predictions = select(q_values, batch_actions[minibatch])
                loss = (predictions - batch_returns[minibatch]).square().mean()
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
                optimizer.step()
                run.log(td_loss=loss)  # it takes the mean over an update's minibatches

        run.log(
            q_value=chosen_values.mean(),
            explained_variance=1
            - (returns - chosen_values).var(correction=0) / returns.var(correction=0),
        )

        # Ten times in a run by default, this plays validation games and saves a checkpoint.
        run.after_update(update + 1)

    return network


if __name__ == "__main__":
    description = (
        "Masked PQN on the reference network: Q(λ) over many games, with no replay or target "
        "network."
    )
    main(Settings, train, description)
