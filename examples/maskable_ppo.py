"""Train this project's rank network on its batched environment, with sb3-contrib's MaskablePPO.

python examples/maskable_ppo.py [STEPS]
"""

import sys

from sb3_contrib import MaskablePPO

import p13agents
from p13agents.ppo import RankPolicy, make_vec_env

N_ENVS = 128

total_steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
model = MaskablePPO(
    RankPolicy,
    make_vec_env(N_ENVS),
    learning_rate=2e-3,
    n_steps=16,
    batch_size=512,
    n_epochs=1,
    seed=0,
)
model.learn(total_steps)

# With ceiling=False, no solver is asked which of the deals can be won.
agents = {"mine": p13agents.from_sb3(model)}
result = p13agents.evaluate(agents, games=500, deals="validation", ceiling=False)
win_rate = result.summary["agents"]["mine"]["win_rate"]
print(f"won {win_rate:.1%} of 500 validation deals")
