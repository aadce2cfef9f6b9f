"""Building a run's MaskablePPO from its settings, and moving its state to and from plain arrays.

A `network` here is the description that is stored with the weights: a dictionary of the
"architecture", its "settings" and its number of "inputs".
"""

import io
import warnings
from typing import Any

import gymnasium
import numpy as np
import torch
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
from p13agents.ppo.policy import SIGHT_TENSOR, RankPolicy
from p13agents.ppo.rank_network.network import RankNetwork
from p13agents.ppo.recurrent import RecurrentMaskablePPO
from p13agents.ppo.surprises import SurpriseBuffer
from p13agents.support.devices import choose_device
from p13agents.support.precision import cpu_has_bfloat16
from p13agents.support.weights import Tensors
from p13agents.training.config import Config
from p13agents.training.teacher import teach

# The settings that MaskablePPO takes under the same names.
PPO_SETTINGS = (
    "n_steps",
    "batch_size",
    "n_epochs",
    "learning_rate",
    "gamma",
    "gae_lambda",
    "clip_range",
    "ent_coef",
    "vf_coef",
    "max_grad_norm",
)

_ARCHITECTURE_BY_POLICY = {"rank": RANK, "recurrent": RECURRENT, "mlp": MLP}
_INPUT_LAYER = "network.read.weight"  # of the rank network
_EPISODES_IN_STATISTICS = 2000  # the logged win rate and return are means over this many
_MAX_WIDTH_FASTER_COMPILED = 48  # from 64 on, torch in native bfloat16 beats compiled float32

# The next user of an exported model may give it a single environment, so it is set up to train on
# with long rollouts and a low learning rate.
_EXPORTED_N_STEPS = 2048
_EXPORTED_LEARNING_RATE = 1e-4


def describe_network(config: Config) -> dict[str, Any]:
    """Return the description of the network that a run's settings ask for."""
    architecture = _ARCHITECTURE_BY_POLICY[config.policy]
    settings = config.as_settings() | {"net_arch": list(config.net_arch), "activation": "Tanh"}
    return {
        "architecture": architecture,
        "settings": {name: settings[name] for name in SETTINGS[architecture]},
        "inputs": config.rules.observation_size,
    }


def make_model(config: Config, network: dict[str, Any], env: VecEnv) -> MaskablePPO:
    """Make a model to train, with fresh weights. This seeds the global random generators."""
    architecture = network["architecture"]
    policy_class = FlatPolicy if architecture == MLP else ARCHITECTURES[architecture]
    options: dict[str, Any] = {
        "device": choose_device(config.device),
        "seed": config.seed % 2**32,  # NumPy's global generator takes no larger seed
    }
    if architecture != RECURRENT:  # the recurrent algorithm has a buffer of its own
        options["rollout_buffer_class"] = SurpriseBuffer
        options["rollout_buffer_kwargs"] = {
            "share": config.learn_from,
            "value_lambda": config.value_lambda,
        }
    model = _build_algorithm(
        config,
        network,
        env,
        policy_class=policy_class,
        optimizer_options=_optimizer_options(config),
        algorithm_options=options,
    )
    model.set_logger(Logger(folder=None, output_formats=[]))

    # Learning has its own generator, since opponents may draw from NumPy's in another thread.
    random = np.random.RandomState(model.seed)
    vars(model.rollout_buffer)["random"] = random
    if isinstance(model.policy, RankPolicy):
        model.policy.network.low_precision = trains_in_bfloat16(config)
        if config.teacher:
            teach(model.policy, config, random)
    return model


def _optimizer_options(config: Config) -> dict[str, Any]:
    """Return the part of SB3's `policy_kwargs` that chooses the optimiser."""
    if config.optimizer == "muon":
        return {"optimizer_class": MuonAdam, "optimizer_kwargs": {"decay": config.weight_decay}}
    return {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}  # Adam is SB3's default class


def _build_algorithm(
    config: Config,
    network: dict[str, Any],
    env: Any,
    *,
    policy_class: Any,
    optimizer_options: dict[str, Any],
    algorithm_options: dict[str, Any],
) -> MaskablePPO:
    """Construct MaskablePPO or its recurrent form. `algorithm_options` win over the settings."""
    architecture = network["architecture"]
    algorithm = RecurrentMaskablePPO if architecture == RECURRENT else MaskablePPO
    policy_kwargs = policy_arguments(architecture, network["settings"]) | optimizer_options
    hyperparameters = {name: getattr(config, name) for name in PPO_SETTINGS}
    return algorithm(
        policy_class,
        env,
        policy_kwargs=policy_kwargs,
        stats_window_size=_EPISODES_IN_STATISTICS,
        **(hyperparameters | algorithm_options),
    )


def trains_in_bfloat16(config: Config) -> bool:
    """Return whether the rank network trains in bfloat16: if asked to, or if that is faster."""
    if config.precision != "auto":
        return config.precision == "bfloat16"

    device = choose_device(config.device)
    sample_weight = torch.empty(config.width, device=device)
    can_compile = RankNetwork.can_compile(sample_weight, config.rounds, config.message_width)
    if can_compile and config.width <= _MAX_WIDTH_FASTER_COMPILED:
        return False
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and cpu_has_bfloat16()


def load_starting_weights(policy: torch.nn.Module, starting_weights: Tensors) -> None:
    """Load the weights of the setting `init` into a policy, which may be for another task."""
    tensors = as_torch(starting_weights)
    if isinstance(policy, RankPolicy):
        tensors.pop(SIGHT_TENSOR, None)  # the policy keeps the sight of the run's own task
        # An open stock adds inputs. New ones start at weight 0, and a negative pad cuts old ones.
        extra_inputs = policy.network.read.in_features - tensors[_INPUT_LAYER].shape[1]
        tensors[_INPUT_LAYER] = torch.nn.functional.pad(tensors[_INPUT_LAYER], (0, extra_inputs))

    # A recurrent policy that starts from a rank network keeps the fresh weights of its memory.
    fresh_memory = {
        name: tensor for name, tensor in policy.state_dict().items() if name.startswith("memory.")
    }
    policy.load_state_dict(fresh_memory | tensors)


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> Tensors:
    """Return a copy of an optimiser's state, with keys of the form "PARAMETER_INDEX/NAME"."""
    tensors = {}
    for index, state in optimizer.state_dict()["state"].items():
        for name, tensor in state.items():
            tensors[f"{index}/{name}"] = tensor.cpu().numpy().copy()
    return tensors


def restore_optimizer(optimizer: torch.optim.Optimizer, tensors: Tensors) -> None:
    """Load a state that `optimizer_tensors` returned.

    Raises:
        ValueError: if a tensor's shape does not fit its parameter, which torch does not check.
    """
    parameters = optimizer.param_groups[0]["params"]
    state_by_index: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in as_torch(tensors).items():
        index_text, name = key.split("/")
        index = int(index_text)
        expected_shape = () if name == "step" else parameters[index].shape
        if tensor.shape != expected_shape:
            raise ValueError(f"the optimiser's {key} has the wrong shape")
        state_by_index.setdefault(index, {})[name] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state_by_index})


def export_model(config: Config, network: dict[str, Any], weights: Tensors, steps: int) -> bytes:
    """Return a plain SB3 file of some weights, which opens onto any solo game or a `seat_env`.

    Args:
        config: the run's settings.
        network: the description of the run's network.
        weights: the weights to store.
        steps: the moves that they were trained on.
    """
    env = gymnasium.make("Pyramid13-v0")
    env.observation_space = gymnasium.spaces.Box(0, 1, (network["inputs"],), np.float32)
    # SB3 warns if the run's batch size does not divide the exported rollout.
    with warnings.catch_warnings(action="ignore"):
        model = _build_algorithm(
            config,
            network,
            env,
            policy_class=ARCHITECTURES[network["architecture"]],
            optimizer_options={},
            algorithm_options={
                "device": "cpu",
                "n_steps": _EXPORTED_N_STEPS,
                "learning_rate": _EXPORTED_LEARNING_RATE,
            },
        )
    model.policy.load_state_dict(as_torch(weights))
    model.num_timesteps = steps
    # SB3 stores every attribute of a model, and our reader of its files looks for this one.
    vars(model)["p13_rules"] = config.rules.as_dict()

    file = io.BytesIO()
    model.save(file)
    return file.getvalue()
