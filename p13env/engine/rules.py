"""The rules: which moves are legal, what a move does, and when a game ends.

`layout` defines the terms and numbers the actions. Sets of ranks, lanes and actions are integers
with one bit for each member. The legal moves are found at every step, so that code has no branches:
it shifts or multiplies by a condition, which counts as 0 or 1.
"""

from p13env.engine.bits import has_bit, wide
from p13env.engine.game import (
    Game,
    cards_in_hands,
    draw,
    put_on_pile,
    stock_size,
    take_from_hand,
    take_from_lane,
    take_top,
    top_rank,
)
from p13env.engine.jit import kernel, subroutine
from p13env.engine.layout import (
    DISCARD,
    FIRST_LANE,
    GOAL_ALL,
    GOAL_PYRAMID,
    GOAL_STANDARD,
    HAND_KING,
    HAND_LANE,
    HAND_TOP,
    HIGHEST_LOW_RANK,
    KIND_OF,
    KING,
    LANE_KING,
    LANE_LANE,
    LANES,
    LAST_LANE,
    MEAN_PYRAMID_SCORE,
    MIRRORED_SIX,
    PAIRS_TOUCHING,
    REMOVALS,
    TOP_KING,
    TOP_LANE,
)

_ACE = 1
_SEVEN = 7
_SIX_RANKS = 0b111111


@kernel
def partner_ranks(ranks: int) -> int:
    """Return the set of ranks that add up to 13 with one of these."""
    ace_to_six = (ranks >> _ACE) & _SIX_RANKS
    seven_to_queen = (ranks >> _SEVEN) & _SIX_RANKS
    high_partners = wide(MIRRORED_SIX[ace_to_six]) << _SEVEN
    low_partners = wide(MIRRORED_SIX[seven_to_queen]) << _ACE
    return high_partners | low_partners


@kernel
def update_pyramid_moves(game: Game) -> None:
    """Find the removals within the pyramid, which change only when its free cards do."""
    free_lanes = game["free_lanes"]
    lane_pairs = 0
    for low_rank in range(1, HIGHEST_LOW_RANK + 1):
        pairs_with_low = PAIRS_TOUCHING[free_lanes[low_rank]]
        pairs_with_high = PAIRS_TOUCHING[free_lanes[KING - low_rank]]
        lane_pairs |= wide(pairs_with_low & pairs_with_high)
    king_lanes = wide(free_lanes[KING])
    game["pyramid_moves"] = (lane_pairs << LANE_LANE) | (king_lanes << LANE_KING)


@kernel
def moves_with(game: Game, held_ranks: int) -> int:
    """Return the set of actions that are open to a player who holds this set of ranks."""
    top = top_rank(game)
    wanted_ranks = partner_ranks(held_ranks)

    lanes_for_hand = 0
    for lane in range(LANES):
        pairs_with_hand = (wanted_ranks >> wide(game["free"][lane])) & 1
        lanes_for_hand |= pairs_with_hand << lane

    top_has_partners = 0 < top < KING
    lanes_for_top = wide(game["free_lanes"][KING - top]) * top_has_partners
    top_pairs_with_hand = (wanted_ranks >> top) & 1
    holds_king = held_ranks >> KING
    top_is_king = top == KING
    discards = held_ranks >> _ACE  # the first discard is the ace's

    return (
        (lanes_for_hand << HAND_LANE)
        | (lanes_for_top << TOP_LANE)
        | wide(game["pyramid_moves"])
        | (top_pairs_with_hand << HAND_TOP)
        | (holds_king << HAND_KING)
        | (top_is_king << TOP_KING)
        | (discards << DISCARD)
    )


@kernel
def is_legal(game: Game, action: int) -> bool:
    """Return whether the seat to move may play an action, which must be from 0 to 57."""
    return has_bit(wide(game["legal"]), action)


@kernel
def removal_in_reach(game: Game) -> bool:
    """Return whether a removal is legal with all hands pooled, or two hand cards are partners.

    Two hand cards cannot pair, but one of them can be discarded and then meet the other.
    """
    ranks = game["hand_ranks"]
    pooled = wide(ranks[0] | ranks[1] | ranks[2] | ranks[3])
    hand_pairs = pooled & partner_ranks(pooled)
    removals = moves_with(game, pooled) & REMOVALS
    return (hand_pairs | removals) != 0


@kernel
def find_winners(game: Game) -> int:
    """Return the set of seats that have won, given that the pyramid is clear."""
    goal = game["goal"]
    if goal != GOAL_PYRAMID and stock_size(game):
        return 0
    if goal == GOAL_ALL and (game["pile_size"] or cards_in_hands(game)):
        return 0

    everyone = (1 << wide(game["players"])) - 1
    if goal != GOAL_STANDARD:
        return everyone if game["cooperative"] else 1 << wide(game["last_seat"])

    empty_handed = 0
    for seat in range(game["players"]):
        if game["hands"][seat] == 0:
            empty_handed |= 1 << seat
    if game["cooperative"] and empty_handed != everyone:
        return 0
    return empty_handed


@kernel
def pass_turn(game: Game) -> None:
    """Give the turn to the next seat."""
    following = wide(game["seat"]) + 1
    game["seat"] = following if following < game["players"] else 0


@kernel
def moves_of_seat(game: Game) -> int:
    """Return the set of actions that are open to the seat to move."""
    return moves_with(game, wide(game["hand_ranks"][game["seat"]]))


@kernel
def settle(game: Game) -> None:
    """Find the moves of the seat to move, or that the game is over."""
    legal = moves_of_seat(game)
    game["legal"] = legal
    # `&` and `|`, unlike `and` and `or`, leave a single branch, which is rarely taken.
    may_be_stuck = (stock_size(game) == 0) & ((legal & REMOVALS) == 0)
    is_cleared = game["cards_left"] == 0
    if may_be_stuck | is_cleared:
        check_the_end(game)


@subroutine
def check_the_end(game: Game) -> None:
    """End a game that is won or stuck. Otherwise, skip the seats that have no move."""
    if game["cards_left"] == 0:
        game["winners"] = find_winners(game)
    is_over = game["winners"] != 0 or (stock_size(game) == 0 and not removal_in_reach(game))
    if is_over:
        game["legal"] = 0
        return
    # Once round at most: in a game rebuilt from one seat's view, nobody may have a move.
    for _ in range(game["players"]):
        if game["legal"]:
            return
        pass_turn(game)  # this seat has no cards, and nothing to remove on the table
        game["legal"] = moves_of_seat(game)


@kernel
def play(game: Game, action: int) -> None:
    """Make a legal move."""
    seat = wide(game["seat"])
    kind = wide(KIND_OF[action])
    lane = wide(FIRST_LANE[action])
    rank = KING  # of the first card that the move names
    if kind == DISCARD:
        rank = action - DISCARD + 1
        put_on_pile(game, spend(game, seat, rank))
        pass_turn(game)
    elif kind == HAND_LANE:
        rank = KING - take_from_lane(game, lane)
        spend(game, seat, rank)
    elif kind == TOP_LANE:
        rank = take_top(game)
        take_from_lane(game, lane)
    elif kind == LANE_LANE:
        rank = take_from_lane(game, lane)
        take_from_lane(game, wide(LAST_LANE[action]))
    elif kind == LANE_KING:
        take_from_lane(game, lane)
    elif kind == HAND_TOP:
        rank = KING - take_top(game)
        spend(game, seat, rank)
    elif kind == HAND_KING:
        spend(game, seat, KING)
    elif kind == TOP_KING:
        take_top(game)

    took_from_pyramid = kind <= LANE_KING
    if took_from_pyramid:
        update_pyramid_moves(game)
    game["last_action"] = action
    game["last_seat"] = seat
    game["last_rank"] = rank
    settle(game)


@kernel
def spend(game: Game, seat: int, rank: int) -> int:
    """Take a card of this rank from a hand, which refills at once. Return the card."""
    card = take_from_hand(game, seat, rank)
    draw(game, seat)
    return card


@kernel
def forfeit(game: Game) -> None:
    """End a game where it stands."""
    game["legal"] = 0


@kernel
def solo_reward(game: Game, score_before: int, counts_points: bool) -> float:
    """Return the reward of the move that has just been made.

    Args:
        game: The game after the move.
        score_before: The game's score before the move.
        counts_points: Whether the ranks that leave the pyramid are paid for. A win always pays 1.
    """
    points = 0
    if counts_points:
        points = score_before - wide(game["score"])
    win_reward = 1 if game["winners"] else 0
    return points / MEAN_PYRAMID_SCORE + win_reward
