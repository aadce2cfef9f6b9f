"""A puzzle: one position, as a question with an exact answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from p13env.game.state import State
from p13env.notation.dialogue import as_prompt
from p13env.notation.prompts import moves_in_words, moves_text, rules_text, table_text
from p13env.notation.replies import read_reply
from p13env.support.errors import InputError, short_repr

PUZZLE_TASKS = ("open3", "open2")
# By level, the number of moves in the shortest win.
LEVELS = {1: range(2, 4), 2: range(4, 11), 3: range(11, 17), 4: range(17, 23), 5: range(23, 53)}
_REQUEST = "This game can still be won. Choose a move after which it still can."


@dataclass(frozen=True)
class Puzzle:
    """A position in which some legal moves keep the win, and at least half of them lose it.

    Get puzzles from `p13env.puzzles`. Send `prompt` to a model, and pass its reply to `grade`.

    Attributes:
        task: "open3" or "open2".
        deal: The number of the deal that the position comes from.
        level: From 1 to 5. The higher it is, the more moves the shortest win takes.
        position: As text. `State.parse(puzzle.position, task=puzzle.task)` gives the game.
        moves: Each legal action's words, in the shuffled order in which the question lists them.
        winning_actions: The actions that keep the win.
        instructions: The rules in words, which are the same for all of a task's puzzles.
        question: The table, and the numbered list of moves.
    """

    __module__ = "p13env"  # the name that a pickle stores

    task: str
    deal: int
    level: int
    position: str = field(repr=False)
    moves: dict[int, str] = field(repr=False, hash=False)
    winning_actions: list[int] = field(repr=False, hash=False)
    instructions: str = field(repr=False)
    question: str = field(repr=False)

    @property
    def prompt(self) -> str:
        """The instructions and the question as one text. For a chat, send the two apart."""
        return as_prompt(self.instructions, self.question)

    def read(self, reply: str | None) -> int | None:
        """Find the action that a reply chooses.

        Args:
            reply: The model's text, or None if it refused to answer.

        Returns:
            One of the keys of `moves`, or None if the reply is no move.

        Raises:
            InputError: If the reply is neither text nor None.
        """
        if reply is None:
            return None
        if not isinstance(reply, str):
            raise InputError(f"a reply is the model's text, not {short_repr(reply)}")
        try:
            return read_reply(reply, self.moves)
        except InputError:
            return None

    def grade(self, reply: str | None) -> float:
        """Score a reply. This needs no solver.

        Args:
            reply: The model's text, or None if it refused to answer.

        Returns:
            1.0 for a move that keeps the win, and 0.0 for any other reply.

        Raises:
            InputError: If the reply is neither text nor None.
        """
        keeps_the_win = self.read(reply) in self.winning_actions
        return 1.0 if keeps_the_win else 0.0


def make_puzzle(
    task: str, deal: int, level: int, position: str, order: Iterable[int], winning: Iterable[int]
) -> Puzzle:
    """Write the question for a position. The arguments' names are the keys of the shipped files.

    Args:
        task: "open3" or "open2".
        deal: The number of the deal that the position comes from.
        level: From 1 to 5.
        position: The position, as `State.parse` reads it.
        order: The legal actions, in the order in which to list them.
        winning: Those of them that keep the win.
    """
    state = State.parse(position, task=task)
    observation = state.observation()
    words_by_action = moves_in_words(observation, state.mask())
    moves = {action: words_by_action[action] for action in order}
    paragraphs = [table_text(observation, state.rules), _REQUEST, moves_text(moves)]
    return Puzzle(
        task=task,
        deal=deal,
        level=level,
        position=position,
        moves=moves,
        winning_actions=list(winning),
        instructions=rules_text(state.rules),
        question="\n\n".join(paragraphs),
    )
