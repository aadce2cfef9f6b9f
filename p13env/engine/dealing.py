"""Laying cards out on the table: starting a game from a deck, or from a position.

A deck is dealt in order: 28 cards to the pyramid, one to the pile, and then each seat's hand. The
rest is the stock. A *late deck* starts in mid-game, and marks the cards that are gone or on the
pile. A rung of the ladder is dealt as one too, in which all the ranks that it lacks are gone. The
*indexes* are the fields of a game's record that follow from its position.
"""

from p13env.engine.bits import has_bit, wide
from p13env.engine.card_sets import rank_of
from p13env.engine.game import (
    RANK_TABLE_SIZE,
    Game,
    draw,
    put_in_hand,
    put_on_pile,
    update_free_card,
)
from p13env.engine.jit import kernel, subroutine
from p13env.engine.layout import (
    DECK,
    DECK_SIZE,
    GONE,
    LANE_OF_SLOT,
    LANES,
    LOWEST_SLOT,
    MAX_SEATS,
    NO_ACTION,
    ON_THE_PILE,
    PYRAMID_SIZE,
)
from p13env.engine.rules import settle, update_pyramid_moves
from p13env.engine.shuffling import is_late_deck


@subroutine
def deal(game: Game) -> None:
    """Start a game from the deck in `game["cards"]`, under the rule options that it holds."""
    for lane in range(LANES):
        game["heights"][lane] = LANES - lane
    game["pile"][0] = game["cards"][PYRAMID_SIZE]
    pile_size = 1
    game["next_card"] = PYRAMID_SIZE + 1
    game["dealt"] = 1
    if game["missing_ranks"]:
        _mark_missing_ranks(game)
        _apply_marks(game)
    elif is_late_deck(game["cards"]):
        pile_size = _apply_marks(game)
        game["dealt"] = 0

    _index_table(game, pile_size)
    for seat in range(game["players"]):
        for _ in range(game["hand_size"]):
            draw(game, seat)

    game["seat"] = 0
    game["last_action"] = NO_ACTION
    game["last_seat"] = 0
    game["last_rank"] = 0
    settle(game)


@subroutine
def resume(game: Game) -> None:
    """Rebuild every index of a game of which only the position has been filled in."""
    # A copy, since indexing empties the hands. It is a tuple because kernels cannot allocate.
    hands = (game["hands"][0], game["hands"][1], game["hands"][2], game["hands"][3])
    _index_table(game, wide(game["pile_size"]))
    for seat in range(MAX_SEATS):
        for card in DECK:
            if has_bit(wide(hands[seat]), wide(card)):
                put_in_hand(game, seat, wide(card))
    settle(game)


@subroutine
def _mark_missing_ranks(game: Game) -> None:
    """Turn a deck into the late deck that deals only the game's ranks, in their present order."""
    cards = game["cards"]
    missing_ranks = wide(game["missing_ranks"])
    pyramid_size = PYRAMID_SIZE - wide(game["missing_slots"])

    # Close up the cards that are dealt.
    n_dealt = 0
    for place in range(DECK_SIZE):
        if not has_bit(missing_ranks, rank_of(cards[place])):
            cards[n_dealt] = cards[place]
            n_dealt += 1

    # Those after the pyramid's move to the deck's end, and the missing cards fill the gap.
    n_missing = DECK_SIZE - n_dealt
    for place in range(n_dealt - 1, pyramid_size - 1, -1):
        cards[place + n_missing] = cards[place]
    place = pyramid_size
    for card in DECK:
        if has_bit(missing_ranks, rank_of(wide(card))):
            cards[place] = card + GONE
            place += 1
    cards[place] += ON_THE_PILE


@subroutine
def _apply_marks(game: Game) -> int:
    """Take the marks off a late deck, and set the lanes' heights, the pile and the next card.

    Returns:
        The number of cards on the pile.
    """
    cards = game["cards"]
    pile_size = 0
    for place in range(DECK_SIZE):
        marked_card = wide(cards[place])
        if marked_card < GONE:
            continue  # it has no mark
        cards[place] = marked_card % GONE
        if place < PYRAMID_SIZE:
            game["heights"][LANE_OF_SLOT[place]] -= 1
        else:
            game["next_card"] = place + 1
            game["pile"][pile_size] = cards[place]  # the next overwrites it, unless it is counted
            if marked_card >= ON_THE_PILE:
                pile_size += 1
    return pile_size


@kernel
def _index_table(game: Game, pile_size: int) -> None:
    """Index the pyramid, the stock and the first `pile_size` pile cards, and empty the hands."""
    for rank in range(RANK_TABLE_SIZE):
        game["pyramid_slots"][rank] = 0
        game["pile_places"][rank] = 0
        game["free_lanes"][rank] = 0
    for seat in range(MAX_SEATS):
        game["hands"][seat] = 0
        game["hand_ranks"][seat] = 0
    game["winners"] = 0

    # The pyramid.
    score = 0
    cards_left = 0
    for lane in range(LANES):
        for height in range(1, wide(game["heights"][lane]) + 1):
            slot = wide(LOWEST_SLOT[lane, height])
            rank = rank_of(game["cards"][slot])
            game["pyramid_slots"][rank] |= 1 << slot
            score += rank
            cards_left += 1
        update_free_card(game, lane)
    update_pyramid_moves(game)
    game["score"] = score
    game["cards_left"] = cards_left

    # The stock.
    in_stock = 0
    for place in range(wide(game["next_card"]), DECK_SIZE):
        in_stock |= 1 << wide(game["cards"][place])
    game["in_stock"] = in_stock

    # The pile. Each card is put back where it already lies, which indexes it.
    game["pile_size"] = 0
    for place in range(pile_size):
        put_on_pile(game, game["pile"][place])
