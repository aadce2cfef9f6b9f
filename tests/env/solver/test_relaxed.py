"""The relaxed check keeps what it has found from one position to the next."""

import numpy as np

from p13env import Deal, State
from p13env.engine.reading import read_games
from p13env.plain.variant import new_games
from p13env.solver.relaxed import find_safe_moves, new_relaxed


def safe_moves(workspace, state):
    game, safe = new_games(state.rules, 1), np.zeros(1, np.int64)
    assert read_games(state.observation()[None], game)
    find_safe_moves(workspace, game, safe)
    return int(safe[0])


def test_earlier_checks_change_no_answer():
    """Games follow each other that differ in one thing: the pile, the goal, or the pyramid."""
    rng, used, answers = np.random.default_rng(0), new_relaxed(), set()
    for seed in range(12):
        ranks = list(Deal.from_seed(seed).ranks)
        for goal in ("pyramid", "pyramid", "all", "all", "all"):
            state = State(ranks, goal=goal, hand_size=3)
            while not state.over:
                safe = safe_moves(used, state)
                assert safe == safe_moves(new_relaxed(), state)
                answers.add(safe)
                hopeful = [action for action in range(58) if safe >> action & 1]
                state.step(rng.choice(hopeful or np.flatnonzero(state.mask())))
            if goal == "all":
                ranks[:10] = rng.permutation(ranks[:10]).tolist()
    assert len(answers) > 200
