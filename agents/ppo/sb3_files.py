"""Reading an SB3 model file without running its pickles."""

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
)
from p13agents.ppo.playing import live_agent
from p13agents.ppo.sb3_inputs import UnknownInputsError, check_file, counted_training
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import Tensors, Weights, check_finite
from p13env import InputError
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.support import MAX_MODEL_BYTES, read_bytes

# SB3 stores a policy's class as a pickle, beside the names of its module and its methods.
_POLICIES = {
    ("sb3_contrib.common.maskable.policies", "MaskableActorCriticPolicy"): MLP,
    ("stable_baselines3.common.policies", "ActorCriticPolicy"): MLP,
    ("p13agents.ppo", "RankPolicy"): RANK,
    ("p13agents.ppo", "RecurrentRankPolicy"): RECURRENT,
}
_NO_EFFECT_ON_PLAY = (
    ":type:", ":serialized:", "ortho_init", "optimizer_class", "optimizer_kwargs",
    "share_features_extractor", "normalize_images", "log_std_init",
)  # fmt: skip


class _NeedsPickleError(Exception):
    pass


def read_sb3_file(path: Path, allow_pickle: bool) -> Weights | Agent:
    """The file's `Weights`; or, if its policy is unknown and that is allowed, an agent."""
    data = read_bytes(path, MAX_MODEL_BYTES)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_MODEL_BYTES // 2**20} MiB")
            notes, parameters = archive.read("data"), archive.read("policy.pth")
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, OSError, RuntimeError):
        raise InputError(
            f"{path} is damaged, or is no agent: name a run's folder, a .safetensors file "
            "or an SB3 .zip"
        ) from None
    try:
        try:
            with report_damage_in(path):
                weights = _read_weights(json.loads(notes), parameters)
        except _NeedsPickleError as error:
            if allow_pickle:
                return _unpickle(path, data)
            raise InputError(
                f"{path} has {error}, so loading it would run code from the file. "
                "If you trust it, pass --allow-pickle (allow_pickle=True in Python)"
            ) from None
    except UnknownInputsError as error:
        raise InputError(f"{path} {error}") from None
    check_finite(weights.tensors, path)
    return weights


def _read_weights(stored: dict[str, Any], parameters: bytes) -> Weights:
    actions = stored["action_space"]
    if (str(actions.get("n")), str(actions.get("start", 0))) != (str(ACTIONS), "0"):
        raise UnknownInputsError(
            f"was trained on another environment: Pyramid13 has the actions 0 to {ACTIONS - 1}"
        )
    space = stored["observation_space"]
    if not space[":type:"].endswith(".Box'>"):
        raise _NeedsPickleError("observations of a kind of its own")
    bounds = _only_number(space["low"]), _only_number(space["high"])
    inputs = check_file(
        space["_shape"],
        bounds == (0, 1),
        _read_array(stored.get("_last_obs")),
        normalised=stored.get("_last_original_obs") is not None,
    )
    if len(space["_shape"]) == 3 and bounds == (0, 255):
        raise _NeedsPickleError("observations that SB3 may scale as pictures")
    policy = stored["policy_class"]
    name = re.match(r"<function (\w+)\.__init__ ", str(policy.get("__init__")))
    architecture = _POLICIES.get((policy.get("__module__"), name[1] if name else ""))
    if architecture is None:
        raise _NeedsPickleError("a policy class of its own")
    settings = _settings(architecture, stored["policy_kwargs"])
    tensors = _read_parameters(parameters)
    if "net_arch" in settings:  # SB3 takes it in many forms, and stores some as mere text
        settings["net_arch"] = _layers_of(tensors)
    try:
        policy_arguments(architecture, settings)
    except InputError:
        raise _NeedsPickleError("a network beyond the sizes on the allow-list") from None
    description = {"architecture": architecture, "settings": settings, "inputs": inputs.size}
    recorded = stored.get("p13_rules", {}) | space.get("p13_rules", {})
    known = {"observed": recorded | inputs.options, "counted": counted_training(stored)}
    return Weights(tensors, description | known)


def _settings(architecture: str, arguments: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in arguments.items():
        if key == "activation_fn" and architecture == MLP:
            known = [
                a for a in ACTIVATIONS if value == f"<class 'torch.nn.modules.activation.{a}'>"
            ]
            if not known:
                raise _NeedsPickleError("an activation that is not on the allow-list")
            settings["activation"] = known[0]
        elif key in SETTINGS[architecture]:
            is_numpy_integer = isinstance(value, str) and value.isdecimal()
            settings[key] = int(value) if is_numpy_integer else value
        elif key not in _NO_EFFECT_ON_PLAY:
            raise _NeedsPickleError(f"the policy setting {key!r}")
    return settings


def _layers_of(tensors: Tensors) -> list[int] | dict[str, list[int]]:
    def widths(network: str) -> list[int]:
        biases = re.compile(rf"mlp_extractor\.{network}\.\d+\.bias")
        return [len(tensor) for name, tensor in tensors.items() if biases.fullmatch(name)]

    acting, judging = widths("policy_net"), widths("value_net")
    return acting if acting == judging else {"pi": acting, "vf": judging}


def _only_number(printed: str) -> float:
    """The number that fills a printed array; NaN if it has several."""
    words = printed.replace("False", "0").replace("True", "1")
    numbers = {float(number) for number in re.findall(r"-?(?:inf|\d[\d.e+-]*)", words)}
    return numbers.pop() if len(numbers) == 1 else math.nan


def _read_array(stored: dict[str, Any] | None) -> np.ndarray | None:
    """A pickled array's numbers, flat. The pickle is only listed, not run."""
    if stored is None:
        return None
    parts = [part for _, part, _ in pickletools.genops(base64.b64decode(stored[":serialized:"]))]
    kinds = [part for part in parts if isinstance(part, str) and re.fullmatch(r"[biuf]\d", part)]
    buffers = [part for part in parts if isinstance(part, bytes | bytearray)]
    return np.frombuffer(max(buffers, key=len), kinds[0])


def _read_parameters(data: bytes) -> dict[str, Any]:
    try:
        parameters = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise _NeedsPickleError("more than tensors among its weights") from None
    except EOFError:
        raise ValueError("its weights are cut short") from None
    return {name: value.float().numpy() for name, value in parameters.items()}


def _unpickle(path: Path, data: bytes) -> Agent:
    """Only the policy is built, so the algorithm that trained it does not matter."""
    try:
        stored, parameters, _ = load_from_zip_file(io.BytesIO(data), device="cpu")
        model = SimpleNamespace(**stored or {})
        arguments = {key: value for key, value in model.policy_kwargs.items() if key != "device"}
        schedule = [] if issubclass(model.policy_class, ARSPolicy) else [lambda progress: 0.0]
        with torch.random.fork_rng([]), warnings.catch_warnings(action="ignore"):
            policy = model.policy_class(
                model.observation_space, model.action_space, *schedule, **arguments
            )
        policy.load_state_dict(parameters["policy"])
    except Exception as error:  # a pickle can raise anything
        raise InputError(f"{path} cannot be loaded: {error!r}") from None
    return live_agent(policy, model)
