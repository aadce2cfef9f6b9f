"""One game's questions to a language model, and its replies, whoever makes the calls."""

import numpy as np

from p13env.notation.prompts import moves_in_words, position_text, ranks_text, rules_text
from p13env.notation.replies import read_reply
from p13env.plain.variant import Rules
from p13env.plain.view import decode
from p13env.support.errors import InputError, check_integer

RETRIES = 2  # by default, how often a question is asked again after a reply that is no move
_MAX_RETRIES = 20
# The version of a game's sample in Inspect's log, which `p13 evaluate` reads.
INSPECT_LOG_FORMAT = 1
# The kinds of Inspect's limits that only a model's replies use up, so that a game which meets one
# is lost. An outage uses up the limits on time too, so those leave a game unfinished.
INSPECT_BUDGETS = ("token", "cost", "turn", "message", "context")


def check_retries(retries: int) -> int:
    """Return a number of retries as an int, or raise InputError if it is out of range."""
    return check_integer("retries", retries, 0, _MAX_RETRIES)


def as_chat(instructions: str, question: str) -> list[dict[str, str]]:
    """Make a chat of a system message and a user's message."""
    return [{"role": "system", "content": instructions}, {"role": "user", "content": question}]


def as_prompt(instructions: str, question: str) -> str:
    """Make one prompt, for a model that takes plain text."""
    return f"{instructions}\n\n{question}"


class Dialogue:
    """Writes the questions of one game, and reads their replies.

    Call `question`, send it to the model with `instructions`, and hand the reply to `read`. Repeat
    that until `read` gives an action or `failure` is set. The model is not shown earlier messages,
    so under a sight that hides the past, each question lists the turns so far.

    Args:
        rules: The rules of the game.
        retries: How often a move is asked for again after a reply that is no move.

    Attributes:
        instructions: The rules in words, and how to answer.
        failure: None, or why the game is lost once a move's retries are used up.
    """

    def __init__(self, rules: Rules, retries: int) -> None:
        self.instructions = rules_text(rules)
        self.failure: str | None = None
        self._rules = rules
        self._max_attempts = 1 + retries
        self._past_turns: list[str] = []
        self._complaints: list[str] = []  # one for each failed attempt at the current move

    @property
    def move(self) -> int:
        """The number of the move that is being asked for, counted from 1."""
        return len(self._past_turns) + 1

    def question(self, observation: np.ndarray, mask: np.ndarray) -> str:
        """Write the question for a position. After a failed attempt, it says what was wrong."""
        paragraphs = []
        if self._rules.sight == "top" and self._past_turns:
            paragraphs.append("\n".join(["The game so far:", *self._past_turns]))
        paragraphs.append(position_text(observation, mask, self._rules))
        if self._complaints:
            paragraphs.append(self._complaints[-1])
        return "\n\n".join(paragraphs)

    def read(self, reply: str, observation: np.ndarray, mask: np.ndarray) -> int | None:
        """Read the reply to a position's question. Return its action, or None if it is no move."""
        moves = moves_in_words(observation, mask)
        try:
            action = read_reply(reply, moves)
        except InputError as error:
            self.reject(str(error))
            return None
        self._note_turn(observation, moves[action])
        self._complaints.clear()
        self.failure = None
        return action

    def reject(self, reason: str) -> None:
        """Count a reply as no move. The next question gives the reason, if a retry is left."""
        attempt = len(self._complaints) + 1
        if attempt == self._max_attempts:
            noun = "reply" if attempt == 1 else "replies"
            self.failure = f"gave no move in {attempt} {noun}"
            self._complaints.clear()
        else:
            complaint = f"Your reply {attempt} of {self._max_attempts} was no move: {reason}."
            self._complaints.append(complaint)

    def _note_turn(self, observation: np.ndarray, move_words: str) -> None:
        """Add what the player saw and played to the list of past turns."""
        view = decode(observation)
        self._past_turns.append(
            f"Turn {self.move}: with {ranks_text(view.pile)} on top of the pile and "
            f"{ranks_text(view.hand)} in hand, you played: {move_words}"
        )
