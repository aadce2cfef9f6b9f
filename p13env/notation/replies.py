"""Reading the final answer of a language model's reply. Its reasoning is never read for a move."""

import json
import re
from collections.abc import Mapping
from itertools import permutations

from p13env.notation.cards import as_card
from p13env.support.errors import InputError

# How chat templates begin and end a model's thinking.
_THINKING_MARK = re.compile(
    r"[<◁][/|\w:]{0,12}?(think|thought|reason|reflect|analysis|scratch)[|\w]{0,12}[>▷]"
    r"|\[/?(think)\]|<\|channel\|?>\w{0,12}|<channel\|>|(?-i:\Aanalysis|assistantfinal)",
    re.I,
)
_ENDS_THINKING = re.compile(r"/|end|final|<channel", re.I)
_JSON_OBJECT = re.compile(r'^[ \t]*(?=\{\s*")', re.M)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_ANSWER_TAG = re.compile(r"\\boxed|<(?:answer|move|action)>")
_BREAK = re.compile(r"<[^<>\s]{1,40}>|```(?:\w+$)?|\[\w+ final response\]|\\[\])]|\}", re.M)
_MARKUP = re.compile(r"""\\[a-z]*|^[->] |[*_`"'“”$#{\[\]()♠♥♦♣✅\ufe0f]""", re.M)

_CARD = r"(?:(hand|top|pyramid) )?(ace|jack|queen|king|10|[2-9ajqk])\b"
_PLACE = r"row [1-7],? card [1-7]"
_WORDS = (
    rf"(?:pair|remove|discard) (?:the )?{_CARD}(?: (?:with|and) (?:the )?{_CARD})?"
    rf"(?:,? {_PLACE}){{0,2}}"
)
_NUMBER = r"(?:(?:move|option|number) ){0,2}(?P<number>[0-9]{1,4})"
_MOVE = rf"(?=\w)(?:{_NUMBER}(?:[.:,]| -)? ?)?(?P<words>{_WORDS})?(?<=[\w.])[.!]?"
_NOUN = r"(?:(?:my|the|final|best|chosen|selected) ){0,2}(?:move|answer|action)(?: number)?"
_LABEL = rf"(?:{_NOUN}(?::| -|$)|(?:my|the) (?:final )?answer is:?|i choose)\s?"
_ANSWER = re.compile(rf"(?:^|(?<=[.!] )){_LABEL}{_MOVE}(?:$|(?<=[.!])(?= ))", re.M)
_BARE_ANSWER = re.compile(_MOVE)
# A small model's reply is begun for it, and stopped a token after the number.
_BEGUN_FOR_IT = re.compile(r"\Ai choose move number ([0-9]+)(?:,| from(?: the list\.?)?)\Z")
_HOW = 'End it with one line, "Move: " and then one move from the list'


def read_reply(reply: str, moves: Mapping[int, str]) -> int:
    """The action that a reply chooses among `moves`, which are listed from 1 in their order.

    After its thinking, a reply must end with a label and a move, or be a move and nothing else.
    Raises an InputError whose message can be shown to the model.
    """
    text = _BEGUN_FOR_IT.sub(r"\1", _plain(_json_as_lines(_after_thinking(reply))))
    bare = _BARE_ANSWER.fullmatch(text)
    answers = [bare] if bare else list(_ANSWER.finditer(text))
    if not answers or answers[-1].end() < len(text):
        raise InputError(f"the reply does not end with a move. {_HOW}")
    actions = set(moves)
    for digits, words in dict.fromkeys(answer.group("number", "words") for answer in answers[::-1]):
        if digits:
            number = int(digits)
            actions &= _listed(list(moves)[max(number - 1, 0) : number], f"number {number}")
        if words:
            actions &= _listed([action for action in moves if _fits(words, moves[action])], words)
    if len(actions) != 1:
        raise InputError(f"the reply can mean several moves. {_HOW}")
    return actions.pop()


def _after_thinking(reply: str) -> str:
    """Nothing, if the thinking was cut off. Its opening mark may have been in the prompt."""
    reply, start, unclosed = reply.strip(), 0, None
    for mark in _THINKING_MARK.finditer(reply):
        kind = (mark[1] or mark[2] or "channel").lower()
        if not _ENDS_THINKING.search(mark[0]):
            unclosed = unclosed or kind
        elif unclosed in (None, kind):
            start, unclosed = mark.end(), None
    return "" if unclosed else reply[start:]


def _json_as_lines(text: str) -> str:
    """In place of a JSON object, a labelled line for each of its keys that names an answer."""
    if not (opening := _JSON_OBJECT.search(text)):
        return text
    try:
        pairs, end = json.JSONDecoder(object_pairs_hook=list).raw_decode(text, opening.end())
    except (ValueError, RecursionError):
        return ""
    lines = [f"move: {value}" for key, value in pairs if re.fullmatch(_NOUN, _plain(key))]
    return "\n".join([text[: opening.start()], *(lines or ["no move"]), text[end:]])


def _plain(text: str) -> str:
    """Lower case, with no markup, single spaces and no empty lines."""
    text = _ANSWER_TAG.sub("\nmove: ", text.translate(_FULL_WIDTH).lower())
    text = _MARKUP.sub(" ", _BREAK.sub("\n", text))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return re.sub(r"\s(?=[.,:!])", "", "\n".join(filter(None, lines)))


def _listed(actions: list[int], said: str) -> set[int]:
    if not actions:
        raise InputError(f'"{said}" is not in the list of legal moves')
    return set(actions)


def _fits(said: str, listed: str) -> bool:
    """A reply may leave out the cards' sources and places, and name the cards in either order."""
    listed = listed.lower()
    if said.startswith("discard") != listed.startswith("discard"):
        return False
    if not all(place.replace(",", "") in listed for place in re.findall(_PLACE, said)):
        return False
    named, taken = (re.findall(rf" {_CARD}", re.sub(_PLACE, "", text)) for text in (said, listed))
    return len(named) == len(taken) and any(
        all(
            as_card(rank) == as_card(listed_rank) and source in ("", listed_source or "hand")
            for (source, rank), (listed_source, listed_rank) in zip(named, order, strict=True)
        )
        for order in permutations(taken)
    )
