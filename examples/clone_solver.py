"""Behaviour cloning: export `solver`'s games on `open2`, learn its moves, and score the clone.

    python examples/clone_solver.py [GAMES]

GAMES is both how many games are exported and how many test deals are played. It needs the extra
`minari`.
"""

import math
import sys
from typing import NamedTuple

import minari
import numpy as np
import torch
from sb3_contrib import MaskablePPO

import p13agents
from p13agents.ppo import RankPolicy

N_EPOCHS = 4
BATCH_SIZE = 256


class Demonstrations(NamedTuple):
    """The expert's choices, with a row for each."""

    observations: torch.Tensor
    actions: torch.Tensor
    masks: torch.Tensor


def choices_in_won_games(dataset: minari.MinariDataset) -> Demonstrations:
    """Collect the steps of won games in which more than one action was legal."""
    observations = []
    actions = []
    masks = []
    for episode in dataset:
        # An episode ends with an observation that has no action.
        episode_observations = episode.observations[:-1]
        episode_masks = episode.infos["action_mask"][:-1]
        was_won = episode.infos["is_success"][-1]
        had_a_choice = episode_masks.sum(axis=1) > 1
        is_kept = had_a_choice & was_won
        observations.append(episode_observations[is_kept])
        actions.append(episode.actions[is_kept])
        masks.append(episode_masks[is_kept])
    return Demonstrations(
        observations=torch.from_numpy(np.concatenate(observations)),
        actions=torch.from_numpy(np.concatenate(actions)),
        masks=torch.from_numpy(np.concatenate(masks)),
    )


def clone(dataset: minari.MinariDataset) -> MaskablePPO:
    """Fit a policy to the data set's choices. MaskablePPO only holds it, and plays no game."""
    env = dataset.recover_environment()
    model = MaskablePPO(RankPolicy, env, policy_kwargs={"sight": "open"}, seed=0, device="cpu")
    observations, actions, masks = choices_in_won_games(dataset)

    optimizer = torch.optim.Adam(model.policy.parameters())
    n_updates = N_EPOCHS * math.ceil(len(actions) / BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, max_lr=4e-3, total_steps=n_updates, pct_start=0.1
    )
    for epoch in range(1, N_EPOCHS + 1):
        losses = []
        for minibatch in torch.randperm(len(actions)).split(BATCH_SIZE):
            _, log_probs, _ = model.policy.evaluate_actions(
                observations[minibatch], actions[minibatch], masks[minibatch]
            )
            loss = -log_probs.mean()  # the cross-entropy with the expert's actions
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: loss {np.mean(losses):.3f} on {len(actions):,} choices")
    return model


def main(games: int) -> None:
    """Export the games unless that was done before, clone them, and compare with `careful`."""
    dataset_id = f"pyramid13/open2/solver-{games}-v0"
    if dataset_id not in minari.list_local_datasets():
        p13agents.export("solver", dataset_id, games, task="open2", progress=True)
    model = clone(minari.load_dataset(dataset_id))

    agents = {"clone": p13agents.from_sb3(model), "careful": "careful"}
    result = p13agents.evaluate(agents, games=games, task="open2", losing_moves=0)
    for label, statistics in result.summary["agents"].items():
        share = statistics["share_of_winnable"]
        low, high = statistics["share_of_winnable_interval"]
        print(f"{label}: won {share:.1%} ({low:.1%} to {high:.1%}) of the winnable deals")


if __name__ == "__main__":
    main(games=int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
