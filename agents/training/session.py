"""Running a trainer to its end, with a progress bar, a callback, and a word on how it ended."""

import contextlib
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from p13agents.runs import folder as files
from p13agents.runs.folder import Validation
from p13agents.support.console import progress_bar
from p13agents.training.footprint import SMALLER
from p13agents.training.learner import DivergedError
from p13agents.training.plan import RunPlan
from p13agents.training.trainer import Trainer
from p13env import InputError


def run_training(
    plan: RunPlan, folder: Path, callback: Callable[[Validation], Any] | None, progress: bool
) -> float:
    """Returns the best validation win rate."""
    threads = torch.get_num_threads()
    torch.set_num_threads(plan.config.threads)
    try:
        with _generators_kept():
            trainer = Trainer(plan, folder)
            if not trainer.checkpoint.curve:  # so that there is a checkpoint, whatever happens next
                trainer.validate()
                files.write_checkpoint(folder, trainer.checkpoint)
            trainer.publish("finished" if trainer.finished else "running")
        _train(trainer, callback, progress)
    except RuntimeError as error:  # torch's CPU allocator has no error class of its own
        if not isinstance(error, torch.OutOfMemoryError) and "allocate memory" not in str(error):
            raise
        raise InputError(f"training ran out of memory: {SMALLER}") from None
    finally:
        torch.set_num_threads(threads)
    return trainer.checkpoint.best.win_rate


@contextlib.contextmanager
def _generators_kept() -> Iterator[None]:
    """SB3 seeds the global generators, from which the caller may be drawing its next settings."""
    of_python, of_numpy = random.getstate(), np.random.get_state(legacy=False)
    try:
        with torch.random.fork_rng([]):
            yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)


def _train(trainer: Trainer, callback: Callable[[Validation], Any] | None, progress: bool) -> None:
    steps, folder = trainer.config.steps, trainer.folder
    with progress_bar("training", steps, progress, done=trainer.checkpoint.steps) as bar:

        def show(done: int, win_rate: float) -> None:
            validated = trainer.checkpoint.curve[-1].win_rate
            bar.update(done, f"wins {win_rate:.1%}, validation {validated:.1%}")

        while not trainer.finished:
            try:
                with _generators_kept():
                    point = trainer.train_interval(show)
            except DivergedError:
                files.write_record(folder, trainer.config, "diverged", trainer.checkpoint)
                best = trainer.checkpoint.best
                raise InputError(
                    f"training diverged at step {trainer.model.num_timesteps:,}. {folder} keeps "
                    f"its best checkpoint (step {best.steps:,}, {best.win_rate:.1%} wins); "
                    "try a lower learning_rate"
                ) from None
            answer = None if callback is None else callback(point)
            if answer is not None and not answer:
                return
