"""A position as a person types it from the table."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from p13env.engine.layout import DECK_SIZE, KING, LANES, PYRAMID_SIZE, SLOT_PLACES
from p13env.notation.cards import Card, as_card, clean, is_title, read_cards, split_words
from p13env.plain.cards import RANK_NAMES, RANKS, count_in_words, unpaired_ranks
from p13env.plain.position import Position
from p13env.plain.variant import Rules
from p13env.plain.view import PlayerView
from p13env.support.errors import InputError, prefix_errors, short_repr
from p13env.support.files import numbered_lines

_HEADINGS = {
    spelling: name
    for name, others in {
        "pyramid": ("金字塔",),
        "discard": ("discards", "pile", "discard pile", "弃牌", "弃牌堆"),
        "hand": ("手牌",),
        "removed": ("已移除",),
        "stock": ("draws", "牌堆"),
    }.items()
    for spelling in (name, *others)
}
_HEADING = re.compile(
    r"""[\s"',;]*({})(?:\s*:|(?=[\s"',;]|$))""".format("|".join(sorted(_HEADINGS, reverse=True))),
    re.IGNORECASE,
)
_DEALING_ORDER = ("pyramid", "discard", "hand", "stock")
_NOTHING = {"none", "empty", "-", ".", "—", "–"}


@dataclass
class _Section:
    line: int
    rows: list[tuple[int, list[Card]]] = field(default_factory=list)

    @property
    def cards(self) -> list[Card]:
        return [card for _, cards in self.rows for card in cards]

    @property
    def ranks(self) -> list[int]:
        return [card.rank for card in self.cards]


def parse_position(text: str, rules: Rules) -> tuple[Position, bool]:
    """The position, and whether its stock's order is known. If not, the stock is sorted."""
    if rules.players > 1:
        raise InputError("a typed position is a solo game's: at a table, give a deal")
    sections = _read_sections(text, takes_stock=rules.sight == "open")
    for name in ("pyramid", "discard", "hand"):
        if name not in sections:
            raise InputError(
                f'there is no "{name}:" line. A position has "pyramid:", "discard:", "hand:" and, '
                'once cards have gone, "removed:"'
            )
    slots = _read_pyramid(sections["pyramid"])
    counts = _count_cards(sections)
    removed = sections.get("removed", _Section(sections["pyramid"].line))
    with prefix_errors(f"line {removed.line}"):
        _check_removed(removed.ranks, gone=slots.count(0))
    pile, hand = sections["discard"].ranks, sections["hand"].ranks
    stock = [rank for rank in RANKS for _ in range(4 - counts[rank])]
    if "stock" in sections:
        if stock:
            missing = " and ".join(count_in_words(n, rank) for rank, n in Counter(stock).items())
            raise InputError(
                f"line {sections['stock'].line}: the position lacks {missing}: "
                "list every card that is still to be drawn, and every one that was removed"
            )
        stock = sections["stock"].ranks
    with prefix_errors(f"line {sections['hand'].line}"):
        position = Position.of_ranks(slots, pile, [hand], stock)
        _keep_typed_suits(position, sections)
        position.check(rules)
    return position, "stock" in sections or len(set(stock)) < 2


def typed_position(view: PlayerView) -> str:
    """The text that `parse_position` reads back, from a solo view with nothing buried unseen."""
    left = Counter(sum(view.pyramid, view.pile + view.hand + view.unseen))
    removed = [rank for rank in RANKS for _ in range(4 - left[rank])]
    parts = {"discard": view.pile, "hand": view.hand, "removed": removed}
    if view.stock:
        parts["stock"] = view.stock

    def names(ranks: Iterable[int]) -> str:
        return " ".join(RANK_NAMES[rank] for rank in ranks) or "none"

    lines = (f"{heading}: {names(ranks)}" for heading, ranks in parts.items())
    return "\n".join(["pyramid:", *map(names, view.pyramid), *lines])


def _read_sections(text: str, takes_stock: bool) -> dict[str, _Section]:
    sections: dict[str, _Section] = {}
    name = ""
    for number, raw in numbered_lines(text):
        line = clean(raw)
        with prefix_errors(f"line {number}"):
            heading = _HEADING.match(line)
            if heading and _HEADINGS[heading[1].lower()] == "stock" and not takes_stock:
                heading = None
            after = split_words(line[heading.end() :]) if heading else []
            is_prose = not sections and ":" not in line and after and not as_card(after[0])
            if heading and not is_prose:
                name = _HEADINGS[heading[1].lower()]
                if name in sections:
                    raise InputError(f'"{name}:" comes twice: a file holds one position')
                sections[name], line = _Section(number), line[heading.end() :]
            words = split_words(line)
            if not words or (not sections and is_title(words)):
                continue
            if not sections:
                raise InputError('these cards have no heading: put "pyramid:" above them')
            if ":" in line:
                raise InputError(
                    f"{short_repr(line.partition(':')[0].strip())} is no heading: use pyramid, "
                    "discard, hand or removed. The stock is all the rest, and only an open one "
                    '(--task open3, say) has a "stock:" line'
                )
            if name == "pyramid" or len(words) > 1 or words[0].lower() not in _NOTHING:
                sections[name].rows.append((number, read_cards(words, gaps=name == "pyramid")))
    return sections


def _read_pyramid(section: _Section) -> list[int]:
    lines = [number for number, cards in section.rows for _ in cards]
    if len(section.rows) != 1 or len(lines) != PYRAMID_SIZE:  # one line may hold all of it
        for row, (number, cards) in enumerate(section.rows[:LANES], 1):
            if len(cards) != row:
                raise InputError(
                    f"line {number}: row {row} of the pyramid has {len(cards)} cards, not {row}; "
                    "write . for a card that is gone"
                )
        if len(section.rows) != LANES:
            raise InputError(
                f"line {section.line}: the pyramid has {len(section.rows)} rows, not {LANES}; "
                "write . for a card that is gone"
            )
    slots = section.ranks
    for slot, (row, lane) in enumerate(SLOT_PLACES):
        beneath = [slot - row - 1] * (lane > 0) + [slot - row] * (lane < row)
        if slots[slot] and not all(slots[other] for other in beneath):
            raise InputError(
                f"line {lines[slot]}: card {lane + 1} of row {row + 1} lies on nothing: "
                "a card that it covers is marked as gone"
            )
    return slots


def _count_cards(sections: dict[str, _Section]) -> Counter[int]:
    counts: Counter[int] = Counter()
    for section in sections.values():
        for number, cards in section.rows:
            counts.update(card.rank for card in cards if card.rank)
            for rank, count in counts.items():
                if count > 4:
                    raise InputError(
                        f"line {number}: this makes {count_in_words(count, rank)}; a deck has four"
                    )
    return counts


def _check_removed(ranks: list[int], gone: int) -> None:
    counts = Counter(ranks)
    for low in unpaired_ranks(counts):
        raise InputError(
            f"the removed cards do not pair up: {count_in_words(counts[low], low)} but "
            f"{count_in_words(counts[KING - low], KING - low)}; one is missing or mistyped"
        )
    if len(ranks) < gone:
        raise InputError(
            f'{gone} cards are gone from the pyramid, but "removed:" lists {len(ranks)}: '
            "list every card that has left the game"
        )


def _keep_typed_suits(position: Position, sections: dict[str, _Section]) -> None:
    """Swap suits within ranks, so that the cards on the table are the ones that were typed."""
    typed = [card for name in _DEALING_ORDER if name in sections for card in sections[name].cards]
    outside = DECK_SIZE - position.stock_size - len(position.pile) - len(position.hands[0])
    places = [*range(PYRAMID_SIZE), *range(outside, DECK_SIZE)]
    cards = position.cards
    for place, card in zip(places, typed, strict=False):
        if card.suit is not None:
            other = cards.index(card.rank * 4 + card.suit)
            cards[place], cards[other] = cards[other], cards[place]
    held = cards[outside : DECK_SIZE - position.stock_size]
    position.pile, position.hands = held[: len(position.pile)], [held[len(position.pile) :]]
