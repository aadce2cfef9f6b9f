"""The relations between cards, along which the rank network passes its messages.

Every node of the graph sends one message for each relation, and receives one sum of messages for
each. Both are numbered `node * N_RELATIONS + relation`. If card a is OVER card b, then b receives
in its sum for OVER the message that a sends for UNDER. Since each relation has its converse in the
list, passing messages is a symmetric operation, and gradients can travel along the same edges.

`places.py` defines places, draws and partners. Every set is an integer with a bit for each member.

Stored weights depend on the relations and their order. To change them, add an architecture.
"""

import numpy as np

from p13agents.ppo.rank_network.places import (
    ALL_RANKS,
    NO_DRAW,
    NO_PLACE,
    PLACES_BENEATH,
    PLACES_ON,
    PLACES_OVER,
    PLACES_UNDER,
    PYRAMID,
    bits_below,
    node_at,
    only,
    without_lowest_bit,
)
from p13env.toolkit.compiled import kernel, lowest_bit, wide
from p13env.toolkit.layout import KING, PILE_COLUMN

# Each relation says what the sender of a message is to its receiver.
GAME = 0  # a card's game, or a game's card
MAY_PAIR = 1  # a partner, with both in the pyramid and neither over the other
PARTNER_ELSEWHERE = 2  # a partner, with at least one of the two outside the pyramid
SAME_RANK = 3
OVER = 4  # it covers the receiver, directly or not
UNDER = 5
DIRECTLY_OVER = 6
DIRECTLY_UNDER = 7
N_RELATIONS = 8

_CONVERSE = np.array(
    [GAME, MAY_PAIR, PARTNER_ELSEWHERE, SAME_RANK, UNDER, OVER, DIRECTLY_UNDER, DIRECTLY_OVER],
    np.uint8,
)
_NEARBY_DRAWS = 4  # a card in the stock counts as over this many of those that follow it


@kernel
def related_places(relation: int, place: int, rank: int, places_by_rank: np.ndarray) -> int:
    """Return the places of the cards that stand in a relation to one card.

    Args:
        relation: any relation but GAME.
        place: the card's place, or NO_PLACE if it is in the stock.
        rank: the card's rank.
        places_by_rank: the places of each rank's cards.
    """
    occupied = wide(places_by_rank[ALL_RANKS])
    partners = wide(places_by_rank[KING - rank])
    is_in_pyramid = 0 <= place < PILE_COLUMN
    if relation == PARTNER_ELSEWHERE:
        return (partners & ~PYRAMID) if is_in_pyramid else partners
    if relation == SAME_RANK:
        return wide(places_by_rank[rank]) & ~only(place)
    if place == NO_PLACE:
        return 0
    if relation == MAY_PAIR:
        in_line = wide(PLACES_OVER[place]) | wide(PLACES_UNDER[place])
        return (partners & PYRAMID & ~in_line) if is_in_pyramid else 0
    if relation == OVER:
        return occupied & wide(PLACES_OVER[place])
    if relation == UNDER:
        return occupied & wide(PLACES_UNDER[place])
    if relation == DIRECTLY_OVER:
        return occupied & wide(PLACES_ON[place])
    return occupied & wide(PLACES_BENEATH[place])


@kernel
def related_draws(relation: int, draw: int, rank: int, draws_by_rank: np.ndarray) -> int:
    """Return the draws of the cards in an open stock that stand in a relation to one card.

    The stock counts as a heap of cards, with the next draw on top.

    Args:
        relation: any relation but GAME.
        draw: the card's draw, or NO_DRAW if it is not in the stock.
        rank: the card's rank.
        draws_by_rank: the draws of each rank's cards.
    """
    if relation == PARTNER_ELSEWHERE:
        return wide(draws_by_rank[KING - rank])
    if relation == SAME_RANK:
        return wide(draws_by_rank[rank]) & ~only(draw)
    if relation == MAY_PAIR or draw == NO_DRAW:
        return 0

    stock = wide(draws_by_rank[ALL_RANKS])
    reach = _NEARBY_DRAWS if relation in (OVER, UNDER) else 1
    window = bits_below(reach)
    if relation in (OVER, DIRECTLY_OVER):
        just_before = (window << draw) >> reach
        return stock & just_before
    just_after = window << (draw + 1)
    return stock & just_after


@kernel
def add_edges(
    relation: int, related: int, occupied: int, first_node: int, senders: np.ndarray, n_edges: int
) -> int:
    """Append to `senders` the message of each related card, and return the new number of edges.

    Args:
        relation: what those cards are to the receiver.
        related: their places, or their draws.
        occupied: all the places, or all the draws, that hold a card.
        first_node: the node of the first card in `occupied`.
        senders: the graph's list of edges.
        n_edges: how many edges that list holds so far.
    """
    while related:
        sender = node_at(lowest_bit(related), occupied, first_node)
        related = without_lowest_bit(related)
        senders[n_edges] = sender * N_RELATIONS + wide(_CONVERSE[relation])
        n_edges += 1
    return n_edges
