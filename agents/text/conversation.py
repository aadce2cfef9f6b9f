"""Asking a language model for the moves of one game, without paying twice for any reply."""

import numpy as np

from p13agents.core.calls import CallLog, Question
from p13agents.core.faults import NoMoveError
from p13agents.text.calling import ModelCaller
from p13env.toolkit.notation import Dialogue, as_chat, as_prompt


class Conversation:
    """One seat's questions to a model in one game.

    Args:
        dialogue: What writes the questions, reads the replies, and counts those that are no move.
        caller: What makes the calls to the model.
        log: The calls so far, to which the new ones are added. A question that it already holds a
            reply to is not asked again.
        game: The game's number in the log.
        seat: The seat that the model plays.
    """

    def __init__(
        self, dialogue: Dialogue, caller: ModelCaller, log: CallLog, game: int, seat: int
    ) -> None:
        self._dialogue = dialogue
        self._caller = caller
        self._log = log
        self._game = game
        self._seat = seat

    def ask_for_move(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Ask until a reply names a legal move, and return its action.

        Raises:
            NoMoveError: If the retries are used up, or a reply is not text. The game is lost.
            UnfinishedError: If the model cannot be called any more. The game has no result.
        """
        while True:
            action = self._ask_once(observation, mask)
            if action is not None:
                return action
            if self._dialogue.failure:
                raise NoMoveError(self._dialogue.failure)

    def _ask_once(self, observation: np.ndarray, mask: np.ndarray) -> int | None:
        """Get one reply, from the log or the model, and return its action if it names one."""
        dialogue = self._dialogue
        position_text = dialogue.question(observation, mask)
        prompt = as_prompt(dialogue.instructions, position_text)
        question = Question(game=self._game, seat=self._seat, move=dialogue.move, prompt=prompt)

        # A batch in which another agent raises is played again, and so repeats its questions.
        reply = self._log.replies.get(question)
        if reply is not None:
            return dialogue.read(reply, observation, mask)

        reply = self._log.take_stored_reply(question)
        is_new = reply is None
        if reply is None:
            reply = self._caller.get_reply(question, as_chat(dialogue.instructions, position_text))
        action = dialogue.read(reply, observation, mask)
        self._log.add(question, reply, accepted=action is not None, is_new=is_new)
        return action
