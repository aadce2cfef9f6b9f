"""TD(λ) on afterstates, with the reference network: it values the position after each legal move.

It looks ahead with the game's model, so it is listed with the searching agents and is in no track.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.baselines.runs import Run, RunSettings, main
from p13agents.muon import make_optimizer
from p13env import InputError, Rules, States
from p13env.toolkit.game import rules_from


@dataclass(frozen=True)
class Settings(RunSettings):
    optimizer: str = "muon"  # or adam
    learning_rate: float = 5e-3  # it falls in a straight line to 0, and so does the temperature
    n_epochs: int = 1
    batch_size: int = 256
    gamma: float = 0.995
    td_lambda: float = 0.7
    temperature: float = 0.02
    max_grad_norm: float = 0.02
    device: str = "cpu"
    threads: int = 1


@torch.no_grad()
def look_ahead(
    network: nn.ValueNetwork,
    observations: np.ndarray,
    masks: np.ndarray,
    rules: Rules,
    gamma: float,
) -> tuple[Tensor, Tensor]:
    """Each action's value, (n, 58), and the afterstates, in the order of the masks' ones."""
    game, action = masks.nonzero()
    # The order of a hidden stock is made up, and nothing below depends on it.
    after = States.sample(observations, 1, np.random.default_rng(0), **rules.as_dict())[game]
    rewards = after.step(action)
    rows = after.observations("int8").reshape(-1, 13, 60)
    if rules.sight != "open":  # an afterstate comes before the luck: put the drawn card back
        unseen = observations.reshape(-1, 13, 60)[game, :, 56:]
        held = (rows[..., 52:56] + rows[..., 56:] - unseen).sum(2, keepdims=True)
        rows[..., 52:56], rows[..., 56:] = held > np.arange(4), unseen
    afterstates = torch.as_tensor(rows.reshape(-1, 780), device=network.value.weight.device)
    to_come = torch.cat([network(some) for some in afterstates.split(256)]).cpu().numpy()
    values = np.full(masks.shape, -1e8, np.float32)
    values[game, action] = rewards + gamma * ~after.over * to_come
    return torch.as_tensor(values), afterstates


def train(settings: Settings) -> nn.ValueNetwork:
    if rules_from({"task": settings.task}).sight == "top":
        raise InputError("one observation of this task is too little to look ahead: take another")
    torch.manual_seed(settings.seed)
    torch.set_num_threads(settings.threads)
    network = nn.ValueNetwork().to(settings.device)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    run = Run(settings, "afterstates", "ValueNetwork")

    def look(observations: np.ndarray, masks: np.ndarray) -> tuple[Tensor, Tensor]:
        return look_ahead(network, observations, masks, run.rules, settings.gamma)

    def best_moves(observations: np.ndarray, masks: np.ndarray) -> Tensor:
        return look(observations, masks)[0].argmax(1)

    games, positions = run.games(), 0
    observation, info = games.reset(seed=settings.seed)
    values, afterstates = look(observation, info["action_mask"])
    for update in range(settings.updates):
        left = 1 - update / settings.updates
        optimizer.param_groups[0]["lr"] = settings.learning_rate * min(left, (update + 1) / 5)

        rollout = []
        for _ in range(settings.n_steps):
            chances = (values / (settings.temperature * left + 1e-6)).softmax(1)
            action = torch.multinomial(chances, 1)
            place = torch.as_tensor(info["action_mask"].cumsum() - 1).view(-1, 58).gather(1, action)
            chosen = afterstates[place[:, 0]], values.gather(1, action)[:, 0], values.amax(1)
            observation, reward, over, _, info = games.step(action[:, 0].numpy())
            rollout.append((*chosen, torch.as_tensor(reward).float(), torch.as_tensor(over)))
            values, afterstates = look(observation, info["action_mask"])
            positions += len(afterstates)
        played, expected, best, rewards, ends = map(torch.stack, zip(*rollout, strict=True))

        returns, following = torch.zeros_like(best), values.amax(1)
        for step in reversed(range(settings.n_steps)):
            returns[step] = following
            surprise = rewards[step] + settings.gamma * ~ends[step] * following - expected[step]
            following = best[step] + settings.td_lambda * surprise

        played, returns = played[~ends], returns[~ends].to(settings.device)
        batches = -(-ends.numel() // settings.batch_size)
        for _ in range(settings.n_epochs):
            for some in torch.randperm(len(played)).tensor_split(batches):
                loss = (network(played[some]) - returns[some]).square()
                optimizer.zero_grad()
                loss.mean().backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
                optimizer.step()
        run.after_update(update + 1, lambda: best_moves, network.state_dict, positions=positions)
    return network


if __name__ == "__main__":
    main(Settings, train, __doc__)
