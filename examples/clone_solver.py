"""Behaviour cloning: export `solver`'s games on `open2`, learn its moves, and score the clone.

The one argument is how many games are exported, and how many test deals are played.
"""

import sys

import minari
import numpy as np
import torch
from sb3_contrib import MaskablePPO

import p13agents
from p13agents.ppo import RankPolicy

EPOCHS, BATCH = 4, 256


def choices_in_won_games(dataset: minari.MinariDataset) -> list[torch.Tensor]:
    """Observations, actions and masks. An episode ends with an observation that has no action."""
    games = []
    for episode in dataset:
        masks = episode.infos["action_mask"][:-1]
        kept = (masks.sum(1) > 1) & episode.infos["is_success"][-1]
        games.append((episode.observations[:-1][kept], episode.actions[kept], masks[kept]))
    return [torch.from_numpy(np.concatenate(part)) for part in zip(*games, strict=True)]


def clone(dataset: minari.MinariDataset) -> MaskablePPO:
    """MaskablePPO only holds the network here: no game is played."""
    env = dataset.recover_environment()
    model = MaskablePPO(RankPolicy, env, policy_kwargs={"sight": "open"}, seed=0, device="cpu")
    observations, actions, masks = choices_in_won_games(dataset)
    optimizer = torch.optim.Adam(model.policy.parameters())
    updates = EPOCHS * -(-len(actions) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, updates, pct_start=0.1)
    for epoch in range(1, EPOCHS + 1):
        losses = []
        for some in torch.randperm(len(actions)).split(BATCH):
            _, log_probs, _ = model.policy.evaluate_actions(
                observations[some], actions[some], masks[some]
            )
            loss = -log_probs.mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: loss {np.mean(losses):.3f} on {len(actions):,} choices")
    return model


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    dataset_id = f"pyramid13/open2/solver-{games}-v0"
    if dataset_id not in minari.list_local_datasets():
        p13agents.export("solver", dataset_id, games, task="open2", progress=True)
    agents = {"clone": p13agents.from_sb3(clone(minari.load_dataset(dataset_id)))}
    result = p13agents.evaluate(
        agents | {"careful": "careful"}, games, task="open2", losing_moves=0
    )
    for label, figures in result.summary["agents"].items():
        score, (low, high) = figures["share_of_winnable"], figures["share_of_winnable_interval"]
        print(f"{label}: won {score:.1%} ({low:.1%} to {high:.1%}) of the winnable deals")
