"""Checks for the libraries that the light install, `p13env-core`, leaves out.

The checks import nothing, since torch is slow to import.
"""

from importlib.util import find_spec

from p13env import InputError

_NETWORK_LIBRARIES = ("torch", "stable_baselines3", "sb3_contrib")


class NotInstalledError(InputError, ImportError):
    """A library that the work needs is missing. The message says what to install."""


def has_torch() -> bool:
    """Return whether networks can be loaded, which takes Stable-Baselines3 as well as torch."""
    return all(find_spec(name) is not None for name in _NETWORK_LIBRARIES)


def require_torch(work: str, *also: str) -> None:
    """Check that the libraries for networks are installed.

    Args:
        work: What needs them, as the subject of the error's sentence.
        *also: The import names of any other libraries that it needs.

    Raises:
        NotInstalledError: If any library is missing.
    """
    needed = (*_NETWORK_LIBRARIES, *also)
    missing = [name for name in needed if find_spec(name) is None]
    if missing:
        raise NotInstalledError(
            f"{work} needs the full install, and this one lacks {', '.join(missing)}: in a clone "
            "of the project, run `pip uninstall p13env-core` and then `pip install .`"
        )
