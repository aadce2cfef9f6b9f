"""The program that a worker process runs. `worker.py` is its parent's side.

It reads requests from its standard input, calls their functions one at a time, and writes the
replies to its standard output.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path
from typing import IO

import cloudpickle

from p13agents.runner.heartbeat import connect_heartbeat
from p13agents.runner.messages import WorkerReply, WorkerRequest, receive_messages, send_message
from p13agents.support.garbage import collect_garbage_rarely

HAS_PROCESS_GROUPS = os.name == "posix"
_STDIN = 0
_STDOUT = 1
_STDERR = 2


def serve(heartbeat_path: str, lifeline: int) -> None:
    """Answer the parent's requests until it goes away.

    Args:
        heartbeat_path: The file through which this worker reports its calls to users' agents.
        lifeline: The file descriptor of a pipe that nothing is written to. It closes when the
            parent dies, however it dies.
    """
    if HAS_PROCESS_GROUPS:
        _watchdog = _start_watchdog(lifeline)  # it is held, or Popen warns that it still runs
    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    from_parent, to_parent = _take_over_standard_streams()
    connect_heartbeat(Path(heartbeat_path))

    requests: queue.Queue[bytes] = queue.Queue()

    def deliver(message: bytes | None) -> None:
        if message is None:  # the parent has gone, so even a call in progress is abandoned
            os._exit(0)
        requests.put(message)

    threading.Thread(target=receive_messages, args=(from_parent, deliver), daemon=True).start()
    while True:
        reply = _answer(requests.get())
        sys.stdout.flush()
        send_message(to_parent, reply)


def _start_watchdog(lifeline: int) -> "subprocess.Popen[bytes]":
    """Start a shell that kills this whole process group once the lifeline closes.

    It has to be a process of its own, since an agent that hangs in C never lets a thread run.
    """
    return subprocess.Popen(
        "read _; kill -KILL 0",
        shell=True,
        stdin=lifeline,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _take_over_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Return private copies of the pipes from and to the parent.

    Agents may read or print, which would corrupt the messages. So from here on the standard input
    is empty, and the standard output goes to the standard error.
    """
    from_parent = os.fdopen(os.dup(_STDIN), "rb")
    to_parent = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(_STDERR, _STDOUT)
    return from_parent, to_parent


def _answer(message: bytes) -> bytes:
    """Carry out a pickled request, and return the pickled reply."""
    try:
        request: WorkerRequest = pickle.loads(message)
        result = request.function(*request.arguments)
        return bytes(cloudpickle.dumps(WorkerReply(result=result)))
    except Exception as error:
        return _pickle_error(error)


def _pickle_error(error: Exception) -> bytes:
    """Return the reply for an exception, or for a RuntimeError if that one cannot be sent."""
    # A pickle drops the traceback, so it travels as a note, which Python prints.
    traceback_text = "In the worker process:\n" + "".join(traceback.format_exception(error))
    with contextlib.suppress(Exception):
        error.add_note(traceback_text)
        reply = cloudpickle.dumps(WorkerReply(error=error))
        pickle.loads(reply)  # some exceptions can be pickled, but not unpickled
        return bytes(reply)
    return pickle.dumps(WorkerReply(error=RuntimeError(traceback_text)))
