"""Whether the reference network learns with plain Adam, untuned, for docs/networks.md.

python benchmarks/reference.py
"""

import tempfile
from types import ModuleType
from typing import Any

from pages import publish, table

import p13agents
from p13agents.baselines import ppo, pqn
from p13agents.support.wording import percent, span

RATES, STEPS, GAMES = (5e-4, 1.5e-3, 5e-3), 200_000, 2000
SHARED = {"task": "classic", "steps": STEPS, "optimizer": "adam", "n_envs": 64, "n_steps": 16}
TEXTBOOK = {
    ppo: {"batch_size": 128, "gae_lambda": 0.95, "ent_coef": 0.01, "vf_coef": 0.5},
    pqn: {"batch_size": 128, "q_lambda": 0.65, "max_grad_norm": 10.0},
}


def win_rate(agent: Any) -> str:
    result = p13agents.evaluate({"one": agent}, GAMES, "validation", ceiling=False, workers=0)
    own = result.summary["agents"]["one"]
    return f"{percent(own['win_rate'])} ({span(own['win_rate_interval'])})"


def trained(method: ModuleType, rate: float) -> Any:
    with tempfile.TemporaryDirectory() as out:
        return method.train(method.Settings(out, learning_rate=rate, **SHARED, **TEXTBOOK[method]))


if __name__ == "__main__":
    rows = [[rate, *(win_rate(trained(method, rate)) for method in TEXTBOOK)] for rate in RATES]
    text = table(["learning rate", "PPO", "PQN"], rows)
    publish("docs/networks.md", "adam", f"{text}\n\n`greedy` wins {win_rate('greedy')} of them.")
