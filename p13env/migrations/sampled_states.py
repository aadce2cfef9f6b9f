"""Opening the states that release 0.2.0 pickled after sampling them from a batch of observations.

It stored their decks with a 0 in the place of each card that had been drawn or removed before the
sample. Until they were stepped, it also stored action 0 as their last move.
"""

from p13env.engine.layout import DECK_SIZE, NO_ACTION, PYRAMID_SIZE
from p13env.plain.cards import NO_CARD
from p13env.plain.position import Position
from p13env.plain.variant import Rules


def upgrade_sampled_position(position: Position, rules: Rules) -> None:
    """Complete such a position in place, and leave any other as it is.

    Args:
        position: a stored position that has passed `Position.check_fields`.
        rules: the rules that were stored with it.
    """
    is_solo_sample = rules.players == 1 and not position.dealt
    if not is_solo_sample or len(position.cards) != DECK_SIZE:
        return
    # Every game has drawn the pile's first card and a hand, so a sample lacks at least those.
    first_drawn = position.cards[PYRAMID_SIZE : PYRAMID_SIZE + 1 + rules.hand_size]
    if any(card != NO_CARD for card in first_drawn):
        return

    position.complete_deck()
    if position.last_rank == NO_CARD:
        position.last_action = NO_ACTION
