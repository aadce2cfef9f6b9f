"""Choosing the type in which a network multiplies while it trains."""

from typing import TYPE_CHECKING

from llvmlite.binding import get_host_cpu_features

from p13env.toolkit.support import check_choice

if TYPE_CHECKING:
    import torch


def choose_precision(name: str, device: "torch.device") -> "torch.autocast":
    """Return the block in which to run a network's forward passes while it trains.

    Only the layers compute in the lower precision. The weights, their gradients and the optimiser
    stay in float32, and so do validation and evaluation, which are outside the block.

    Args:
        name: "float32", "bfloat16", or "auto", which is bfloat16 on a CPU that has instructions for
            it, and float32 on any other device.
        device: The device that holds the network.

    Returns:
        A context manager, which may be entered many times.

    Raises:
        InputError: If the name is none of those.
    """
    import torch

    check_choice("precision", name, ("auto", "float32", "bfloat16"))
    is_faster_in_bfloat16 = device.type == "cpu" and cpu_has_bfloat16()
    in_bfloat16 = name == "bfloat16" or (name == "auto" and is_faster_in_bfloat16)
    if not in_bfloat16:
        return torch.autocast("cpu", enabled=False)  # which suits devices that have no autocast too
    return torch.autocast(device.type, torch.bfloat16)


def cpu_has_bfloat16() -> bool:
    """Return whether this CPU has instructions for products in bfloat16."""
    return bool(get_host_cpu_features().get("avx512bf16"))
