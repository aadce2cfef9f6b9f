"""Workers' environments, and what Windows does differently, as far as it can be simulated."""

import _thread
import os
import runpy
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from helpers import wait_until

from p13agents.runner.executors import Processes
from p13agents.runner.worker import Worker, WorkerStoppedError

KEEP_MAPPED_FILES = """
import pathlib

def unlink(path, missing_ok=False, unlink=pathlib.Path.unlink):
    if str(path) in pathlib.Path("/proc/self/maps").read_text("utf-8"):
        raise PermissionError("it is mapped")
    unlink(path, missing_ok)

if __name__ == "sitecustomize":
    pathlib.Path.unlink = unlink
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_file_is_left_where_a_mapped_one_cannot_be_deleted(tmp_path, monkeypatch):
    Path("sitecustomize.py").write_text(KEEP_MAPPED_FILES)
    sys.path.insert(0, str(tmp_path))
    monkeypatch.setattr(Path, "unlink", runpy.run_path("sitecustomize.py")["unlink"])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    worker = Worker()
    with pytest.raises(WorkerStoppedError):
        worker.call(os._exit, 1)
    assert worker.call(abs, -1) == 1 and len(list(tmp_path.glob("p13-*"))) == 1
    worker.close()
    assert not list(tmp_path.glob("p13-*"))


def test_workers_share_a_gpu_unless_the_user_says_otherwise(monkeypatch):
    monkeypatch.delenv("XLA_PYTHON_CLIENT_PREALLOCATE", raising=False)
    monkeypatch.setenv("TF_FORCE_GPU_ALLOW_GROWTH", "false")
    worker = Worker()
    assert worker.call(os.getenv, "XLA_PYTHON_CLIENT_PREALLOCATE") == "false"
    assert worker.call(os.getenv, "TF_FORCE_GPU_ALLOW_GROWTH") == "false"
    worker.close()


def test_ctrl_c_is_heard_while_every_worker_is_busy():
    """`interrupt_main` sets Python's flag, and wakes no queue."""
    executor, busy, heard, waited = Processes(1), threading.Event(), threading.Event(), []

    def job(_):
        busy.set()
        main = threading.main_thread().ident
        wait_until(lambda: sys._current_frames()[main].f_back.f_code.co_name == "get")
        _thread.interrupt_main()
        waited.append(heard.wait(20))

    other = threading.Thread(target=executor.run, args=(job,))
    other.start()
    busy.wait()
    with pytest.raises(KeyboardInterrupt):
        executor.run(print)
    heard.set()
    other.join()
    assert waited == [True]
