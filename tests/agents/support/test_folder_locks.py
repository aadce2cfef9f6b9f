import errno
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import posix_only

from p13agents.support import locks
from p13agents.support.locks import LOCK_NAME, lock_folder
from p13env import InputError

FOLDER = Path("out")
LOCK = FOLDER / LOCK_NAME


@pytest.fixture(autouse=True)
def _short_lease(monkeypatch):
    monkeypatch.setattr(locks, "_LEASE_SECONDS", 0.2)
    monkeypatch.setattr(locks, "_HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(locks, "_SECONDS_TO_TAKE_OVER", 0.06)


def lock_as_written():
    with lock_folder(FOLDER):
        return LOCK.read_text("utf-8")


def test_a_mount_that_refuses_flock_is_locked_and_left_clean(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    fcntl = pytest.importorskip("fcntl")
    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(fcntl, "lockf", refuse)
    with lock_folder(FOLDER), pytest.raises(InputError) as refusal, lock_folder(FOLDER):
        pass
    assert f"another process is writing to out (process {os.getpid()} on " in str(refusal.value)
    assert list(FOLDER.iterdir()) == []


def test_a_job_that_was_killed_here_blocks_nobody(capfd):
    ended = subprocess.Popen([sys.executable, "-S", "-c", ""])
    ended.wait()
    LOCK.write_text(lock_as_written().replace(f"pid={os.getpid()}", f"pid={ended.pid}"))
    assert f"pid={os.getpid()}" in lock_as_written()
    assert capfd.readouterr().err == ""  # it did not wait


def test_a_suspended_job_here_keeps_its_lock():
    LOCK.write_text(lock_as_written())  # its process is alive, and does not renew it
    with pytest.raises(InputError, match="another process is writing"):
        lock_as_written()


def test_a_job_that_was_preempted_elsewhere_loses_its_lock(monkeypatch, capfd):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(socket, "gethostname", lambda: "node7")
        LOCK.write_text(lock_as_written())
    monkeypatch.setattr(locks, "_HEARTBEAT_SECONDS", 0.19)
    assert "node7" not in lock_as_written()
    assert f"out is locked (process {os.getpid()} on node7)" in capfd.readouterr().err


def test_a_live_job_elsewhere_keeps_its_lock(monkeypatch):
    monkeypatch.setattr(locks, "_LEASE_SECONDS", 1.0)
    with lock_folder(FOLDER):
        monkeypatch.setattr(socket, "gethostname", lambda: "node7")
        with pytest.raises(InputError, match="another process is writing"):
            lock_as_written()


def test_a_lock_that_cannot_be_proved_dead_is_named():
    FOLDER.mkdir()
    LOCK.touch()  # its job was killed before it could write its name
    with pytest.raises(InputError) as refusal:
        lock_as_written()
    assert str(refusal.value).endswith(f"If it has ended, delete {LOCK}")


def test_the_lock_file_of_an_earlier_release_blocks_nobody():
    FOLDER.mkdir()
    (FOLDER / ".p13env.lock").touch()
    assert lock_as_written()


@posix_only
def test_a_job_that_has_lost_its_lock_stops(capfd):
    with pytest.raises(KeyboardInterrupt), lock_folder(FOLDER):
        LOCK.unlink()
        LOCK.write_text("another job's")
        for _ in range(1000):
            time.sleep(0.01)
    assert (
        "so this one stops" in capfd.readouterr().err and LOCK.read_text("utf-8") == "another job's"
    )
