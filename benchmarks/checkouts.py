"""Timing a command in a new process, on the code of a given checkout."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    """What one command took, and what it printed.

    Attributes:
        seconds: Its time by the wall's clock.
        cpu_seconds: The processor's time, of the command and of its workers.
        output: Its standard output.
    """

    seconds: float
    cpu_seconds: float
    output: str


class Checkout:
    """A checkout of the project, whose code is run with this Python's libraries.

    Args:
        root: The checkout's top folder.
        folder: The working folder of its commands. It is made if it is missing.
    """

    def __init__(self, root: Path, folder: Path) -> None:
        if not (root / "p13env" / "__init__.py").exists():
            raise SystemExit(f"{root} is no checkout of this project")
        self.root = root.resolve()
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)

    def python(self, *arguments: str | Path, cache: Path | None = None, cores: int = 2) -> Timing:
        """Run Python with these arguments, and stop the benchmark if that fails.

        Args:
            *arguments: What follows `python`.
            cache: A folder for compiled code, in place of the usual ones.
            cores: The number of cores that it may use.
        """
        # In `.mypy`, a link gives the folder `agents` the name by which it is imported.
        search_path = os.pathsep.join([str(self.root), str(self.root / ".mypy")])
        variables = os.environ | {"PYTHONPATH": search_path}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
        if cache is not None:
            variables["NUMBA_CACHE_DIR"] = str(cache / "numba")
            variables["JAX_COMPILATION_CACHE_DIR"] = str(cache / "jax")
        allowed_cores = sorted(os.sched_getaffinity(0))[:cores]

        cpu_before = children_cpu_seconds()
        began = time.perf_counter()
        finished = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=variables,
            capture_output=True,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed_cores),
        )
        seconds = time.perf_counter() - began
        if finished.returncode != 0:
            raise SystemExit(f"{arguments} failed in {self.root}:\n{finished.stderr}")
        return Timing(seconds, children_cpu_seconds() - cpu_before, finished.stdout)

    def p13(self, words: str, cache: Path | None = None) -> Timing:
        """Run the command `p13`, as `python` does."""
        return self.python("-m", "p13agents", *words.split(), cache=cache)

    def new_folder(self) -> Path:
        """Return an empty folder inside the working folder."""
        return Path(tempfile.mkdtemp(dir=self.folder))


def children_cpu_seconds() -> float:
    """Return the processor's time that this process's finished children have used."""
    times = os.times()
    return times.children_user + times.children_system
