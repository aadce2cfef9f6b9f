import pytest
from helpers import position, reference_games
from hypothesis import given
from hypothesis import strategies as st

from p13env import InputError, State
from p13env.notation.prompts import moves_in_words
from p13env.notation.replies import read_reply

TABLE = position(hand="A 5 K 9 10", pile="8", free="8 8 Q")
MOVES = moves_in_words(TABLE.observation(), TABLE.mask())
FIRST_EIGHT = "pair hand 5 with pyramid 8 (row 3 card 1)"
WITH_TOP = "pair hand 5 with top 8"
THINKING = [
    *((f"<{tag}>", f"</{tag}>") for tag in ("think", "Thinking", "reasoning", "thought")),
    ("<seed:think>", "</seed:think>"),
    ("<scratchpad>", "</scratchpad>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("analysis", "assistantfinal"),
    ("<think><reflection>Hm.</reflection>", "</think>"),
]


def reading(reply, moves=MOVES):
    try:
        return moves[read_reply(reply, moves)]
    except InputError:
        return None


@pytest.mark.parametrize("case", reference_games("replies.jsonl"), ids=lambda case: case["kind"])
def test_reference_replies(case):
    state = State(7, task="open3")
    moves = moves_in_words(state.observation(), state.mask())
    assert reading(case["reply"], moves) in case["right"]


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        ("DISCARD 9.", "discard 9"),
        ("To discard 5 is slow. **Move:** DISCARD 9", "discard 9"),
        ("**Move:** `discard 10`", "discard 10"),
        ("- **Move**: discard 10", "discard 10"),
        ("```\ndiscard a\n```", "discard A"),
        ("Discard the ace", "discard A"),
        ("remove K", "remove hand K"),
        ("1", FIRST_EIGHT),
        ("Option 1.", FIRST_EIGHT),
        (f"1) {FIRST_EIGHT}", FIRST_EIGHT),
        (f"Move: 1. {FIRST_EIGHT}", FIRST_EIGHT),
        ("So we get $\\boxed{1}$", FIRST_EIGHT),
        ("The final answer is\n\\[\n\\boxed{\\text{discard 9}}\n\\]", "discard 9"),
        ("pair 8 with 5 (row 3, card 1)", FIRST_EIGHT),
        ("Move: pair top 8♥ and hand 5♠", WITH_TOP),
        (f"I could discard 5 or discard 9.\n\n### Move\n{WITH_TOP}", WITH_TOP),
        (f"1. discard 5 buries the 8.\n2. discard 9 too.\nMove:\n\n{WITH_TOP}", WITH_TOP),
        (f"Move: discard 5 would bury the 8.\r\nMove: {WITH_TOP}\r\n", WITH_TOP),
        (f"Wait. My final answer is **{WITH_TOP}**", WITH_TOP),
        (f"Best move: {FIRST_EIGHT}\nIt frees a card.\nMove: 1", FIRST_EIGHT),
        (f"Not discard 9. <answer>{WITH_TOP}</answer>", WITH_TOP),
        (f'{{"reason": "not discard 5", "move": "{WITH_TOP}"}}', WITH_TOP),
        ('{"move": "1", "reason": "better than 2"}', FIRST_EIGHT),
        ('Here:\n```json\n{\n  "reason": "Move: 2",\n  "move_number": 1\n}\n```', FIRST_EIGHT),
        ("✅ Selected move: 1<|im_end|>", FIRST_EIGHT),
        ("Move: 1<｜end▁of▁sentence｜>", FIRST_EIGHT),
        ("Analysis: the 8 blocks.\nMove: 1</s>", FIRST_EIGHT),
        ("Move - 1", FIRST_EIGHT),
        ("I choose move number 1", FIRST_EIGHT),
        ("I choose move number 1 from the list.", FIRST_EIGHT),
        ("I choose move number 1 from", FIRST_EIGHT),
        ("I choose move number 1,", FIRST_EIGHT),
        ("Ｍｏｖｅ：ｄｉｓｃａｒｄ　９", "discard 9"),
    ],
)
def test_final_answers_as_models_write_them(reply, meant):
    assert reading(reply) == meant


@pytest.mark.parametrize(
    "reply",
    [
        "", "Move:", "I would discard a card", "Do not discard 5.", "不要 discard 5", "1 or 2",
        "move 5 to the pile", "move 5 from my hand", "The worst move is discard 9.", "1\n2",
        "Bad move: discard 9", "discard 9 would be a mistake", "Move: discard 9/10", "Move: 1.5",
        "discard 5 or 9", "option 1 or 2", "Move: discard 5 or discard 9", "Move: -1", "Move: 1?",
        "discard 5\ndiscard 9", "discard 5\nor\ndiscard 9", "Move: 1 or Move: 2", "If I choose 1",
        "discard 5. Wait, maybe discard 9 is better", "Move: discard 9\nNo, that buries the",
        "Move: discard 9\nMove: none", "Move: discard 9\nNext move: discard 5", "~~Move: 1~~",
        "Move: discard 1", "Move: 1. pair hand", f"The legal moves:\n1. {FIRST_EIGHT}",
        "Move: 1<think>Or", '{"reason": "Move: 1"}', '{"rejected": {\n"move": 1}}', '{"move": 1',
        '{"move": [1, 2]}', '{"move": null}', '{"move": 1}\nNo, wait.', "Move: 1,", "Move: 5 from",
    ],
)  # fmt: skip
def test_no_move_is_taken_from_anything_else(reply):
    with pytest.raises(InputError, match="does not end with a move"):
        read_reply(reply, MOVES)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("0", "not in the list"),
        ("Move: 99", "not in the list"),
        ("discard 5 is poor. Move: discard 2", '"discard 2" is not in the list'),
        ("pair hand A with pyramid Q (row 1 card 1)", "not in the list"),
        ("pair hand 5 with pyramid 8", "several"),
        ("Move: discard 5\nMove: discard 9", "several"),
        ("Move: discard 5. Move: discard 9", "several"),
        ("Move: 1<|im_end|><|im_start|>user\nGo on.\nMove: 2", "several"),
        ("1. discard 9", "several"),
        ("\\boxed{1} or \\boxed{2}", "several"),
        ('{"move": "discard 9", "move_number": 1}', "several"),
    ],
)
def test_nothing_is_guessed(reply, cause):
    with pytest.raises(InputError, match=cause):
        read_reply(reply, MOVES)


@pytest.mark.parametrize(("opening", "closing"), THINKING)
def test_thinking_is_never_played(opening, closing):
    thought = "Let me see.\nMove: discard 5"
    for start in (opening, ""):  # a template may put the opening in the prompt
        assert reading(f"{start}{thought}{closing}discard 9") == "discard 9"
        assert reading(f"{start}{thought}{closing}") is None
    assert reading(opening + thought) is None


@pytest.mark.parametrize("piece", [" ", "\n", "<", "<think", "{", '{"a":', "my ", "\u0301\u0316"])
def test_a_huge_reply_is_read(piece):
    """At this size, work that grew with the square of the length would never end."""
    assert reading(f"<think></think>{piece * 200_000} x\nMove: discard 9") in ("discard 9", None)
    assert reading(f"Do not{piece * 200_000}discard 9") is None


@given(st.lists(st.sampled_from([*MOVES.values(), *"\n.:1 ", "move", "or"]) | st.text(max_size=4)))
def test_any_reply_gives_a_legal_move_or_a_plain_complaint(pieces):
    try:
        assert read_reply("".join(pieces), MOVES) in MOVES
    except InputError as error:
        assert str(error).isascii()
