"""An actor-critic with one narrow layer, so that its stored runs are small."""

import os
from dataclasses import dataclass

import torch

from p13agents.baselines.runs import Run, RunSettings


@dataclass(frozen=True)
class Settings(RunSettings):
    n_steps: int = 1
    width: int = 2


class Narrow(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.hidden = torch.nn.Linear(780, width)
        self.out = torch.nn.Linear(width, 59)

    def forward(self, observations):
        outputs = self.out(self.hidden(observations.float()).tanh())
        return outputs[:, :58], outputs[:, 58]


def make_network(settings):
    return Narrow(settings.width)


def train(settings):
    torch.manual_seed(settings.seed)
    network = make_network(settings)
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    run = Run(settings, network=network)
    kept = run.keep(network=network, optimizer=optimizer, updates_made=0)
    games = run.games()
    observations, info = games.reset(seed=settings.seed)

    for update in run.updates():
        if settings.width == 3 and update == 6 and "STOP_HALF_WAY" in os.environ:
            raise KeyboardInterrupt
        logits, values = network(torch.tensor(observations))
        logits = logits.masked_fill(torch.tensor(info["action_mask"] == 0), -1e8)
        policy = torch.distributions.Categorical(logits=logits)
        actions = policy.sample()
        observations, rewards, _, _, info = games.step(actions.numpy())
        errors = torch.tensor(rewards) - values
        loss = (errors.square() - policy.log_prob(actions) * errors.detach()).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        kept.updates_made += 1
        run.log(loss=loss, updates_made=kept.updates_made)
        run.after_update(update + 1)
