"""The built-in agents on every task, and what no agent may know."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, ask, built_in_for, pick

import p13agents
import p13env
from p13agents.core.play import play as play_games
from p13agents.heuristics import Careful
from p13agents.heuristics.lookahead import safe_masks
from p13agents.loading import CannotPlayError, agent_for
from p13agents.search import known_stock
from p13env import TASKS, VALIDATION_DEALS, Deal, InputError, State
from p13env.game.deal import as_decks
from p13env.plain.variant import rules_from

QUICK_SEARCH = "search[effort=8]"


def play(spec, task, deals):
    rules = rules_from({"task": task})
    played = play_games([agent_for(spec, rules)], rules, as_decks(deals))
    assert not played.faults
    return played.records


def by_new_game(agent, state):
    policy, actions = agent.new_game(np.random.default_rng(0)), []
    while not state.over:
        actions.append(policy(state.observation(), state.mask()))
        state.step(actions[-1])
    return actions


@pytest.mark.parametrize("task", TASKS)
def test_every_built_in_agent_plays_a_game_through_new_game(task):
    names = built_in_for(rules_from({"task": task}))
    assert ("solver" in names) == ("Open" in task) and len(names) >= 7
    for name in names:
        agent = p13agents.load(QUICK_SEARCH if name == "search" else name, task=task)
        assert by_new_game(pickle.loads(pickle.dumps(agent)), State(3, task=task))


class Nth:
    place, largest_batch = 0, 0

    def act(self, observations, masks):
        self.largest_batch = max(self.largest_batch, len(masks))
        return [np.flatnonzero(mask)[self.place] for mask in masks]


def test_an_object_with_act_alone_gains_new_game_and_still_plays_in_batches():
    own = Nth()
    agent = p13agents.load(own)
    own.place = -1
    games = play(agent, "classic", [1, 2, 3])
    assert own.largest_batch == 3
    actions = by_new_game(pickle.loads(pickle.dumps(agent)), State(1))
    assert actions == games["actions"][0, : games["steps"][0]].tolist()


@pytest.mark.parametrize("name", ["random", "greedy", "tips", "careful", QUICK_SEARCH])
def test_on_memory_a_scripted_agent_plays_as_on_hand3(name):
    deals = list(VALIDATION_DEALS[:12])
    hidden, shown = (play(name, task, deals) for task in ("memory", "hand3"))
    assert hidden.tobytes() == shown.tobytes()
    games = [
        by_new_game(p13agents.load(name, task=t), State(1, task=t)) for t in ("memory", "hand3")
    ]
    assert games[0] == games[1]


def test_a_users_agent_gets_the_tracker_only_if_asked_and_then_has_no_track():
    unseen = []

    class Counting:
        def act(self, observations, masks):
            unseen.extend(len(p13env.decode(seen).unseen) for seen in observations)
            return masks.argmax(1)

    memory, deals = rules_from({"task": "memory"}), [1, 2, 3]
    play(Counting, "memory", deals)
    assert not any(unseen) and not agent_for(Counting, memory).about.kind
    unseen.clear()
    play(Counting, "hand3", deals)
    expected = unseen.copy()
    unseen.clear()
    tracked = p13agents.load(Counting, task="memory", tracker=True)
    play(tracked, "memory", deals)
    assert unseen == expected and any(unseen)
    assert [agent_for(it, memory).about.kind for it in (tracked, Careful())] == ["tracker"] * 2
    assert by_new_game(tracked, State(1, task="memory"))
    with pytest.raises(InputError, match="new_game"):
        tracked.act(State(1).observation()[None], State(1).mask()[None])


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


def test_search_uses_an_open_stock():
    deals = list(VALIDATION_DEALS[:40])
    hidden, shown = (play(QUICK_SEARCH, t, deals)["winners"].sum() for t in ("hand2", "open2"))
    assert shown >= hidden + 4


@pytest.mark.parametrize("task", ["hand3", "hand2", "open3", "open2", "memory"])
def test_a_tasks_networks_are_its_own_and_play_it_well(capsys, task):
    ppo, best = (p13agents.load(name, task=task) for name in ("ppo", "best"))
    assert not capsys.readouterr().err  # which would say that one was trained on other rules
    assert ppo.network.weights.description["rules"] == State(0, task=task).rules.as_dict()
    assert best.tracked == (task == "memory") and not ppo.tracked
    deals = list(VALIDATION_DEALS[:60])
    wins = [play(agent, task, deals)["winners"].sum() for agent in ("greedy", ppo, best)]
    assert min(wins[1:]) >= wins[0] + 6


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


@pytest.mark.parametrize("task", ["classic", "hand2", "memory"])
def test_search_makes_the_same_move_whatever_the_hidden_order_of_the_stock(task):
    pairs = [twins(seed, moves, task) for seed in range(8) for moves in (0, 6, 14)]
    assert sum(state.stock != other.stock for state, other in pairs) > 20
    agent = p13agents.load(QUICK_SEARCH, task=task)
    for state, other in pairs:
        assert ask(agent, state) == ask(agent, other)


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


class Spy:
    """Writes down all that its generators hold."""

    def new_game(self, rng):
        with Path("generators.txt").open("a") as file:
            print(rng.bit_generator.state, rng.bit_generator.seed_seq.state, file=file)
        return lambda observation, mask: pick(mask, rng)


@pytest.mark.parametrize("task", TASKS)
def test_an_agents_generator_tells_it_nothing_of_the_deal(task):
    def generators(deals):
        Path("generators.txt").unlink(missing_ok=True)
        p13agents.evaluate({"spy": Spy()}, deals=deals, task=task, ceiling=False, workers=0)
        return Path("generators.txt").read_text().splitlines()

    first, second = generators([11, 12, 13]), generators([901, 5, 77])
    assert first == second and len(set(first)) == 3


@pytest.mark.parametrize("task", ["hand2", "open3", "memory"])
def test_the_example_search_plays_other_tasks(task, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    assert play("own_search:Rollouts", task, [1])["steps"] > 10
