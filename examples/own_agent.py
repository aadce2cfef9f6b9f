"""An agent in ten lines, compared with `greedy`.

From this folder, `p13 evaluate greedy own_agent:big_cards_first` writes a full report.
"""

import numpy as np

import p13agents
import p13env


def big_cards_first(observation: np.ndarray, mask: np.ndarray) -> int:
    """Take the most pyramid cards, then the highest; discard only when nothing else is left."""

    def appeal(move: p13env.Move) -> tuple[bool, int, int]:
        return move.kind != "discard", len(move.lanes), max(move.ranks)

    return max(p13env.legal_moves(observation, mask), key=appeal).action


if __name__ == "__main__":
    result = p13agents.evaluate({"mine": big_cards_first, "greedy": "greedy"}, games=500)
    for label, figures in result.summary["agents"].items():
        low, high = figures["win_rate_interval"]
        print(f"{label}: won {figures['win_rate']:.1%} ({low:.1%} to {high:.1%})")
