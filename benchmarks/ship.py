"""Make a run's best checkpoint a shipped network.

    python benchmarks/ship.py runs/ppo-hand3 ppo-hand3

The weights are rounded to float16, which halves the package. They are played in float32.
"""

import sys
from pathlib import Path

import numpy as np

from p13agents.loading.built_in import PRETRAINED
from p13agents.migrations.runs import upgrade_settings
from p13agents.runs.layout import BEST_WEIGHTS
from p13agents.support.weights import Weights, read_weights, write_weights
from p13agents.training.config import as_toml, make_config


def ship(run: str, name: str) -> None:
    """Write the weights into the package, with the settings that train them again."""
    best = read_weights(Path(run, BEST_WEIGHTS))
    tensors = {key: array.astype(np.float16) for key, array in best.tensors.items()}
    write_weights(PRETRAINED / f"{name}.safetensors", Weights(tensors, best.description))
    command = f"# p13 train --config agents/pretrained/{name}.toml --out runs/{name}\n"
    settings = as_toml(make_config(upgrade_settings(best.description["training"])))
    (PRETRAINED / f"{name}.toml").write_text(command + settings, "utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    ship(*sys.argv[1:])
