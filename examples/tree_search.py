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
    """An agent that plans a whole game at its first move, and follows the network if that fails.

    Args:
        width: How many positions the search keeps at each depth.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        self.network = p13agents.load("ppo", task=TASK)

    def new_game(
        self, rng: np.random.Generator, rules: Rules
    ) -> Callable[[np.ndarray, np.ndarray], int]:
        """Make the policy for one game."""
        planned_actions = None

        def choose(observation: np.ndarray, mask: np.ndarray) -> int:
            nonlocal planned_actions
            if planned_actions is None:
                # Nothing is hidden, so one sample is the real game, and one plan serves all of it.
                start = States.sample(observation, 1, rng, **rules.as_dict())
                planned_actions = self.plan(start)
            if planned_actions:
                return planned_actions.pop(0)
            (action,) = self.network.act(observation[None], mask[None])
            return action

        return choose

    def plan(self, start: States) -> list[int]:
        """Search from a batch of one game. Return actions that win it, or none if it finds none."""
        # For each position in the beam: the actions that led to it, and their log-probability.
        beam = start
        paths = np.zeros((1, 0), int)
        log_probs = np.zeros(1)

        while len(beam) > 0:
            # Play every legal action in every position.
            masks = beam.masks()
            priors, _ = self.network.predict(beam.observations(), masks)
            parents, actions = masks.nonzero()
            children = beam[parents]
            children.step(actions)
            paths = np.column_stack([paths[parents], actions])
            if children.won.any():
                winning_paths = paths[children.won]
                return winning_paths[0].tolist()

            # Keep the children whose paths the network finds likeliest.
            log_probs = log_probs[parents] + np.log(priors[parents, actions] + 1e-9)
            kept = rank_distinct_positions(children, log_probs)[: self.width]
            beam = children[kept]
            paths = paths[kept]
            log_probs = log_probs[kept]
        return []


def rank_distinct_positions(games: States, log_probs: np.ndarray) -> list[int]:
    """List the unfinished games' indices, likeliest first, with each position only once."""
    keys = games.keys()  # equal for equal positions, to which many paths can lead
    is_over = games.over
    index_by_key = {}
    for index in np.argsort(-log_probs):
        if not is_over[index]:
            index_by_key.setdefault(keys[index], index)
    return list(index_by_key.values())


def main(games: int = 200, width: int = 32) -> None:
    """Compare the search with its network, on the same validation deals."""
    search = BeamSearch(width)
    agents = {"search": search, "network": search.network}
    result = p13agents.evaluate(
        agents, games=games, deals="validation", task=TASK, ceiling=False, workers=0
    )

    for label, statistics in result.summary["agents"].items():
        win_rate = statistics["win_rate"]
        low, high = statistics["win_rate_interval"]
        print(f"{label}: won {win_rate:.1%} ({low:.1%} to {high:.1%}) of {games} deals")
    (difference,) = result.summary["differences"]
    lead = difference["win_rate_difference"]
    low, high = difference["interval"]
    print(f"{difference['first']} leads by {lead:+.1%} ({low:+.1%} to {high:+.1%})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
