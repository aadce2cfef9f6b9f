"""Driving the `Trainer` of one run of SB3's PPO, from one validation to the next.

This module also keeps the training from disturbing its caller. It restores the global random
generators, which SB3 seeds, and turns running out of memory or diverging into a plain message.
"""

from pathlib import Path

import torch

from p13agents.runs.folder import stop_diverged_run
from p13agents.runs.generators import preserve_global_generators
from p13agents.training.footprint import ADVICE_TO_SAVE_MEMORY
from p13agents.training.interfaces import Report, ShowProgress
from p13agents.training.learner import DivergedError
from p13agents.training.recipe import PPORecipe
from p13agents.training.trainer import Trainer
from p13env import InputError


def run_training(
    plan: PPORecipe, folder: Path, report: Report, show_progress: ShowProgress
) -> None:
    """Train a run until it has finished, or is told to stop.

    Args:
        plan: the run's plan.
        folder: the folder to train in. If it holds a checkpoint, the run continues from there.
        report: takes each validation, and says whether to go on.
        show_progress: is called after each update.

    Raises:
        InputError: if training runs out of memory, or diverges.
    """
    torch.set_num_threads(plan.config.threads)
    try:
        with preserve_global_generators():
            trainer = Trainer(plan, folder)
            trainer.write_initial_files()
        _train_intervals(trainer, report, show_progress)
    except RuntimeError as error:
        if _is_out_of_memory(error):
            raise InputError(f"training ran out of memory: {ADVICE_TO_SAVE_MEMORY}") from None
        raise


def _train_intervals(trainer: Trainer, report: Report, show_progress: ShowProgress) -> None:
    """Train from one validation to the next, until the run has finished or is stopped."""

    def show_win_rates(steps: int, training_win_rate: float) -> None:
        validation_win_rate = trainer.checkpoint.curve[-1].win_rate
        show_progress(steps, f"wins {training_win_rate:.1%}, validation {validation_win_rate:.1%}")

    while not trainer.finished:
        try:
            with preserve_global_generators():
                validation = trainer.train_interval(show_win_rates)
        except DivergedError:
            stop_diverged_run(trainer.folder, trainer.checkpoint, trainer.steps)
        should_continue = report(validation)
        if not should_continue:
            return


def _is_out_of_memory(error: RuntimeError) -> bool:
    """Return whether torch ran out of memory. Its CPU allocator has no error class of its own."""
    return isinstance(error, torch.OutOfMemoryError) or "allocate memory" in str(error)
