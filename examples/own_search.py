"""A fair search: try each move in games with the unseen cards shuffled, and play them out."""

from collections.abc import Callable

import numpy as np

import p13agents
import p13env
from p13env import sample_state


class Rollouts:
    def __init__(self, samples: int = 4) -> None:
        self.samples = samples

    def new_game(
        self, rng: np.random.Generator, rules: p13env.Rules
    ) -> Callable[[np.ndarray, np.ndarray], int]:
        """It is handed the rules of its game, since it requires a parameter of that name."""
        tracker, action = p13env.Tracker(), None

        def choose(observation: np.ndarray, mask: np.ndarray) -> int:
            nonlocal action
            known = tracker.update(observation, action) if rules.sight == "top" else observation
            games = [sample_state(known, rng, **rules.as_dict()) for _ in range(self.samples)]
            action = max(np.flatnonzero(mask), key=lambda a: sum(play_out(g, a) for g in games))
            return action

        return choose


def play_out(game: p13env.State, action: int) -> float:
    game = game.copy()
    game.step(action)
    while not game.over:
        game.step(game.mask().argmax())  # the lowest action, so removals come before discards
    return game.won - game.score / 196


if __name__ == "__main__":
    figures = p13agents.evaluate({"mine": Rollouts()}, games=50).summary["agents"]["mine"]
    print(f"won {figures['wins']} of {figures['games']}")
