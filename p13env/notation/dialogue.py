"""One game's questions to a language model, and its replies, whoever makes the calls."""

import numpy as np

from p13env.notation.prompts import moves_in_words, position_text, rules_text
from p13env.notation.replies import read_reply
from p13env.plain.cards import RANK_NAMES
from p13env.plain.variant import Rules
from p13env.plain.view import decode
from p13env.support.errors import InputError, check_integer

RETRIES = 2
INSPECT_LOG_FORMAT = 1  # of a game's sample in Inspect's log, which `p13 evaluate` reads


def check_retries(retries: int) -> int:
    return check_integer("retries", retries, 0, 20)


def as_chat(instructions: str, question: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": instructions}, {"role": "user", "content": question}]


def as_prompt(instructions: str, question: str) -> str:
    return f"{instructions}\n\n{question}"


class Dialogue:
    """Each question stands alone, so where the sight hides the past, it has that too."""

    def __init__(self, rules: Rules, retries: int) -> None:
        self.instructions = rules_text(rules)
        self.failure: str | None = None  # once the retries are used up, which loses the game
        self._rules, self._tries = rules, 1 + retries
        self._turns, self._complaints = list[str](), list[str]()

    @property
    def move(self) -> int:
        """The one that is being asked for, counted from 1."""
        return len(self._turns) + 1

    def question(self, observation: np.ndarray, mask: np.ndarray) -> str:
        parts = [position_text(observation, mask, self._rules), *self._complaints[-1:]]
        if self._rules.sight == "top" and self._turns:
            parts.insert(0, "\n".join(["The game so far:", *self._turns]))
        return "\n\n".join(parts)

    def read(self, reply: str, observation: np.ndarray, mask: np.ndarray) -> int | None:
        """The reply's action. If it has none, the next question says what was wrong."""
        moves = moves_in_words(observation, mask)
        try:
            action = read_reply(reply, moves)
        except InputError as error:
            attempt, tries = len(self._complaints) + 1, self._tries
            self._complaints.append(f"Your reply {attempt} of {tries} was no move: {error}.")
            if attempt == tries:
                self.failure = f"gave no move in {tries} {'reply' if tries == 1 else 'replies'}"
                self._complaints.clear()
            return None
        self._turns.append(f"Turn {self.move}: {_in_sight(observation)}: {moves[action]}")
        self.failure, self._complaints = None, []
        return action


def _in_sight(observation: np.ndarray) -> str:
    view = decode(observation)
    top, hand = (" ".join(RANK_NAMES[r] for r in part) or "none" for part in (view.pile, view.hand))
    return f"with {top} on top of the pile and {hand} in hand, you played"
