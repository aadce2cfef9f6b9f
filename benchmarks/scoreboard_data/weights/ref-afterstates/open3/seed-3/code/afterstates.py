"""TD(λ) on afterstates, with the reference network.

An afterstate is the position after the player's move, but before the luck of the draw that refills
the hand. The network learns the value of afterstates. An action's value is then its reward plus the
discounted value of its afterstate, which the agent finds by trying every legal move.

Each move that it tries is an imagined step, which counts towards the benchmark's tracks as a real
one does. So its 1,000,000 real steps put it in the long track.

To train one run, call `python -m p13agents.baselines.afterstates`; each setting is a flag.
For several tasks, seeds or settings, call `p13 train --method afterstates`.

The game is Pyramid13, a card game with observations of 780 zeros and ones, and 58 actions.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.baselines.runs import Run, RunSettings, choose_device, main
from p13agents.muon import make_optimizer
from p13env import InputError, Rules, States
from p13env.toolkit.layout import HAND_COLUMN, OBSERVATION_SIZE, ROW_SIZE, UNSEEN_COLUMN

ILLEGAL_VALUE = -1e8  # the value that is given to an illegal action
MIN_TEMPERATURE = 1e-6  # added to the temperature, so that nothing is divided by 0
WARMUP_UPDATES = 5  # the learning rate rises over the first updates
CHUNK_SIZE = 256  # afterstates in one forward pass. Larger batches do not fit a CPU's cache
N_RANKS = 13
N_SUITS = 4


@dataclass(frozen=True)
class Settings(RunSettings):
    """The hyperparameters of TD(λ) on afterstates.

    `RunSettings` adds the task, the seed, `steps` (the total to train for), `n_envs` (the games
    that are played at once), `n_steps` (the steps of each game in one rollout) and more.
    Its `updates` is the number of rollouts: `steps / (n_envs * n_steps)`, rounded up.
    """

    optimizer: Literal["muon", "adam"] = "muon"  # Muon orthogonalises each matrix's step
    learning_rate: float = 5e-3  # the peak, from which it falls linearly to 0
    n_epochs: int = 1  # passes over each rollout
    batch_size: int = 256  # the most afterstates in a minibatch
    gamma: float = 0.995  # the discount factor
    td_lambda: float = 0.7  # λ of the TD(λ) returns; 0 is one-step TD
    temperature: float = 0.02  # of softmax exploration; it falls linearly to 0
    max_grad_norm: float = 0.02  # gradients are clipped to this norm
    device: str = "cpu"  # the torch device that holds the network
    threads: int = 1  # the CPU threads that torch may use

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("learning_rate", "n_epochs", "batch_size", "max_grad_norm", "threads")
        self.require_positive("gamma", "td_lambda", "temperature", or_zero=True)
        if self.rules.sight == "top":
            raise InputError(
                f"one observation of {self.task} is too little to look ahead: take another"
            )


def make_network(settings: Settings) -> nn.ValueNetwork:
    """Build a new network. Training and evaluation both take it from here."""
    return nn.ValueNetwork(gamma=settings.gamma)


@torch.no_grad()
def look_ahead(
    network: nn.ValueNetwork,
    observations: np.ndarray,
    masks: np.ndarray,
    rules: Rules,
    gamma: float,
) -> tuple[Tensor, Tensor]:
    """Try every legal action in n games, and value it by its afterstate.

    Args:
        network: The value function of afterstates.
        observations: Shape (n, 780).
        masks: Shape (n, 58), with a 1 for each legal action.
        rules: The rules of the games.
        gamma: The discount factor.

    Returns:
        The actions' values and the afterstates. The values have shape (n, 58), are on the CPU, and
        are `ILLEGAL_VALUE` for illegal actions. The afterstates have shape (legal actions, 780),
        game by game and action by action, and are on the network's device.
    """
    # Build a game from each observation. The order of a hidden stock is made up, but nothing below
    # depends on it.
    games = States.sample(observations, count=1, rng=np.random.default_rng(0), **rules.as_dict())

    # Play each legal action in a copy of its game.
    game_indices, actions = masks.nonzero()
    copies = games[game_indices]
    rewards = copies.step(actions)
    next_observations = copies.observations("int8")
    if rules.sight != "open":  # an open stock shows its order, so there the draw is no luck
        next_observations = undo_draw(observations[game_indices], next_observations)
    afterstates = torch.as_tensor(next_observations, device=network.value.weight.device)

    chunks = afterstates.split(CHUNK_SIZE)
    afterstate_values = torch.cat([network(chunk) for chunk in chunks]).float().cpu().numpy()
    continues = ~copies.over  # a mask, since a finished game has no future value
    action_values = np.full(masks.shape, ILLEGAL_VALUE, np.float32)
    action_values[game_indices, actions] = rewards + gamma * continues * afterstate_values
    return torch.as_tensor(action_values), afterstates


def undo_draw(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Put the card that a move drew back among the unseen cards, which gives the afterstate.

    An observation has a row for each rank. In that row, k cards in the hand are k ones in the
    hand's four columns, and likewise for the unseen cards.

    Args:
        before: The observations before the moves, of shape (n, 780).
        after: The observations after them, of the same shape. They are changed in place.

    Returns:
        The afterstates, of the same shape.
    """
    rows = after.reshape(-1, N_RANKS, ROW_SIZE)
    hand = rows[..., HAND_COLUMN:UNSEEN_COLUMN]
    unseen = rows[..., UNSEEN_COLUMN:]
    unseen_before = before.reshape(-1, N_RANKS, ROW_SIZE)[..., UNSEEN_COLUMN:]

    n_drawn = (unseen_before - unseen).sum(axis=-1, keepdims=True)
    n_held = hand.sum(axis=-1, keepdims=True) - n_drawn
    hand[:] = np.arange(N_SUITS) < n_held
    unseen[:] = unseen_before
    return rows.reshape(-1, OBSERVATION_SIZE)


def sample_actions(probabilities: Tensor, masks: Tensor) -> Tensor:
    """Draw a legal action from each row: (n, 58) and (n, 58) give (n,).

    This is how `torch.multinomial` draws, but on MPS that can give an action of probability 0.
    """
    noise = torch.empty_like(probabilities).exponential_()
    return (probabilities / noise).masked_fill(masks == 0, -1).argmax(dim=-1)


def select(by_action: Tensor, actions: Tensor) -> Tensor:
    """Pick the entry of the given action from each row: (n, 58) and (n,) give (n,)."""
    return by_action.gather(-1, actions.unsqueeze(-1)).squeeze(-1)


def select_afterstates(afterstates: Tensor, masks: np.ndarray, actions: Tensor) -> Tensor:
    """Pick each game's afterstate for the given action, from those that `look_ahead` returned."""
    # An action's afterstate is in the row whose number is the count of legal actions before it.
    rows = torch.as_tensor(masks.cumsum() - 1).view(masks.shape)
    return afterstates[select(rows, actions)]


def td_lambda_returns(
    settings: Settings,
    *,
    rewards: Tensor,
    dones: Tensor,
    chosen_values: Tensor,
    max_values: Tensor,
    next_value: Tensor,
) -> Tensor:
    """Compute the TD(λ) return of each afterstate, backwards through a rollout.

    An afterstate's target is the value of the state that followed it, once the card was drawn. A
    state is valued at its best action's value, plus λ times the error of the action that was taken.
    So the lower value of an exploratory action does not count against the steps before it.

    Args:
        settings: Gives `gamma` and `td_lambda`.
        rewards: Shape (n_steps, n_envs).
        dones: True where a step ended its episode, of the same shape.
        chosen_values: The value of the action that was taken, of the same shape.
        max_values: The highest value of a legal action at that step, of the same shape.
        next_value: The highest value of an action after the last step, of shape (n_envs,).

    Returns:
        The targets, of shape (n_steps, n_envs). They mean nothing where an episode ended.
    """
    returns = torch.zeros_like(rewards)
    for t in reversed(range(len(rewards))):
        returns[t] = next_value  # reward t comes before afterstate t, so it is no part of this
        continues = 1.0 - dones[t].float()
        error = rewards[t] + settings.gamma * continues * next_value - chosen_values[t]
        next_value = max_values[t] + settings.td_lambda * error
    return returns


def train(settings: Settings) -> nn.ValueNetwork:
    """Train a network, and save it, its learning curve and its log in the run's folder.

    Args:
        settings: The task, the seed and the hyperparameters.

    Returns:
        The trained network.

    Raises:
        InputError: If a setting is wrong, the folder already holds a run, or training diverges.
    """
    rules = settings.rules
    torch.manual_seed(settings.seed)
    torch.set_num_threads(settings.threads)
    device = choose_device(settings.device)
    network = make_network(settings).to(device)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    run = Run(settings, network=network)
    # A checkpoint holds these and the games. In a resumed run, they are restored here.
    # `n_positions` counts the afterstates that have been valued, each of which is an imagined step.
    kept = run.keep(network=network, optimizer=optimizer, n_positions=0)

    # Storage for one rollout. Only the afterstates are on the network's device.
    shape = (settings.n_steps, settings.n_envs)
    chosen_afterstates = torch.zeros(*shape, OBSERVATION_SIZE, dtype=torch.int8, device=device)
    chosen_values = torch.zeros(shape)
    max_values = torch.zeros(shape)
    rewards = torch.zeros(shape)
    dones = torch.zeros(shape, dtype=torch.bool)

    # A game that ends starts again within the same step.
    envs = run.games()
    observation, info = envs.reset(seed=settings.seed)
    mask = info["action_mask"]
    action_values, afterstates = look_ahead(network, observation, mask, rules, settings.gamma)

    for update in run.updates():
        # Anneal the learning rate and the temperature.
        fraction_left = 1 - update / settings.updates
        warmup = (update + 1) / WARMUP_UPDATES
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * min(fraction_left, warmup)
        temperature = settings.temperature * fraction_left + MIN_TEMPERATURE

        # Rollout: sample actions from a softmax of their values, for n_steps steps in every game.
        for t in range(settings.n_steps):
            probabilities = (action_values / temperature).softmax(dim=-1)
            action = sample_actions(probabilities, torch.as_tensor(mask))
            run.log(entropy=torch.special.entr(probabilities).sum(dim=-1).mean())
            chosen_afterstates[t] = select_afterstates(afterstates, mask, action)
            chosen_values[t] = select(action_values, action)
            max_values[t] = action_values.amax(dim=-1)

            # Legal play never reaches the time limit, so no episode is truncated.
            observation, reward, terminated, _, info = envs.step(action.numpy())
            rewards[t] = torch.as_tensor(reward)
            dones[t] = torch.as_tensor(terminated)

            mask = info["action_mask"]
            action_values, afterstates = look_ahead(
                network, observation, mask, rules, settings.gamma
            )
            kept.n_positions += len(afterstates)

        # TD(λ) returns, bootstrapped from the best action of the next observation.
        returns = td_lambda_returns(
            settings,
            rewards=rewards,
            dones=dones,
            chosen_values=chosen_values,
            max_values=max_values,
            next_value=action_values.amax(dim=-1),
        )

        # Flatten the rollout into one batch. The value of a finished game is known to be 0, so the
        # network need not learn it.
        batch_afterstates = chosen_afterstates[~dones]
        batch_returns = returns[~dones].to(device)
        n_minibatches = math.ceil(settings.n_steps * settings.n_envs / settings.batch_size)

        # Value loss: regress the afterstates' values on their returns, in shuffled minibatches.
        for _ in range(settings.n_epochs):
            for minibatch in torch.randperm(len(batch_returns)).tensor_split(n_minibatches):
                predictions = network(batch_afterstates[minibatch])
                loss = (predictions - batch_returns[minibatch]).square().mean()
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
                optimizer.step()
                errors = (predictions - batch_returns[minibatch]).detach()
                variance_left = errors.var(correction=0) / batch_returns.var(correction=0)
                # `run.log` takes the mean over an update's minibatches.
                run.log(value_loss=loss, explained_variance=1 - variance_left)

        # Ten times in a run by default, this plays validation games and saves a checkpoint.
        run.after_update(update + 1, imagined_steps=kept.n_positions)

    return network


if __name__ == "__main__":
    description = (
        "TD(λ) on afterstates, with the reference network: it values the position after each legal "
        "move. Each of those counts as an imagined step."
    )
    main(Settings, train, description)
