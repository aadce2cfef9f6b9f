"""Refusing work that cannot fit in memory, before it starts."""

import contextlib
import math
import os
from pathlib import Path

from p13env import InputError


def require_memory(needed: float, what: str, fix: str) -> None:
    room = _room()
    if needed > room:
        raise InputError(
            f"{what} would take about {needed / 2**30:,.1f} GiB of memory, "
            f"and there is room for {max(room, 0) / 2**30:,.1f}: {fix}"
        )


def _room() -> float:
    """What the machine, its container and this process's limits leave, as far as they say."""
    limits = [math.inf]
    with contextlib.suppress(OSError, ValueError):  # "max" is no limit
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with contextlib.suppress(ImportError, OSError):
        import resource

        page = resource.getpagesize()
        limits.append(os.sysconf("SC_PHYS_PAGES") * page)
        mapped, *_, data, _ = map(int, Path("/proc/self/statm").read_text().split())
        for kind, used in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data)):
            if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                limits.append(cap - used * page)
    return min(limits)
