import contextlib
import csv
import tracemalloc
from itertools import pairwise
from pathlib import Path

import pytest
from helpers import DATA, POSITION, position
from hypothesis import given, settings
from hypothesis import strategies as st

import p13env
from p13env import Deal, InputError
from p13env.game.deal import read_deals
from p13env.game.state import scene_of
from p13env.notation.decks import parse_decks
from p13env.notation.moves import parse_move
from p13env.plain.cards import card_name
from p13env.support.files import decode_text

DEAL = Deal.from_seed(1)
CAUSES = {
    "five-queens.txt": "line 1: the deal has five queens and three kings",
    "short.txt": "line 1: the deal has 51 cards, not 52: one 6 is missing",
    "typo.txt": "line 1: 'X' is not a card",
    "empty.txt": "there is no deal",
}


@pytest.mark.parametrize(
    "row", list(csv.reader((DATA / "typed/answers.csv").read_text("utf-8").splitlines()))[1:]
)
def test_typed_deals(row):
    name, result, ranks = row
    if result == "deal":
        assert [str(deal) for deal in read_deals(DATA / "typed" / name)] == [ranks]
    else:
        with pytest.raises(InputError, match=CAUSES[name]):
            read_deals(DATA / "typed" / name)


@pytest.mark.parametrize(
    "separator", [" ", "\t", ", ", ";", "/", "，", "；", "／", "、", "\u3000", "\n"]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "gb18030"])
def test_separators_and_encodings(separator, encoding):
    text = f"Game 7 of 9\r\n\r\n{str(DEAL).replace(' ', separator)}  # 好\r\n"
    assert Deal.parse(decode_text(text.encode(encoding)).text) == DEAL


def test_labels_headers_and_loose_suits():
    header = ",".join(map(str, range(1, 53)))
    loose = " ".join(f"{name} ♠\ufe0f" for name in str(DEAL).split())
    assert list(
        map(Deal._from_cards, parse_decks(f"```\n{header}\ndeal 1: {DEAL}\n{loose}\n```"))
    ) == [DEAL, DEAL]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(f"#REF!{str(DEAL)[2:]}\n{DEAL}", "line 1: '#REF!' is not a card"),
     (f"{DEAL}\nnotes\n{DEAL}", "line 2: 'notes' is not a card"), (f"{DEAL} 5\n{DEAL}", "53 cards"),
     (f"{DEAL}\n{DEAL}", "the text has 2"), ("1 " * 6000, "over 10,000 characters")],
)  # fmt: skip
def test_faulty_deals(text, cause):
    with pytest.raises(InputError, match=cause):
        Deal.parse(text)


def test_unspaced_deals_and_several_pyramids():
    rows = list(csv.reader((DATA / "typed/layouts.csv").read_text("utf-8").splitlines()))[1:]
    names = dict.fromkeys(name for name, _ in rows)
    assert rows == [[n, str(deal)] for n in names for deal in read_deals(DATA / "typed" / n)]


CARDS = [card_name(card) for card in DEAL._cards]
LETTERS = [card.replace("10", "T").translate(str.maketrans("♠♥♦♣", "shdc")) for card in CARDS]
PYRAMID = "\n".join("".join(LETTERS[a:b]) for a, b in pairwise([0, 1, 3, 6, 10, 15, 21, 28, 52]))


@pytest.mark.parametrize(
    "text",
    ["".join(CARDS), "".join(LETTERS).upper(), "".join(card[::-1] for card in LETTERS),
     "".join(card[0] for card in LETTERS), str(DEAL).replace(" ", ""), PYRAMID, f"7: {DEAL}",
     f"Deal #7: {DEAL}", f"Game 2\n{PYRAMID}\n-----", str(DEAL).replace(" ", "\n")],
)  # fmt: skip
def test_each_layout_reads_alone_and_among_others(text):
    assert Deal.parse(text) == DEAL
    assert list(map(Deal._from_cards, parse_decks(f"{text}\n{DEAL}\n{text}\n{text}"))) == [DEAL] * 4


@pytest.mark.parametrize(
    "first",
    ["".join(LETTERS)[:-1], "x" + "".join(LETTERS), "-".join(LETTERS), f"{''.join(LETTERS)}: won",
     " of spades ".join(str(DEAL).split()), " ".join(f"{rank}x" for rank in DEAL.ranks),
     " ".join(str(card - 4) for card in DEAL._cards), "".join(map(str, DEAL.ranks)),
     "".join(chr(0x1F0A0 + 16 * (card & 3) + (card >> 2)) for card in DEAL._cards)],
)  # fmt: skip
def test_a_line_that_may_be_a_deal_is_never_skipped(first):
    with pytest.raises(InputError, match="line 1"):
        parse_decks(f"{first}\n{DEAL}")


@pytest.mark.parametrize("column", ["card{}", "c{}", "Card {}", "{}"])
def test_a_header_of_52_columns_is_skipped(column):
    assert Deal.parse(",".join(map(column.format, range(1, 53))) + f"\n{DEAL}") == DEAL


@pytest.mark.parametrize("column", ["card{}", "Card {}", "{}", "c_{:02}"])
def test_columns_that_are_out_of_order_are_refused(column):
    names = sorted(map(column.format, range(1, 53)), reverse="02" in column)
    with pytest.raises(InputError, match="line 1"):
        Deal.parse(",".join(names) + f"\n{DEAL}")


def test_a_commented_header_and_labels_are_checked_for_order_too():
    def layouts(names):
        yield f"# {','.join(names)}\n{DEAL}"
        yield "\n".join(map("{}: {}".format, names, str(DEAL).split()))

    names = [f"card{number}" for number in range(1, 53)]
    assert [Deal.parse(text) for text in layouts(names)] == [DEAL, DEAL]
    assert Deal.parse(f"# {' '.join(map(str, DEAL.ranks))}\n{DEAL}") == DEAL
    for text in layouts(sorted(names)):
        with pytest.raises(InputError, match="'card2' comes after 'card19'"):
            Deal.parse(text)


def test_named_parts_must_be_in_dealing_order():
    cards = str(DEAL).split()
    parts = {"pyramid": cards[:28], "pile": cards[28:29], "hand": cards[29:34], "stock": cards[34:]}

    def layouts(names):
        row = ",".join(card for name in names for card in parts[name])
        yield "\n".join(f"{name}: {' '.join(parts[name])}" for name in names)
        yield "\n".join(f"{name}:\n{' '.join(parts[name])}" for name in names)
        yield f"{','.join(names)}\n{row}"
        yield (
            ",".join(f"{name}_{n}" for name in names for n in range(len(parts[name]))) + f"\n{row}"
        )

    for text in layouts(list(parts)):
        assert Deal.parse(text) == DEAL
    assert len(parse_decks(f"{next(layouts(list(parts)))}\n" * 2)) == 2
    for names in (sorted(parts), ["pyramid", "hand", "pile", "stock"]):
        for text in layouts(names):
            with pytest.raises(InputError, match='"pile" comes after "hand"'):
                Deal.parse(text)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(" ".join(CARDS), encoding) for encoding in ("utf-8", "gb18030", "utf-16-le", "utf-32")]
    + [("\xa0".join(LETTERS), "cp1252"), (POSITION.replace(".", "–"), "cp1252"),
       (POSITION.replace(".", "–"), "gbk"), (POSITION.replace(" ", "\xa0"), "cp1252"),
       ("steps\xa0=\xa0100\n", "cp1252"), ('init = "José/é"', "utf-8"), ("", "utf-8")],
)  # fmt: skip
def test_no_encoding_is_taken_for_another(text, encoding):
    assert decode_text(text.encode(encoding)).text == text


def test_blank_lines_are_counted_and_take_no_memory():
    text = "\n \r\n\r " * 10**6 + "5 X"
    tracemalloc.start()
    with pytest.raises(InputError, match="line 3000002"):
        parse_decks(f"{DEAL}\n{text}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * len(text)


@pytest.mark.parametrize(("encoding", "bytes_a_character"), [("utf-8", 4), ("gb18030", 4.1)])
def test_a_long_file_is_decoded_once_for_each_encoding_that_fits(encoding, bytes_a_character):
    text = "# 好\n" + "\n" * 10**6 + " ".join(CARDS)
    data = text.encode(encoding)
    decode_text("好".encode(encoding))  # loads the library
    tracemalloc.start()
    assert decode_text(data).text == text
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bytes_a_character * len(text)


def test_unreadable_files():
    with Path("huge").open("wb") as file:
        file.truncate(2**28 + 1)
    Path("binary").write_bytes(bytes(range(256)) + bytes(9))
    for name, cause in [
        ("huge", "limit"),
        ("binary", "not a text file"),
        (".", "folder"),
        ("x", "no such"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_deals(name)


def seen(text):
    return p13env.decode(p13env.State.parse(text).observation())


def test_a_position_in_other_spellings():
    view = seen(POSITION)
    assert (view.free, view.pile, len(view.unseen)) == ((0, 5, 11, 0, 12, 12, 1), (9,), 18)
    for old, new in [
        (".", "-"),
        (" ", ","),
        (":", "："),
        ("hand", "HAND"),
        ("10", "t"),
        ("\n", "\r\n"),
        ("pyramid:", "My game\n\nPyramid"),
        (": ", ";"),
        ("discard: ", "pile:\n"),
    ]:
        assert seen(POSITION.replace(old, new)) == view


def test_typed_suits_stay_on_their_cards():
    text = str(p13env.State.parse(POSITION.replace("hand: 10 J", "hand: 10s J♦")))
    assert "10♠ J♦" in text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("hand: 10", "hand: Q", "line 10: this makes five queens"),
        (" 9 A J 8 8 5", " 9 . J 8 8 5", "line 8: card 2 of row 7 lies on nothing"),
        ("removed: 10 3", "removed: 10 4", "line 11: the removed cards do not pair up"),
        ("removed: 10 3", "", '2 cards are gone from the pyramid, but "removed:" lists 0'),
        ("    2 K 6", "    2 K", "line 4: row 3 of the pyramid has 2 cards"),
        ("5 3 4", "5 3", "line 10: the hand holds 4 cards"),
        ("discard: 9", "discard:", "the stock has 19 cards"),
        ("discard: 9\n", "", 'no "discard:" line'),
        ("removed", "stock", "line 11: 'stock' is no heading"),
        ("4 3", "4 Z", "line 3: 'Z' is not a card"),
    ],
)
def test_faulty_positions(old, new, cause):
    with pytest.raises(InputError, match=cause):
        seen(POSITION.replace(old, new))


def typed(text):
    state = position(hand="5 K 6 7", pile="8", free="8 9 4")
    legal = p13env.legal_moves(state.observation(), state.mask())
    return [str(move) for move in parse_move(text, scene_of(state), legal)]


def test_typed_moves():
    assert typed("4+9") == typed("９，４") == ["pair pyramid 9 with pyramid 4"]
    assert typed("k") == typed("13") == ["remove hand K"]
    assert typed("d K") == ["discard K"] and typed("6") == typed("discard 6") == ["discard 6"]
    assert len(typed("5 8")) == 2
    assert typed("5 top 8") == typed("pair hand 5 with top 8") == ["pair hand 5 with top 8"]
    for text, cause in [
        ("6 7", "two hand cards"),
        ("5 9", "14, not 13"),
        ("d 2", "no 2"),
        ("A Q", "no A"),
    ]:
        with pytest.raises(InputError, match=cause):
            typed(text)


@settings(max_examples=500)
@given(
    st.sampled_from([(POSITION, seen), (str(DEAL), Deal.parse), ("5 top 8", typed)]),
    st.lists(
        st.tuples(
            st.integers(0, 160),
            st.integers(0, 4),
            st.text("AK1057.-:#\n♠h ,", max_size=3) | st.text(max_size=3),
        ),
        max_size=3,
    ),
    st.binary(max_size=2),
)
def test_no_text_gives_anything_but_a_result_or_a_message(sample, edits, ending):
    text, read = sample
    for place, length, insert in edits:
        text = text[:place] + insert + text[place + length :]
    with contextlib.suppress(InputError):
        assert read(decode_text(text.encode() + ending).text)
