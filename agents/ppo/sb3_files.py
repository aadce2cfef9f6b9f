"""Reading an SB3 model file without running its pickles, which could run any code.

Such a file is a zip archive. Its member "policy.pth" holds the weights. Its member "data" holds the
model's attributes as JSON, where a value that JSON cannot hold is a pickle, under ":serialized:",
beside printed forms of that value's own attributes. If those printed forms describe a policy on our
allow-list, the file is read from them alone. Any other is unpickled only if the user allows it.
"""

import base64
import io
import json
import math
import pickle
import pickletools
import re
import warnings
import zipfile
import zlib
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from sb3_contrib.ars.policies import ARSPolicy
from stable_baselines3.common.save_util import load_from_zip_file

from p13agents.core.agent import Agent
from p13agents.ppo.architectures import (
    ACTIVATIONS,
    MLP,
    RANK,
    RECURRENT,
    SETTINGS,
    policy_arguments,
    zero_learning_rate,
)
from p13agents.ppo.playing import live_agent
from p13agents.ppo.sb3_inputs import Inputs, UnknownInputsError, counted_training, inputs_of_file
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import Tensors, Weights, check_finite
from p13env import InputError
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.support import MAX_MODEL_BYTES, read_bytes

# The allow-list: the architecture of each class of policy, by the class's module and name.
_ARCHITECTURE_OF_CLASS = {
    ("sb3_contrib.common.maskable.policies", "MaskableActorCriticPolicy"): MLP,
    ("stable_baselines3.common.policies", "ActorCriticPolicy"): MLP,
    ("p13agents.ppo", "RankPolicy"): RANK,
    ("p13agents.ppo", "RecurrentRankPolicy"): RECURRENT,
}
# Keys of the stored `policy_kwargs` that have no effect on how the policy plays.
_IGNORED_ARGUMENTS = (
    ":type:",
    ":serialized:",
    "ortho_init",
    "optimizer_class",
    "optimizer_kwargs",
    "share_features_extractor",
    "normalize_images",
    "log_std_init",
)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, OSError, RuntimeError)
# SB3 takes a space with these dimensions and bounds for pictures, and scales its observations.
_PICTURE_DIMENSIONS = 3
_PICTURE_BOUNDS = (0, 255)

_PRINTED_CONSTRUCTOR = re.compile(r"<function (?P<class_name>\w+)\.__init__ ")
_PRINTED_NUMBER = re.compile(r"-?(?:inf|\d[\d.e+-]*)")
_DTYPE_CODE = re.compile(r"[biuf]\d")  # such as "f4", for float32


class _NeedsPickleError(Exception):
    """A file has something that is not on the allow-list. The message names that thing."""


def read_sb3_file(path: Path, allow_pickle: bool) -> Weights | Agent:
    """Read an SB3 model file.

    Args:
        path: the file.
        allow_pickle: whether to unpickle a model that is not on the allow-list.

    Returns:
        The model's weights if it is on the allow-list, and else the unpickled model as an agent.

    Raises:
        InputError: if the file is damaged, needs unpickling that is not allowed, or holds a model
            that cannot be fed as it was in training.
    """
    data = read_bytes(path, MAX_MODEL_BYTES)
    try:
        return _read_model(path, data, allow_pickle)
    except UnknownInputsError as error:
        raise InputError(f"{path} {error}") from None


def _read_model(path: Path, data: bytes, allow_pickle: bool) -> Weights | Agent:
    """Read a file's contents without unpickling if possible, and else unpickle or refuse them."""
    attributes_json, weights_data = _unzip(path, data)
    try:
        with report_damage_in(path):
            weights = _read_weights(json.loads(attributes_json), weights_data)
    except _NeedsPickleError as error:
        if allow_pickle:
            return _unpickle_agent(path, data)
        raise InputError(
            f"{path} has {error}, so loading it would run code from the file. "
            "If you trust it, pass --allow-pickle (allow_pickle=True in Python)"
        ) from None
    check_finite(weights.tensors, path)
    return weights


def _unzip(path: Path, data: bytes) -> tuple[bytes, bytes]:
    """Return the archive's members that hold the model's attributes and its weights."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
            if unpacked_bytes > MAX_MODEL_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_MODEL_BYTES // 2**20} MiB")
            return archive.read("data"), archive.read("policy.pth")
    except _ZIP_ERRORS:
        raise InputError(
            f"{path} is damaged, or is no agent: name a run's folder, a .safetensors file "
            "or an SB3 .zip"
        ) from None


def _read_weights(attributes: dict[str, Any], weights_data: bytes) -> Weights:
    """Return the weights of a model on the allow-list, with a description like that of our own."""
    _check_actions(attributes["action_space"])
    inputs = _read_inputs(attributes)
    architecture = _read_architecture(attributes["policy_class"])
    settings = _read_settings(architecture, attributes["policy_kwargs"])
    tensors = _read_tensors(weights_data)
    if "net_arch" in settings:  # SB3 takes it in many forms, and stores some as mere text
        settings["net_arch"] = _net_arch_of(tensors)
    try:
        policy_arguments(architecture, settings)
    except InputError:
        raise _NeedsPickleError("a network beyond the sizes on the allow-list") from None

    # Our exported models and our observation spaces carry the options of their rules.
    options_of_model = attributes.get("p13_rules", {})
    options_of_space = attributes["observation_space"].get("p13_rules", {})
    description = {
        "architecture": architecture,
        "settings": settings,
        "inputs": inputs.size,
        "observed": options_of_model | options_of_space | inputs.options,
        "counted": counted_training(attributes),
    }
    return Weights(tensors, description)


def _check_actions(action_space: dict[str, Any]) -> None:
    """Refuse a stored action space that is not the game's."""
    # A number is stored as text if it was one of NumPy's.
    has_our_size = str(action_space.get("n")) == str(ACTIONS)
    starts_at_zero = str(action_space.get("start", 0)) == "0"
    if not (has_our_size and starts_at_zero):
        raise UnknownInputsError(
            f"was trained on another environment: Pyramid13 has the actions 0 to {ACTIONS - 1}"
        )


def _read_inputs(attributes: dict[str, Any]) -> Inputs:
    """Return what the model was fed, from its observation space and its last observations."""
    space = attributes["observation_space"]
    is_box = space[":type:"].endswith(".Box'>")
    if not is_box:
        raise _NeedsPickleError("observations of a kind of its own")
    bounds = (_read_uniform_array(space["low"]), _read_uniform_array(space["high"]))
    inputs = inputs_of_file(
        shape=space["_shape"],
        is_zero_to_one=bounds == (0, 1),
        last_observations=_read_pickled_array(attributes.get("_last_obs")),
        was_normalised=attributes.get("_last_original_obs") is not None,
    )
    if len(space["_shape"]) == _PICTURE_DIMENSIONS and bounds == _PICTURE_BOUNDS:
        raise _NeedsPickleError("observations that SB3 may scale as pictures")
    return inputs


def _read_architecture(policy_class: dict[str, Any]) -> str:
    """Return a stored class's architecture. Its name shows only in its printed constructor."""
    match = _PRINTED_CONSTRUCTOR.match(str(policy_class.get("__init__")))
    class_name = match["class_name"] if match else ""
    architecture = _ARCHITECTURE_OF_CLASS.get((policy_class.get("__module__", ""), class_name))
    if architecture is None:
        raise _NeedsPickleError("a policy class of its own")
    return architecture


def _read_settings(architecture: str, policy_kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return the architecture's settings, from the model's stored `policy_kwargs`."""
    settings: dict[str, Any] = {}
    for key, value in policy_kwargs.items():
        if key == "activation_fn" and architecture == MLP:
            settings["activation"] = _read_activation(value)
        elif key in SETTINGS[architecture]:
            is_numpy_integer = isinstance(value, str) and value.isdecimal()
            settings[key] = int(value) if is_numpy_integer else value
        elif key not in _IGNORED_ARGUMENTS:
            raise _NeedsPickleError(f"the policy setting {key!r}")
    return settings


def _read_activation(printed_class: Any) -> str:
    """Return the name of an activation, given its class as Python prints it."""
    for name in ACTIVATIONS:
        if printed_class == f"<class 'torch.nn.modules.activation.{name}'>":
            return name
    raise _NeedsPickleError("an activation that is not on the allow-list")


def _net_arch_of(tensors: Tensors) -> list[int] | dict[str, list[int]]:
    """Return an MLP's `net_arch`, from the shapes of its weights."""
    actor_widths = _layer_widths(tensors, "policy_net")
    critic_widths = _layer_widths(tensors, "value_net")
    if actor_widths == critic_widths:
        return actor_widths
    return {"pi": actor_widths, "vf": critic_widths}


def _layer_widths(tensors: Tensors, network: str) -> list[int]:
    """Return the width of each layer in one of the two networks of SB3's `MlpExtractor`."""
    bias_name = re.compile(rf"mlp_extractor\.{network}\.\d+\.bias")
    return [len(tensor) for name, tensor in tensors.items() if bias_name.fullmatch(name)]


def _read_uniform_array(printed_array: str) -> float:
    """Return the one number that fills a printed array, or NaN if it holds several."""
    text = printed_array.replace("False", "0").replace("True", "1")
    numbers = {float(number) for number in _PRINTED_NUMBER.findall(text)}
    return numbers.pop() if len(numbers) == 1 else math.nan


def _read_pickled_array(stored: dict[str, Any] | None) -> np.ndarray | None:
    """Return a pickled array's numbers, flat. The pickle's instructions are listed, and not run."""
    if stored is None:
        return None
    dtype_codes = []
    buffers = []
    for _, argument, _ in pickletools.genops(base64.b64decode(stored[":serialized:"])):
        if isinstance(argument, bytes | bytearray):
            buffers.append(argument)
        elif isinstance(argument, str) and _DTYPE_CODE.fullmatch(argument):
            dtype_codes.append(argument)
    return np.frombuffer(max(buffers, key=len), dtype=dtype_codes[0])


def _read_tensors(weights_data: bytes) -> Tensors:
    """Return the policy's weights, with torch's loader that accepts nothing but tensors."""
    try:
        state_dict = torch.load(io.BytesIO(weights_data), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise _NeedsPickleError("more than tensors among its weights") from None
    except EOFError:
        raise ValueError("its weights are cut short") from None
    return {name: tensor.float().numpy() for name, tensor in state_dict.items()}


def _unpickle_agent(path: Path, data: bytes) -> Agent:
    """Unpickle a model. Only its policy is built, so its algorithm does not matter."""
    try:
        attributes, state_dicts, _ = load_from_zip_file(io.BytesIO(data), device="cpu")
        model = SimpleNamespace(**(attributes or {}))
        policy = _build_unpickled_policy(model)
        policy.load_state_dict(state_dicts["policy"])
    except Exception as error:  # a pickle can raise anything
        raise InputError(f"{path} cannot be loaded: {error!r}") from None
    return live_agent(policy, model)


def _build_unpickled_policy(model: SimpleNamespace) -> Any:
    """Make a policy on the CPU, of the class and with the arguments that the model names."""
    options = {key: value for key, value in model.policy_kwargs.items() if key != "device"}
    arguments = [model.observation_space, model.action_space]
    takes_schedule = not issubclass(model.policy_class, ARSPolicy)
    if takes_schedule:
        arguments.append(zero_learning_rate)
    # Drawing its initial weights must not use up the caller's random numbers.
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
        return model.policy_class(*arguments, **options)
