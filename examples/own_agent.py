"""An agent that is a plain function, compared with `greedy`.

From this folder, `p13 evaluate greedy own_agent:big_cards_first` writes a full report.
"""

import numpy as np

import p13agents
import p13env


def big_cards_first(observation: np.ndarray, mask: np.ndarray) -> int:
    """Take the most pyramid cards, then the highest; discard only when nothing else is left."""
    moves = p13env.legal_moves(observation, mask)
    return max(moves, key=priority).action


def priority(move: p13env.Move) -> tuple[bool, int, int]:
    """Rank a move. Tuples compare from the left, so each later entry only breaks ties."""
    is_removal = move.kind != "discard"
    n_pyramid_cards = len(move.lanes)
    highest_rank = max(move.ranks)
    return is_removal, n_pyramid_cards, highest_rank


if __name__ == "__main__":
    result = p13agents.evaluate({"mine": big_cards_first, "greedy": "greedy"}, games=500)
    for label, statistics in result.summary["agents"].items():
        low, high = statistics["win_rate_interval"]
        print(f"{label}: won {statistics['win_rate']:.1%} ({low:.1%} to {high:.1%})")
