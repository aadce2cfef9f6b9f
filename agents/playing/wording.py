"""Sentences that the terminal and the browser both show."""

from p13env import Rules
from p13env.toolkit.game import deck_shape, is_rung

GOAL_TEXTS = {
    "standard": "You win when the pyramid, the stock and your hand are empty.",
    "pyramid": "You win by clearing the pyramid.",
    "all": "You win by removing the last of all 52 cards.",
}


def describe_deck(rules: Rules) -> str:
    """Say which cards a rung of the ladder is played with. The full deck needs no words."""
    if not is_rung(rules.start):
        return ""
    deck = deck_shape(rules.start)
    lowest, *_, highest = deck.ranks
    return f"This deck has only the {deck.size} cards that count {lowest} to {highest}."


def as_sentence(message: str) -> str:
    """Give an error's message a capital letter and a full stop."""
    return f"{message[0].upper()}{message[1:].removesuffix('.')}."
