"""The scripted agents. Each is a short file, written to be read."""

from .careful import Careful
from .greedy import greedy
from .random import Random
from .tips import Tips

__all__ = ["Careful", "Random", "Tips", "greedy"]
