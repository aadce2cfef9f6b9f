import numpy as np
import pytest
from helpers import make_move, moves, ones, pick, position, reference_games
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_model import Model

import p13env
from p13env import Deal, State


def test_two_hand_cards_cannot_pair():
    assert moves(position(hand="6 7", pile="2", free="A 3 9")) == {"discard 6", "discard 7"}


def test_every_kind_of_move():
    assert moves(position(hand="5 K", pile="8", free="8 5 K")) == {
        "pair hand 5 with pyramid 8",
        "pair top 8 with pyramid 5",
        "pair pyramid 8 with pyramid 5",
        "pair hand 5 with top 8",
        "remove pyramid K",
        "remove hand K",
        "discard 5",
        "discard K",
    }


def test_a_hand_pair_keeps_the_game_live_and_a_stuck_hand_loses_at_score_zero():
    game = position(hand="6 7 2", pile="J 4 9")
    make_move(game, "discard 6")
    assert not game.over
    make_move(game, "pair hand 7 with top 6")
    assert (game.over, game.won, game.score) == (True, False, 0)


def test_a_king_held_back_lets_the_rest_be_discarded():
    game = position(hand="2 K", pile="J 4 9")
    make_move(game, "discard 2")
    make_move(game, "remove hand K")
    assert game.won


@pytest.mark.parametrize(("goal", "won"), [("standard", True), ("pyramid", True), ("all", False)])
def test_only_goal_all_needs_the_pile_cleared(goal, won):
    game = position(hand="5", pile="4 9", free="8", goal=goal)
    make_move(game, "pair hand 5 with pyramid 8")
    assert (game.over, game.won) == (True, won)


def test_reference_games_replay_exactly():
    for game in reference_games("games.jsonl"):
        env = p13env.Pyramid13Env(**game["options"], illegal="raise")
        observation, info = env.reset(options={"deal": game["deal"]})
        for step in game["steps"]:
            assert ones(info["action_mask"]) == step["legal"]
            assert ones(observation) == step.get("ones", ones(observation))
            observation, _, terminated, _, info = env.step(step["action"])
        assert terminated and not info["action_mask"].any()
        assert info["is_success"] == bool(game["winners"])
        assert (info["score"], info["cards_left"]) == (game["score"], game["cards_left"])


@settings(max_examples=200)
@given(
    st.integers(0, 2**53),
    st.sampled_from(["standard", "pyramid", "all"]),
    st.integers(1, 10),
    st.sampled_from(["score", "win"]),
    st.sampled_from([np.int8, np.float32]),
    st.sampled_from([0, 0.1, 1]),
    st.sampled_from(["standard", "open", "top"]),
)
def test_the_environment_agrees_with_the_plain_model(
    seed, goal, hand_size, reward, dtype, noise, sight
):
    env = p13env.Pyramid13Env(
        goal=goal, hand_size=hand_size, reward=reward, dtype=dtype, sight=sight
    )
    observation, info = env.reset(seed=seed)
    model, rng = Model(env.deal.ranks, goal, hand_size), np.random.default_rng(seed)
    line = list(p13env.solve(seed, goal, hand_size, budget=300).actions)  # so that some are won
    for _ in range(51):
        assert ones(observation) == model.ones(0, sight)
        assert ones(info["action_mask"]) == model.legal()
        view = p13env.decode(observation)
        assert list(view.pile) == (model.pile[-1:] if sight == "top" else model.pile)
        assert list(view.stock) == (model.stock if sight == "open" else [])
        assert list(view.hand) == sorted(model.hands[0])
        if model.over:
            break
        line = line if rng.random() >= noise else []
        action = line.pop(0) if line else int(pick(info["action_mask"], rng))
        before = model.score
        model.step(action)
        observation, earned, terminated, _, info = env.step(action)
        assert earned == (before - model.score) / 196 * (reward == "score") + len(model.winners)
        assert (terminated, info["is_success"]) == (model.over, bool(model.winners))
        assert (info["score"], info["cards_left"]) == (model.score, len(model.pyramid))
    assert model.over


@given(st.integers(0, 10**6), st.permutations(range(1, 7)), st.integers(0, 63), st.booleans())
def test_relabelling_and_mirroring_keep_the_verdict(seed, order, flips, mirror):
    low = {a: 13 - b if flips >> a - 1 & 1 else b for a, b in enumerate(order, 1)}
    names = low | {13 - a: 13 - b for a, b in low.items()} | {13: 13}
    ranks = [names[rank] for rank in Deal.from_seed(seed).ranks]
    for row in range(7 * mirror):
        start = row * (row + 1) // 2
        ranks[start : start + row + 1] = ranks[start : start + row + 1][::-1]
    verdicts = {p13env.solve(deal, budget=5000).verdict for deal in (seed, ranks)}
    assert verdicts != {"winnable", "unwinnable"}
    assert State(seed).mask().sum() == State(ranks).mask().sum()
