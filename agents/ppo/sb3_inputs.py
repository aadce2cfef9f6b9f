"""Finding out what an SB3 model was fed in training, so that it plays on the same or not at all.

Wrappers may have changed the game's observations on their way to the model. A model keeps the last
batch of observations that it saw, in its file too. If those are the game's own, nothing changed
them. Two kinds of change can be repeated, given the model's live environment: `VecNormalize`, and a
stack of the latest observations, each of which is a *frame*. Any other change is refused.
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

_MAX_OBSERVATIONS_CHECKED = 16
# Wrappers after which an observation still holds numbers that the game could give.
_HARMLESS_WRAPPERS = (
    TopOnly,
    wrappers.FlattenObservation,
    wrappers.ReshapeObservation,
    wrappers.DtypeObservation,
)
# Wrappers that mix up the steps. What they give can look like the game's own observations.
_STEP_MIXING_WRAPPERS = (wrappers.DelayObservation, wrappers.MaxAndSkipObservation)

# The refusals. Each goes on from the name of the model.
_OR_WRAP_IT = "or wrap its predict in an agent of your own (see the page on agents)"
_NORMALISED = (
    "was trained under VecNormalize, and its statistics are not at hand. Read them with "
    'stats = VecNormalize.load("vecnormalize.pkl", env), load the model, and pass '
    "p13agents.from_sb3(model, stats.normalize_obs)"
)
_STACKED = (
    "was trained on stacked frames, and does not say how they were stacked. Make its environment "
    "again, with the same VecFrameStack or FrameStackObservation, and pass the model as "
    f"ALGORITHM.load(path, env) gives it; {_OR_WRAP_IT}"
)
_CHANGED = (
    "was trained on observations that a wrapper changed, such as NormalizeObservation. Load the "
    "model, and pass p13agents.from_sb3(model, transform), where transform does the same to a "
    f"batch of observations, with the statistics of the training; {_OR_WRAP_IT}"
)
_RENUMBERED = (
    "was trained behind a wrapper that may change its actions. If legal actions keep their "
    f"numbers, pass p13agents.from_sb3(model, lambda observations: observations); {_OR_WRAP_IT}"
)


class UnknownInputsError(Exception):
    """A model cannot be fed as it was in training.

    The message is meant to follow the name of the model, and says how to have the model played.
    """


@dataclass
class Inputs:
    """What a model was fed in training.

    Attributes:
        size: the size of the game's observation, which is larger at a table of several players.
        options: those options of the game's rules that are known, such as its `sight`.
        normaliser: what normalised the observations, if anything did.
        frames: how many frames were stacked.
        padding: what filled the stack before an episode's first frame. None repeats that frame.
    """

    size: int = OBSERVATION_SIZE
    options: dict[str, Any] = field(default_factory=dict)
    normaliser: VecNormalize | None = None
    frames: int = 1
    padding: np.ndarray | None = None

    @property
    def normalises_stacks(self) -> bool:
        """Whether the normaliser worked on whole stacks, and not on each frame before stacking."""
        if self.normaliser is None or self.frames == 1:
            return False
        return math.prod(self.normaliser.observation_space.shape or ()) > self.size


def inputs_of_file(
    shape: list[int], is_zero_to_one: bool, last_observations: Any, was_normalised: bool
) -> Inputs:
    """Return the inputs of a stored model, which has no environment to look at.

    Args:
        shape: the shape of its observation space.
        is_zero_to_one: whether that space's bounds are 0 and 1, as the game's are.
        last_observations: the last batch that it saw, or None if it kept none.
        was_normalised: whether it was trained under `VecNormalize`.

    Raises:
        UnknownInputsError: unless it was fed the game's own observations.
    """
    size, frames = _size_and_frames(tuple(shape))
    if frames > 1:
        raise UnknownInputsError(_STACKED)
    refusal = _NORMALISED if was_normalised else _CHANGED
    looks_unchanged = is_zero_to_one and len(shape) <= 1 and not was_normalised
    if last_observations is None and not looks_unchanged:
        raise UnknownInputsError(refusal)
    return Inputs(size, options=_options_shown_in(last_observations, size, frames, refusal))


def inputs_of_model(model: Any, space: spaces.Space, statistics: VecNormalize | None) -> Inputs:
    """Return the inputs of a live model, or of a bare policy.

    Args:
        model: the model or the policy.
        space: the policy's observation space.
        statistics: a `VecNormalize` that the user gave, which replaces the model's own.

    Raises:
        UnknownInputsError: if its observations or actions were changed in a way we cannot repeat.
    """
    env = getattr(model, "env", None) or getattr(model, "_vec_normalize_env", None)
    layers = list(_layers_of(env))
    if any(isinstance(layer, gymnasium.ActionWrapper) for layer in layers):
        raise UnknownInputsError(_RENUMBERED)
    if any(isinstance(layer, _STEP_MIXING_WRAPPERS) for layer in layers):
        raise UnknownInputsError(_CHANGED)

    # Find the changes that can be repeated.
    key, box = _find_observation_space(space)
    size, frames = _size_and_frames(box.shape)
    inputs = Inputs(size, frames=frames)
    if frames > 1:
        inputs.padding = _stack_padding(layers, size, is_dict=key is not None)
    normaliser = statistics or _find_normaliser(model, layers)
    if normaliser is not None and normaliser.norm_obs:
        inputs.normaliser = normaliser

    # Check that there were no others, by the last observations from before any normalising.
    if inputs.normaliser is None:
        last_observations = getattr(model, "_last_obs", None)
        frames_kept = frames
    else:
        last_observations = vars(inputs.normaliser).get("old_obs")
        frames_kept = frames if inputs.normalises_stacks else 1
    if isinstance(last_observations, dict):
        last_observations = last_observations[key]
    was_normalised = getattr(model, "_last_original_obs", None) is not None
    lacks_statistics = was_normalised and normaliser is None
    refusal = _NORMALISED if lacks_statistics else _CHANGED
    if last_observations is None and (
        lacks_statistics or not _looks_unchanged(box, layers, frames)
    ):
        raise UnknownInputsError(refusal)
    options = _options_shown_in(last_observations, size, frames_kept, refusal)

    inputs.options = _recorded_options(model, box, layers) | options
    return inputs


def counted_training(attributes: Mapping[str, Any]) -> TrainingRecord | None:
    """Return what a model's attributes, live or in its file, tell of any training that it had."""
    steps = int(attributes.get("num_timesteps") or 0)
    if steps == 0:
        return None
    steps_per_env = int(attributes.get("n_steps") or 1)
    n_envs = int(attributes.get("n_envs") or 1)
    seed = attributes.get("seed")
    run = f"begun at {attributes.get('start_time')}" if seed is None else f"seed {seed}"
    return TrainingRecord(steps=steps, rollout=steps_per_env * n_envs, basis="count", run=run)


def _layers_of(env: Any) -> Iterator[Any]:
    """Yield an environment and all that it wraps in this process, the outermost first."""
    while env is not None:
        yield env
        attributes = vars(env)
        wrapped = attributes.get("venv") or attributes.get("env")
        if not wrapped and "envs" in attributes:  # the first stands for all of a DummyVecEnv's
            wrapped = attributes["envs"][0]
        env = wrapped


def _find_observation_space(space: spaces.Space) -> tuple[str | None, Any]:
    """Return the key, if any, and the space of the observation. A `Dict` may also hold the mask."""
    parts = dict(space.items()) if isinstance(space, spaces.Dict) else {None: space}
    not_masks = [(key, part) for key, part in parts.items() if part.shape != (ACTIONS,)]
    if len(not_masks) != 1:
        raise UnknownInputsError(_CHANGED)
    key, part = not_masks[0]
    if not part.shape:
        raise UnknownInputsError(_CHANGED)
    return key, part


def _size_and_frames(shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the size of the game's observation, and how many of them fill this shape."""
    for size in (OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE):
        frames, remainder = divmod(math.prod(shape), size)
        if frames > 0 and remainder == 0:
            return size, frames
    raise UnknownInputsError(_CHANGED)


def _stack_padding(layers: list[Any], size: int, is_dict: bool) -> np.ndarray | None:
    """Return `Inputs.padding`, from the one wrapper that stacks frames."""
    stacking_wrappers = (VecFrameStack, wrappers.FrameStackObservation)
    stacks = [layer for layer in layers if isinstance(layer, stacking_wrappers)]
    if len(stacks) != 1 or is_dict:
        raise UnknownInputsError(_STACKED)
    (stack,) = stacks
    if isinstance(stack, VecFrameStack):
        frame_shape = stack.venv.observation_space.shape or ()
        if len(frame_shape) != 1:  # it would have joined the frames along an inner axis
            raise UnknownInputsError(_CHANGED)
        return np.zeros(size, np.float32)
    if stack.padding_type == "reset":
        return None
    return np.ravel(stack.padding_value)


def _find_normaliser(model: Any, layers: list[Any]) -> VecNormalize | None:
    """Return the `VecNormalize` around a model's environment, if there is one."""
    normalisers = [layer for layer in layers if isinstance(layer, VecNormalize)]
    if not normalisers:
        return None
    if len(normalisers) > 1:
        raise UnknownInputsError(_CHANGED)
    (normaliser,) = normalisers
    is_trained = getattr(model, "num_timesteps", 0) > 0
    if is_trained and _has_empty_statistics(normaliser):  # so it is not the one from training
        raise UnknownInputsError(_NORMALISED)
    return normaliser


def _has_empty_statistics(normaliser: VecNormalize) -> bool:
    """Return whether it normalises observations by statistics that have seen nothing yet."""
    if not normaliser.norm_obs:
        return False
    statistics = normaliser.obs_rms
    parts = list(statistics.values()) if isinstance(statistics, dict) else [statistics]
    return any(part.count < 1 for part in parts)


def _looks_unchanged(box: Any, layers: list[Any], frames: int) -> bool:
    """Guess from the space and the wrappers whether a model got the game's own observations."""
    was_reshaped = frames == 1 and len(box.shape) > 1
    if was_reshaped and not layers:  # there is no telling what reshaped them
        return False
    if isinstance(box, spaces.Box):
        is_zero_to_one = (box.low == 0).all() and (box.high == 1).all()
        if not is_zero_to_one:
            return False
    changing = [layer for layer in layers if isinstance(layer, gymnasium.ObservationWrapper)]
    return all(isinstance(layer, _HARMLESS_WRAPPERS) for layer in changing)


def _options_shown_in(observations: Any, size: int, frames: int, refusal: str) -> dict[str, Any]:
    """Return the options of the rules that the newest frames of a batch give away.

    Raises:
        UnknownInputsError: with the message `refusal`, if the frames are not the game's own.
    """
    if observations is None:
        return {}
    if np.size(observations) % (frames * size) != 0:
        raise UnknownInputsError(refusal)
    newest_frames = np.reshape(observations, (-1, frames, size))[:, -1]
    options: dict[str, Any] = {}
    for frame in newest_frames[:_MAX_OBSERVATIONS_CHECKED]:
        shown = options_shown(frame)
        if shown is None:
            raise UnknownInputsError(refusal)
        options |= shown
    return options


def _recorded_options(model: Any, box: Any, layers: list[Any]) -> dict[str, Any]:
    """Return the rules that our spaces and exported models carry, in their attribute `p13_rules`.

    The model's own record is of the first game that it trained on, and its environment's of the
    last. So the environment's wins, and an outer wrapper's wins over an inner one's.
    """
    env_spaces = [getattr(layer, "observation_space", None) for layer in reversed(layers)]
    options: dict[str, Any] = {}
    for carrier in [model, box, *env_spaces]:
        options |= getattr(carrier, "p13_rules", {})
    return options
