"""Which runs a command stands for, and where each lies in the output folder.

A command has three *axes*: the points of its sweep, its tasks and its seeds. There is a run for
each combination. With `--resume`, an axis that is left out is taken from the runs that have begun.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from p13agents.runs import layout
from p13agents.runs.finding import holds_run
from p13agents.runs.settings import MACHINE_SETTINGS, stored_form
from p13agents.runs.sweeps import point_folders_in, point_name
from p13env import InputError
from p13env.toolkit.game import EVERY_TASK, OPTIONS
from p13env.toolkit.support import check_integer, short_repr

_MAX_SEEDS = 10_000
_MAX_POINTS = 10_000


class Place(NamedTuple):
    """What sets a run apart from the others. A field that is None has no level of folders.

    Attributes:
        point: the name of its point in a sweep.
        task: its task's short name.
        seed: its seed.
    """

    point: str | None = None
    task: str | None = None
    seed: int | None = None

    @property
    def path(self) -> Path:
        """The run's folder, relative to the output folder."""
        return Path(self.point or "") / layout.place_of(self.task, self.seed)

    @property
    def levels(self) -> list[str]:
        """The names of the fields that have a level of folders."""
        return [name for name, value in self._asdict().items() if value is not None]


def places_of_begun_runs(out: Path) -> list[Place]:
    """Return the places of all runs in an output folder, whichever layouts they have."""
    points = [None, *(folder.name for folder in point_folders_in(out))]
    tasks = [None, *(task.name for task in EVERY_TASK)]
    places = []
    for point, task in itertools.product(points, tasks):
        seed_folders = layout.seed_folders_in(out / Place(point, task).path)
        seeds = sorted(seed for seed in map(layout.seed_of, seed_folders) if seed is not None)
        for seed in [None, *seeds]:
            place = Place(point, task, seed)
            if holds_run(out / place.path):
                places.append(place)
    return places


def places_along(axes: Mapping[str, Sequence[Any]], bases: Sequence[Place]) -> list[Place]:
    """Return each base with every combination of the axes' values in its fields, once each."""
    places: dict[Place, None] = {}  # a set that keeps its order
    for values in itertools.product(*axes.values()):
        fields = dict(zip(axes, values, strict=True))
        for base in bases:
            places[base._replace(**fields)] = None
    return list(places)


def checked_seeds(seeds: Any) -> list[int]:
    """Return the seeds as a list of distinct integers."""
    is_sequence = isinstance(seeds, list | tuple | range | np.ndarray)
    # Only a slice is measured, since a range can be too long for `len`.
    count = len(seeds[: _MAX_SEEDS + 1]) if is_sequence else 0
    if count == 0:
        raise InputError(f"seeds must be a list of whole numbers, not {short_repr(seeds)}")
    check_integer("the number of seeds", count, 1, _MAX_SEEDS)

    numbers = [check_integer("a seed", seed, 0) for seed in seeds]
    if len(set(numbers)) < len(numbers):
        raise InputError("a seed is given twice: each names one run's folder")
    return numbers


def points_of(
    sweep: Any, check_settings: Callable[[Mapping[str, Any]], dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """Return the swept settings at each point of a sweep's grid, by the point's name.

    Args:
        sweep: a list of values for each swept setting, by its name. It may be empty.
        check_settings: returns some settings in their standard forms.

    Raises:
        InputError: if a setting cannot be swept, a value is invalid, or two points are the same.
    """
    if not isinstance(sweep, Mapping):
        raise InputError(f"sweep is a dict of settings and their values, not {short_repr(sweep)}")
    if not sweep:
        return {}
    for name, values in sweep.items():
        _check_can_sweep(str(name).replace("-", "_"), values)
    n_points = math.prod(len(values) for values in sweep.values())
    check_integer("the number of points", n_points, 1, _MAX_POINTS)

    points = {}
    lower_case_names = set()  # since some file systems ignore case
    for values in itertools.product(*sweep.values()):
        settings = check_settings(dict(zip(sweep, values, strict=True)))
        name = point_name(stored_form(settings))
        if name.lower() in lower_case_names:
            raise InputError(f"two points of the sweep would share the folder {name}: drop one")
        lower_case_names.add(name.lower())
        points[name] = settings
    return points


def _check_can_sweep(name: str, values: Any) -> None:
    """Refuse a setting whose values give no agents to compare, or values that are no list."""
    if name == "seed":
        raise InputError("seeds are not swept: give them with --seeds")
    if name in ("task", *OPTIONS):
        raise InputError(
            f"a sweep compares agents on the same games, so {name} is not swept: give several "
            "tasks with --task, or another --out for other rules"
        )
    if name in ("out", *MACHINE_SETTINGS):
        raise InputError(f"{name} says where a run trains, and not what it learns: it is not swept")
    if not isinstance(values, list | tuple | range | np.ndarray) or len(values) == 0:
        raise InputError(f"a sweep of {name} takes a list of values, not {short_repr(values)}")
