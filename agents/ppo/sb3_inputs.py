"""What an SB3 model was fed while it trained, so that it is played on the same or not at all.

A model keeps the last observations that it saw, in a file too. If these are the game's own, nothing
changed them on the way. Of what may have changed them, `VecNormalize` and frame stacks can be
repeated from a live environment.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from p13agents.core.about import TrainingRecord
from p13agents.support.sights import options_shown
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.wrappers import TopOnly

SIZES = (OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE)
_SAMPLES = 16
_KEEP_THE_NUMBERS = (
    TopOnly, wrappers.FlattenObservation, wrappers.ReshapeObservation, wrappers.DtypeObservation,
)  # fmt: skip
# What these give can look like the game's own observations.
_MIX_UP_STEPS = (wrappers.DelayObservation, wrappers.MaxAndSkipObservation)

_AS_A_FUNCTION = "or wrap its predict in an agent of your own (see the page on agents)"
NORMALISED = (
    "was trained under VecNormalize, and its statistics are not at hand. Read them with "
    'stats = VecNormalize.load("vecnormalize.pkl", env), load the model, and pass '
    "p13agents.from_sb3(model, stats.normalize_obs)"
)
STACKED = (
    "was trained on stacked frames, and does not say how they were stacked. Make its environment "
    "again, with the same VecFrameStack or FrameStackObservation, and pass the model as "
    f"ALGORITHM.load(path, env) gives it; {_AS_A_FUNCTION}"
)
CHANGED = (
    "was trained on observations that a wrapper changed, such as NormalizeObservation. Load the "
    "model, and pass p13agents.from_sb3(model, transform), where transform does the same to a "
    f"batch of observations, with the statistics of the training; {_AS_A_FUNCTION}"
)
_RENUMBERED = (
    "was trained behind a wrapper that may change its actions. If legal actions keep their "
    f"numbers, pass p13agents.from_sb3(model, lambda observations: observations); {_AS_A_FUNCTION}"
)


class UnknownInputsError(Exception):
    """Its message goes on from the model's name, and says how to have the model played."""


@dataclass
class Inputs:
    size: int = OBSERVATION_SIZE  # of the game's observation
    options: dict[str, Any] = field(default_factory=dict)  # those of its rules that are known
    normaliser: VecNormalize | None = None
    frames: int = 1
    padding: np.ndarray | None = None  # the frames before a game's first; None repeats that one

    @property
    def normalises_stacks(self) -> bool:
        shape = self.normaliser and self.normaliser.observation_space.shape
        return self.frames > 1 and math.prod(shape or ()) > self.size


def check_file(shape: list[int], in_bounds: bool, seen: Any, normalised: bool) -> Inputs:
    """For a model with no environment, which last saw the batch `seen`, if that is known."""
    size, frames = _size_and_frames(tuple(shape))
    if frames > 1:
        raise UnknownInputsError(STACKED)
    if seen is None and (normalised or not in_bounds or len(shape) > 1):
        raise UnknownInputsError(NORMALISED if normalised else CHANGED)
    return Inputs(size, _options_in(seen, size, frames, NORMALISED if normalised else CHANGED))


def check_model(model: Any, space: spaces.Space, statistics: VecNormalize | None) -> Inputs:
    """For a live model, or a bare policy. `statistics` stand in for its own `VecNormalize`."""
    env = getattr(model, "env", None) or getattr(model, "_vec_normalize_env", None)
    layers = list(_layers(env))
    if any(isinstance(layer, gymnasium.ActionWrapper) for layer in layers):
        raise UnknownInputsError(_RENUMBERED)
    if any(isinstance(layer, _MIX_UP_STEPS) for layer in layers):
        raise UnknownInputsError(CHANGED)
    key, box = _observation_part(space)
    size, frames = _size_and_frames(box.shape)
    inputs = Inputs(size, frames=frames)
    if inputs.frames > 1:
        inputs.padding = _padding(layers, inputs.size, is_dict=key is not None)

    seen = getattr(model, "_last_obs", None)
    normalised = getattr(model, "_last_original_obs", None) is not None
    normalisers = [layer for layer in layers if isinstance(layer, VecNormalize)]
    if len(normalisers) > 1 and statistics is None:
        raise UnknownInputsError(CHANGED)
    if normaliser := statistics or next(iter(normalisers), None):
        is_trained = getattr(model, "num_timesteps", 0) > 0
        if statistics is None and is_trained and _is_new(normaliser):
            raise UnknownInputsError(NORMALISED)
        if normaliser.norm_obs:
            inputs.normaliser, seen = normaliser, vars(normaliser).get("old_obs")
        normalised = False
    if seen is None and normalised:
        raise UnknownInputsError(NORMALISED)
    if seen is None and not _looks_unchanged(box, layers, inputs.frames):
        raise UnknownInputsError(CHANGED)
    frames = 1 if inputs.normaliser and not inputs.normalises_stacks else inputs.frames
    seen = seen[key] if isinstance(seen, dict) else seen
    inputs.options = _options_in(seen, inputs.size, frames, NORMALISED if normalised else CHANGED)
    # Our spaces carry their rules. A model's own is of its first game, and the others of its last.
    noted = [model, box, *(getattr(layer, "observation_space", None) for layer in layers[::-1])]
    recorded = {k: v for part in noted for k, v in getattr(part, "p13_rules", {}).items()}
    inputs.options = recorded | inputs.options
    return inputs


def counted_training(model: Mapping[str, Any]) -> TrainingRecord | None:
    """What a model's attributes, live or in its file, tell of its training."""
    if not (steps := int(model.get("num_timesteps") or 0)):
        return None
    rollout = int(model.get("n_steps") or 1) * int(model.get("n_envs") or 1)
    seed = model.get("seed")
    run = f"begun at {model.get('start_time')}" if seed is None else f"seed {seed}"
    return TrainingRecord(steps, rollout, "count", run=run)


def _layers(env: Any) -> Iterator[Any]:
    """Every wrapper in this process, the outermost first."""
    while env is not None:
        yield env
        parts = vars(env)
        env = parts.get("venv") or parts.get("env") or parts.get("envs", [None])[0]


def _observation_part(space: spaces.Space) -> tuple[str | None, Any]:
    """The key and the space of the observation, which a `Dict` may hold beside the mask."""
    parts = dict(space.items()) if isinstance(space, spaces.Dict) else {None: space}
    others = [(key, part) for key, part in parts.items() if part.shape != (ACTIONS,)]
    if len(others) != 1 or not others[0][1].shape:
        raise UnknownInputsError(CHANGED)
    return others[0]


def _size_and_frames(shape: tuple[int, ...]) -> tuple[int, int]:
    for size in SIZES:
        frames, rest = divmod(math.prod(shape), size)
        if frames and not rest:
            return size, frames
    raise UnknownInputsError(CHANGED)


def _padding(layers: list[Any], size: int, is_dict: bool) -> np.ndarray | None:
    stacks = [x for x in layers if isinstance(x, VecFrameStack | wrappers.FrameStackObservation)]
    if len(stacks) != 1 or is_dict:
        raise UnknownInputsError(STACKED)
    if isinstance(stacks[0], VecFrameStack):
        if len(stacks[0].venv.observation_space.shape or ()) != 1:
            raise UnknownInputsError(CHANGED)
        return np.zeros(size, np.float32)
    return None if stacks[0].padding_type == "reset" else np.ravel(stacks[0].padding_value)


def _is_new(normaliser: VecNormalize) -> bool:
    """Whether it normalises by statistics that have seen nothing yet."""
    if not normaliser.norm_obs:
        return False
    kept = normaliser.obs_rms
    return any(part.count < 1 for part in (kept.values() if isinstance(kept, dict) else [kept]))


def _looks_unchanged(box: Any, layers: list[Any], frames: int) -> bool:
    """All there is to go by, for a model that has not kept what it saw."""
    is_flags = not isinstance(box, spaces.Box) or ((box.low == 0).all() and (box.high == 1).all())
    changing = [x for x in layers if isinstance(x, gymnasium.ObservationWrapper)]
    if not layers and frames == 1 and len(box.shape) > 1:
        return False
    return is_flags and all(isinstance(layer, _KEEP_THE_NUMBERS) for layer in changing)


def _options_in(seen: Any, size: int, frames: int, refusal: str) -> dict[str, Any]:
    """What the newest frames of a batch say of the rules, if they are the game's own."""
    if seen is None:
        return {}
    if np.size(seen) % (frames * size):
        raise UnknownInputsError(refusal)
    options: dict[str, Any] = {}
    for observation in np.reshape(seen, (-1, frames, size))[:_SAMPLES, -1]:
        shown = options_shown(observation)
        if shown is None:
            raise UnknownInputsError(refusal)
        options |= shown
    return options
