"""Reading the move out of a language model's reply, without ever guessing between two."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

from ..support.errors import InputError
from .cards import as_card

_LONGEST_ENDING = 20_000  # characters. The choice comes last, so no more is read
_LONGEST_MOVE = 300
_SOME_OTHER_ACTION = -1
_THINKING = re.compile(r"\A.*</(?:think|thinking)>|<(?:think|thinking)>.*", re.S | re.I)
_ANSWER_TAG = re.compile(r"\\boxed|<(?:answer|move|action)>")
# Also before each key of a JSON object, and at a chat template's tokens, such as <|im_end|>.
_BREAK = re.compile(r"""</(?:answer|move|action|p)>|<br ?/?>|<\|\w+\|>|,(?= ?["']\w+["'] ?:)""")
_MARKUP = re.compile(r"""</?[a-z]{1,12}>|\\[a-z]*|[*_`~"“”$>{}\[\]()\ufe0f]|\B'|'\B""")

_SOURCE = r"hand|top|pile|pyramid"
# "a" is an ace only where it can be no article.
_AFTER_ACE = r"with|and|or|row|at|in|from|on|onto|to|as|because|since|is|instead|rather"
_RANK = rf"ace|jack|queen|king|1[0-3]|[1-9jqkt]|a(?! (?!(?:{_AFTER_ACE})\b)\w)"
_CARD = (
    rf"\b(?:(?:the|my|an?) )?(?:({_SOURCE})(?:'s)? )?(?:card )?({_RANK})\b"
    rf"(?: (?:from|in|on)(?: the| my)? ({_SOURCE})\b(?: of the pile)?)?"
)
_PLACE = r"row (\d),? card (\d)"
_PLACES = rf"((?:,? (?:(?:at|in|and) )?{_PLACE}){{0,2}})"
_MOVE = re.compile(
    rf"\b(pair|remove|discard) {_CARD}{_PLACES}(?: (?:with|and|\+) {_CARD}{_PLACES})?", re.ASCII
)
_NUMBER = re.compile(r"(?:(?:move|option|number|choice) ?){0,2}#?(\d{1,4})\b(?:[.:,]| -)? ?")
_NAMED_NUMBER = re.compile(
    r"(?:\b(?:move|option|number|choice) #?|#)(\d{1,4})"
    r"(?=$|[.,:;!?]| (?:is|or|and|looks|seems)\b| (?:from|in|on|of)(?:$| the (?:list|legal)))",
    re.M,
)
_ANOTHER = re.compile(rf",? (?:or|and) (?:\d|{_CARD})|, \d| ?/ ?\w")  # "discard 5 or 9"

_NOUN = r"(?:answer|move|action|choice|decision)"
_FINAL_LABEL = re.compile(rf"\bfinal {_NOUN}(?: is)?:?\s")
_BEFORE_NOUN = r"so|therefore|my|your|the|best|optimal|next|chosen|selected|recommended"
_LABEL = re.compile(
    rf"(?:^|[.,!] )(?:(?:{_BEFORE_NOUN}) )*{_NOUN}(?: number)?(?: ?[:=]\s?| - )", re.M
)
_INTENT = re.compile(
    r"\bi(?: will|'ll| would|'d| am going to)? (?:choose|pick|play|select|go with)(?: to)?:? "
    rf"|\b(?:(?:my|best|correct) {_NOUN}|the answer)(?: here)? (?:is|would be)(?: to)?:? "
    r"|\b(?:i will|i'll|let's|so|therefore|thus),? (?=pair|remove|discard)"
)
_POOR = r"bad|worst|wrong|poor|illegal|mistake"
_DOUBT = re.compile(
    rf"(?:\b(?:not|never|avoid|cannot|instead of|rather than|{_POOR})|n't)( \w+){{0,2}}:? $"
)
_DOUBT_AFTER = re.compile(rf" ?(?:is|would be|looks|seems) (?:an? |the )?(?:{_POOR})\b")
_ASIDE = re.compile(r",? (?:because|since|as|which|instead of|rather than)\b.*")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?;]) (?<!^\d\. )(?<!^\d\d\. )", re.M)
_SEVERAL = 'the reply can mean several moves. End it with "Move: " and just one'


class _Parts(NamedTuple):
    """What the words of a move say. A reply may leave out the cards' sources and places."""

    discards: bool
    cards: list[tuple[int, str | None]]  # each one's rank and source
    places: set[tuple[str, str]]


class _Mention(NamedTuple):
    """A move as a reply names it, legal or not."""

    text: str
    actions: frozenset[int]  # the legal moves that it can mean


def read_reply(reply: str, moves: Mapping[int, str]) -> int:
    """The action that a reply chooses among `moves`, which are listed from 1 in their order.

    Raises an InputError whose message can be shown to the model.
    """
    mentions = next(filter(None, _readings(_plain(reply), _Listing(moves))), [])
    if not mentions:
        raise InputError('the reply names no move. End it with "Move: " and one from the list')
    for mention in mentions:
        if not mention.actions:
            raise InputError(f'"{mention.text}" is not in the list of legal moves')
    actions = frozenset.intersection(*(mention.actions for mention in mentions))
    if len(actions) != 1:
        raise InputError(_SEVERAL)
    return next(iter(actions))


def _plain(reply: str) -> str:
    """Lower case, with no thinking, no markup, single spaces and no empty lines."""
    text = unicodedata.normalize("NFKC", _THINKING.sub("", reply)[-_LONGEST_ENDING:])
    text = _ANSWER_TAG.sub("\nfinal answer: ", text.lower().replace("’", "'"))
    text = _MARKUP.sub(" ", _BREAK.sub("\n", text))
    text = "".join(" " if unicodedata.category(c) == "So" else c for c in text)  # suits and emoji
    lines = (" ".join(line.split()).strip("-•#' ") for line in text.splitlines())
    return re.sub(r" (?=[.,:;!?])", "", "\n".join(filter(None, lines)))


def _readings(text: str, listing: "_Listing") -> Iterator[list[_Mention]]:
    """What a reply may have chosen, from the surest sign to the weakest. The first found counts."""
    yield listing.after(_FINAL_LABEL, text)
    yield listing.after(_LABEL, text)
    sentences = [_ASIDE.sub("", sentence) for sentence in _SENTENCE_END.split(text)]
    alone = [listing.alone(sentence) for sentence in sentences]
    ends_a_list = len(alone) > 1 and (alone[-2] or re.search(r"\bor:?$", sentences[-2]))
    if not ends_a_list:
        yield alone[-1]
    yield listing.after(_INTENT, text)
    if not any(alone[1:]) and not re.search(r"\b(?:or|wait|actually|instead)\b", text):
        yield alone[0]
    yield listing.anywhere(text) + [mention for mentions in alone for mention in mentions]


class _Listing:
    """The legal moves, and the ways in which a piece of text can name them."""

    def __init__(self, moves: Mapping[int, str]) -> None:
        self._actions = list(moves)
        self._parts = {
            action: _parts(match)
            for action, words in moves.items()
            if (match := _MOVE.match(_plain(words)))
        }

    def after(self, sign: re.Pattern[str], text: str) -> list[_Mention]:
        """The moves that directly follow a sign, such as "Answer:"."""
        rests = (text[found.end() : found.end() + _LONGEST_MOVE] for found in sign.finditer(text))
        sentences = (_ASIDE.sub("", _SENTENCE_END.split(rest)[0]) for rest in rests)
        return [mention for sentence in sentences for mention in self._opening(sentence)]

    def alone(self, sentence: str) -> list[_Mention]:
        """The move of a sentence that holds nothing else."""
        number = _NUMBER.match(sentence)
        rest = sentence[number.end() if number else 0 :].rstrip(".!;")
        return self._opening(sentence) if not rest or _MOVE.fullmatch(rest) else []

    def anywhere(self, text: str) -> list[_Mention]:
        """Every move that the text names and does not turn down."""
        found = []
        for match in [*_MOVE.finditer(text), *_NAMED_NUMBER.finditer(text)]:
            doubted = _DOUBT.search(text, max(match.start() - 40, 0), match.start())
            if not doubted and not _DOUBT_AFTER.match(text, match.end()):
                found.append(self._worded(match) if match.re is _MOVE else self._numbered(match))
                if _ANOTHER.match(text, match.end()):
                    found.append(_Mention("another", frozenset([_SOME_OTHER_ACTION])))
        return found

    def _opening(self, sentence: str) -> list[_Mention]:
        """The moves of a sentence that begins with one: in words, as a number, or both."""
        number = _NUMBER.match(sentence)
        if not number:
            return self.anywhere(sentence) if _MOVE.match(sentence) else []
        rest = sentence[number.end() :].rstrip(".!;")
        explained = number[0].endswith((". ", ": ", "- ")) and rest[:1].isalpha()
        if rest and not explained and not _MOVE.match(rest):
            return []
        return [self._numbered(number), *self.anywhere(rest)]

    def _numbered(self, match: re.Match[str]) -> _Mention:
        number = int(match[1])
        return _Mention(f"number {number}", frozenset(self._actions[max(number - 1, 0) : number]))

    def _worded(self, match: re.Match[str]) -> _Mention:
        said = _parts(match)
        fitting = [action for action, listed in self._parts.items() if _fits(said, listed)]
        return _Mention(match[0], frozenset(fitting))


def _parts(match: re.Match[str]) -> _Parts:
    cards = []
    for before, name, behind in re.findall(_CARD, re.sub(_PLACE, "", match[0].partition(" ")[2])):
        if card := as_card(name):
            cards.append((card.rank, (before or behind).replace("pile", "top") or None))
    return _Parts(match[1] == "discard", cards, set(re.findall(_PLACE, match[0])))


def _fits(said: _Parts, listed: _Parts) -> bool:
    if said.discards != listed.discards or len(said.cards) != len(listed.cards):
        return False
    in_pyramid = sum(source == "pyramid" for _, source in listed.cards)
    if len(said.places) > in_pyramid or (listed.places and not said.places <= listed.places):
        return False
    return any(
        all(
            rank == listed_rank and source in (None, listed_source or "hand")
            for (rank, source), (listed_rank, listed_source) in zip(said.cards, order, strict=True)
        )
        for order in permutations(listed.cards)
    )
