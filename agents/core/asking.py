"""Asking a policy for its moves, and checking that they are legal.

An agent may answer with anything at all, so nothing that it returns reaches the engine unchecked.
"""

from typing import Any

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.faults import NoMoveError, describe_error
from p13agents.core.policy import Answers, BatchContext, Policy, Turn, agent_rng, one_per_game
from p13env import InputError, State
from p13env.toolkit.game import as_action
from p13env.toolkit.layout import ACTIONS


def ask(policy: Policy, turn: Turn) -> tuple[np.ndarray, dict[int, BaseException]]:
    """Ask a policy for a move in each game of a turn.

    An exception that the policy raises for the turn as a whole is passed on.

    Returns:
        An action for each row of the turn, and by row the errors of the games that got no legal
        action. The actions in those rows must not be played.
    """
    count = len(turn.games)
    # The agent gets a copy of the masks, since the originals are needed to check its answers.
    answers = policy(turn._replace(masks=turn.masks.copy()))
    answers = one_per_game(answers, count)
    if _is_array_of_legal_actions(answers, turn.masks):
        return np.asarray(answers), {}

    actions = np.zeros(count, np.int64)
    errors: dict[int, BaseException] = {}
    for row, answer in enumerate(answers):
        if isinstance(answer, BaseException):
            errors[row] = answer
            continue
        try:
            action = as_action(answer)
        except Exception as cause:
            errors[row] = _not_an_action_error(answer, cause)
            continue
        actions[row] = action
        if not turn.masks[row, action]:
            errors[row] = NoMoveError(f"played the masked action {action}")
    return actions, errors


def ask_or_raise(policy: Policy, turn: Turn, name: str) -> np.ndarray:
    """Return a legal action for each game of a turn, where play cannot go on without one.

    Raises:
        InputError: If the agent fails in any game. The message begins with its `name`.
    """
    try:
        actions, errors = ask(policy, turn)
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} {describe_error(error)}") from error
    if errors:
        first_error = errors[min(errors)]
        raise InputError(f"{name} {describe_error(first_error)}") from first_error
    return actions


class Player:
    """An agent in a single game that other code runs, such as a game in the terminal.

    The agent's game begins at whichever position it is first shown.

    Args:
        agent: The agent that chooses the moves.
        name: What error messages call it.
        seat: The seat that it plays.
    """

    def __init__(self, agent: Agent, name: str, seat: int = 0) -> None:
        def rng_for_game(game: int) -> np.random.Generator:
            return agent_rng(0, game, seat)

        self._policy = agent.start(BatchContext(count=1, rng=rng_for_game, seat=seat))
        self._is_tracked = agent.tracked
        self._name = name
        self._is_first_move = True

    def move(self, state: State) -> int:
        """Return the agent's action in this position.

        Raises:
            InputError: If the agent gives no legal action.
        """
        if self._is_tracked:
            # The game may be under way, so the tracker is told what it would have remembered.
            observation = state.observation(sight="standard")
        else:
            observation = state.seat_observation()
        turn = Turn(
            games=np.zeros(1, np.int64),
            observations=observation[None],
            masks=state.mask()[None],
            are_new=np.array([self._is_first_move]),
        )
        self._is_first_move = False
        (action,) = ask_or_raise(self._policy, turn, self._name)
        return int(action)


def _is_array_of_legal_actions(answers: Answers, masks: np.ndarray) -> bool:
    """Check a whole turn's answers at once, which is much faster than row by row."""
    if not isinstance(answers, np.ndarray):
        return False
    count = len(masks)
    is_one_integer_a_game = answers.shape == (count,) and answers.dtype.kind in "iu"
    if not is_one_integer_a_game:
        return False
    are_in_range = answers.min() >= 0 and answers.max() < ACTIONS
    if not are_in_range:
        return False
    return bool(masks[np.arange(count), answers].all())


def _not_an_action_error(answer: Any, cause: Exception) -> NoMoveError:
    """Return the error for an answer that is not an action."""
    # The message is made public, so any answer that could hold text is named only by its type.
    is_safe_to_show = isinstance(answer, int | np.integer | None)
    description = answer if is_safe_to_show else type(answer).__name__
    error = NoMoveError(f"returned {description}, which is not an action")
    error.__cause__ = cause
    return error
