"""The heartbeat, through which a worker tells its parent which call to a user's agent it is in.

It is a few bytes of a temporary file that both processes map into memory. So writing it costs
almost nothing, and the parent can still read it after the worker has hung or crashed. The parent
uses it to enforce the time limit on each call, and to say at which move an agent failed.
"""

import contextlib
import itertools
import mmap
import struct
import tempfile
from pathlib import Path
from typing import NamedTuple


class TimedCall(NamedTuple):
    """A call to a user's agent that a worker has begun.

    Attributes:
        number: How many such calls the worker has begun, including this one.
        move: The move that the agent is asked for, counted from 1.
        seat: The agent's seat.
    """

    number: int
    move: int
    seat: int


_LAYOUT = struct.Struct("3q")  # the fields of a TimedCall, as 64-bit integers
_NO_CALL = bytes(_LAYOUT.size)  # all zeros, which no call has, since they are numbered from 1


class Heartbeat:
    """The parent's side of a heartbeat. Making one creates the file.

    Attributes:
        path: The file, which the worker passes to `connect_heartbeat`.
    """

    def __init__(self) -> None:
        with tempfile.NamedTemporaryFile(prefix="p13-", delete=False) as file:
            file.write(_NO_CALL)
            file.flush()
            self._memory = mmap.mmap(file.fileno(), 0)
        self.path = Path(file.name)

    def read(self) -> TimedCall | None:
        """Return the call that the worker is in, or None if it is in none."""
        call = TimedCall(*_LAYOUT.unpack_from(self._memory))
        if call.number == 0:
            return None
        return call

    def clear(self) -> None:
        """Forget any call that the worker has left behind."""
        self._memory[:] = _NO_CALL

    def close(self) -> None:
        """Delete the file. The worker must have ended."""
        self._memory.close()  # Windows deletes no file that either process still maps
        with contextlib.suppress(OSError):
            self.path.unlink(missing_ok=True)


# The worker's side. In any other process the memory stays None, and nothing is written.
_worker_memory: mmap.mmap | None = None
_call_numbers = itertools.count(1)


def connect_heartbeat(path: Path) -> None:
    """In a worker that is starting, map the file that its parent made."""
    global _worker_memory
    with path.open("r+b") as file:
        _worker_memory = mmap.mmap(file.fileno(), 0)
    # Where the system allows it, the file goes at once, so that a killed parent leaves nothing.
    with contextlib.suppress(OSError):
        path.unlink()


def start_timed_call(move: int, seat: int) -> None:
    """Report that a call to a user's agent begins, which starts the time limit afresh."""
    if _worker_memory is not None:
        _LAYOUT.pack_into(_worker_memory, 0, next(_call_numbers), move, seat)


def stop_timed_call() -> None:
    """Report that the worker has left the user's code, so that no time limit applies."""
    if _worker_memory is not None:
        _worker_memory[:] = _NO_CALL
