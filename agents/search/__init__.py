"""The agents that look ahead by searching the game's tree."""

from p13agents.search.sampling import Search

__all__ = ["Search"]
