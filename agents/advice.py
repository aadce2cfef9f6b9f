"""Advice on a position, from what a player at the table can see."""

from typing import Any

from p13env import Move, State, legal_moves
from p13env.errors import check_integer

from .lookahead import safe_masks
from .search import MAX_EFFORT, Search

SAMPLES = 400


def rank_moves(state: State, samples: int) -> list[dict[str, Any]]:
    """The legal moves, best first. The state's own stock order is never looked at."""
    observation, mask, goal = state.observation(), state.mask(), state._rules.goal
    search = Search(goal, check_integer("samples", samples, 1, MAX_EFFORT))
    chances = search.win_chances(observation, mask)
    safe = safe_masks(observation[None], goal)[0]
    moves = legal_moves(observation, mask)
    moves.sort(
        key=lambda move: (-chances[move.action], not safe[move.action], move.kind == "discard")
    )
    return [
        {
            "action": move.action,
            "win_chance": float(chances[move.action]),
            "provably_lost": not safe[move.action],
            "move": describe_action(state, move.action),
        }
        for move in moves
    ]


def describe_action(state: State, action: int) -> str:
    """A move in words that need no suits: pyramid cards are named by row and place."""
    move, heights = Move.from_action(action, state.observation()), state._position().heights
    places = [f"row {lane + heights[lane]} card {lane + 1}" for lane in move.lanes]
    return f"{move} ({', '.join(places)})" if places else str(move)
