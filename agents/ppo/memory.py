"""Former names."""

from p13agents.ppo.rank_network.memory import RankMemory as RankMemory  # RENAMED
