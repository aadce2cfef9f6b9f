"""What holds for every built-in agent, on every task."""

import hashlib
import pickle

import gymnasium as gym
import numpy as np
import pytest
from helpers import built_in_for

import p13agents
from p13agents.core.play import play as play_games
from p13agents.heuristics import Careful, Tips, greedy
from p13agents.loading import agent_for
from p13env import TASKS, VALIDATION_DEALS, InputError, Rules, State
from p13env.game.deal import as_decks
from p13env.plain.position import Position
from p13env.plain.variant import rules_from
from p13env.wrappers import TopOnly

SOLO = built_in_for(Rules())


QUICK_SEARCH = "search[effort=8]"


def batch(dtype=np.float32):
    observations, info = gym.make_vec("Pyramid13-v0", 8, dtype=dtype).reset(seed=0)
    return observations, info["action_mask"]


def win_rates(agents, games, **options):
    options = {"ceiling": False, "workers": 0} | options
    summary = p13agents.evaluate(agents, games, "validation", **options).summary
    return [figures["win_rate"] for figures in summary["agents"].values()]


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


@pytest.mark.parametrize("name", SOLO)
def test_agents_play_legally_from_either_dtype_and_give_zero_when_finished(name):
    (floats, masks), (small, _) = batch(), batch(np.int8)
    masks[3] = 0
    actions = p13agents.load(name).act(floats, masks)
    assert actions.tolist() == p13agents.load(name).act(small, masks != 0).tolist()
    assert actions[3] == 0 and masks[range(8), actions].sum() == 7


def test_the_ladder():
    random, greedy, tips, careful, ppo, best, search = win_rates(
        ["random", "greedy", "tips", "careful", "ppo", "best", "search[effort=16]"], 250
    )
    assert random < 0.02 < 0.17 < greedy < tips - 0.04 < careful - 0.15
    assert careful < min(ppo, best, search)


@pytest.mark.parametrize("name", ["tips", "careful", "search", "ppo"])
def test_agents_that_count_refuse_top_only(name):
    observation, info = TopOnly(gym.make("Pyramid13-v0")).reset(seed=1)
    with pytest.raises(InputError, match="TopOnly"):
        p13agents.load(name).act(observation[None], info["action_mask"][None])


@pytest.mark.parametrize("name", ["tips", "careful", "search", "ppo", "guided[effort=2]"])
def test_made_up_observations_cannot_crash_compiled_code(name):
    agent, rng, mask = p13agents.load(name), np.random.default_rng(0), np.ones((1, 58))
    refusals = 0
    for seed in range(300):
        rows = State(seed).observation().reshape(13, 60)
        for rank in rng.integers(13, size=rng.integers(1, 6)):
            rng.shuffle(rows[rank])
        try:
            assert 0 <= agent.act(rows.reshape(1, -1), mask)[0] < 58
        except InputError:
            refusals += 1
    assert refusals > 200


@pytest.mark.parametrize("name", SOLO)
def test_a_seat_with_no_cards_can_clear_the_pyramid(name):
    """To a solo agent the other hands look like a stock that an empty hand never draws from."""
    rules = Rules(players=2, cooperative=True)
    memory = Position.of_ranks([13] + [0] * 27, [], [[], [6, 7]], []).to_game(rules)
    state = State._of(memory, rules)
    agent = p13agents.load(name, players=2, cooperative=True)
    assert agent.act(state.observation()[None], state.mask()[None]).tolist() == [35]


def test_random_is_independent_of_the_deal():
    observations, masks = batch()
    assert (
        len({tuple(p13agents.load("random", seed=s).act(observations, masks)) for s in range(5)})
        == 5
    )


@pytest.mark.parametrize("task", TASKS)
def test_every_built_in_agent_plays_a_game_through_new_game(task):
    names = built_in_for(rules_from({"task": task}))
    assert ("solver" in names) == ("Open" in task) and len(names) >= 7
    for name in names:
        agent = p13agents.load(QUICK_SEARCH if name == "search" else name, task=task)
        assert by_new_game(pickle.loads(pickle.dumps(agent)), State(3, task=task))


@pytest.mark.parametrize("name", ["random", "greedy", "tips", "careful", QUICK_SEARCH])
def test_on_memory_a_scripted_agent_plays_as_on_hand3(name):
    deals = list(VALIDATION_DEALS[:12])
    hidden, shown = (play(name, task, deals) for task in ("memory", "hand3"))
    assert hidden.tobytes() == shown.tobytes()
    games = [
        by_new_game(p13agents.load(name, task=t), State(1, task=t)) for t in ("memory", "hand3")
    ]
    assert games[0] == games[1]


# The hashes of the games that release 0.2.0 plays on the first 150 validation deals.
RELEASED_GAMES = {
    "random": ("ec453a3e8ac7", "35082489d808", "8171a127c7bb"),
    "greedy": ("799b471335f7", "1fab4513faee", "d4516295b232"),
    "tips": ("9e8e10f74de1", "e7f13e1da106", "3facd7661442"),
    "careful": ("9569f22ea359", "22ab9fb4039a", "6a943c7f383d"),
}


@pytest.mark.parametrize("name", RELEASED_GAMES)
def test_a_scripted_agent_plays_its_released_games(name):
    decks = as_decks(list(VALIDATION_DEALS[:150]))
    hashes = []
    for options in ({"task": "classic"}, {"task": "open3"}, {"players": 2}):
        rules = rules_from(options)
        played = play_games([agent_for(name, rules)] * rules.players, rules, decks)
        hashes.append(hashlib.sha256(played.records.tobytes()).hexdigest()[:12])
    assert tuple(hashes) == RELEASED_GAMES[name]


@pytest.mark.parametrize(
    ("name", "public"), [("greedy", greedy), ("tips", Tips()), ("careful", Careful())]
)
def test_a_public_heuristic_plays_one_game_as_its_name_plays_a_batch(name, public):
    deals = list(VALIDATION_DEALS[:5])
    assert play(public, "classic", deals).tobytes() == play(name, "classic", deals).tobytes()
    with pytest.raises(InputError, match="mask of shape"):
        public(State(1).observation(), np.ones(57))


def test_a_subclass_of_a_heuristic_plays_its_own_moves():
    class FirstLegal(Tips):
        def __call__(self, observation, mask):
            return mask.argmax()

    observations, masks = batch()
    assert (p13agents.load(FirstLegal()).act(observations, masks) == masks.argmax(1)).all()
