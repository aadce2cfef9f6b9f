"""Keeping a folder's runs one experiment, since evaluating the folder takes them as one."""

from pathlib import Path

from p13agents.runs import folder as files
from p13agents.training.config import differences, make_config
from p13agents.training.plan import RunPlan
from p13env import InputError
from p13env.toolkit.game import SUITE

_TASKS = {task.name for task in SUITE}


def check_group(out: Path, plans: dict[Path, RunPlan]) -> None:
    """Refuse new runs, by their places in `out`, that do not belong with the runs that stay."""
    new = {place: plan.config for place, plan in plans.items() if not plan.resumes}
    if not new:
        return
    nearest = {place.parent: config for place, config in new.items()}
    for other in _places_of_runs(out):
        if _layout(other) != _layout(next(iter(new))):
            raise InputError(
                f"{out / other} holds a run that was made with other use of --seeds or --task, and "
                f"evaluating {out} could not tell which is meant: move it, or choose another --out"
            )
        if other not in new and "seed" in _layout(other) and other.parent in nearest:
            stays = make_config(files.stored_settings(files.current(out / other)))
            settings = nearest[other.parent].as_settings() | {"seed": stays.seed}
            if changes := differences(settings, stays):
                raise InputError(
                    f"{out / other} would count as one more seed of these runs, and has other "
                    f"settings: {changes}. Train its seed again too, or choose another --out"
                )


def _places_of_runs(out: Path) -> list[Path]:
    groups = [out, *(out / task for task in sorted(_TASKS))]
    folders = [folder for group in groups for folder in (group, *sorted(group.glob("seed-*")))]
    return [folder.relative_to(out) for folder in folders if files.holds_run(folder)]


def _layout(place: Path) -> list[str]:
    return ["task" if part in _TASKS else "seed" for part in place.parts]
