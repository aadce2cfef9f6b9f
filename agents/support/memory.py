"""Refusing work that cannot fit in memory, before it starts."""

import contextlib
import math
import os
from pathlib import Path

from p13env import InputError

_BYTES_PER_GIB = 2**30
_CONTAINER_LIMIT_FILE = Path("/sys/fs/cgroup/memory.max")
_PROCESS_USAGE_FILE = Path("/proc/self/statm")
# The columns of that file that are read. Both are in pages.
_ADDRESS_SPACE_COLUMN = 0
_DATA_COLUMN = 5


def require_memory(needed: float, what: str, fix: str) -> None:
    """Check that some work can fit in memory.

    Args:
        needed: An estimate of the bytes that it takes.
        what: The work, as the subject of the error's sentence.
        fix: What the user can do about it.

    Raises:
        InputError: If it needs more than this process can have.
    """
    available = _available_bytes()
    if needed > available:
        needed_gib = needed / _BYTES_PER_GIB
        available_gib = max(available, 0) / _BYTES_PER_GIB
        raise InputError(
            f"{what} would take about {needed_gib:,.1f} GiB of memory, "
            f"and there is room for {available_gib:,.1f}: {fix}"
        )


def _available_bytes() -> float:
    """Return the tightest of the limits that the container, the machine and this process have.

    A limit that the system does not report is left out, so the answer may be infinite.
    """
    limits = [math.inf]

    with contextlib.suppress(OSError, ValueError):  # the file holds "max" if there is no limit
        limits.append(int(_CONTAINER_LIMIT_FILE.read_text()))

    with contextlib.suppress(ImportError, OSError):  # Windows has no `resource`, macOS no /proc
        import resource

        page_size = resource.getpagesize()
        limits.append(os.sysconf("SC_PHYS_PAGES") * page_size)

        # The limits that `ulimit` sets, less what this process already uses of each.
        usage = _PROCESS_USAGE_FILE.read_text().split()
        pages_used = {
            resource.RLIMIT_AS: int(usage[_ADDRESS_SPACE_COLUMN]),
            resource.RLIMIT_DATA: int(usage[_DATA_COLUMN]),
        }
        for kind, pages in pages_used.items():
            soft_limit, _ = resource.getrlimit(kind)
            if soft_limit != resource.RLIM_INFINITY:
                limits.append(soft_limit - pages * page_size)
    return min(limits)
