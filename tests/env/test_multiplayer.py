import copy
import pickle

import numpy as np
import pytest
from helpers import ones, pick, reference_games
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import api_test, seed_test
from plain_model import Model

import p13env
from p13env import Deal, InputError
from p13env.multiplayer import env as table


def mover(env):
    return env.possible_agents.index(env.agent_selection)


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")  # of Dict spaces and empty masks
@pytest.mark.parametrize("cooperative", [False, True])
@pytest.mark.parametrize("players", [2, 3, 4])
def test_pettingzoos_checks(players, cooperative):
    api_test(table(players, cooperative), num_cycles=200)
    seed_test(lambda: table(players, cooperative), num_cycles=100)


def test_reference_games_replay_exactly():
    for game in reference_games("table_games.jsonl"):
        env = table(**game["options"], illegal="raise")
        env.reset(options={"deal": game["deal"]})
        for step in game["steps"]:
            seen = env.last()[0]
            solo_part = ones(seen["observation"][:780])
            assert (mover(env), ones(seen["action_mask"])) == (step["seat"], step["legal"])
            assert solo_part == step.get("ones", solo_part)
            env.step(step["action"])
        infos = list(env.infos.values())
        assert all(env.terminations.values()) and infos[0]["score"] == game["score"]
        assert [seat for seat, info in enumerate(infos) if info["is_success"]] == game["winners"]


@settings(max_examples=120)
@given(
    st.integers(0, 10**9), st.integers(2, 4), st.booleans(), st.integers(1, 10),
    st.sampled_from(["standard", "pyramid", "all"]),
)  # fmt: skip
def test_the_table_agrees_with_the_plain_model(seed, players, cooperative, hand_size, goal):
    hand_size = min(hand_size, 23 // players)
    env, rng = (
        table(players, cooperative, goal=goal, hand_size=hand_size),
        np.random.default_rng(seed),
    )
    env.reset(seed=seed)
    model = Model(env.deal.ranks, goal, hand_size, players, cooperative)
    while not model.over:
        assert mover(env) == model.seat
        for seat, agent in enumerate(env.agents):
            seen, hands = env.observe(agent), model.hands[seat:] + model.hands[:seat]
            sizes = [780 + len(model.stock)] + [804 + 11 * i + len(h) for i, h in enumerate(hands)]
            assert ones(seen["observation"]) == model.ones(seat) + sizes
            assert ones(seen["action_mask"]) == model.legal() * (seat == model.seat)
        legal = model.legal()
        pairs = [action for action in legal if 14 <= action < 42]
        action, before = (
            int(rng.choice(legal)) if rng.random() < 0.05 else (pairs + legal)[0],
            model.score,
        )
        model.step(action)
        env.step(action)
        shared = (before - model.score) / 196 + bool(model.winners)
        own = [model.over * (1 if seat in model.winners else -1) for seat in range(players)]
        assert list(env.rewards.values()) == ([shared] * players if cooperative else own)
    assert all(env.terminations.values())


def test_swapping_hidden_cards_changes_nothing_for_the_others():
    ranks = list(Deal.from_seed(4).ranks)
    swapped = ranks[:34] + ranks[47:] + ranks[39:47] + ranks[34:39]  # seat 1's hand, for stock
    first, second = table(3), table(3)
    first.reset(options={"deal": ranks})
    second.reset(options={"deal": swapped})
    for agent, same in (("player_0", True), ("player_1", False), ("player_2", True)):
        a, b = (ones(env.observe(agent)["observation"]) for env in (first, second))
        assert (a == b) == same and repr(first.infos[agent]) == repr(second.infos[agent])
    sample = p13env.sample_state(
        first.last()[0]["observation"], np.random.default_rng(0), players=3
    )
    assert ones(sample.observation()) == ones(first.get_state().observation())
    assert sample.hands[1] != first.get_state().hands[1]


def test_masked_actions():
    for mode, reward, over in (("ignore", 0, False), ("terminate", -1, True)):
        env = table(3, illegal=mode)
        env.reset(seed=1)
        env.step(ones(env.last()[0]["action_mask"])[-1])
        env.step(env.last()[0]["action_mask"].argmin())
        assert list(env.rewards.values()) == [0, reward, 0] and mover(env) == 1
        assert [info["illegal_action"] for info in env.infos.values()] == [False, True, False]
        assert all(env.terminations.values()) == over


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike(clone):
    env, rng = table(3, True, render_mode="ansi"), np.random.default_rng(0)
    env.reset(seed=2)
    for _ in env.agent_iter():
        twin = clone(env)
        assert repr(twin.last()) == repr(env.last())
        action = None if env.last()[2] else pick(env.last()[0]["action_mask"], rng)
        env.step(action)
        twin.step(action)
        assert (twin.render(), twin.agents) == (env.render(), env.agents)


@pytest.mark.parametrize(
    "options", [{"players": 1}, {"players": 5}, {"players": 4, "hand_size": 6}]
)
def test_impossible_tables(options):
    with pytest.raises(InputError):
        table(**options)


def test_a_masked_action_that_repeats_warns():
    table = p13env.multiplayer.env()
    table.reset(seed=1)
    with pytest.warns(UserWarning, match="came 10 times"):
        for _ in range(10):
            table.step(table.last()[0]["action_mask"].argmin())
