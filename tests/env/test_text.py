import contextlib
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import pick, position
from hypothesis import given, settings
from hypothesis import strategies as st

import p13env
from p13env import InputError, State
from p13env.notation.prompts import moves_in_words, position_text, rules_text
from p13env.notation.replies import read_reply
from p13env.wrappers import AsText, TopOnly

TABLE = position(hand="A 5 K 9 10", pile="8", free="8 8 Q")
MOVES = moves_in_words(TABLE.observation(), TABLE.mask())
FIRST_EIGHT = "pair hand 5 with pyramid 8 (row 3 card 1)"
WITH_TOP = "pair hand 5 with top 8"


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        ("DISCARD 9.", "discard 9"),
        ("**Move:** `discard 10`", "discard 10"),
        ("```\ndiscard a\n```", "discard A"),
        ("Discard the ace", "discard A"),
        ("discard a 5 from my hand", "discard 5"),
        ("1", FIRST_EIGHT),
        ("Option 1.", FIRST_EIGHT),
        (f"1) {FIRST_EIGHT}", FIRST_EIGHT),
        ("I think move 1 is best", FIRST_EIGHT),
        ("Answer: 1. It frees a card.", FIRST_EIGHT),
        ("So we get $\\boxed{1}$", FIRST_EIGHT),
        ("pair 8 at row 3, card 1 with 5", FIRST_EIGHT),
        ("Pair the 8 on top of the pile with the 5♠ in my hand", WITH_TOP),
        (f"I could discard 5 or discard 9.\n\n### Move\n{WITH_TOP}", WITH_TOP),
        (f"1. discard 5 buries the 8.\n2. discard 9 too.\nMove:\n\n{WITH_TOP}", WITH_TOP),
        (f"<think>Move: discard 5? No.</think>{WITH_TOP}", WITH_TOP),
        (f"To discard 5 is bad. I'll play {WITH_TOP} instead of discard 9.", WITH_TOP),
        (f"To discard 5 is bad, so {WITH_TOP}.", WITH_TOP),
        (f"Move: discard 5\nWait. My final answer is **{WITH_TOP}**", WITH_TOP),
        (f'{{"reason": "not discard 5", "move": "{WITH_TOP}"}}', WITH_TOP),
        (f"<answer>{WITH_TOP}</answer> Then I can discard 9.", WITH_TOP),
        ("remove K\n\nAfter that I can discard 9.", "remove hand K"),
        ("I must not discard a card that I need. Remove the king!", "remove hand K"),
        ('{"move": "1", "reason": "better than 2"}', FIRST_EIGHT),
        ("{'reason': 'it frees a card', 'move_number': 1}", FIRST_EIGHT),
        ("✅ Selected move: 1<|im_end|>", FIRST_EIGHT),
        ("Move - 1", FIRST_EIGHT),
        ("I choose move number 1 from the list.", FIRST_EIGHT),
        ("I choose move number 1 from", FIRST_EIGHT),
        ("I'd go with 1", FIRST_EIGHT),
        ("Move: pair hand 5 + top 8", WITH_TOP),
        ("Move: discard card 9", "discard 9"),
        ("Ｍｏｖｅ：ｄｉｓｃａｒｄ　９", "discard 9"),
    ],
)
def test_replies_as_models_write_them(reply, meant):
    assert MOVES[read_reply(reply, MOVES)] == meant


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "no move"),
        ("I would discard a card", "no move"),
        ("Do not discard 5.", "no move"),
        ("<think>I will discard 5", "no move"),
        ("move 5 to the pile", "no move"),
        ("move 5 from my hand", "no move"),
        ("1 or 2", "no move"),
        ("The worst move is discard 9.", "no move"),
        ("Bad move: discard 9", "no move"),
        ("discard 9 would be a mistake", "no move"),
        ("Move: discard 9/10", "several"),
        ("0", "not in the list"),
        ("Move: 99", "not in the list"),
        ("discard 5 is poor. Move: discard 2", '"discard 2" is not in the list'),
        ("pair hand 5 with pyramid 8", "several"),
        ("discard 5 or 9", "several"),
        ("option 1 or 2", "several"),
        ("Move: discard 5 or discard 9", "several"),
        ("discard 5\ndiscard 9", "several"),
        ("discard 5\nor\ndiscard 9", "several"),
        ("discard 5. Wait, maybe discard 9 is better", "several"),
        ("Move: discard 5\nMove: discard 9", "several"),
        ("1. discard 9", "several"),
        ("1\n2", "several"),
    ],
)
def test_nothing_is_guessed(reply, cause):
    with pytest.raises(InputError, match=cause):
        read_reply(reply, MOVES)


@given(st.lists(st.sampled_from([*MOVES.values(), *"\n.:1 ", "move", "or"]) | st.text(max_size=4)))
def test_any_reply_gives_a_legal_move_or_a_plain_complaint(pieces):
    try:
        assert read_reply("".join(pieces), MOVES) in MOVES
    except InputError as error:
        assert str(error).isascii()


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
    with pytest.raises(InputError, match="names no move"):
        raising.step("hello")
    with pytest.raises(InputError, match="in words"):
        ignoring.step(45)


def test_top_only_is_told_as_the_top_sight():
    wrapped = AsText(TopOnly(gym.make("Pyramid13-Hand3-v0")))
    assert wrapped.reset(seed=1)[0] == AsText(gym.make("Pyramid13-Memory-v0")).reset(seed=1)[0]
