"""A fair search: try each move in games with the unseen cards shuffled, and play them out."""

from collections.abc import Callable

import numpy as np

import p13agents
import p13env

MEAN_PYRAMID_SCORE = 196  # 28 cards with a mean rank of 7


class Rollouts:
    """An agent that plays the move with the best total over some sampled games.

    Args:
        samples: How many games to sample before each move.
    """

    def __init__(self, samples: int = 4) -> None:
        self.samples = samples

    def new_game(
        self, rng: np.random.Generator, rules: p13env.Rules
    ) -> Callable[[np.ndarray, np.ndarray], int]:
        """Make the policy for one game.

        An evaluation passes the game's rules because this method has a parameter named `rules`.
        """
        tracker = p13env.Tracker()
        last_action = None

        def choose(observation: np.ndarray, mask: np.ndarray) -> int:
            nonlocal last_action
            if rules.sight == "top":
                # This sight hides the buried cards, so fill them in from what was seen before.
                observation = tracker.update(observation, last_action)
            games = [
                p13env.sample_state(observation, rng, **rules.as_dict())
                for _ in range(self.samples)
            ]

            def total_outcome(action: int) -> float:
                return sum(play_out(game, action) for game in games)

            last_action = max(np.flatnonzero(mask), key=total_outcome)
            return last_action

        return choose


def play_out(game: p13env.State, action: int) -> float:
    """Play an action in a copy of a game, finish that game hastily, and rate how it ended."""
    game = game.copy()
    game.step(action)
    while not game.over:
        game.step(game.mask().argmax())  # the lowest action, so removals come before discards
    win_bonus = 1.0 if game.won else 0.0
    return win_bonus - game.score / MEAN_PYRAMID_SCORE  # the score is what is left in the pyramid


if __name__ == "__main__":
    result = p13agents.evaluate({"mine": Rollouts()}, games=50)
    statistics = result.summary["agents"]["mine"]
    print(f"won {statistics['wins']} of {statistics['games']}")
