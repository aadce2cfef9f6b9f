"""The pushdown method alone, and how questions about one game share it."""

import csv
import itertools
import pickle
import signal
import threading
from collections import Counter

import numpy as np
import pytest
from helpers import DATA, ones, position, posix_only
from plain_model import Model

import p13env
from p13env import InputError, Rules, State, solve, winning_actions
from p13env.plain.position import Position
from p13env.solver import analysis, can_win, pushdown
from p13env.solver.depth_first import UNKNOWN, WINNABLE, descend_from, new_search, new_table

GOALS = ["standard", "pyramid", "all"]
WINNABLE_AT_HAND_2 = 7
WORKSPACE = new_search()
SPOTS = [(row, place) for row in range(7) for place in range(row + 1)]


def endgame(rng, goal, hand_size, pairs):
    """A small position of few ranks, as a state and as the plain model."""
    lows = rng.choice(np.repeat(rng.permutation(6)[: rng.integers(2, 5)] + 1, 4), pairs, False)
    cards = rng.permutation([*lows, *(13 - lows), *[13] * rng.integers(4)]).tolist()
    model = Model(range(52), goal, hand_size)
    model.pyramid = {}
    for _ in range(rng.integers(len(cards) // 2 + 1)):
        room = [
            (row, place)
            for row, place in SPOTS
            if (row, place) not in model.pyramid
            and all((row - 1, p) in model.pyramid for p in (place - 1, place) if 0 <= p < row)
        ]
        model.pyramid[room[rng.integers(len(room))]] = cards.pop()
    size = rng.integers(len(cards) // 2)
    model.pile, cards = cards[:size], cards[size:]
    model.hands, model.stock = [cards[:hand_size]], cards[hand_size:]
    rules = Rules(goal, hand_size)
    slots = [model.pyramid.get(spot, 0) for spot in SPOTS]
    game = Position.of_ranks(slots, model.pile, model.hands, model.stock).to_game(rules)
    return State._of(game, rules), model


def by_summaries(summaries, state):
    return state.won if state.over else summaries.decide(WORKSPACE, state._memory, 2**40)[0] == 1


def after(state, *actions):
    state = state.copy()
    for action in actions:
        state.step(action)
    return state


def careful_game(seed, **rules):
    """The positions of a game that mostly keeps the win."""
    state, rng = State(seed, **rules), np.random.default_rng(seed)
    while not state.over:
        yield state
        sound = winning_actions(state) if rng.random() < 0.9 else []
        state = after(state, rng.choice(sound or ones(state.mask())))


@pytest.mark.parametrize("goal", GOALS)
def test_summaries_agree_with_unpruned_search(goal):
    """At each position of a random line, with the summaries of its first."""
    rng, counts = np.random.default_rng(0), Counter()
    for trial in range(450):
        state, model = endgame(rng, goal, 1 + trial % 4, 3 + trial % 3)
        summaries = pushdown.Pushdown(state._memory)
        while not state.over:
            counts[truth := model.can_win()] += 1
            assert by_summaries(summaries, state) == truth, str(state)
            action = int(rng.choice(model.legal()))
            state.step(action)
            model.step(action)
    assert min(counts[True], counts[False]) > 120


@pytest.mark.parametrize(
    "cards",
    [
        {"hand": "2 K", "pile": "J 5", "free": "8"},  # the king is the last removal
        {"hand": "2", "pile": "J 4 9 K"},  # the top keeps the game live for one discard
        {"hand": "K 2", "pile": "J 7", "free": "6", "stock": "", "hand_size": 2},
    ],
)
def test_summaries_keep_a_king_that_ends_a_standard_game(cards):
    state = position(**cards)
    assert by_summaries(pushdown.Pushdown(state._memory), state)


@pytest.mark.parametrize("goal", GOALS)
def test_the_two_methods_agree_wherever_both_decide(goal):
    table, eras, counts = new_table(14), itertools.count(1), Counter()
    for seed, hand_size in itertools.product(range(12), (1, 2, 3)):
        states = list(careful_game(seed, goal=goal, hand_size=hand_size))[3 * hand_size - 3 :]
        summaries = pushdown.Pushdown(states[0]._memory)
        for state in states[::2]:
            WORKSPACE.view(analysis.SEARCH)["era"] = next(eras)
            verdict = descend_from(WORKSPACE, table, state._memory, 1000, 0, 0)[0]
            if verdict != UNKNOWN:
                counts[verdict] += 1
                assert by_summaries(summaries, state) == (verdict == WINNABLE), str(state)
    assert min(counts.values()) > 50 and len(counts) == 2


def test_reference_verdicts_by_hand_size():
    for row in csv.DictReader((DATA / "hand_verdicts.csv").read_text("utf-8").splitlines()):
        start = State(row["deal"], hand_size=int(row["hand_size"]))
        found = solve(start)
        assert found.verdict == row["verdict"]
        assert after(start, *found.actions).won == (found.verdict == "winnable")


@pytest.mark.parametrize("goal", GOALS)
def test_winning_actions_are_those_of_unpruned_search(goal):
    rng, mixed = np.random.default_rng(1), 0
    for trial in range(300):
        state, model = endgame(rng, goal, 1 + trial % 3, 5)
        legal = ones(state.mask())
        winning = [action for action in legal if model.after(action).can_win()]
        assert winning_actions(state) == winning
        assert can_win(state) == (state.won or bool(winning))
        mixed += 0 < len(winning) < len(legal)
    assert mixed > 10


def test_states_rebuilt_from_open_observations_share_one_analysis():
    states = list(careful_game(WINNABLE_AT_HAND_2, task="open2"))
    shared = analysis.analysis_of(states[0], fresh=True)
    for state in states:
        rebuilt = p13env.sample_state(state.observation(), np.random.default_rng(0), task="open2")
        alone = [a for a in ones(state.mask()) if analysis.Analysis(state).verdict(after(state, a))]
        assert winning_actions(rebuilt) == alone and analysis.analysis_of(rebuilt) is shared
    assert can_win(states[0]) and len(states) > 20


def test_an_analysis_is_not_used_for_a_game_that_it_does_not_cover():
    cards = {"hand": "2 3", "pile": "J 10", "free": "K", "stock": "4 9", "hand_size": 2}
    others = [{"stock": "9 4"}, {"stock": "5 8 4 9"}, {"pile": "J 10 2 J"}, {"goal": "all"}]
    for other in [*others, {"free": "J", "pile": "10"}]:
        first = analysis.analysis_of(position(**cards), fresh=True)
        assert analysis.analysis_of(position(**cards | {"pile": "10 J"})) is first
        assert analysis.analysis_of(position(**cards | other)) is not first


def test_a_solution_is_the_same_after_other_questions_and_on_another_thread():
    def solve_some():
        found.append([solve(seed, hand_size=2) for seed in range(12)])

    found = []
    thread = threading.Thread(target=solve_some)
    thread.start()
    thread.join()
    for seed in range(12):
        winning_actions(State(seed, hand_size=2))
    solve_some()
    assert found[0] == found[1] == pickle.loads(pickle.dumps(found[0]))
    assert max(solution.nodes for solution in found[0]) > 10_000


@pytest.mark.parametrize("seed", [7, 15, 20, 27])  # two are lost
def test_at_its_memory_cap_the_solver_forgets_and_still_decides(seed, monkeypatch):
    start, rooms, allocate = State(seed, hand_size=2), [], pushdown._new_arrays
    expected = solve(start).verdict
    monkeypatch.setattr(pushdown, "MAX_CAPACITY", 2**12)
    monkeypatch.setattr(pushdown, "_FIRST_CAPACITY", 2**8)
    monkeypatch.setattr(pushdown, "_new_arrays", lambda room: rooms.append(room) or allocate(room))
    found = solve(start)
    assert found.verdict == expected
    assert after(start, *found.actions).won == (expected == "winnable")
    assert max(rooms) == 2**12 and rooms.count(2**12) > 1


def test_the_tables_stay_within_the_stated_cap(monkeypatch):
    a_control = sum(array.nbytes for array in pushdown._new_arrays(1))
    while_growing = a_control * pushdown.MAX_CAPACITY * (1 + 1 / pushdown._GROWTH_FACTOR)
    assert while_growing + analysis._MAX_BYTES_KEPT < 2.3e9

    monkeypatch.setattr(analysis, "_MAX_BYTES_KEPT", 5_000_000)
    for seed in (4, 5, 6, 15, 20, 7, 2):
        solve(seed, hand_size=2)
    kept = [game._pushdown._arrays for game in analysis._per_thread.recent if game._pushdown]
    assert sum(array.nbytes for arrays in kept for array in arrays) <= 5_000_000


@posix_only
def test_an_interrupted_question_leaves_sound_work_behind():
    rows = csv.DictReader((DATA / "hand_verdicts.csv").read_text("utf-8").splitlines())
    start = State(next(row["deal"] for row in rows if row["hand_size"] == "5"))
    solve(start, budget=5000)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
    with pytest.raises(KeyboardInterrupt):
        can_win(start)
    signal.signal(signal.SIGVTALRM, previous)
    interrupted = analysis.analysis_of(start).nodes
    assert not can_win(start) and analysis.analysis_of(start).nodes > 2 * interrupted


def test_only_solo_states_are_graded():
    with pytest.raises(InputError, match="solo"):
        winning_actions(State(1, players=2))
    with pytest.raises(InputError, match=r"State\(deal\)"):
        winning_actions(7)
    assert winning_actions(after(State(7), *solve(7).actions)) == []
