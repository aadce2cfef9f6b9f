"""What the light install, `p13env-core`, leaves out."""

from importlib.util import find_spec

from p13env import InputError

_FOR_NETWORKS = ("torch", "stable_baselines3", "sb3_contrib")


class NotInstalledError(InputError, ImportError):
    """A library that the work needs is missing. The message says what to install."""


def has_torch() -> bool:
    """Whether networks can be loaded, which also takes Stable-Baselines3. It imports nothing."""
    return all(map(find_spec, _FOR_NETWORKS))


def require_torch(work: str, *also: str) -> None:
    if missing := [name for name in (*_FOR_NETWORKS, *also) if not find_spec(name)]:
        raise NotInstalledError(
            f"{work} needs the full install, and this one lacks {', '.join(missing)}: in a clone "
            "of the project, run `pip uninstall p13env-core` and then `pip install .`"
        )
