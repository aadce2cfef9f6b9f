"""Networks and a batched environment, for training with sb3-contrib's MaskablePPO.

Example:
    >>> from sb3_contrib import MaskablePPO
    >>> from p13agents.ppo import RankPolicy, make_vec_env
    >>> model = MaskablePPO(RankPolicy, make_vec_env(64)).learn(100_000)

The folder `rank_network` holds the network itself. The modules beside it connect it to
Stable-Baselines3 (SB3), and turn SB3's models and files into agents.
"""

from p13agents.support.extras import require_torch

require_torch("a network")

from p13agents.ppo.policy import RankPolicy
from p13agents.ppo.recurrent import RecurrentMaskablePPO
from p13agents.ppo.recurrent_policies import RecurrentRankPolicy
from p13agents.ppo.vec_env import make_vec_env

__all__ = ["RankPolicy", "RecurrentMaskablePPO", "RecurrentRankPolicy", "make_vec_env"]
