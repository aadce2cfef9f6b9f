"""Typed moves, and the dialogue with a language model."""

from p13env.notation.cards import clean
from p13env.notation.dialogue import (
    INSPECT_BUDGETS,
    INSPECT_LOG_FORMAT,
    RETRIES,
    Dialogue,
    as_chat,
    as_prompt,
    check_retries,
)
from p13env.notation.moves import parse_move

__all__ = [
    "INSPECT_BUDGETS",
    "INSPECT_LOG_FORMAT",
    "RETRIES",
    "Dialogue",
    "as_chat",
    "as_prompt",
    "check_retries",
    "clean",
    "parse_move",
]
