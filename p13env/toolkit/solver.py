"""What the solvers say of a game or a move."""

from p13env.solver import Solution, check_budget
from p13env.solver.analysis import analysis_of
from p13env.solver.fair import FairPlay, Grade, OutOfReachError
from p13env.solver.post_mortem import LOSING_MOVE_KINDS, LosingMove, find_losing_move

__all__ = [
    "LOSING_MOVE_KINDS",
    "FairPlay",
    "Grade",
    "LosingMove",
    "OutOfReachError",
    "Solution",
    "analysis_of",
    "check_budget",
    "find_losing_move",
]
