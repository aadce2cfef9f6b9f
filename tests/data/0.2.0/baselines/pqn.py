"""Masked PQN on the reference network: Q(λ) over many games, with no replay or target network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.baselines.runs import Run, RunSettings, main
from p13agents.muon import make_optimizer


@dataclass(frozen=True)
class Settings(RunSettings):
    optimizer: str = "muon"  # or adam
    learning_rate: float = 5e-3  # it falls in a straight line to 0, and so does the temperature
    n_epochs: int = 1
    batch_size: int = 256
    gamma: float = 0.99
    q_lambda: float = 0.6
    temperature: float = 0.02  # one move at random often loses a game, so it explores by softmax
    max_grad_norm: float = 0.02
    device: str = "cpu"
    threads: int = 1


def train(settings: Settings) -> nn.QNetwork:
    torch.manual_seed(settings.seed)
    torch.set_num_threads(settings.threads)
    network = nn.QNetwork().to(settings.device)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    run = Run(settings, "pqn", "QNetwork")

    def tensors(*arrays: np.ndarray) -> list[Tensor]:
        return [torch.as_tensor(array, device=settings.device) for array in arrays]

    @torch.no_grad()
    def legal_values(observations: Tensor, masks: Tensor) -> Tensor:
        return network(observations).masked_fill(masks == 0, -1e8)

    def best_moves(observations: np.ndarray, masks: np.ndarray) -> Tensor:
        return legal_values(*tensors(observations, masks)).argmax(1).cpu()

    games = run.games()
    observation, info = games.reset(seed=settings.seed)
    for update in range(settings.updates):
        left = 1 - update / settings.updates
        optimizer.param_groups[0]["lr"] = settings.learning_rate * min(left, (update + 1) / 5)

        rollout = []
        for _ in range(settings.n_steps):
            seen, mask = tensors(observation, info["action_mask"])
            values = legal_values(seen, mask)
            chances = (values / (settings.temperature * left + 1e-6)).softmax(1)
            action = torch.multinomial(chances, 1)
            # Legal play never reaches the time limit, so no game is cut short.
            observation, reward, over, _, info = games.step(action[:, 0].cpu().numpy())
            outcome = tensors(reward.astype(np.float32), over)
            rollout.append((seen, action, values.gather(1, action)[:, 0], values.amax(1), *outcome))
        following = legal_values(*tensors(observation, info["action_mask"])).amax(1)
        *played, chosen, best, rewards, ends = map(torch.stack, zip(*rollout, strict=True))

        returns = torch.zeros_like(best)
        for step in reversed(range(settings.n_steps)):
            returns[step] = rewards[step] + settings.gamma * ~ends[step] * following
            following = best[step] + settings.q_lambda * (returns[step] - chosen[step])

        moves = [part.flatten(0, 1) for part in (*played, returns)]
        for _ in range(settings.n_epochs):
            for some in torch.randperm(len(moves[0])).split(settings.batch_size):
                seen, action, target = (part[some] for part in moves)
                loss = (network(seen).gather(1, action)[:, 0] - target).square()
                optimizer.zero_grad()
                loss.mean().backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
                optimizer.step()
        run.after_update(update + 1, lambda: best_moves, network.state_dict)
    return network


if __name__ == "__main__":
    main(Settings, train, __doc__)
