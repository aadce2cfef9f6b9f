"""From settings to a MaskablePPO, and between that and stored tensors."""

import io
import warnings
from typing import Any

import gymnasium
import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from p13agents.muon import MuonAdam
from p13agents.ppo.architectures import (
    ARCHITECTURES,
    MLP,
    RANK,
    RECURRENT,
    SETTINGS,
    as_torch,
    policy_arguments,
)
from p13agents.ppo.mlp import FlatPolicy
from p13agents.ppo.network import RankNetwork
from p13agents.ppo.policy import SIGHT_TENSOR, RankPolicy
from p13agents.ppo.recurrent import RecurrentMaskablePPO
from p13agents.ppo.surprises import SurpriseBuffer
from p13agents.support.weights import Tensors
from p13agents.training.config import Config
from p13agents.training.teacher import teach
from p13env import InputError

_WIDEST_FASTER_COMPILED = 48  # from 64 on, torch in a native bfloat16 overtakes compiled float32
PPO_SETTINGS = (
    "n_steps", "batch_size", "n_epochs", "learning_rate", "gamma", "gae_lambda", "clip_range",
    "ent_coef", "vf_coef", "max_grad_norm",
)  # fmt: skip
# The exported model goes on gently, since its next user may give it a single environment.
_EXPORTED_ROLLOUT, _EXPORTED_LEARNING_RATE = 2048, 1e-4


def describe_network(config: Config) -> dict[str, Any]:
    architecture = {"rank": RANK, "recurrent": RECURRENT, "mlp": MLP}[config.policy]
    known = config.as_settings() | {"net_arch": list(config.net_arch), "activation": "Tanh"}
    settings = {name: known[name] for name in SETTINGS[architecture]}
    inputs = config.rules.observation_size
    return {"architecture": architecture, "settings": settings, "inputs": inputs}


def make_model(config: Config, network: dict[str, Any], env: VecEnv) -> MaskablePPO:
    device = choose_device(config.device)
    muon = {"optimizer_class": MuonAdam, "optimizer_kwargs": {"decay": config.weight_decay}}
    adam = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    choosy = {
        "rollout_buffer_class": SurpriseBuffer,
        "rollout_buffer_kwargs": {"share": config.learn_from, "value_lambda": config.value_lambda},
    }
    architecture = network["architecture"]
    model = _model(
        FlatPolicy if architecture == MLP else ARCHITECTURES[architecture],
        config, network, env, muon if config.optimizer == "muon" else adam,
        device=device, seed=config.seed % 2**32, **({} if architecture == RECURRENT else choosy),
    )  # fmt: skip
    model.set_logger(Logger(None, []))
    # Learning has its own generator, since opponents may draw from NumPy's in another thread.
    random = vars(model.rollout_buffer)["random"] = np.random.RandomState(model.seed)
    if isinstance(model.policy, RankPolicy):
        model.policy.network.low_precision = trains_in_bfloat16(config)
        if config.teacher:
            teach(model.policy, config, random)
    return model


def _model(
    policy: Any,
    config: Config,
    network: dict[str, Any],
    env: Any,
    optimizer: dict[str, Any],
    **changes: Any,
) -> MaskablePPO:
    algorithm = RecurrentMaskablePPO if network["architecture"] == RECURRENT else MaskablePPO
    return algorithm(
        policy,
        env,
        policy_kwargs=policy_arguments(network["architecture"], network["settings"]) | optimizer,
        stats_window_size=2000,
        **{name: getattr(config, name) for name in PPO_SETTINGS} | changes,
    )


def start_from(policy: torch.nn.Module, start: Tensors) -> None:
    """Load starting weights. Inputs that they lack, those of an open stock, begin at 0."""
    tensors, first = as_torch(start), "network.read.weight"
    if isinstance(policy, RankPolicy):
        tensors.pop(SIGHT_TENSOR, None)  # a run declares its task's
        missing = policy.network.read.in_features - tensors[first].shape[1]
        tensors[first] = torch.nn.functional.pad(tensors[first], (0, missing))  # or cuts
    memory = {name: new for name, new in policy.state_dict().items() if name.startswith("memory.")}
    policy.load_state_dict(memory | tensors)


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"torch cannot use the device {name!r} here: try cpu or auto") from None
    return torch.device(name)


def trains_in_bfloat16(config: Config) -> bool:
    if config.precision != "auto":
        return config.precision == "bfloat16"
    device = choose_device(config.device)
    weight = torch.empty(config.width, device=device)
    is_compiled = RankNetwork.can_compile(weight, config.rounds, config.message_width)
    if is_compiled and config.width <= _WIDEST_FASTER_COMPILED:
        return False
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(get_host_cpu_features().get("avx512bf16"))


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> Tensors:
    return {
        f"{index}/{name}": value.cpu().numpy().copy()
        for index, state in optimizer.state_dict()["state"].items()
        for name, value in state.items()
    }


def restore_optimizer(optimizer: torch.optim.Optimizer, tensors: Tensors) -> None:
    parameters = optimizer.param_groups[0]["params"]
    states: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in as_torch(tensors).items():
        index, name = key.split("/")
        if value.shape != (() if name == "step" else parameters[int(index)].shape):
            raise ValueError(f"the optimiser's {key} has the wrong shape")
        states.setdefault(int(index), {})[name] = value
    optimizer.load_state_dict(optimizer.state_dict() | {"state": states})


def export_model(config: Config, network: dict[str, Any], policy: Tensors, steps: int) -> bytes:
    """A plain SB3 file that opens onto any solo environment, or onto a `seat_env`."""
    env = gymnasium.make("Pyramid13-v0")
    env.observation_space = gymnasium.spaces.Box(0, 1, (network["inputs"],), np.float32)
    changes = {"n_steps": _EXPORTED_ROLLOUT, "learning_rate": _EXPORTED_LEARNING_RATE}
    with warnings.catch_warnings(action="ignore"):  # of a batch size that the user chose
        model = _model(
            ARCHITECTURES[network["architecture"]],
            config,
            network,
            env,
            {},
            device="cpu",
            **changes,
        )
    model.policy.load_state_dict(as_torch(policy))
    model.num_timesteps = steps
    vars(model)["p13_rules"] = config.rules.as_dict()  # SB3 stores it, for our reader of its files
    buffer = io.BytesIO()
    model.save(buffer)
    return buffer.getvalue()
