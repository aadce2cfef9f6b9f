"""Masked DQN (deep Q-network) on the reference encoder, with n-step returns and a C51 head.

Each update plays a short rollout in many games at once, and adds it to a replay buffer. It then
takes gradient steps on minibatches from that buffer, towards the returns that a target network
predicts. The head is distributional: for each action it gives the probability of each of some
evenly spaced returns, the atoms. Illegal actions are never played, and never enter a maximum.

To train one run, call `python -m p13agents.baselines.dqn`; each setting is a flag.
For several tasks, seeds or settings, call `p13 train --method dqn`.

The game is Pyramid13, a card game with observations of 780 zeros and ones, and 58 actions.
"""

import copy
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.baselines.runs import Run, RunSettings, choose_device, choose_precision, main
from p13agents.muon import make_optimizer
from p13env import InputError
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE

ILLEGAL_VALUE = -1e8  # the Q-value that is given to an illegal action
MIN_TEMPERATURE = 1e-6  # added to the temperature, so that nothing is divided by 0
WARMUP_UPDATES = 5  # the learning rate rises over the first updates


@dataclass(frozen=True)
class Settings(RunSettings):
    """DQN's hyperparameters.

    `RunSettings` adds the task, the seed, `steps` (the total to train for), `n_envs` (the games
    that are played at once), `n_steps` (the steps of each game in one rollout) and more.
    Its `updates` is the number of rollouts: `steps / (n_envs * n_steps)`, rounded up.
    """

    optimizer: Literal["muon", "adam"] = "muon"  # Muon orthogonalises each matrix's step
    learning_rate: float = 5e-3  # the peak, from which it falls linearly to 0
    buffer_size: int = 100_000  # the latest steps that are kept to learn from
    replay_ratio: float = 4.0  # how often a step is learned from, on average
    batch_size: int = 256  # steps in a minibatch
    gamma: float = 0.99  # the discount factor
    return_steps: int = 2  # n: the rewards that a return sums before it bootstraps
    target_every: int = 1  # the updates between two copies into the target network
    n_atoms: int = 21  # the returns that the head gives a probability to
    max_return: float = 2.0  # the highest atom. The lowest is 0
    # The weight of the squared error of a distribution's mean, beside its cross-entropy. Actions
    # differ in little but their means, which the cross-entropy alone learns slowly.
    mean_coef: float = 200.0
    # The temperature of softmax exploration, which falls linearly to 0. It takes the place of
    # ε-greedy exploration, since one uniformly random move often loses a game.
    temperature: float = 0.01
    max_grad_norm: float = 5.0  # gradients are clipped to this norm
    # The type of the layers' products in training: "auto" is bfloat16 if the CPU is faster in it.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: str = "cpu"  # the torch device that holds the network
    threads: int = 1  # the CPU threads that torch may use

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("learning_rate", "buffer_size", "replay_ratio", "batch_size")
        self.require_positive("return_steps", "target_every", "max_return", "max_grad_norm")
        self.require_positive("threads")
        self.require_positive("gamma", "mean_coef", "temperature", or_zero=True)
        if self.n_atoms < 2:
            raise InputError(f"n_atoms must be at least 2, not {self.n_atoms}")


class DistributionalQNetwork(torch.nn.Module):
    """The reference encoder with a dueling head, which gives each action a distribution of returns.

    Attributes:
        atoms: The returns that have a probability, of shape (n_atoms,).
    """

    def __init__(self, n_atoms: int, max_return: float) -> None:
        super().__init__()
        self.encoder = nn.Encoder()
        self.position_head = torch.nn.Linear(nn.WIDTH, n_atoms)
        self.action_head = torch.nn.Linear(nn.WIDTH, n_atoms, bias=False)
        self.action_head.weight.data *= 0.1  # at first, all actions look about as good
        self.atoms = torch.nn.Buffer(torch.linspace(0, max_return, n_atoms), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        """Map observations, (n, 780), to the Q-values of all actions, (n, 58)."""
        actions, position = self.encoder(observations)
        return self.means(self.logits(actions, position[:, None]))

    def logits(self, actions: Tensor, position: Tensor) -> Tensor:
        """Map the encoder's vectors, (..., 16), to the atoms' logits, (..., n_atoms)."""
        with torch.autocast(actions.device.type, enabled=False):  # actions differ by little
            return self.position_head(position.float()) + self.action_head(actions.float())

    def means(self, logits: Tensor) -> Tensor:
        """Map the atoms' logits, (..., n_atoms), to the expected returns, (...)."""
        return (logits.softmax(dim=-1) * self.atoms).sum(dim=-1)


def make_network(settings: Settings) -> DistributionalQNetwork:
    """Build a new network. Training and evaluation both take it from here."""
    return DistributionalQNetwork(settings.n_atoms, settings.max_return)


class Transitions(NamedTuple):
    """A minibatch of n-step transitions."""

    observations: Tensor  # (n, 780)
    actions: Tensor  # (n,)
    returns: Tensor  # (n,): the discounted sum of the rewards on the way to the next observation
    discounts: Tensor  # (n,): of the value of the next observation. It is 0 if the episode ended
    next_observations: Tensor  # (n, 780)
    next_masks: Tensor  # (n, 58)


class ReplayBuffer:
    """The latest steps of all the games. Each tensor has a row for a step and a column for a game.

    Attributes:
        n_added: The rows that have been added. Row t is stored at t modulo `n_rows`.
    """

    def __init__(self, settings: Settings, device: torch.device) -> None:
        self.settings = settings
        self.n_rows = max(settings.buffer_size // settings.n_envs, settings.return_steps + 1)
        self.n_added = 0
        shape = (self.n_rows, settings.n_envs)
        self.tensors = {
            "observation": torch.zeros(*shape, OBSERVATION_SIZE, dtype=torch.int8, device=device),
            "mask": torch.zeros(*shape, ACTIONS, dtype=torch.int8, device=device),
            "action": torch.zeros(shape, dtype=torch.int64, device=device),
            "reward": torch.zeros(shape, device=device),
            "done": torch.zeros(shape, device=device),
        }

    def add(self, **step: Tensor) -> None:
        """Store one step of every game, in place of the oldest."""
        for name, tensor in self.tensors.items():
            tensor[self.n_added % self.n_rows] = step[name]
        self.n_added += 1

    @property
    def can_sample(self) -> bool:
        """Whether it holds a whole n-step transition."""
        return self.n_added > self.settings.return_steps

    def sample(self) -> Transitions:
        """Draw a minibatch uniformly, from the steps whose n-th successor is stored too."""
        settings = self.settings
        oldest = max(self.n_added - self.n_rows, 0)
        starts = torch.randint(oldest, self.n_added - settings.return_steps, (settings.batch_size,))
        games = torch.randint(settings.n_envs, (settings.batch_size,))

        def read(name: str, steps_later: int) -> Tensor:
            return self.tensors[name][(starts + steps_later) % self.n_rows, games]

        returns = torch.zeros_like(read("reward", 0))
        discounts = torch.ones_like(returns)
        for k in range(settings.return_steps):
            returns += discounts * read("reward", k)
            discounts *= settings.gamma * (1.0 - read("done", k))
        return Transitions(
            observations=read("observation", 0),
            actions=read("action", 0),
            returns=returns,
            discounts=discounts,
            next_observations=read("observation", settings.return_steps),
            next_masks=read("mask", settings.return_steps),
        )

    def state_dict(self) -> dict[str, Any]:
        """Return all that a checkpoint must store."""
        return {"n_added": self.n_added, "tensors": self.tensors}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take over what `state_dict` returned."""
        self.n_added = state["n_added"]
        for name, tensor in self.tensors.items():
            tensor.copy_(state["tensors"][name])


def sample_actions(probabilities: Tensor, masks: Tensor) -> Tensor:
    """Draw a legal action from each row: (n, 58) and (n, 58) give (n,).

    This is how `torch.multinomial` draws, but on MPS that can give an action of probability 0.
    """
    noise = torch.empty_like(probabilities).exponential_()
    return (probabilities / noise).masked_fill(masks == 0, -1).argmax(dim=-1)


def select(by_action: Tensor, actions: Tensor) -> Tensor:
    """Pick each game's row for the given action: (n, 58, k) and (n,) give (n, k)."""
    return by_action[torch.arange(len(actions)), actions]


def masked_q_values(
    network: DistributionalQNetwork, actions: Tensor, position: Tensor, masks: Tensor
) -> Tensor:
    """Compute Q-values, (n, 58), from the encoder's vectors, for the legal actions alone."""
    games, legal = masks.nonzero(as_tuple=True)
    q_values = torch.full(masks.shape, ILLEGAL_VALUE, device=masks.device)
    q_values[games, legal] = network.means(network.logits(actions[games, legal], position[games]))
    return q_values


@torch.no_grad()
def target_distributions(target_network: DistributionalQNetwork, batch: Transitions) -> Tensor:
    """Compute the distributional Bellman targets: probabilities of shape (n, n_atoms)."""
    # The distribution of the best legal action, n steps later.
    actions, position = target_network.encoder(batch.next_observations)
    q_values = masked_q_values(target_network, actions, position, batch.next_masks)
    best_actions = select(actions, q_values.argmax(dim=-1))
    probabilities = target_network.logits(best_actions, position).softmax(dim=-1)

    # Discounting and the rewards move each atom. Share its probability between the two nearest.
    atoms = target_network.atoms
    moved_atoms = batch.returns[:, None] + batch.discounts[:, None] * atoms
    moved_atoms = moved_atoms.clamp(atoms[0], atoms[-1])
    distances = (moved_atoms[:, :, None] - atoms).abs() / (atoms[1] - atoms[0])
    shares = (1 - distances).relu()
    return (probabilities[:, :, None] * shares).sum(dim=1)


def train(settings: Settings) -> DistributionalQNetwork:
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
    target_network = copy.deepcopy(network).requires_grad_(False)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    buffer = ReplayBuffer(settings, device)
    run = Run(settings, network=network)
    # A checkpoint holds these and the games. In a resumed run, they are restored here.
    run.keep(network=network, target_network=target_network, optimizer=optimizer, buffer=buffer)

    def to_tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=device)

    rollout_size = settings.n_steps * settings.n_envs
    n_minibatches = max(round(settings.replay_ratio * rollout_size / settings.batch_size), 1)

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
        for _ in range(settings.n_steps):
            observations = to_tensor(observation)
            masks = to_tensor(info["action_mask"])
            with torch.no_grad(), precision:
                action_vectors, position = network.encoder(observations)
                q_values = masked_q_values(network, action_vectors, position, masks)
            probabilities = (q_values / temperature).softmax(dim=-1)
            actions = sample_actions(probabilities, masks)
            run.log(entropy=torch.special.entr(probabilities).sum(dim=-1).mean())

            # Legal play never reaches the time limit, so no episode is truncated.
            observation, reward, terminated, _, info = envs.step(actions.cpu().numpy())
            buffer.add(
                observation=observations,
                mask=masks,
                action=actions,
                reward=to_tensor(reward.astype(np.float32)),
                done=to_tensor(terminated),
            )

        # Loss: bring the distribution of the action that was taken, and its mean, to the target's.
        for _ in range(n_minibatches if buffer.can_sample else 0):
            batch = buffer.sample()
            with precision:
                targets = target_distributions(target_network, batch)
                action_vectors, position = network.encoder(batch.observations)
            logits = network.logits(select(action_vectors, batch.actions), position)
            predictions = network.means(logits)
            returns = targets @ network.atoms
            cross_entropy = torch.nn.functional.cross_entropy(logits, targets)
            td_loss = (predictions - returns).square().mean()
            loss = cross_entropy + settings.mean_coef * td_loss
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
            optimizer.step()

            # `run.log` takes the mean over an update's minibatches.
            errors = (predictions - returns).detach()
            run.log(
                cross_entropy=cross_entropy,
                td_loss=td_loss,
                q_value=predictions.mean(),
                explained_variance=1 - errors.var(correction=0) / returns.var(correction=0),
            )

        if (update + 1) % settings.target_every == 0:
            target_network.load_state_dict(network.state_dict())

        # Ten times in a run by default, this plays validation games and saves a checkpoint.
        run.after_update(update + 1)

    return network


if __name__ == "__main__":
    description = (
        "Masked DQN on the reference encoder, with a replay buffer, n-step returns and a "
        "distributional head."
    )
    main(Settings, train, description)
