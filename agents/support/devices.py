"""Choosing the device on which torch trains."""

import warnings
from typing import TYPE_CHECKING

from p13env import InputError

if TYPE_CHECKING:
    import torch


def choose_device(name: str) -> "torch.device":
    """Return the torch device that a setting names. "auto" takes a GPU if there is one.

    Raises:
        InputError: if torch cannot use that device on this machine.
    """
    import torch

    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError):  # which one depends on the device
        raise InputError(f"torch cannot use the device {name!r} here: try cpu or auto") from None
    return torch.device(name)
