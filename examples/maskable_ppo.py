"""Our batched environment and our network, in your own MaskablePPO."""

import sys

from sb3_contrib import MaskablePPO

import p13agents
from p13agents.ppo import RankPolicy, make_vec_env

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
model = MaskablePPO(
    RankPolicy,
    make_vec_env(128),
    learning_rate=2e-3,
    n_steps=16,
    batch_size=512,
    n_epochs=1,
    seed=0,
)
model.learn(steps)

result = p13agents.evaluate({"mine": p13agents.from_sb3(model)}, 500, "validation", ceiling=False)
print(f"won {result.summary['agents']['mine']['win_rate']:.1%} of 500 validation deals")
