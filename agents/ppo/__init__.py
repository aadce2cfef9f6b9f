"""Our networks and our batched environment, for use with sb3-contrib's MaskablePPO."""

from .policy import RankPolicy
from .recurrent import RecurrentMaskablePPO
from .recurrent_policies import RecurrentRankPolicy
from .vec_env import make_vec_env

__all__ = ["RankPolicy", "RecurrentMaskablePPO", "RecurrentRankPolicy", "make_vec_env"]
