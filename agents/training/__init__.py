"""Training: settings, then MaskablePPO, validation and checkpoints."""

import itertools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from p13env.support.errors import InputError, shorten

from ..support.storage import sole_writer
from .config import checked_settings, read_settings
from .folder import Validation
from .plan import plan_run

Callback = Callable[[Validation], Any]


class Run(NamedTuple):
    path: Path
    win_rate: float  # the best checkpoint's, on validation deals


def train(
    config: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    callback: Callback | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    allow_pickle: bool = False,
    progress: bool = False,
) -> Run:
    """Train an agent into the folder `out`, by default a new one under `runs/`.

    `config` is a dict of settings, or a TOML file's path. `callback` gets each validation
    (`steps`, `win_rate`, `mean_score`, ...), and stops the run by returning False or raising.
    """
    from .session import run_training  # loads torch

    settings = {} if config is None else config
    if not isinstance(settings, Mapping | str | os.PathLike):
        raise InputError(f"config is a dict of settings or a TOML file, not {shorten(config)}")
    settings = (
        checked_settings(settings) if isinstance(settings, Mapping) else read_settings(settings)
    )
    plan = plan_run(settings, None if out is None else Path(out), resume, allow_pickle)
    folder = new_folder() if out is None else Path(out)
    with sole_writer(folder):
        plan.begin(folder, overwrite)
        return Run(folder, run_training(plan, folder, callback, progress))


def new_folder() -> Path:
    for number in itertools.count(1):
        folder = Path("runs", f"run-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
    raise AssertionError
