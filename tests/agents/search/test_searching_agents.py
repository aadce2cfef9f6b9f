"""The agents that look ahead, and what none of them may know."""

import pickle

import numpy as np
import pytest
from helpers import ROOT, ask

import p13agents
import p13env
from p13agents.core.play import play as play_games
from p13agents.heuristics import Careful
from p13agents.heuristics.lookahead import safe_masks
from p13agents.loading import agent_for
from p13agents.loading.requirements import CannotPlayError
from p13agents.search import Search, known_stock
from p13agents.search.votes import add_votes
from p13env import VALIDATION_DEALS, Deal, InputError, State
from p13env.game.deal import as_decks
from p13env.plain.variant import rules_from

QUICK_SEARCH = "search[effort=8]"


def play(spec, task, deals):
    rules = rules_from({"task": task})
    played = play_games([agent_for(spec, rules)], rules, as_decks(deals))
    assert not played.faults
    return played.records


def twins(seed, moves, task):
    """Two games in mid-play that have shown the same cards, and differ in the rest of the stock."""
    rng, state, actions = np.random.default_rng(seed), State(seed, task=task), []
    careful = Careful(state.rules)
    while len(actions) < moves and len(state.stock) > 4:
        actions.append(careful(state.observation(sight="standard"), state.mask()))
        state.step(actions[-1])
    drawn = Deal.from_seed(seed).ranks[: 52 - len(state.stock)]
    other = State([*drawn, *rng.permutation(state.stock).tolist()], task=task)
    for action in actions:
        other.step(action)
    return state, other


def test_search_cannot_see_the_stocks_order():
    for seed in range(10):
        ranks = p13env.Deal.from_seed(seed).ranks
        states = State(ranks), State(ranks[:34] + ranks[:33:-1])
        first, second = (
            p13agents.load("search").act(s.observation()[None], s.mask()[None]) for s in states
        )
        assert first == second


def test_search_does_not_depend_on_the_positions_that_it_met_before(monkeypatch):
    search, states = Search(effort=16), [State(seed, hand_size=3) for seed in range(30)]
    tallies = []

    def recording(**arguments):
        add_votes(**arguments)
        tallies.append(np.stack([arguments["value_sums"], arguments["appeals"]]))

    monkeypatch.setattr("p13agents.search.sampling.add_votes", recording)
    for state in states * 2:
        search(state.observation(), state.mask())
    first, again = np.split(np.array(tallies), 2)
    assert np.array_equal(first, again) and np.any(first)


def test_search_uses_an_open_stock():
    deals = list(VALIDATION_DEALS[:40])
    hidden, shown = (play(QUICK_SEARCH, t, deals)["winners"].sum() for t in ("hand2", "open2"))
    assert shown >= hidden + 4


@pytest.mark.parametrize("task", ["classic", "hand2", "memory"])
def test_search_makes_the_same_move_whatever_the_hidden_order_of_the_stock(task):
    pairs = [twins(seed, moves, task) for seed in range(8) for moves in (0, 6, 14)]
    assert sum(state.stock != other.stock for state, other in pairs) > 20
    agent = p13agents.load(QUICK_SEARCH, task=task)
    for state, other in pairs:
        assert ask(agent, state) == ask(agent, other)


def test_solver_wins_every_winnable_deal_with_one_solve_a_game(monkeypatch):
    deals, calls = list(range(12)), []
    winnable = [p13env.solve(deal, hand_size=2).verdict == "winnable" for deal in deals]
    monkeypatch.setattr(known_stock, "solve", lambda s: calls.append(s) or p13env.solve(s))
    assert (play("solver", "open2", deals)["winners"] == 1).tolist() == winnable
    assert len(calls) == len(deals) and any(winnable) and not all(winnable)


def test_solver_takes_open_tasks_alone():
    solver = p13agents.load("solver", task="open3")
    for spec in ("solver", solver):
        with pytest.raises(CannotPlayError, match="open3"):
            p13agents.load(spec, task="hand3")
    with pytest.raises(InputError, match="shows none"):
        ask(solver, State(1, task="hand3"))


def test_guided_plays_safe_moves_that_its_network_considers_and_not_only_its_first():
    guided, network = (p13agents.load(name, task="hand2") for name in ("guided", "best"))
    states = [twins(seed, moves, "hand2")[0] for seed in range(40) for moves in (0, 4, 8)]
    seen = np.array([state.observation() for state in states])
    safe = safe_masks(seen, states[0].rules)
    masks, seen, safe = (
        part[safe.any(1)] for part in (np.array([state.mask() for state in states]), seen, safe)
    )
    actions, chances = guided.act(seen, masks), network.predict(seen, safe)[0]
    assert (chances[range(len(seen)), actions] >= 0.01 * chances.max(1)).all()
    assert 0.5 < np.mean(actions == chances.argmax(1)) < 1
    assert np.array_equal(pickle.loads(pickle.dumps(guided)).act(seen, masks), actions)


@pytest.mark.parametrize("rules", [{"task": "open2"}, {"players": 2}])
def test_guided_takes_only_solo_games_with_a_hidden_stock(rules):
    with pytest.raises(InputError, match="stock face down"):
        p13agents.load("guided", **rules)


@pytest.mark.parametrize("name", [QUICK_SEARCH, "guided[effort=8]"])
@pytest.mark.parametrize("task", ["hand3", "memory"])
def test_in_an_evaluation_search_opens_alike_whatever_the_order_of_the_stock(task, name):
    decks = [Deal.from_seed(seed).ranks for seed in range(12)]
    reversed_stocks = [[*deck[:32], *deck[:31:-1]] for deck in decks]
    games = [play(name, task, deals)["actions"] for deals in (decks, reversed_stocks)]
    assert games[0][:, 0].tolist() == games[1][:, 0].tolist()
    assert (games[0] != games[1]).any()


@pytest.mark.parametrize("task", ["hand2", "open3", "memory"])
def test_the_example_search_plays_other_tasks(task, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    assert play("own_search:Rollouts", task, [1])["steps"] > 10
