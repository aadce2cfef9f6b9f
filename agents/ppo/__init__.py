"""Our networks and our batched environment, for use with sb3-contrib's MaskablePPO."""

from p13agents.support.extras import require_torch

require_torch("a network")

from p13agents.ppo import fast
from p13agents.ppo.network import RankNetwork
from p13agents.ppo.policy import RankPolicy
from p13agents.ppo.recurrent import RecurrentMaskablePPO
from p13agents.ppo.recurrent_policies import RecurrentRankPolicy
from p13agents.ppo.vec_env import make_vec_env

__all__ = ["RankPolicy", "RecurrentMaskablePPO", "RecurrentRankPolicy", "make_vec_env"]

RankNetwork.compiled_layers = fast
