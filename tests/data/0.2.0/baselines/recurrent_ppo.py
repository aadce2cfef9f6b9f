"""Masked PPO on the reference network's recurrent form, for the task `memory`."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.baselines.runs import Policy, Run, RunSettings, main
from p13agents.muon import make_optimizer


@dataclass(frozen=True)
class Settings(RunSettings):
    task: str = "memory"
    n_envs: int = 128
    n_steps: int = 16  # gradients flow back through these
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


def train(settings: Settings) -> nn.RecurrentActorCritic:
    torch.manual_seed(settings.seed)
    torch.set_num_threads(settings.threads)
    network = nn.RecurrentActorCritic().to(settings.device)
    optimizer = make_optimizer(settings.optimizer, network.parameters(), settings.learning_rate)
    run = Run(settings, "recurrent-ppo", "RecurrentActorCritic")

    def tensors(*arrays: np.ndarray) -> list[Tensor]:
        return [torch.as_tensor(array, device=settings.device) for array in arrays]

    def judge(
        state: Tensor | None, observations: Tensor, masks: Tensor, starts: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values, state = network(observations, state, starts)
        return logits.masked_fill(masks == 0, -1e8).log_softmax(-1), values, state

    def new_policy() -> Policy:
        state = None

        @torch.no_grad()
        def best_moves(observations: np.ndarray, masks: np.ndarray) -> Tensor:
            nonlocal state
            log_probs, _, state = judge(state, *tensors(observations, masks))
            return log_probs.argmax(-1).cpu()

        return best_moves

    games = run.games()
    observation, info = games.reset(seed=settings.seed)
    state, over = network.new_state(settings.n_envs), np.ones(settings.n_envs, bool)
    for update in range(settings.updates):
        left = 1 - update / settings.updates
        optimizer.param_groups[0]["lr"] = settings.learning_rate * min(left, (update + 1) / 5)

        first_state, rollout = state, []
        with torch.no_grad():
            for _ in range(settings.n_steps):
                seen = tensors(observation, info["action_mask"], over)
                log_probs, value, state = judge(state, *seen)
                action = torch.multinomial(log_probs.exp(), 1)
                # Legal play never reaches the time limit, so no game is cut short.
                observation, reward, over, _, info = games.step(action[:, 0].cpu().numpy())
                outcome = tensors(reward.astype(np.float32), over)
                rollout.append((*seen, action, log_probs.gather(1, action)[:, 0], value, *outcome))
            following = judge(state, *tensors(observation, info["action_mask"], over))[1]
        *played, values, rewards, ends = map(torch.stack, zip(*rollout, strict=True))

        returns = torch.zeros_like(values)
        for step in reversed(range(settings.n_steps)):
            returns[step] = rewards[step] + settings.gamma * ~ends[step] * following
            following = torch.lerp(values[step], returns[step], settings.gae_lambda)
        advantages = returns - values
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

        # A batch is the whole rollouts of some games, so that their moves stay in order.
        moves, per_batch = (*played, advantages, returns), settings.batch_size // settings.n_steps
        for _ in range(settings.n_epochs):
            for some in torch.randperm(settings.n_envs).split(max(per_batch, 1)):
                *seen, action, old_log_prob, advantage, target = (part[:, some] for part in moves)
                log_probs, value, _ = judge(first_state[some], *seen)
                ratio = (log_probs.gather(2, action)[..., 0] - old_log_prob).exp()
                clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
                gain = torch.min(ratio * advantage, clipped * advantage)
                bonus = settings.ent_coef * left * -(log_probs.exp() * log_probs).sum(2)
                loss = settings.vf_coef * (value - target).square() - gain - bonus
                optimizer.zero_grad()
                loss.mean().backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
                optimizer.step()
        run.after_update(update + 1, new_policy, network.state_dict)
    return network


if __name__ == "__main__":
    main(Settings, train, __doc__)
