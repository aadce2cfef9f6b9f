"""The scripted agents. Each is a short file, written to be read."""

from p13agents.heuristics.careful import Careful
from p13agents.heuristics.greedy import greedy
from p13agents.heuristics.random import Random
from p13agents.heuristics.tips import Tips

__all__ = ["Careful", "Random", "Tips", "greedy"]
