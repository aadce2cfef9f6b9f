"""Writing a new data set into Minari's own folder, so that it is there in full or not at all.

A data set's id, such as "pyramid13/careful-v0", is its path under Minari's root folder. The part
before the last slash is its *namespace*. Its episodes and metadata go in a subfolder "data", which
is written under a temporary name and renamed at the end.
"""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import gymnasium
import h5py  # noqa: F401 (Minari would miss it only after the games were played)
import minari
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage import get_dataset_path

from p13agents.datasets.episodes import OBSERVATION_DTYPE
from p13agents.datasets.reference_scores import reference_scores
from p13agents.evaluation.planning.plan import Plan
from p13agents.evaluation.statistics.serialising import as_json
from p13agents.support.locks import LOCK_NAME, lock_folder
from p13agents.support.storage import atomic_write_together
from p13env import TASKS, InputError, Rules, __version__
from p13env.toolkit.support import ThreadPool, short_repr

FORMAT = 1  # of the metadata under the key "p13env"

# An optional namespace, whose first part has two characters or more; a name; and a version.
_DATASET_ID = re.compile(r"([\w-]{2,}/([\w-]+/)*)?[\w-]+-v\d+")
_VERSION_SUFFIX = re.compile(r"-v\d+$")
_DATA_FOLDER = "data"  # Minari takes a folder for a data set once it holds this
_MAX_BYTES_PER_EPISODE = 100_000

EpisodeWriter: TypeAlias = Callable[[list[EpisodeBuffer]], None]


def dataset_folder(dataset_id: str) -> Path:
    """Return the folder that Minari looks in for this id.

    Raises:
        InputError: If Minari could not find a data set with this id.
    """
    if not isinstance(dataset_id, str) or not _DATASET_ID.fullmatch(dataset_id):
        raise InputError(
            f"{short_repr(dataset_id)} is not a Minari id: write a name and a version, "
            "as in careful-v0 or pyramid13/careful-v0"
        )
    namespace, _, _ = dataset_id.rpartition("/")
    for part in namespace.split("/"):
        # Minari's listing of data sets would stop at such a folder, and miss those inside it.
        if part == _DATA_FOLDER or _VERSION_SUFFIX.search(part):
            raise InputError(f"Minari takes a folder {part!r} for a data set's: rename that part")
    return get_dataset_path(dataset_id).absolute()  # Minari cannot write under a relative path


def check_is_new(dataset_id: str) -> None:
    """Raise an InputError if the id is taken. Hidden files, such as a lock, do not take it."""
    folder = dataset_folder(dataset_id)
    has_visible_files = any(folder.glob("[!.]*"))
    if has_visible_files:
        raise InputError(f"{folder} exists already: raise the id's version, or delete that folder")


@contextlib.contextmanager
def new_dataset(dataset_id: str, plan: Plan) -> Iterator[EpisodeWriter]:
    """Yield a function that adds episodes to a new data set, which appears when the block ends.

    Args:
        dataset_id: The data set's Minari id.
        plan: The plan of its games, from which its metadata is taken.

    Raises:
        InputError: If the id is not valid or is taken, or another process is writing it.
    """
    folder = dataset_folder(dataset_id)
    (task,) = plan.tasks
    env_spec = _environment_spec(task.rules)
    with _locked_and_removed_if_empty(folder):
        check_is_new(dataset_id)  # again, since another process may have written it meanwhile
        with atomic_write_together(folder, [_DATA_FOLDER]) as staging:
            data_path = staging / _DATA_FOLDER
            storage = MinariStorage.new(data_path, env_spec=env_spec, data_format="hdf5")
            storage.update_metadata(_metadata(dataset_id, plan))
            with _open_episode_writer(storage) as write_episodes:
                yield write_episodes

    namespace, _, _ = dataset_id.rpartition("/")
    if namespace and namespace not in list_local_namespaces():
        create_namespace(namespace)


def _environment_spec(rules: Rules) -> EnvSpec | None:
    """Return the spec from which Minari's `recover_environment` makes the data set's game."""
    env_id = rules.task or TASKS[0]  # rules that are not a task's are options of the classic game
    env = gymnasium.make(
        env_id,
        dtype=OBSERVATION_DTYPE,
        goal=rules.goal,
        hand_size=rules.hand_size,
        sight=rules.sight,
    )
    return env.spec


@contextlib.contextmanager
def _locked_and_removed_if_empty(folder: Path) -> Iterator[None]:
    """Lock a folder. If the block leaves it empty, remove it and any parents made for it."""
    missing_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    folders_to_remove = missing_folders or [folder]
    with lock_folder(folder):
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # `rmdir` refuses a folder that is not empty
                (folder / LOCK_NAME).unlink()
                for path in folders_to_remove:
                    path.rmdir()


@contextlib.contextmanager
def _open_episode_writer(storage: MinariStorage) -> Iterator[EpisodeWriter]:
    """Yield a function that adds episodes to the storage."""
    # h5py swallows Ctrl-C, so it writes on another thread while this one waits.
    writer_thread = ThreadPool(1)

    def write_episodes(episodes: list[EpisodeBuffer]) -> None:
        _check_for_room(storage.data_path, len(episodes) * _MAX_BYTES_PER_EPISODE)
        writer_thread.submit(storage.update_episodes, episodes).result()

    try:
        yield write_episodes
    finally:
        writer_thread.close()


def _check_for_room(folder: Path, extra_bytes: int) -> None:
    """Raise an OSError unless the folder's files can grow by so many bytes.

    h5py crashes when it runs out of room, so the write is tried on a temporary file first. It is
    made at the offset that the real file has reached, to meet any limit on a file's size too.
    """
    with tempfile.TemporaryFile(dir=folder) as trial_file:
        bytes_so_far = sum(file.stat().st_size for file in folder.iterdir())
        trial_file.seek(bytes_so_far)
        trial_file.write(bytes(extra_bytes))


def _metadata(dataset_id: str, plan: Plan) -> dict[str, Any]:
    """Return the data set's metadata: Minari's own keys, and ours under "p13env"."""
    (task,) = plan.tasks
    label = task.matches[0].entrant.label
    return {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "algorithm_name": label,
        "description": f"Pyramid13 ({task.rules}), played by {label} on {plan.deals}.",
        **reference_scores(task.rules),
        "p13env": {
            "format": FORMAT,
            # Under Minari's "requirements" it would become advice to install a name from PyPI.
            "version": __version__,
            "rules": task.rules.as_dict(),
            "deals": plan.deals.describe(),
            "runs": [as_json(match.entrant.about) for match in task.matches],
        },
    }
