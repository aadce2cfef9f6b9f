"""Reading an SB3 model file without running its pickles."""

import io
import json
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch

from p13env.engine.layout import ACTIONS
from p13env.support.errors import InputError
from p13env.support.files import read_bytes
from p13env.support.limits import MAX_MODEL_BYTES

from ..support.storage import damage_in
from ..support.weights import Weights, check_finite
from .architectures import ACTIVATIONS, MLP, RANK, SETTINGS

# SB3 stores a policy's class as a pickle, beside the names of its module and its methods.
_POLICIES = {
    ("sb3_contrib.common.maskable.policies", "MaskableActorCriticPolicy"): MLP,
    ("stable_baselines3.common.policies", "ActorCriticPolicy"): MLP,
    ("p13agents.ppo", "RankPolicy"): RANK,
}
_NO_EFFECT_ON_PLAY = (
    ":type:", ":serialized:", "ortho_init", "optimizer_class", "optimizer_kwargs",
    "share_features_extractor", "normalize_images", "log_std_init",
)  # fmt: skip


class _NeedsPickleError(Exception):
    pass


def read_sb3_file(path: Path, allow_pickle: bool) -> Any:
    """The file's `Weights`; or, if its policy is unknown and that is allowed, the live model."""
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
    with damage_in(path):
        stored = json.loads(notes)
        try:
            description = _describe(stored)
            tensors = _read_parameters(parameters)
        except _NeedsPickleError as error:
            reason = str(error)
        else:
            reason = ""
    if not reason:
        check_finite(tensors, path)
        return Weights(tensors, description)
    if not allow_pickle:
        raise InputError(
            f"{path} has {reason}, so loading it would run code from the file. "
            "If you trust it, pass --allow-pickle (allow_pickle=True in Python)"
        )
    return _unpickle(path, stored, data)


def _describe(stored: dict[str, Any]) -> dict[str, Any]:
    if str(stored["action_space"].get("n")) != str(ACTIONS):
        raise ValueError("it was trained on another environment")
    policy = stored["policy_class"]
    name = re.match(r"<function (\w+)\.__init__ ", str(policy.get("__init__")))
    architecture = _POLICIES.get((policy.get("__module__"), name[1] if name else ""))
    if architecture is None:
        raise _NeedsPickleError("a policy class of its own")
    settings = {}
    for key, value in stored["policy_kwargs"].items():
        if key == "activation_fn" and architecture == MLP:
            known = [
                a for a in ACTIVATIONS if value == f"<class 'torch.nn.modules.activation.{a}'>"
            ]
            if not known:
                raise _NeedsPickleError("an activation that is not on the allow-list")
            settings["activation"] = known[0]
        elif key in SETTINGS[architecture]:
            settings[key] = value
        elif key not in _NO_EFFECT_ON_PLAY:
            raise _NeedsPickleError(f"the policy setting {key!r}")
    (inputs,) = stored["observation_space"]["_shape"]
    if stored.get("_last_original_obs") is not None:
        raise ValueError(
            "it was trained on normalised observations: load it with its VecNormalize, "
            "and use p13agents.from_sb3"
        )
    return {"architecture": architecture, "settings": settings, "inputs": inputs}


def _read_parameters(data: bytes) -> dict[str, Any]:
    try:
        parameters = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise _NeedsPickleError("more than tensors among its weights") from None
    except EOFError:
        raise ValueError("its weights are cut short") from None
    return {name: value.float().numpy() for name, value in parameters.items()}


def _unpickle(path: Path, stored: dict[str, Any], data: bytes) -> Any:
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import DQN, PPO

    algorithms: list[Any] = [DQN] if "exploration_rate" in stored else [MaskablePPO, PPO]
    for algorithm in algorithms:
        try:
            return algorithm.load(io.BytesIO(data), device="cpu")
        except Exception as error:  # a pickle can raise anything
            failure = error
    raise InputError(f"{path} cannot be loaded: {failure!r}")
