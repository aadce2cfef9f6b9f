"""Locking a folder, so that only one process writes to it, on this machine or on any other."""

import contextlib
import signal
from collections.abc import Iterator
from pathlib import Path

from filelock import LeaseCompromise, SoftFileLease, Timeout

from p13agents.support.console import notice
from p13agents.support.storage import delete_partial_files
from p13env import InputError

LOCK_NAME = ".p13env.lease"

# A lock's holder renews it at every heartbeat. A lock that is not renewed lapses with its lease.
_HEARTBEAT_SECONDS = 2.0
_LEASE_SECONDS = 60.0
_SECONDS_TO_TAKE_OVER = 0.2  # a dead holder's lock is cleared in one attempt, and taken in the next


@contextlib.contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Make a folder if it is missing, and keep other processes from writing to it.

    The lock is an ordinary file, since clusters' mounts may refuse `flock`. If its holder was
    killed on this machine, it is taken over at once. If the holder is on another machine, it is
    taken over once it has not been renewed for a minute. Partial files that an earlier process
    left in the folder are deleted.

    Raises:
        InputError: If the path is a file, or another process holds the lock.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: name a folder to write into")
    folder.mkdir(parents=True, exist_ok=True)

    lock = SoftFileLease(
        folder / LOCK_NAME,
        lease_duration=_LEASE_SECONDS,
        heartbeat_interval=_HEARTBEAT_SECONDS,
        on_compromise=_stop_without_lock,
    )
    try:
        _acquire(lock, folder)
    except Timeout:
        raise InputError(
            f"another process is writing to {folder}{_describe_holder(lock)}: wait for it, or "
            f"choose another folder. If it has ended, delete {folder / LOCK_NAME}"
        ) from None
    try:
        delete_partial_files(folder)
        yield
    finally:
        lock.release()


def _acquire(lock: SoftFileLease, folder: Path) -> None:
    """Take a folder's lock, or raise `Timeout` if its holder is alive."""
    try:
        lock.acquire(timeout=_SECONDS_TO_TAKE_OVER)
    except Timeout as error:
        # A holder on this machine keeps its lock even while it is suspended, as by Ctrl-Z.
        holder_is_elsewhere = "cannot probe" in str(error)
        if not holder_is_elsewhere:
            raise
        notice(
            f"{folder} is locked{_describe_holder(lock)}: "
            f"waiting {_LEASE_SECONDS:.0f} s to see whether that job has ended"
        )
        lock.acquire(timeout=_LEASE_SECONDS + _HEARTBEAT_SECONDS)


def _describe_holder(lock: SoftFileLease) -> str:
    """Return text such as " (process 4711 on node7)", or "" if the lock names no holder."""
    holder = lock.owner
    if holder is None:
        return ""
    host, _, _ = holder.hostname.partition("?")  # the rest identifies a container
    return f" (process {holder.pid} on {host})"


def _stop_without_lock(loss: LeaseCompromise) -> None:
    """Stop this process as Ctrl-C would, since another job may now write to its folder.

    That happens to a job that was suspended for longer than its lease.
    """
    if loss.reason == "refresh-failed":  # the disk was out of reach, but nobody took the lock
        return
    notice(f"the lock {loss.lock_file} was deleted, or taken by another job, so this one stops")
    hears_ctrl_c = callable(signal.getsignal(signal.SIGINT))  # a job in the background ignores it
    signal.raise_signal(signal.SIGINT if hears_ctrl_c else signal.SIGTERM)
