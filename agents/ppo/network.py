"""Former names."""

# ruff: noqa: RUF100

from p13agents.ppo.rank_network.network import MessageRound as _Round  # noqa  # RENAMED
from p13agents.ppo.rank_network.network import RankNetwork as RankNetwork  # noqa  # RENAMED
