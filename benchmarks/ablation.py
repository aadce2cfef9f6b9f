"""What each part of the `ppo` recipe is worth: a short equal budget, three seeds each.

Runs go to runs/ablation, and a stopped ablation goes on from them. Writes docs/networks.md's table.
"""

from pathlib import Path

from pages import publish, table

import p13agents
from p13agents.support.wording import percent, share
from p13agents.training.config import FORMAT_1

SEEDS = (1, 2, 3)
GAMES = 1000
SHARED = FORMAT_1 | {"steps": 300_000, "validate_every": 100_000, "validation_games": 300}
SHIPPED = {"width": 64, "rounds": 5}
VARIANTS = {
    "the shipped architecture": SHIPPED,
    "without derived inputs": SHIPPED | {"derived_inputs": False},
    "without messages between cards": SHIPPED | {"messages": False},
    "without the mask": SHIPPED | {"mask": False},
    'with the "win" reward': SHIPPED | {"reward": "win"},
    "flat MLP, 64 × 64": {"policy": "mlp"},
}

if __name__ == "__main__":
    groups = {}
    for number, (name, settings) in enumerate(VARIANTS.items()):
        groups[name] = [Path("runs", "ablation", f"{number}-seed-{seed}") for seed in SEEDS]
        for seed, folder in zip(SEEDS, groups[name], strict=True):
            begun = (folder / "config.toml").exists()
            p13agents.train(SHARED | settings | {"seed": seed}, folder, resume=begun, progress=True)
    summary = p13agents.evaluate(
        groups, GAMES, "validation", out="runs/ablation/report", losing_moves=60, progress=True
    ).summary
    rows = [
        [
            name,
            share(figures, "win_rate"),
            ", ".join(percent(run["win_rate"]) for run in figures["runs"]),
        ]
        for name, figures in summary["agents"].items()
    ]
    publish("docs/networks.md", "ablation", table(["variant", "win rate", "each seed"], rows))
