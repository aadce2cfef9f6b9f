"""The rules: which moves are legal, what a move does, and when a game ends."""

from p13env.engine.bits import wide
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


@kernel
def partner_ranks(ranks: int) -> int:
    """The set of ranks that add up to 13 with one of these."""
    ace_to_six, seven_to_queen = (ranks >> 1) & 63, (ranks >> 7) & 63
    return (wide(MIRRORED_SIX[ace_to_six]) << 7) | (wide(MIRRORED_SIX[seven_to_queen]) << 1)


@kernel
def note_pyramid_moves(game: Game) -> None:
    """The removals within the pyramid, which change only when its free cards do."""
    free_lanes = game["free_lanes"]
    lane_pairs = 0
    for low in range(1, 7):
        lane_pairs |= wide(PAIRS_TOUCHING[free_lanes[low]] & PAIRS_TOUCHING[free_lanes[KING - low]])
    game["pyramid_moves"] = (lane_pairs << LANE_LANE) | (wide(free_lanes[KING]) << LANE_KING)


@kernel
def moves_with(game: Game, held: int) -> int:
    """The set of actions open to a player who holds this set of ranks."""
    top = top_rank(game)
    wanted_ranks = partner_ranks(held)
    lanes_for_hand = 0
    for lane in range(LANES):
        lanes_for_hand |= ((wanted_ranks >> wide(game["free"][lane])) & 1) << lane
    lanes_for_top = wide(game["free_lanes"][KING - top]) * (0 < top < KING)

    return (
        (lanes_for_hand << HAND_LANE)
        | (lanes_for_top << TOP_LANE)
        | wide(game["pyramid_moves"])
        | (((wanted_ranks >> top) & 1) << HAND_TOP)
        | ((held >> KING) << HAND_KING)
        | ((top == KING) << TOP_KING)
        | ((held >> 1) << DISCARD)
    )


@kernel
def is_legal(game: Game, action: int) -> bool:
    return ((wide(game["legal"]) >> action) & 1) == 1


@kernel
def removal_in_reach(game: Game) -> bool:
    """With all hands pooled, a removal is legal, or two hand cards could meet on the pile."""
    ranks = game["hand_ranks"]
    pooled = wide(ranks[0] | ranks[1] | ranks[2] | ranks[3])
    hand_pairs = pooled & partner_ranks(pooled)
    return (hand_pairs | (moves_with(game, pooled) & REMOVALS)) != 0


@kernel
def find_winners(game: Game) -> int:
    """The set of seats that have won, given that the pyramid is clear."""
    goal = game["goal"]
    if goal != GOAL_PYRAMID and stock_size(game):
        return 0
    if goal == GOAL_ALL and (game["pile_size"] or cards_in_hands(game)):
        return 0
    everyone = (1 << wide(game["players"])) - 1
    if goal != GOAL_STANDARD:
        return everyone if game["cooperative"] else 1 << wide(game["last_seat"])
    out = 0
    for seat in range(game["players"]):
        if game["hands"][seat] == 0:
            out |= 1 << seat
    return 0 if game["cooperative"] and out != everyone else out


@kernel
def pass_turn(game: Game) -> None:
    following = wide(game["seat"]) + 1
    game["seat"] = following if following < game["players"] else 0


@kernel
def moves_of_seat(game: Game) -> int:
    return moves_with(game, wide(game["hand_ranks"][game["seat"]]))


@kernel
def settle(game: Game) -> None:
    """Find the moves of the seat to move, or that the game is over."""
    legal = game["legal"] = moves_of_seat(game)
    may_be_stuck = (stock_size(game) == 0) & ((legal & REMOVALS) == 0)
    if may_be_stuck | (game["cards_left"] == 0):
        check_the_end(game)


@subroutine
def check_the_end(game: Game) -> None:
    if game["cards_left"] == 0:
        game["winners"] = find_winners(game)
    if game["winners"] or (stock_size(game) == 0 and not removal_in_reach(game)):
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
    seat, kind, lane = wide(game["seat"]), wide(KIND_OF[action]), wide(FIRST_LANE[action])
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
    if takes_from_pyramid(kind):
        note_pyramid_moves(game)
    game["last_action"], game["last_seat"], game["last_rank"] = action, seat, rank
    settle(game)


@kernel
def takes_from_pyramid(kind: int) -> bool:
    return kind <= LANE_KING


@kernel
def spend(game: Game, seat: int, rank: int) -> int:
    """Take a card from a hand, which refills at once."""
    card = take_from_hand(game, seat, rank)
    draw(game, seat)
    return card


@kernel
def forfeit(game: Game) -> None:
    game["legal"] = 0


@kernel
def solo_reward(game: Game, score_before: int, counts_points: bool) -> float:
    """The reward of the move that has just been made."""
    points = (score_before - wide(game["score"])) * counts_points
    return points / MEAN_PYRAMID_SCORE + (game["winners"] != 0)
