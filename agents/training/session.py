"""Driving one run's `Trainer` in this process, with a progress bar and the user's callback.

This module also keeps the training from disturbing its caller. It restores torch's thread count and
the global random generators, and turns running out of memory or diverging into a plain message.
"""

import contextlib
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from p13agents.runs.record import write_record
from p13agents.support.console import progress_bar
from p13agents.training.callback import Callback, report_validation
from p13agents.training.footprint import ADVICE_TO_SAVE_MEMORY
from p13agents.training.learner import DivergedError
from p13agents.training.plan import RunPlan
from p13agents.training.trainer import Trainer
from p13env import InputError


def run_training(plan: RunPlan, folder: Path, callback: Callback | None, progress: bool) -> float:
    """Train a run until it has finished, or its callback stops it.

    Args:
        plan: the run's plan.
        folder: the folder to train in. If it holds a checkpoint, the run continues from there.
        callback: is called after each validation.
        progress: whether to show a progress bar.

    Returns:
        The win rate of the run's best validation.

    Raises:
        InputError: if training runs out of memory, or diverges.
    """
    callers_threads = torch.get_num_threads()
    torch.set_num_threads(plan.config.threads)
    try:
        with _preserve_global_generators():
            trainer = Trainer(plan, folder)
            trainer.write_initial_files()
        _train_intervals(trainer, callback, progress)
    except RuntimeError as error:
        if _is_out_of_memory(error):
            raise InputError(f"training ran out of memory: {ADVICE_TO_SAVE_MEMORY}") from None
        raise
    finally:
        torch.set_num_threads(callers_threads)
    return trainer.checkpoint.best.win_rate


def _train_intervals(trainer: Trainer, callback: Callback | None, progress: bool) -> None:
    """Train from one validation to the next, until the run has finished or is stopped."""
    total_steps = trainer.config.steps
    with progress_bar("training", total_steps, progress, done=trainer.checkpoint.steps) as bar:

        def show_progress(steps: int, training_win_rate: float) -> None:
            validation_win_rate = trainer.checkpoint.curve[-1].win_rate
            bar.update(steps, f"wins {training_win_rate:.1%}, validation {validation_win_rate:.1%}")

        while not trainer.finished:
            try:
                with _preserve_global_generators():
                    validation = trainer.train_interval(show_progress)
            except DivergedError:
                settings = trainer.config.as_settings()
                write_record(trainer.folder, settings, "diverged", trainer.checkpoint.curve)
                raise InputError(_describe_divergence(trainer)) from None
            should_continue = report_validation(callback, validation)
            if not should_continue:
                return


def _describe_divergence(trainer: Trainer) -> str:
    """Say where a run diverged, and what is left of it."""
    best = trainer.checkpoint.best
    return (
        f"training diverged at step {trainer.steps:,}. {trainer.folder} keeps its best checkpoint "
        f"(step {best.steps:,}, {best.win_rate:.1%} wins); try a lower learning_rate"
    )


def _is_out_of_memory(error: RuntimeError) -> bool:
    """Return whether torch ran out of memory. Its CPU allocator has no error class of its own."""
    return isinstance(error, torch.OutOfMemoryError) or "allocate memory" in str(error)


@contextlib.contextmanager
def _preserve_global_generators() -> Iterator[None]:
    """Restore the random generators of Python, NumPy and torch's CPU at the end of the block.

    SB3 seeds all three, and the caller may be drawing the settings of its next run from them.
    """
    python_state = random.getstate()
    numpy_state = np.random.get_state(legacy=False)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
