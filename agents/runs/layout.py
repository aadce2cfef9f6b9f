"""The names of a run's files, and where a run lies under the output folder.

A run's *place* is the path of its folder relative to the output folder, OUT. There are four
layouts, depending on whether the runs are told apart by task, by seed, by both or by neither:

    OUT    OUT/seed-1    OUT/hand3    OUT/hand3/seed-1

A sweep puts one of these layouts into a folder for each point of its grid: see `sweeps`.
"""

import itertools
from pathlib import Path

SETTINGS = "config.toml"
RECORD = "run.json"
CHECKPOINT = "checkpoint.safetensors"
BEST_WEIGHTS = "best.safetensors"
DESCRIPTION = "best.json"  # of the best weights
EXPORTED_MODEL = "model.zip"  # the best weights, in the format of the method's own library
LOG_TABLE = "log.csv"
POINT = "point.json"  # in the folder of one point of a sweep
CODE = "code"  # a folder, with a copy of a method's files
TENSORBOARD = "tensorboard"  # a folder
REPLACEMENT = ".replacement"  # a folder, where a run trains until it can replace an older one

# A file never describes one that comes later in this order, so a process that is killed between
# two writes leaves nothing that tells of missing data.
FILES_IN_WRITING_ORDER = (
    SETTINGS,
    LOG_TABLE,
    CHECKPOINT,
    BEST_WEIGHTS,
    DESCRIPTION,
    EXPORTED_MODEL,
    RECORD,
)

_DEFAULT_ROOT = Path("runs")
_SEED_PREFIX = "seed-"


def place_of(task: str | None, seed: int | None) -> Path:
    """Return the path of a run's folder, relative to the output folder.

    Args:
        task: the task's short name, or None if the runs have no folder for each task.
        seed: the run's seed, or None if the runs have no folder for each seed.
    """
    place = Path()
    if task is not None:
        place /= task
    if seed is not None:
        place /= f"{_SEED_PREFIX}{seed}"
    return place


def seed_of(folder: Path) -> int | None:
    """Return the seed that a folder is named after, or None if it is named after none."""
    number = folder.name.removeprefix(_SEED_PREFIX)
    if is_seed_folder(folder) and number.isdecimal():
        return int(number)
    return None


def is_seed_folder(folder: Path) -> bool:
    """Return whether a folder is named as one seed's."""
    return folder.name.startswith(_SEED_PREFIX)


def seed_folders_in(folder: Path) -> list[Path]:
    """Return the paths directly under a folder that are named as a seed's, in no fixed order."""
    return list(folder.glob(f"{_SEED_PREFIX}*"))


def default_out_folder(method: str) -> Path:
    """Return the output folder that all runs of a method share when the user names none."""
    return _DEFAULT_ROOT / method


def make_numbered_out_folder() -> Path:
    """Create the first of `runs/run-1`, `runs/run-2`, ... that does not exist, and return it."""
    numbers = itertools.count(1)
    while True:
        folder = _DEFAULT_ROOT / f"run-{next(numbers)}"
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
