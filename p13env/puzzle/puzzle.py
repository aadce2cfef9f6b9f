"""One position, as a question with an exact answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from p13env.game.state import State
from p13env.notation.dialogue import as_prompt
from p13env.notation.prompts import listing, moves_in_words, rules_text, table_text
from p13env.notation.replies import read_reply
from p13env.support.errors import InputError, short_repr

PUZZLE_TASKS = ("open3", "open2")
# The number of moves in the shortest win.
LEVELS = {1: range(2, 4), 2: range(4, 11), 3: range(11, 17), 4: range(17, 23), 5: range(23, 53)}
_ASKING = "This game can still be won. Choose a move after which it still can."


@dataclass(frozen=True)
class Puzzle:
    """A position in which some legal moves keep the win, and at least half of them lose it."""

    __module__ = "p13env"

    task: str
    deal: int  # the number of the deal that it comes from
    level: int
    position: str = field(repr=False)  # as `State.parse` reads it
    moves: dict[int, str] = field(repr=False, hash=False)  # each action's words, in listed order
    winning_actions: list[int] = field(repr=False, hash=False)
    instructions: str = field(repr=False)  # the rules, which are the same for a task's puzzles
    question: str = field(repr=False)

    @property
    def prompt(self) -> str:
        return as_prompt(self.instructions, self.question)

    def read(self, reply: str | None) -> int | None:
        """The action that a reply chooses, or None if it is no move. A refusal may be None."""
        if not isinstance(reply, str | None):
            raise InputError(f"a reply is the model's text, not {short_repr(reply)}")
        try:
            return read_reply(reply or "", self.moves)
        except InputError:
            return None

    def grade(self, reply: str | None) -> float:
        """1.0 for a move that keeps the win, and 0.0 for any other reply."""
        return float(self.read(reply) in self.winning_actions)


def posed(
    task: str, deal: int, level: int, position: str, order: Iterable[int], winning: Iterable[int]
) -> Puzzle:
    """`order` has the legal actions as they are to be listed."""
    state = State.parse(position, task=task)
    words = moves_in_words(state.observation(), state.mask())
    moves = {action: words[action] for action in order}
    question = "\n\n".join([table_text(state.observation(), state.rules), _ASKING, listing(moves)])
    rules = rules_text(state.rules)
    return Puzzle(task, deal, level, position, moves, list(winning), rules, question)
