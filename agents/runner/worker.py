"""A child process that runs functions, and can be watched, stopped and replaced.

It is a plain subprocess, not `multiprocessing`'s, so callers need no `__main__` guard.
"""

import contextlib
import mmap
import os
import pickle
import queue
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Protocol

import cloudpickle

Mark = tuple[int, int, int]

_PULSE = struct.Struct("4q")  # a count of marks, and the last of them
_LENGTH = struct.Struct("Q")
_POLL_SECONDS = 0.1
_SENT_FROM_OUTSIDE = (1, 9, 15)  # SIGHUP, SIGKILL and SIGTERM
_HAS_GROUPS = os.name == "posix"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

_pulse: mmap.mmap | None = None  # set in the child
_marks = 0


def mark(*where: int) -> None:
    """From inside a worker: say where the work has got to, which restarts the time limit."""
    global _marks
    if _pulse is not None:
        _marks += 1
        _PULSE.pack_into(_pulse, 0, _marks, *where)


def unmark() -> None:
    """The work is out of the part that the time limit is about."""
    if _pulse is not None:
        _PULSE.pack_into(_pulse, 0, 0, 0, 0, 0)


class WorkerStoppedError(Exception):
    """`killed` is by a signal that may have come from outside, as when memory runs short."""

    def __init__(self, reason: str, where: Mark | None, killed: bool) -> None:
        super().__init__(reason, where, killed)
        self.reason, self.where, self.killed = reason, where, killed


class Caller(Protocol):
    def call(self, function: Callable[..., Any], *args: Any, limit: float | None = None) -> Any:
        """Raises WorkerStoppedError if the process dies, or stays `limit` seconds at a `mark`."""


class Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def call(self, function: Callable[..., Any], *args: Any, limit: float | None = None) -> Any:
        with self._lock:
            if self._closed:
                raise KeyboardInterrupt
            process = self._process = self._process or self._start()
            _PULSE.pack_into(self._pulse, 0, 0, 0, 0, 0)
        assert process.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # a dead worker is found out below
            _send(process.stdin, cloudpickle.dumps((function, args)))
        seen, since = 0, time.monotonic()
        while True:
            with contextlib.suppress(queue.Empty):
                reply = self._replies.get(timeout=_POLL_SECONDS)
                if reply is None:
                    raise self._stopped(timed_out=False)
                succeeded, value = pickle.loads(reply)
                if succeeded:
                    return value
                raise value
            if process.poll() is not None:  # a child of its own may be holding the pipe open
                raise self._stopped(timed_out=False)
            marks = self._read_pulse()[0]
            if marks != seen:
                seen, since = marks, time.monotonic()
            elif limit and marks and time.monotonic() - since > limit:
                raise self._stopped(timed_out=True, reason=f"gave no answer within {limit:g} s")

    def _read_pulse(self) -> tuple[int, ...]:
        with self._lock:
            if self._closed:  # by another thread, which unmaps it
                raise KeyboardInterrupt
            return _PULSE.unpack_from(self._pulse)

    def _start(self) -> "subprocess.Popen[bytes]":
        with tempfile.NamedTemporaryFile(prefix="p13-", delete=False) as file:
            file.write(bytes(_PULSE.size))
            file.flush()
            self._pulse, self._pulse_path = mmap.mmap(file.fileno(), 0), Path(file.name)
        lifeline, self._lifeline = os.pipe()
        code = f"from {__name__} import serve; serve({file.name!r}, {lifeline})"
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            pass_fds=[lifeline] if _HAS_GROUPS else [],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            # Ctrl-C is for the parent, which then stops its workers.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        os.close(lifeline)
        self._replies: queue.Queue[bytes | None] = queue.Queue()
        arguments = (process.stdout, self._replies.put)
        threading.Thread(target=_receive, args=arguments, daemon=True).start()
        return process

    def _stopped(self, timed_out: bool, reason: str = "") -> BaseException:
        marks, *where = self._read_pulse()
        code = self._kill(grace=0 if timed_out else 2)
        if self._closed:
            return KeyboardInterrupt()
        cause = f"signal {-code}" if code < 0 else f"exit code {code}"
        reason = reason or f"ended its worker process ({cause})"
        killed = not timed_out and -code in _SENT_FROM_OUTSIDE
        return WorkerStoppedError(reason, (where[0], where[1], where[2]) if marks else None, killed)

    def _kill(self, grace: float) -> int:
        with self._lock:
            process, self._process = self._process, None
        if process is None:
            return 0
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(grace)
        process.kill()
        if _HAS_GROUPS:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)  # and whatever it has started
        os.close(self._lifeline)
        with contextlib.suppress(OSError):
            assert process.stdin is not None
            process.stdin.close()
        code = process.wait()
        self._pulse.close()  # Windows deletes no file that either process still maps
        with contextlib.suppress(OSError):
            self._pulse_path.unlink(missing_ok=True)
        return code

    def close(self) -> None:
        self._closed = True
        self._kill(grace=0)


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(_LENGTH.pack(len(message)) + message)
    pipe.flush()


def _receive(pipe: IO[bytes], deliver: Callable[[bytes | None], Any]) -> None:
    """Deliver each message, then None once the other side has gone."""
    with pipe:
        while len(header := pipe.read(_LENGTH.size)) == _LENGTH.size:
            (length,) = _LENGTH.unpack(header)
            if len(message := pipe.read(length)) < length:
                break
            deliver(message)
    deliver(None)


def serve(pulse_path: str, lifeline: int) -> None:
    """The child's main loop."""
    global _pulse
    if _HAS_GROUPS:
        # The lifeline closes when the parent dies, however it dies. A process of its own then ends
        # this group, since an agent that hangs in C never lets a thread of ours run.
        quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        _guard = subprocess.Popen("read _; kill -KILL 0", shell=True, stdin=lifeline, **quiet)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Agents may print or read: keep them off the pipes.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with Path(pulse_path).open("r+b") as file:
        _pulse = mmap.mmap(file.fileno(), 0)
    with contextlib.suppress(OSError):  # so that even a killed parent leaves nothing behind
        Path(pulse_path).unlink()

    requests: queue.Queue[bytes] = queue.Queue()

    def deliver(message: bytes | None) -> None:
        if message is None:
            os._exit(0)
        requests.put(message)

    threading.Thread(target=_receive, args=(incoming, deliver), daemon=True).start()
    while True:
        try:
            function, args = pickle.loads(requests.get())
            reply = cloudpickle.dumps((True, function(*args)))
        except Exception as error:
            reply = _packed_error(error)
        sys.stdout.flush()
        _send(outgoing, reply)


def _packed_error(error: Exception) -> bytes:
    """A pickle drops the traceback, so it travels as a note, which Python prints."""
    story = "In the worker process:\n" + "".join(traceback.format_exception(error))
    with contextlib.suppress(Exception):
        error.add_note(story)
        pickle.loads(packed := cloudpickle.dumps((False, error)))
        return bytes(packed)
    return pickle.dumps((False, RuntimeError(story)))
