"""One warning for a policy that ignores its mask, and so repeats an action that does nothing."""

import warnings

import numpy as np

_REPEATS_BEFORE_WARNING = 10


class GameWatch:
    """For one game, which sets `repeats` to 0 at each legal action."""

    def __init__(self) -> None:
        self.repeats = 0
        self._action = -1
        self._warned = False

    def note_masked(self, action: int) -> None:
        self.repeats = self.repeats + 1 if action == self._action else 1
        self._action = action
        if self.repeats == _REPEATS_BEFORE_WARNING and not self._warned:
            self._warned = True
            _warn(action, stacklevel=4)


class BatchWatch:
    def __init__(self) -> None:
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # each game's action and repeats
        self._warned = False

    def note(self, actions: np.ndarray, masked: np.ndarray) -> None:
        if self._warned or 1 not in masked.tobytes():  # several times as fast as `any`
            self._last = None
            return
        repeats = masked.astype(np.uint8)
        if self._last is not None:
            repeats += self._last[1] * (masked & (actions == self._last[0]))
        self._last = actions.copy(), repeats
        if _REPEATS_BEFORE_WARNING in repeats.tobytes():
            self._warned = True
            _warn(int(actions[repeats.argmax()]), stacklevel=5)


def _warn(action: int, stacklevel: int) -> None:
    warnings.warn(
        f"The masked action {action} came {_REPEATS_BEFORE_WARNING} times in a row, so the mask is "
        'not being used. Choose among info["action_mask"]; with MaskablePPO, pass '
        "action_masks=env.unwrapped.action_masks() to predict().",
        stacklevel=stacklevel,
    )
