"""Our network and our batched environment, for use with sb3-contrib's MaskablePPO."""

from .policy import RankPolicy
from .vec_env import make_vec_env

__all__ = ["RankPolicy", "make_vec_env"]
