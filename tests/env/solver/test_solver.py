import csv
from collections import Counter

import numpy as np
import pytest
from helpers import DATA, ones, position
from plain_model import Model

import p13env
from p13env import Deal, InputError, State, solve
from p13env.solver.post_mortem import find_losing_move


def wins(deal, actions, **rules):
    env = p13env.Pyramid13Env(illegal="raise", **rules)
    env.reset(options={"deal": deal})
    return [env.step(action) for action in actions][-1][4]["is_success"]


def test_reference_verdicts():
    for row in csv.DictReader((DATA / "verdicts.csv").read_text("utf-8").splitlines()):
        found = solve(row["deal"])
        assert found.verdict == row["verdict"]
        assert (
            wins(row["deal"], found.actions) if found.verdict == "winnable" else not found.actions
        )


def small_positions(goal, hand_size):
    """Late positions of games that were winnable, after a few random moves."""
    for seed in range(130):
        line, rng = solve(seed, "pyramid", hand_size, 2000).actions, np.random.default_rng(seed)
        state, model = (
            State(seed, goal=goal, hand_size=hand_size),
            Model(Deal.from_seed(seed).ranks, goal, hand_size),
        )
        for action in line:
            if len(model.stock) + len(model.hands[0]) <= 6 and len(model.pyramid) <= 12:
                break
            state.step(action)
            model.step(action)
        while line and not model.over and len(model.stock) + len(model.hands[0]) <= 6:
            yield state.copy(), model.copy()
            action = int(rng.choice(model.legal()))
            state.step(action)
            model.step(action)


@pytest.mark.parametrize("goal", ["standard", "pyramid", "all"])
@pytest.mark.parametrize("hand_size", [1, 2, 5])
def test_pruning_never_changes_a_verdict(goal, hand_size):
    """Covers the relaxed check, forced kings and the table, against search without them."""
    counts = Counter()
    for state, model in small_positions(goal, hand_size):
        found = solve(state)
        assert found.verdict == ("winnable" if model.can_win() else "unwinnable")
        counts[found.verdict] += 1
        for action in found.actions:
            model.step(action)
        assert bool(model.winners) == (found.verdict == "winnable")
    assert min(counts["winnable"], counts["unwinnable"]) >= 5


@pytest.mark.parametrize(
    "cards",
    [{"hand": "2 K", "pile": "J 5", "free": "8"}, {"hand": "2", "pile": "J", "free": "K"},
     {"hand": "2", "pile": "J 4 9 K"}],
)  # fmt: skip
def test_a_king_that_must_wait_is_not_forced(cards):
    assert solve(position(**cards)).verdict == "winnable"


def test_a_spent_budget_is_unknown():
    assert solve(7).verdict == "winnable"
    assert (solve(7, budget=10).verdict, solve(7, budget=10).nodes) == ("unknown", 10)


def test_a_solution_does_not_depend_on_what_was_solved_before():
    """Or a verdict near its budget would change with the number of workers."""
    first, again = ([solve(seed, hand_size=2, budget=30_000) for seed in range(40)] for _ in "12")
    assert max(found.nodes for found in first) == 30_000
    assert first == again


@pytest.mark.parametrize("hand_size", range(1, 11))
def test_winning_lines_replay_for_every_hand_size(hand_size):
    found = {seed: solve(seed, "all", hand_size, 1000) for seed in range(200 // hand_size)}
    won = [seed for seed in found if found[seed].verdict == "winnable"]
    assert won and all(
        wins(seed, found[seed].actions, goal="all", hand_size=hand_size) for seed in won
    )


def test_states_keep_their_own_rules():
    with pytest.raises(InputError, match="own rules"):
        solve(State(1), goal="all")
    with pytest.raises(InputError, match="solo"):
        solve(State(1, players=2))


def test_the_losing_move_is_the_first_with_no_win_left():
    checked = 0
    for seed in range(40):
        state, actions = State(seed), []
        while not state.over:
            actions.append(ones(state.mask())[0])
            state.step(actions[-1])
        found = find_losing_move(State(seed), actions, 20_000)
        verdict = solve(seed, budget=20_000).verdict
        assert verdict == "unknown" or (found is None) == (state.won or verdict == "unwinnable")
        if found and found.proved:
            state = State(seed)
            for action in actions[: found.move - 1]:
                state.step(action)
            better = state.copy()
            better.step(found.better_action)
            state.step(found.action)
            assert (solve(better).verdict, solve(state).verdict) == ("winnable", "unwinnable")
            checked += 1
    assert checked > 15
