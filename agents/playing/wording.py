"""Sentences that the terminal and the browser both show."""

GOAL_TEXTS = {
    "standard": "You win when the pyramid, the stock and your hand are empty.",
    "pyramid": "You win by clearing the pyramid.",
    "all": "You win by removing the last of all 52 cards.",
}


def as_sentence(message: str) -> str:
    """Give an error's message a capital letter and a full stop."""
    return f"{message[0].upper()}{message[1:].removesuffix('.')}."
