"""Writing and reading `scoreboard.npz`, in which a result keeps the rows that it joined.

`compact_games.py` describes its arrays. A result thus needs nothing of the rows that ship with a
later release.
"""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from p13agents.evaluation.compact_games import ARCHIVE, Arrays
from p13agents.support.storage import atomic_write

_FASTEST_COMPRESSION = 1


def write_archive(path: Path, arrays: Arrays) -> None:
    """Write arrays for `np.load`. `np.savez_compressed` would take several times as long."""
    with (
        atomic_write(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=_FASTEST_COMPRESSION) as npz,
    ):
        for name, array in arrays.items():
            with npz.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def read_archive(path: Path) -> Arrays:
    """Return the arrays of an archive.

    Raises:
        ValueError: If the file is missing, or is no such archive.
    """
    if not path.is_file():
        raise ValueError(f"it has no {ARCHIVE}, with the rows of the scoreboard that it joined")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as npz:
            return dict(npz)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{ARCHIVE} cannot be read: {error}") from None
