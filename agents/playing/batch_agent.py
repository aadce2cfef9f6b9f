"""`new_game` for a user's object that has `act` alone."""

from typing import Any

import numpy as np

from ..support.protocol import Policy


class BatchAgent:
    """It stands in for the object, whose attributes are still read and set through it."""

    __slots__ = ("_agent",)
    acts_in_batches = True

    def __init__(self, agent: Any) -> None:
        object.__setattr__(self, "_agent", agent)

    def new_game(self, rng: np.random.Generator | None = None) -> Policy:
        return self._act_once

    def _act_once(self, observation: np.ndarray, mask: np.ndarray) -> int:
        return int(self._agent.act(np.array([observation]), np.array([mask]))[0])

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._agent(*arguments, **options)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that `isinstance` answers as for the object
        return type(self._agent)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._agent, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._agent, name, value)

    def __reduce__(self) -> tuple[object, ...]:
        return BatchAgent, (self._agent,)


def with_new_game(agent: Any) -> Any:
    return agent if hasattr(agent, "new_game") else BatchAgent(agent)
