"""Beam search on an open stock, guided by the shipped network, against that network alone.

python examples/tree_search.py [GAMES [WIDTH]]
"""

import sys
from collections.abc import Callable

import numpy as np

import p13agents
from p13env import Rules, States

TASK = "open2"


class BeamSearch:
    def __init__(self, width: int) -> None:
        self.width = width
        self.network = p13agents.load("ppo", task=TASK)

    def new_game(
        self, rng: np.random.Generator, rules: Rules
    ) -> Callable[[np.ndarray, np.ndarray], int]:
        line = None

        def choose(observation: np.ndarray, mask: np.ndarray) -> int:
            nonlocal line
            if line is None:  # nothing is hidden, so one plan serves the whole game
                line = self.plan(States.sample(observation, 1, rng, **rules.as_dict()))
            return line.pop(0) if line else self.network.act(observation[None], mask[None])[0]

        return choose

    def plan(self, beam: States) -> list[int]:
        """A winning line, or none. Each level keeps the lines that the network thinks likeliest."""
        lines, log_chances = np.zeros((1, 0), int), np.zeros(1)
        while len(beam):
            masks = beam.masks()
            priors, _ = self.network.predict(beam.observations(), masks)
            parents, actions = masks.nonzero()
            children = beam[parents]
            children.step(actions)
            lines = np.column_stack([lines[parents], actions])
            if children.won.any():
                return lines[children.won][0].tolist()

            log_chances = log_chances[parents] + np.log(priors[parents, actions] + 1e-9)
            keys, over, likeliest = children.keys(), children.over, {}
            for child in np.argsort(-log_chances):  # many lines lead to the same position
                if not over[child]:
                    likeliest.setdefault(keys[child], child)
            kept = list(likeliest.values())[: self.width]
            beam, lines, log_chances = children[kept], lines[kept], log_chances[kept]
        return []


def main(games: int = 200, width: int = 32) -> None:
    search = BeamSearch(width)
    agents = {"search": search, "network": search.network}
    result = p13agents.evaluate(agents, games, "validation", task=TASK, ceiling=False, workers=0)
    summary = result.summary
    for label, figures in summary["agents"].items():
        low, high = figures["win_rate_interval"]
        print(f"{label}: won {figures['win_rate']:.1%} ({low:.1%} to {high:.1%}) of {games} deals")
    (lead,) = summary["differences"]
    low, high = lead["interval"]
    print(
        f"{lead['first']} leads by {lead['win_rate_difference']:+.1%} ({low:+.1%} to {high:+.1%})"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
