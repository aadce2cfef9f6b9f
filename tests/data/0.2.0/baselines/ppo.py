"""Masked PPO on the reference network."""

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
    learning_rate: float = 5e-3  # it falls in a straight line to 0, and so does the entropy bonus
    n_epochs: int = 1
    batch_size: int = 256
    gamma: float = 0.99
    gae_lambda: float = 0.6
    clip_range: float = 0.2
    ent_coef: float = 0.03
    vf_coef: float = 40.0  # large, so that predicting the outcome shapes the shared layers
    max_grad_norm: float = 0.5
    device: str = "cpu"
    threads: int = 1


def train(settings: Settings) -> nn.ActorCritic:
    torch.manual_seed(settings.seed)
    torch.set_num_threads(settings.threads)
    network = nn.ActorCritic().to(settings.device)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    run = Run(settings, "ppo", "ActorCritic")

    def tensors(*arrays: np.ndarray) -> list[Tensor]:
        return [torch.as_tensor(array, device=settings.device) for array in arrays]

    def judge(observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = network(observations)
        return logits.masked_fill(masks == 0, -1e8).log_softmax(-1), values

    @torch.no_grad()
    def best_moves(observations: np.ndarray, masks: np.ndarray) -> Tensor:
        return judge(*tensors(observations, masks))[0].argmax(-1).cpu()

    games = run.games()
    observation, info = games.reset(seed=settings.seed)
    for update in range(settings.updates):
        left = 1 - update / settings.updates
        optimizer.param_groups[0]["lr"] = settings.learning_rate * min(left, (update + 1) / 5)

        rollout = []
        with torch.no_grad():
            for _ in range(settings.n_steps):
                seen = tensors(observation, info["action_mask"])
                log_probs, value = judge(*seen)
                action = torch.multinomial(log_probs.exp(), 1)
                # Legal play never reaches the time limit, so no game is cut short.
                observation, reward, over, _, info = games.step(action[:, 0].cpu().numpy())
                outcome = tensors(reward.astype(np.float32), over)
                rollout.append((*seen, action, log_probs.gather(1, action)[:, 0], value, *outcome))
            following = judge(*tensors(observation, info["action_mask"]))[1]
        *played, values, rewards, ends = map(torch.stack, zip(*rollout, strict=True))

        returns = torch.zeros_like(values)
        for step in reversed(range(settings.n_steps)):
            returns[step] = rewards[step] + settings.gamma * ~ends[step] * following
            following = torch.lerp(values[step], returns[step], settings.gae_lambda)
        advantages = returns - values
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

        moves = [part.flatten(0, 1) for part in (*played, advantages, returns)]
        for _ in range(settings.n_epochs):
            for some in torch.randperm(len(moves[0])).split(settings.batch_size):
                *seen, action, old_log_prob, advantage, target = (part[some] for part in moves)
                log_probs, value = judge(*seen)
                ratio = (log_probs.gather(1, action)[:, 0] - old_log_prob).exp()
                clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
                gain = torch.min(ratio * advantage, clipped * advantage)
                bonus = settings.ent_coef * left * -(log_probs.exp() * log_probs).sum(1)
                loss = settings.vf_coef * (value - target).square() - gain - bonus
                optimizer.zero_grad()
                loss.mean().backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
                optimizer.step()
        run.after_update(update + 1, lambda: best_moves, network.state_dict)
    return network


if __name__ == "__main__":
    main(Settings, train, __doc__)
