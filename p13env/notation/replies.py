"""Reading the final answer of a language model's reply. Its reasoning is never read for a move.

A reply goes through four steps:

1. Its thinking, which chat templates mark as in <think>...</think>, is dropped.
2. A JSON object is rewritten as lines of the form "move: ...".
3. The text is normalised: lower case, and no Markdown, LaTeX or tags.
4. Its answers are found. An answer is a label, such as "move:", and then a move's number in the
   list, its words, or both. The reply must end with one, and all of them must agree.
"""

import json
import re
from collections.abc import Mapping
from itertools import permutations
from typing import NamedTuple

from p13env.notation.cards import Card, as_card
from p13env.support.errors import InputError

# Step 1: the marks with which chat templates begin and end a model's thinking.
_THINKING_MARK = re.compile(
    # <think>, </reasoning>, <|begin_of_thought|>, ◁think▷ and the like
    r"[<◁][/|\w:]{0,12}?(?P<tag>think|thought|reason|reflect|analysis|scratch)[|\w]{0,12}[>▷]"
    # [THINK] and [/THINK]
    r"|\[/?(?P<bracketed>think)\]"
    # <|channel|>analysis, <|channel|>final and <channel|>
    r"|<\|channel\|?>\w{0,12}|<channel\|>"
    # What is left of those channels once a server has stripped the special tokens
    r"|(?-i:\Aanalysis|assistantfinal)",
    re.IGNORECASE,
)
_ENDS_THINKING = re.compile(r"/|end|final|<channel", re.IGNORECASE)

# Step 2: the indent before a JSON object that starts a line.
_BEFORE_JSON_OBJECT = re.compile(r'^[ \t]*(?=\{\s*")', re.MULTILINE)

# Step 3.
_FULL_WIDTH_OFFSET = ord("！") - ord("!")
_FULL_WIDTH_TO_ASCII = {code + _FULL_WIDTH_OFFSET: code for code in range(ord("!"), ord("~") + 1)}
# These stand for the label "move:".
_ANSWER_TAG = re.compile(r"\\boxed|<(?:answer|move|action)>")
# These end a line: other tags, code fences, and the ends of LaTeX's formulas and groups.
_LINE_BREAK = re.compile(
    r"<[^<>\s]{1,40}>|```(?:\w+$)?|\[\w+ final response\]|\\[\])]|\}", re.MULTILINE
)
# These are dropped: LaTeX's commands, bullets, emphasis, quotes, brackets and suits.
_MARKUP = re.compile(r"""\\[a-z]*|^[->] |[*_`"'“”$#{\[\]()♠♥♦♣✅\ufe0f]""", re.MULTILINE)
_SPACE_BEFORE_PUNCTUATION = re.compile(r"\s(?=[.,:!])")

# Step 4: the grammar of an answer, in normalised text.
# "hand 5", "queen". Its groups are the source and the rank.
_CARD = r"(?:(hand|top|pyramid) )?(ace|jack|queen|king|10|[2-9ajqk])\b"
# "row 7 card 2"
_PLACE = r"row [1-7],? card [1-7]"
# "pair hand 5 with pyramid 8, row 7 card 2"
_WORDS = (
    rf"(?:pair|remove|discard) (?:the )?{_CARD}(?: (?:with|and) (?:the )?{_CARD})?"
    rf"(?:,? {_PLACE}){{0,2}}"
)
# "3", "option number 3"
_NUMBER = r"(?:(?:move|option|number) ){0,2}(?P<number>[0-9]{1,4})"
# A number, words, or both, as in "3. discard 9". The lookarounds refuse an empty match.
_MOVE = rf"(?=\w)(?:{_NUMBER}(?:[.:,]| -)? ?)?(?P<words>{_WORDS})?(?<=[\w.])[.!]?"
# "move", "my final answer"
_NOUN = r"(?:(?:my|the|final|best|chosen|selected) ){0,2}(?:move|answer|action)(?: number)?"
# "move:", "the answer is", "i choose"
_LABEL = rf"(?:{_NOUN}(?::| -|$)|(?:my|the) (?:final )?answer is:?|i choose)\s?"
# A label and a move, which make up a whole line or sentence.
_ANSWER = re.compile(rf"(?:^|(?<=[.!] )){_LABEL}{_MOVE}(?:$|(?<=[.!])(?= ))", re.MULTILINE)
_BARE_ANSWER = re.compile(_MOVE)
# A small model's reply is begun for it, and is stopped a few tokens after the number.
_PREFILLED_REPLY = re.compile(r"\Ai choose move number ([0-9]+)(?:,| from(?: the list\.?)?)\Z")

_HOW_TO_ANSWER = 'End it with one line, "Move: " and then one move from the list'


class _StatedMove(NamedTuple):
    """A move as one answer gives it. At least one of the two is there."""

    number: str | None
    words: str | None


class _NamedCard(NamedTuple):
    """A card in a move's words."""

    source: str  # "hand", "top" or "pyramid", or empty if the words do not say
    card: Card | None


def read_reply(reply: str, moves: Mapping[int, str]) -> int:
    """Find the action that a reply chooses.

    After its thinking, a reply must end with a label and a move, or be a move and nothing else.

    Args:
        reply: The model's text.
        moves: Each legal action's words, in the order in which they were listed, from number 1.

    Returns:
        One of the keys of `moves`.

    Raises:
        InputError: If the reply does not choose exactly one of them. The message can be shown to
            the model.
    """
    text = _drop_thinking(reply)
    text = _json_as_lines(text)
    text = _normalise(text)
    text = _PREFILLED_REPLY.sub(r"\1", text)

    # Every number and every wording that the reply gives narrows down what it can mean.
    candidates = set(moves)
    for stated in _find_stated_moves(text):
        if stated.number:
            candidates &= {_action_with_number(int(stated.number), moves)}
        if stated.words:
            candidates &= _actions_with_words(stated.words, moves)
    if len(candidates) != 1:
        raise InputError(f"the reply can mean several moves. {_HOW_TO_ANSWER}")
    return candidates.pop()


def _drop_thinking(reply: str) -> str:
    """Get what follows a reply's thinking, which is nothing if the thinking was cut off.

    A closing mark needs no opening one, since that may have been in the prompt.
    """
    reply = reply.strip()
    answer_start = 0
    open_kind = None  # the kind of the outermost mark that is not closed yet
    for mark in _THINKING_MARK.finditer(reply):
        kind = (mark["tag"] or mark["bracketed"] or "channel").lower()
        is_closing = _ENDS_THINKING.search(mark.group()) is not None
        if is_closing and open_kind in (None, kind):
            answer_start = mark.end()
            open_kind = None
        elif not is_closing and open_kind is None:
            open_kind = kind
    if open_kind is not None:
        return ""
    return reply[answer_start:]


def _json_as_lines(text: str) -> str:
    """Replace a JSON object with a labelled line for each of its keys that names an answer."""
    indent = _BEFORE_JSON_OBJECT.search(text)
    if indent is None:
        return text
    decoder = json.JSONDecoder(object_pairs_hook=list)  # a list keeps keys that come twice
    try:
        pairs, end = decoder.raw_decode(text, indent.end())
    except (ValueError, RecursionError):
        return ""
    lines = [f"move: {value}" for key, value in pairs if re.fullmatch(_NOUN, _normalise(key))]
    if not lines:
        lines = ["no move"]  # so that an answer before the object is not taken for the end
    return "\n".join([text[: indent.start()], *lines, text[end:]])


def _normalise(text: str) -> str:
    """Make a text lower case, with no markup, single spaces and no empty lines."""
    text = text.translate(_FULL_WIDTH_TO_ASCII).lower()
    text = _ANSWER_TAG.sub("\nmove: ", text)
    text = _LINE_BREAK.sub("\n", text)
    text = _MARKUP.sub(" ", text)
    lines = (" ".join(line.split()) for line in text.splitlines())
    text = "\n".join(line for line in lines if line)
    return _SPACE_BEFORE_PUNCTUATION.sub("", text)


def _find_stated_moves(text: str) -> list[_StatedMove]:
    """List the different moves that a normalised reply's answers state, the last one first."""
    bare_answer = _BARE_ANSWER.fullmatch(text)
    answers = [bare_answer] if bare_answer else list(_ANSWER.finditer(text))
    ends_with_answer = len(answers) > 0 and answers[-1].end() == len(text)
    if not ends_with_answer:
        raise InputError(f"the reply does not end with a move. {_HOW_TO_ANSWER}")
    stated_moves = (_StatedMove(answer["number"], answer["words"]) for answer in reversed(answers))
    return list(dict.fromkeys(stated_moves))


def _action_with_number(number: int, moves: Mapping[int, str]) -> int:
    """Find the action that was listed under a number."""
    if not 1 <= number <= len(moves):
        raise InputError(f'"number {number}" is not in the list of legal moves')
    return list(moves)[number - 1]


def _actions_with_words(words: str, moves: Mapping[int, str]) -> set[int]:
    """Find the actions that a reply's words can mean. There is at least one."""
    actions = {action for action, listed in moves.items() if _can_mean(words, listed.lower())}
    if not actions:
        raise InputError(f'"{words}" is not in the list of legal moves')
    return actions


def _can_mean(stated: str, listed: str) -> bool:
    """Tell whether a reply's words can mean a listed move. Both are in lower case.

    A reply may leave out the cards' sources and places, and may name the cards in either order.
    """
    if stated.startswith("discard") != listed.startswith("discard"):
        return False
    for place in re.findall(_PLACE, stated):
        if place.replace(",", "") not in listed:
            return False

    stated_cards = _cards_named_in(stated)
    listed_cards = _cards_named_in(listed)
    if len(stated_cards) != len(listed_cards):
        return False
    return any(all(map(_is_same_card, stated_cards, order)) for order in permutations(listed_cards))


def _cards_named_in(words: str) -> list[_NamedCard]:
    """List the cards that a move's words name."""
    without_places = re.sub(_PLACE, "", words)  # whose numbers are no ranks
    matches = re.findall(rf" {_CARD}", without_places)
    return [_NamedCard(source, as_card(rank)) for source, rank in matches]


def _is_same_card(stated: _NamedCard, listed: _NamedCard) -> bool:
    """Tell whether a reply's card has a listed card's rank, and its source if it gives one."""
    listed_source = listed.source or "hand"  # a discard is listed with no source
    return stated.card == listed.card and stated.source in ("", listed_source)
