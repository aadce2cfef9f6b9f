"""Masked PPO in one file of plain PyTorch, over `gym.make_vec`.

With --recurrent it plays under the "top" sight, which tests memory, with a GRU.
"""

import argparse
from collections import deque

import gymnasium as gym
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import p13env  # noqa: F401 (it registers the ids)

GAMES, HORIZON, WIDTH, MINIBATCHES = 128, 32, 128, 8
GAMMA, LAMBDA, CLIP = 0.99, 0.8, 0.2


class Network(nn.Module):
    def __init__(self, recurrent: bool) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(780, WIDTH), nn.ReLU())
        self.cell = nn.GRUCell(WIDTH, WIDTH) if recurrent else None
        self.head = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 58 + 1))

    def forward(
        self, observations: Tensor, masks: Tensor, begins: Tensor, memory: Tensor
    ) -> tuple[Categorical, Tensor, Tensor]:
        """Inputs are (time, games, ...). `begins` marks the first step of a game."""
        hidden = self.body(observations)
        if self.cell is not None:
            states = []
            for step, begin in zip(hidden, begins, strict=True):
                memory = self.cell(step, memory * ~begin[:, None])
                states.append(memory)
            hidden = hidden + torch.stack(states)
        output = self.head(hidden)
        # A finite number, not -inf, so that even an all-zero mask gives a distribution.
        logits = output[..., :58].masked_fill(masks == 0, -1e8)
        return Categorical(logits=logits), output[..., 58], memory


def train(steps: int, recurrent: bool) -> None:
    torch.manual_seed(0)
    games = gym.make_vec(
        "Pyramid13-v0",
        GAMES,
        sight="top" if recurrent else "standard",
        autoreset_mode=gym.vector.AutoresetMode.SAME_STEP,  # every step is then a real move
    )
    network = Network(recurrent)
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    observation, info = games.reset(seed=0)
    begins, memory = torch.ones(GAMES, dtype=torch.bool), torch.zeros(GAMES, WIDTH)
    recent_scores: deque[int] = deque(maxlen=500)

    for update in range(1, max(steps // (GAMES * HORIZON), 1) + 1):
        first_memory, records = memory, []
        with torch.no_grad():
            for step in range(HORIZON + 1):
                seen = torch.as_tensor(observation), torch.as_tensor(info["action_mask"]), begins
                policy, value, next_memory = network(*(part[None] for part in seen), memory)
                if step == HORIZON:  # only its value is needed
                    break
                action, memory = policy.sample(), next_memory
                observation, reward, terminated, _, info = games.step(action[0].numpy())
                begins = torch.as_tensor(terminated)  # legal play never reaches the time limit
                outcome = torch.as_tensor(reward, dtype=torch.float32), begins
                records.append((*seen, action[0], policy.log_prob(action)[0], value[0], *outcome))
                if "final_info" in info:
                    recent_scores.extend(info["final_info"]["score"][terminated].tolist())
        *inputs, actions, old_log_probs, values, rewards, ends = map(
            torch.stack, zip(*records, strict=True)
        )

        advantages, running, following = torch.zeros_like(values), torch.zeros(GAMES), value[0]
        for step in reversed(range(HORIZON)):
            carried = GAMMA * ~ends[step] * (following + LAMBDA * running)
            advantages[step] = running = rewards[step] + carried - values[step]
            following = values[step]
        returns, advantages = (
            advantages + values,
            (advantages - advantages.mean()) / advantages.std(),
        )

        for some in torch.randperm(GAMES).chunk(MINIBATCHES):  # whole games, to keep their order
            policy, value, _ = network(*(part[:, some] for part in inputs), first_memory[some])
            ratio = (policy.log_prob(actions[:, some]) - old_log_probs[:, some]).exp()
            clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
            gain = torch.min(ratio * advantages[:, some], clipped * advantages[:, some])
            loss = (value - returns[:, some]).square() - gain - 0.01 * policy.entropy()
            optimizer.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
        score = sum(recent_scores) / max(len(recent_scores), 1)
        print(f"{update * GAMES * HORIZON} steps: mean score {score:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--recurrent", action="store_true")
    train(**vars(parser.parse_args()))
