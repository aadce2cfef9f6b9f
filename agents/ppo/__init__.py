"""Our networks and our batched environment, for use with sb3-contrib's MaskablePPO."""

from ..support.extras import require_torch

require_torch("a network")

from . import fast
from .network import RankNetwork
from .policy import RankPolicy
from .recurrent import RecurrentMaskablePPO
from .recurrent_policies import RecurrentRankPolicy
from .vec_env import make_vec_env

__all__ = ["RankPolicy", "RecurrentMaskablePPO", "RecurrentRankPolicy", "make_vec_env"]

RankNetwork.compiled_layers = fast
