"""The global random generators: those of Python, of NumPy and, if it is loaded, of torch."""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np


def seed_global_generators(seed: int) -> None:
    """Seed each generator, so that a run draws the same numbers whatever ran before it."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # it takes no larger seed
    torch = sys.modules.get("torch")
    if torch is not None:
        torch.manual_seed(seed)


def global_generator_states() -> dict[str, Any]:
    """Return the state of each generator, by its name."""
    states: dict[str, Any] = {
        "python": random.getstate(),
        "numpy": np.random.get_state(legacy=False),
    }
    torch = sys.modules.get("torch")
    if torch is not None:
        states["torch"] = torch.get_rng_state()
        if torch.cuda.is_initialized():
            states["cuda"] = torch.cuda.get_rng_state_all()
        if torch.backends.mps.is_available():
            states["mps"] = torch.mps.get_rng_state()
    return states


def restore_global_generators(states: dict[str, Any]) -> None:
    """Put back what `global_generator_states` returned, for the devices that this machine has."""
    random.setstate(states["python"])
    np.random.set_state(states["numpy"])
    torch = sys.modules.get("torch")
    if torch is None or "torch" not in states:
        return
    torch.set_rng_state(states["torch"])
    if "cuda" in states:
        torch.cuda.set_rng_state_all(states["cuda"][: torch.cuda.device_count()])
    if "mps" in states and torch.backends.mps.is_available():
        torch.mps.set_rng_state(states["mps"])


@contextlib.contextmanager
def preserve_global_generators() -> Iterator[None]:
    """Undo at the end of the block whatever it has drawn from the generators, or seeded."""
    states = global_generator_states()
    try:
        yield
    finally:
        restore_global_generators(states)
