"""From settings to a MaskablePPO, and between that and stored tensors."""

import io
import warnings
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from p13env.envs.batch import Batch
from p13env.envs.settings import Settings
from p13env.support.errors import InputError

from ..playing.seat import SeatBatch
from ..ppo.architectures import ARCHITECTURES, MLP, RANK, SETTINGS, as_torch, policy_arguments
from ..ppo.mlp import FlatPolicy
from ..ppo.optimizer import MuonAdam
from ..ppo.policy import RankPolicy
from ..ppo.vec_env import BatchVecEnv
from ..support.weights import Tensors
from .config import Config
from .teacher import LiveGames, teach

PPO_SETTINGS = (
    "n_steps", "batch_size", "n_epochs", "learning_rate", "gamma", "gae_lambda", "clip_range",
    "ent_coef", "vf_coef", "max_grad_norm",
)  # fmt: skip
# The exported model goes on gently, since its next user may give it a single environment.
_EXPORTED_ROLLOUT, _EXPORTED_LEARNING_RATE = 2048, 1e-4


def describe_network(config: Config) -> dict[str, Any]:
    inputs = config.rules.observation_size
    if config.policy == "mlp":
        settings = {"net_arch": list(config.net_arch), "activation": "Tanh"}
        return {"architecture": MLP, "settings": settings, "inputs": inputs}
    settings = {name: getattr(config, name) for name in SETTINGS[RANK]}
    return {"architecture": RANK, "settings": settings, "inputs": inputs}


def make_env(config: Config, opponents: list[Any], dtype: Any = np.int8) -> VecEnv:
    settings = Settings(config.rules, config.reward, dtype=dtype)
    if config.players > 1:
        return BatchVecEnv(SeatBatch(settings, config.n_envs, opponents))
    return BatchVecEnv((LiveGames if config.teacher else Batch)(settings, config.n_envs))


def make_model(config: Config, network: dict[str, Any], env: VecEnv) -> MaskablePPO:
    device = choose_device(config.device)
    muon = {"optimizer_class": MuonAdam, "optimizer_kwargs": {"decay": config.weight_decay}}
    adam = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    model = _model(
        FlatPolicy if network["architecture"] == MLP else RankPolicy,
        config, network, env, muon if config.optimizer == "muon" else adam,
        device=device, seed=config.seed % 2**32,
    )  # fmt: skip
    model.set_logger(Logger(None, []))
    if isinstance(model.policy, RankPolicy):
        wanted = config.precision == "auto" and _has_bfloat16(device)
        model.policy.network.low_precision = wanted or config.precision == "bfloat16"
        if config.teacher:
            teach(model.policy, config.teacher, config.rules)
    return model


def _model(
    policy: Any,
    config: Config,
    network: dict[str, Any],
    env: Any,
    optimizer: dict[str, Any],
    **changes: Any,
) -> MaskablePPO:
    return MaskablePPO(
        policy,
        env,
        policy_kwargs=policy_arguments(network["architecture"], network["settings"]) | optimizer,
        stats_window_size=2000,
        **{name: getattr(config, name) for name in PPO_SETTINGS} | changes,
    )


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"torch cannot use the device {name!r} here: try cpu or auto") from None
    return torch.device(name)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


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
    """A plain SB3 file that opens onto `gym.make("Pyramid13-v0")`, or onto a `seat_env`."""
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
    buffer = io.BytesIO()
    model.save(buffer)
    return buffer.getvalue()
