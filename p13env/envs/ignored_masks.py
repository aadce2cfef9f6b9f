"""A warning for a policy that ignores its action mask.

By default a masked action changes nothing, so a deterministic policy that chooses one will repeat
it until the time limit. The watches here notice such repeats, and warn once for each environment.
"""

import warnings

import numpy as np

_REPEATS_BEFORE_WARNING = 10
_NO_ACTION = -1


class GameWatch:
    """Counts the repeats of a masked action in one game.

    Attributes:
        repeats: how often the last masked action has come in a row. The environment sets it to 0 at
            each legal action, which saves a call in every step.
    """

    def __init__(self) -> None:
        self.repeats = 0
        self._action = _NO_ACTION
        self._warned = False

    def note_masked(self, action: int) -> None:
        """Count a masked action. Call this from the environment's own `step`."""
        if action == self._action:
            self.repeats += 1
        else:
            self.repeats = 1
        self._action = action
        if self.repeats == _REPEATS_BEFORE_WARNING and not self._warned:
            self._warned = True
            _warn(action, stacklevel=4)  # the caller of the environment's `step`


class BatchWatch:
    """Counts the repeats of a masked action in each game of a batch."""

    def __init__(self) -> None:
        # The last step's actions and each game's repeats, or None if that step had no masked one.
        self._last: tuple[np.ndarray, np.ndarray] | None = None
        self._warned = False

    def note(self, actions: np.ndarray, masked: np.ndarray) -> None:
        """Count the masked actions of one step. Call this from the batch's own `step`.

        Args:
            actions: each game's action, of shape (n,).
            masked: whether each of them was masked, as bools of shape (n,).
        """
        # Searching an array's bytes for a value is several times as fast as `any`.
        if self._warned or 1 not in masked.tobytes():
            self._last = None
            return

        repeats = masked.astype(np.uint8)
        if self._last is not None:
            last_actions, last_repeats = self._last
            is_repeat = masked & (actions == last_actions)
            repeats += last_repeats * is_repeat  # as a mask: the other games start again
        self._last = (actions.copy(), repeats)

        if _REPEATS_BEFORE_WARNING in repeats.tobytes():
            self._warned = True
            repeated_action = int(actions[repeats.argmax()])
            _warn(repeated_action, stacklevel=5)  # the caller of the vector environment's `step`


def _warn(action: int, stacklevel: int) -> None:
    """Tell the user that the mask is being ignored, and how to use it."""
    warnings.warn(
        f"The masked action {action} came {_REPEATS_BEFORE_WARNING} times in a row, so the mask is "
        'not being used. Choose among info["action_mask"]; with MaskablePPO, pass '
        "action_masks=env.unwrapped.action_masks() to predict().",
        stacklevel=stacklevel,
    )
