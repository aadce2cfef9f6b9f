import contextlib
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import pick
from hypothesis import given, settings
from hypothesis import strategies as st

import p13env
from p13env import InputError, State
from p13env.notation.prompts import moves_in_words, position_text, rules_text
from p13env.notation.replies import read_reply
from p13env.wrappers import AsText, TopOnly


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 3))
def test_moves_are_all_different_and_read_back(seed, players):
    state, rng = State(seed, players=players), np.random.default_rng(seed)
    for _ in range(12):
        observation, mask = state.seat_observation(), state.mask()
        moves = moves_in_words(observation, mask)
        text = position_text(observation, mask, state.rules)
        assert list(moves) == mask.nonzero()[0].tolist()
        for number, (action, words) in enumerate(moves.items(), 1):
            assert f"\n{number}. {words}" in text
            assert read_reply(words, moves) == read_reply(str(number), moves) == action
        with contextlib.suppress(InputError):
            state.step(pick(mask, rng))


@pytest.mark.parametrize("task", p13env.TASKS)
def test_a_game_in_words_is_the_same_game(task):
    words, numbers = AsText(gym.make(task)), gym.make(task)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*different from the unwrapped")
        check_env(words, skip_render_check=True)
    (text, info), _ = words.reset(seed=3), numbers.reset(seed=3)
    assert words.instructions == rules_text(numbers.unwrapped.rules)
    while info["moves"]:
        action = min(info["moves"])
        text, reward, over, _, info = words.step(info["moves"][action])
        assert (reward, over) == numbers.step(action)[1:3] and text in words.observation_space
    assert over and text.endswith("The game is over.")


def test_a_reply_that_is_no_move_counts_as_a_masked_action():
    ignoring, ending, raising = (
        AsText(gym.make("Pyramid13-v0", illegal=mode)) for mode in ("ignore", "terminate", "raise")
    )
    table, *_ = (env.reset(seed=1)[0] for env in (ignoring, ending, raising))
    with warnings.catch_warnings(action="error"):
        for _ in range(12):
            text, reward, over, _, info = ignoring.step("Move: discard 2")
    assert text == f'That was no move: "discard 2" is not in the list of legal moves.\n\n{table}'
    assert (reward, over, info["illegal_action"]) == (0, False, True)
    assert ending.step("hello")[1:3] == (-1, True)
    with pytest.raises(InputError, match="does not end with a move"):
        raising.step("hello")
    with pytest.raises(InputError, match="in words"):
        ignoring.step(45)


def test_top_only_is_told_as_the_top_sight():
    wrapped = AsText(TopOnly(gym.make("Pyramid13-Hand3-v0")))
    assert wrapped.reset(seed=1)[0] == AsText(gym.make("Pyramid13-Memory-v0")).reset(seed=1)[0]


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_text_in_gymnasiums_vector_environments(mode):
    envs = gym.make_vec("Pyramid13-Open3-v0", 2, vectorization_mode=mode, wrappers=[AsText])
    alone = [AsText(gym.make("Pyramid13-Open3-v0")) for _ in range(2)]
    replies = ("Move: 1", "no idea")
    with contextlib.closing(envs):
        together = [envs.reset(seed=5), envs.step(replies)]
    apart = [
        [env.reset(seed=5 + index) for index, env in enumerate(alone)],
        [env.step(reply) for env, reply in zip(alone, replies, strict=True)],
    ]
    for (texts, *_, info), results in zip(together, apart, strict=True):
        assert texts == tuple(result[0] for result in results)
        assert list(info["moves"]) == [dict(result[-1]["moves"]) for result in results]


def test_a_prompt_shows_a_stock_only_if_the_rules_open_it():
    state = State(1, task="open3")
    for task in ("hand3", "memory"):
        hidden = State(1, task=task)
        text = position_text(state.observation(), state.mask(), hidden.rules)
        assert text == position_text(hidden.observation(), hidden.mask(), hidden.rules)
