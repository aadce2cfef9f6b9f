"""A new data set in Minari's own folder, which is there whole or not at all."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import h5py  # noqa: F401 (Minari would miss it only after the games were played)
import minari
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage import get_dataset_path

from p13agents.datasets.episodes import DTYPE, reference_scores
from p13agents.evaluation.planning.plan import Plan
from p13agents.evaluation.statistics.types import as_json
from p13agents.support.storage import LOCK_NAME, atomic_write_together, lock_folder
from p13env import TASKS, InputError, __version__
from p13env.toolkit.support import ThreadPool, short_repr

FORMAT = 1
_ID = re.compile(r"([\w-]{2,}/([\w-]+/)*)?[\w-]+-v\d+")
_DATA = "data"  # Minari takes a folder for a data set once it holds this
_BYTES_AN_EPISODE = 100_000  # at most

Writer = Callable[[list[EpisodeBuffer]], None]


def folder_of(dataset_id: str) -> Path:
    if not isinstance(dataset_id, str) or not _ID.fullmatch(dataset_id):
        raise InputError(
            f"{short_repr(dataset_id)} is not a Minari id: write a name and a version, "
            "as in careful-v0 or pyramid13/careful-v0"
        )
    for part in dataset_id.split("/")[:-1]:
        if part == _DATA or re.search(r"-v\d+$", part):  # its listing would stop at that folder
            raise InputError(f"Minari takes a folder {part!r} for a data set's: rename that part")
    return get_dataset_path(dataset_id).absolute()  # Minari cannot write under a relative path


def check_is_new(dataset_id: str) -> None:
    folder = folder_of(dataset_id)
    if any(folder.glob("[!.]*")):
        raise InputError(f"{folder} exists already: raise the id's version, or delete that folder")


@contextlib.contextmanager
def new_dataset(dataset_id: str, plan: Plan) -> Iterator[Writer]:
    folder, rules = folder_of(dataset_id), plan.tasks[0].rules
    options: dict[str, Any] = {
        "goal": rules.goal,
        "hand_size": rules.hand_size,
        "sight": rules.sight,
    }
    game = gymnasium.make(rules.task or TASKS[0], dtype="int8", **options)
    spec = gymnasium.wrappers.DtypeObservation(game, DTYPE).spec
    made = [place for place in (folder, *folder.parents) if not place.exists()]
    with lock_folder(folder):
        try:
            check_is_new(dataset_id)
            with atomic_write_together(folder, [_DATA]) as staging:
                storage = MinariStorage.new(staging / _DATA, env_spec=spec, data_format="hdf5")
                storage.update_metadata(_describe(dataset_id, plan))
                with _writing_to(storage) as write:
                    yield write
        finally:
            with contextlib.suppress(OSError):  # they are empty only if the export was stopped
                (folder / LOCK_NAME).unlink()
                for place in made or [folder]:
                    place.rmdir()
    namespace = dataset_id.rpartition("/")[0]
    if namespace and namespace not in list_local_namespaces():
        create_namespace(namespace)


@contextlib.contextmanager
def _writing_to(storage: MinariStorage) -> Iterator[Writer]:
    """h5py swallows Ctrl-C, so it gets a thread; and crashes with no room, so that is tried."""
    thread = ThreadPool(1)

    def write(episodes: list[EpisodeBuffer]) -> None:
        with tempfile.TemporaryFile(dir=storage.data_path) as trial:
            trial.seek(sum(file.stat().st_size for file in storage.data_path.iterdir()))
            trial.write(bytes(len(episodes) * _BYTES_AN_EPISODE))
        thread.submit(storage.update_episodes, episodes).result()

    try:
        yield write
    finally:
        thread.close()


def _describe(dataset_id: str, plan: Plan) -> dict[str, Any]:
    (task,) = plan.tasks
    label = task.matches[0].entrant.label
    return {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "algorithm_name": label,
        "description": f"Pyramid13 ({task.rules}), played by {label} on {plan.deals}.",
        "requirements": [f"p13env>={__version__}"],
        **reference_scores(task.rules),
        "p13env": {
            "format": FORMAT,
            "rules": task.rules.as_dict(),
            "deals": plan.deals.describe(),
            "runs": [as_json(match.entrant.about) for match in task.matches],
        },
    }
