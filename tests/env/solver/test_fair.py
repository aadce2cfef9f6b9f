"""`fair_values`, against a search that prunes nothing and against a separate implementation."""

import math
import signal
import subprocess
import sys
import time
from fractions import Fraction

import numpy as np
import pytest
from helpers import ones, pick, posix_only, reference_games
from plain_model import RUNGS, Model

from p13env import Deal, InputError, Rules, State, Tracker, fair_values, solve, winning_actions
from p13env.game.state import replay_states
from p13env.plain.position import Position
from p13env.solver import fair
from p13env.solver.fair import FairPlay, Grade

GOALS = ("standard", "pyramid", "all")
SLOTS = [(row, place) for row in range(7) for place in range(row + 1)]


def plain_values(model, known):
    """Every action, with every card of the stock as the next."""
    key = (*model.pyramid, *map(tuple, (model.pile, sorted(model.hands[0]), sorted(model.stock))))
    if key not in known:
        known[key] = {}
        for action in model.legal():
            stock, total = model.stock, Fraction()
            for place in range(len(stock) or 1):
                after = model.copy()
                after.stock = stock[place:] + stock[:place]
                after.step(action)
                total += max(plain_values(after, known).values(), default=len(after.winners))
            known[key][action] = total / (len(stock) or 1)
    return known[key]


def small_position(rng, goal):
    """Few ranks, with kings among them, so that sealed piles and odd endings are common."""
    lows = rng.permutation([3, 4, 4, 5, 5, 5, 6, 6, 6])[:6].tolist()
    cards = rng.permutation(lows + [13 - low for low in lows] + [13] * rng.integers(3)).tolist()
    size, hand_size, stock_size = rng.choice([1, 3, 4, 6]), rng.integers(1, 4), rng.integers(1, 4)
    pyramid, hand, stock = ([cards.pop() for _ in range(n)] for n in (size, hand_size, stock_size))
    rules = Rules(goal, int(hand_size))
    position = Position.of_ranks((pyramid + [0] * 28)[:28], cards, [hand], stock)
    model = Model(range(52), goal, hand_size)
    model.pyramid = dict(zip(SLOTS, pyramid, strict=False))
    model.pile, model.hands, model.stock = cards, [hand], stock
    return State._of(position.to_game(rules), rules), model


def check(state, model):
    """Returns the best chance."""
    expected = plain_values(model, {})
    values = fair_values(state.observation(), **state.rules.as_dict())
    assert ones(~np.isnan(values)) == list(expected)
    assert values[list(expected)].tolist() == [float(value) for value in expected.values()]
    best = max(expected.values())
    assert FairPlay().best_chance(state) == float(best)
    assert expected.get(FairPlay().best_action(state), 0) == best
    return best


@pytest.mark.parametrize("goal", GOALS)
def test_small_positions_agree_with_the_plain_model(goal):
    rng = np.random.default_rng(0)
    positions = [small_position(rng, goal) for _ in range(400)]
    uncertain = [one for one in positions if 0 < FairPlay().best_chance(one[0]) < 1]
    chances = [check(*one) for one in positions[:25] + uncertain[:12]]
    assert len(uncertain) >= 12 and {0, 1} <= set(chances)


@pytest.mark.parametrize("goal", GOALS)
def test_the_ends_of_real_games_agree_with_the_plain_model(goal):
    checked = 0
    for deal in range(12):
        state = State(deal, goal=goal, hand_size=2)
        model = Model(state.deal.ranks, goal, 2)
        for action in solve(state, budget=3000).actions:
            if len(state.stock) <= 3 and state.cards_left <= 8:
                checked += check(state, model) > 0
                break
            state.step(action)
            model.step(action)
    assert checked


@pytest.mark.parametrize("rung", RUNGS)
def test_the_ends_of_the_ladders_games_agree_with_the_plain_model(rung):
    uncertain = []
    for deal in range(150):
        state = State(deal, task=rung)
        model = Model.of_rung(rung, Deal.from_seed(deal).ranks)
        for action in solve(state).actions:
            if len(state.stock) <= 5 - state.rules.hand_size:
                if 0 < FairPlay().best_chance(state) < 1:
                    uncertain.append((state, model))
                break
            state.step(action)
            model.step(action)
    assert all(0 < check(state, model) < 1 for state, model in uncertain[:5])
    assert len(uncertain) >= 5


def test_a_whole_game_of_deck24_agrees_with_the_plain_model():
    assert 0 < check(State(1, task="deck24"), Model.of_rung("deck24", Deal.from_seed(1).ranks)) < 1


def test_the_reference_values():
    for case in reference_games("fair_values.jsonl"):
        state = replay_states(State(case["deal"], hand_size=case["hand_size"]), case["actions"])[-1]
        values = fair_values(state.observation(np.int8), hand_size=case["hand_size"])
        expected = [case["values"].get(str(action), math.nan) for action in range(58)]
        assert values.dtype == np.float64
        np.testing.assert_allclose(values, expected, atol=1e-8)


def test_neither_shared_work_nor_a_small_table_changes_a_value(monkeypatch):
    rng, state, game, found = np.random.default_rng(0), State(0, task="small"), FairPlay(), []
    while not state.over:
        best, values = game.best_chance(state), game.values(state)
        assert best == np.nanmax(values)
        found.append((state.copy(), values))
        state.step(pick(values == best, rng))
    monkeypatch.setattr(fair._per_thread, "table", fair._per_thread.table[:16])
    for state, values in found:
        np.testing.assert_array_equal(FairPlay().values(state), values)


def grade_of(start, actions):
    chance = FairPlay().best_chance(start)
    return Grade.of(chance, FairPlay().regrets(start, actions, chance))


def test_a_grade_adds_up_what_each_move_gave_away():
    rng, blunders = np.random.default_rng(0), 0
    for deal in range(20):
        states, actions, regrets = [State(deal, task="tiny")], [], []
        while not (state := states[-1].copy()).over:
            values = FairPlay().values(state)
            actions.append(int(pick(state.mask(), rng)))
            regrets.append(np.nanmax(values) - values[actions[-1]])
            state.step(actions[-1])
            states.append(state)
        grade = grade_of(states[0], actions)
        assert grade.regret == pytest.approx(sum(regrets))
        assert grade.blunders == np.count_nonzero(regrets)
        blunders += grade.blunders
    stopped = grade_of(states[0], [])
    assert blunders and stopped.regret == stopped.chance > 0


def test_on_an_open_stock_the_values_are_the_solvers():
    state = State(7, task="open2")
    values = fair_values(state.observation(), task="open2")
    assert ones(values == 1) == winning_actions(state)
    assert ones((values == 0) | (values == 1)) == ones(state.mask())


def test_what_it_cannot_do_is_refused():
    with pytest.raises(InputError, match=r"21 cards.*limited to a stock of 12"):
        fair_values(State(0, task="hand2").observation(), task="hand2")
    with pytest.raises(InputError, match="limit of 100 positions"):
        fair_values(State(0, task="small").observation(), task="small", budget=100)
    with pytest.raises(InputError, match="solo"):
        fair_values(State(0, players=2).seat_observation(), players=2)
    with pytest.raises(InputError, match="hand"):
        fair_values(State(0, task="tiny").observation(), task="hand3")


def test_on_memory_it_takes_what_a_tracker_knows():
    line = solve(7, task="memory").actions
    state, tracker = State(7, task="memory"), Tracker()
    known = tracker.update(state.observation())
    for action in line[:-8]:
        state.step(action)
        known = tracker.update(state.observation(), action)
    with pytest.raises(InputError, match="Tracker"):
        fair_values(state.observation(), task="memory")
    assert fair_values(known, task="memory")[line[-8]] > 0


@posix_only
def test_it_hears_ctrl_c():
    code = """if True:
        import p13env
        state = p13env.State(7, task="hand3")
        for action in p13env.solve(state).actions:
            if len(state.stock) > 12:
                state.step(action)
        p13env.fair_values(p13env.State(0, task="tiny").observation(), task="tiny")
        print(flush=True)
        p13env.fair_values(state.observation(), task="hand3", budget=2**60)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", code], **pipes)
    process.stdout.readline()
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert "in _search" in (said := process.communicate()[1]) and "KeyboardInterrupt" in said
