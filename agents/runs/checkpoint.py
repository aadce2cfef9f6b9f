"""A run's checkpoint, `checkpoint.safetensors`: all the state from which the run resumes.

The checkpoint is the one source of truth in a run's folder. The best weights and the record follow
from it, so a run that was killed between two writes is repaired by writing them again.

The file holds tensors named `GROUP/NAME`, and everything else as JSON *notes* in its header.
"""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from p13agents.migrations.runs import upgrade_checkpoint_notes
from p13agents.runs import layout
from p13agents.runs.settings import stored_form
from p13agents.runs.validation import Validation, best_validation, curve_as_stored
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import Tensors, read_tensors, write_tensors
from p13env import InputError
from p13env.toolkit.support import check_integer

_TENSOR_GROUPS = ("policy", "optimizer", "best_policy", "games", "mean_policy", "state")


@dataclass
class Checkpoint:
    """The state of a run at its latest validation.

    SB3's PPO has a field for each part of its state. A method names its own, which is in `state`.

    Attributes:
        network: the network's "architecture", its "settings" and its number of "inputs".
        policy: the latest weights.
        optimizer: the optimiser's state.
        best_policy: the weights that play when the run is named as an agent.
        curve: every validation so far, oldest first.
        games: the games in progress, and a recurrent policy's memory of them.
        settings: the run's settings. It is None in a checkpoint that did not store them.
        deals_sha256: a checksum of the deals that the run trains on.
        mean_policy: the running mean of the weights, if the run keeps one.
        state: the tensors of a method's state.
        state_tree: the rest of that state (see `p13agents.runs.state`), or None if it names none.
    """

    network: dict[str, Any]
    policy: Tensors = field(default_factory=dict)
    optimizer: Tensors = field(default_factory=dict)
    best_policy: Tensors = field(default_factory=dict)
    curve: list[Validation] = field(default_factory=list)
    games: Tensors = field(default_factory=dict)
    settings: dict[str, Any] | None = None
    deals_sha256: str = ""
    mean_policy: Tensors = field(default_factory=dict)
    state: Tensors = field(default_factory=dict)
    state_tree: dict[str, Any] | None = None

    @property
    def is_of_method(self) -> bool:
        """Whether a method wrote it, and not SB3's PPO."""
        return self.settings is not None and "method" in self.settings

    @property
    def is_resumable(self) -> bool:
        """Whether training can go on from here. It cannot if a method has named no state."""
        return not self.is_of_method or self.state_tree is not None

    @property
    def steps(self) -> int:
        """The moves that the run has trained on."""
        if not self.curve:
            return 0
        return self.curve[-1].steps

    @property
    def best(self) -> Validation:
        """The validation of `best_policy`. A method's run keeps its latest weights."""
        if self.is_of_method:
            return self.curve[-1]
        return best_validation(self.curve)


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """Write a run's checkpoint, in place of the previous one."""
    tensors = {}
    for group in _TENSOR_GROUPS:
        for name, tensor in getattr(checkpoint, group).items():
            tensors[f"{group}/{name}"] = tensor
    notes = {
        "network": checkpoint.network,
        "curve": curve_as_stored(checkpoint.curve),
        "settings": stored_form(checkpoint.settings or {}),
        "deals_sha256": checkpoint.deals_sha256,
        "state_tree": checkpoint.state_tree,
    }
    write_tensors(folder / layout.CHECKPOINT, tensors, notes)


def has_checkpoint(folder: Path) -> bool:
    """Return whether a run has written a checkpoint."""
    return (folder / layout.CHECKPOINT).exists()


def read_checkpoint(folder: Path) -> Checkpoint | None:
    """Read a run's checkpoint. Whether its network can be built is for the method to check.

    Returns:
        The checkpoint, or None if the run has not reached its first one.

    Raises:
        InputError: if the file is damaged, or is missing although the run has weights.
    """
    if not has_checkpoint(folder):
        if (folder / layout.BEST_WEIGHTS).exists():
            raise InputError(
                f"{folder} has no {layout.CHECKPOINT} to resume from: "
                "put it back, or choose another --out"
            )
        return None

    tensors, notes = read_tensors(folder / layout.CHECKPOINT)
    with report_damage_in_checkpoint(folder):
        notes = upgrade_checkpoint_notes(notes)
        checkpoint = Checkpoint(
            network=notes["network"],
            curve=[Validation(**point) for point in notes["curve"]],
            settings=notes["settings"],
            deals_sha256=notes["deals_sha256"],
            state_tree=notes["state_tree"],
        )
        _check_curve(checkpoint.curve)
        for key, tensor in tensors.items():
            group, name = key.split("/", 1)
            if group not in _TENSOR_GROUPS:
                raise ValueError(f"it holds the unknown tensor {key!r}")
            getattr(checkpoint, group)[name] = tensor
    return checkpoint


def report_damage_in_checkpoint(folder: Path) -> AbstractContextManager[None]:
    """Return a context in which an error is reported as damage to the run's checkpoint."""
    return report_damage_in(folder / layout.CHECKPOINT)


def _check_curve(curve: list[Validation]) -> None:
    """Check a stored learning curve, since the file's checksum covers only its tensors."""
    best_validation(curve)  # raises if the curve is empty, or its wins cannot be compared
    for validation in curve:
        check_integer("steps", validation.steps, 0)
        fields = validation.as_stored()
        losses = fields.pop("losses", {})
        counts = fields.pop("counts", {})
        numbers = [*losses.values(), *counts.values(), *fields.values()]
        if not all(math.isfinite(number) for number in numbers):
            raise ValueError("its curve holds NaN")
