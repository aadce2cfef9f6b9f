"""Whether the reference network learns with plain Adam, untuned, for docs/networks.md.

python benchmarks/reference.py
"""

import tempfile
from types import ModuleType
from typing import Any

import torch
from pages import publish, table

import p13agents
from p13agents.baselines import ppo, pqn
from p13agents.support.wording import share

LEARNING_RATES = (5e-4, 1.5e-3, 5e-3)
VALIDATION_GAMES = 2000
SHARED_SETTINGS = {
    "task": "classic",
    "steps": 200_000,
    "optimizer": "adam",
    "n_envs": 64,
    "n_steps": 16,
}
TEXTBOOK_SETTINGS: dict[ModuleType, dict[str, Any]] = {
    ppo: {"batch_size": 128, "gae_lambda": 0.95, "ent_coef": 0.01, "vf_coef": 0.5},
    pqn: {"batch_size": 128, "q_lambda": 0.65, "max_grad_norm": 10.0},
}


def win_rate(agent: object) -> str:
    """Play the validation deals, and write the win rate with its interval."""
    result = p13agents.evaluate(
        {"agent": agent}, VALIDATION_GAMES, "validation", ceiling=False, workers=0
    )
    return share(result.summary["agents"]["agent"], "win_rate")


def train(method: ModuleType, learning_rate: float) -> torch.nn.Module:
    """Train a baseline with the textbook's settings."""
    settings = SHARED_SETTINGS | TEXTBOOK_SETTINGS[method]
    with tempfile.TemporaryDirectory() as out:
        return method.train(method.Settings(out=out, learning_rate=learning_rate, **settings))


if __name__ == "__main__":
    rows = []
    for learning_rate in LEARNING_RATES:
        win_rates = [win_rate(train(method, learning_rate)) for method in TEXTBOOK_SETTINGS]
        rows.append([learning_rate, *win_rates])
    text = table(["learning rate", "PPO", "PQN"], rows)
    publish("docs/networks.md", "adam", f"{text}\n\n`greedy` wins {win_rate('greedy')} of them.")
