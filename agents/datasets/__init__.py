"""Games as data sets for offline RL and imitation learning, in Minari's format."""

from p13agents.datasets.exporting import export

__all__ = ["export"]
