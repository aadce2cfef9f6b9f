"""A worker: a child process that calls functions, and can be watched, killed and replaced.

Users' agents run in workers, so that one that hangs or crashes loses a game and not the whole
evaluation. This module is the parent's side, and `worker_main.py` is the child's. The child is a
plain subprocess and not one of `multiprocessing`, so a user's script needs no `__main__` guard.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

import cloudpickle

from p13agents.runner.heartbeat import Heartbeat, TimedCall
from p13agents.runner.messages import WorkerReply, WorkerRequest, receive_messages, send_message
from p13agents.runner.worker_main import HAS_PROCESS_GROUPS, serve

ENDED_ITS_WORKER = "ended its worker process"  # how the reason for a dead worker begins

_POLL_SECONDS = 0.1
_EXIT_GRACE_SECONDS = 2  # for a process that is ending to give its own exit code
# SIGHUP, SIGKILL and SIGTERM. They are numbers here, since Windows lacks some of the names.
_SIGNALS_FROM_OUTSIDE = (1, 9, 15)
# There is a worker for each core, so numerical libraries must not start threads of their own.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# Without these, the first process to use a GPU takes most of its memory, in JAX or TensorFlow.
_SHARED_GPU = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}


def share_gpu_with_workers() -> None:
    """Have this process take a GPU's memory only as it needs it, as the workers do.

    It must be called before anything here uses the GPU. The user's own settings are kept.
    """
    for name, value in _SHARED_GPU.items():
        os.environ.setdefault(name, value)


class WorkerStoppedError(Exception):
    """A worker's process died during a call, or was killed for passing the time limit.

    Attributes:
        reason: What happened, written to follow an agent's name.
        where: The call to a user's agent that the worker was in, or None if it was in none.
        killed: Whether it died of a signal that may have come from outside, as when memory runs
            short. The agent may then not be to blame.
    """

    def __init__(self, reason: str, where: TimedCall | None, killed: bool) -> None:
        super().__init__(reason, where, killed)
        self.reason = reason
        self.where = where
        self.killed = killed


class Caller(Protocol):
    """What a job is given to call functions through: a `Worker`, or this process itself."""

    def call(self, function: Callable[..., Any], *args: Any, limit: float | None = None) -> Any:
        """Return `function(*args)`, as `Worker.call` does."""


class Worker:
    """A child process, which starts at the first call and is replaced whenever it has stopped.

    One thread at a time makes calls. Any other thread may `close` the worker meanwhile.
    """

    # These belong to the present process, and are made anew by `_start_process`.
    _heartbeat: Heartbeat
    _lifeline: int  # the writing end of a pipe, whose closing tells the child to end
    _replies: queue.Queue[bytes | None]  # None arrives once the child has closed its pipe

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def call(self, function: Callable[..., Any], *args: Any, limit: float | None = None) -> Any:
        """Return `function(*args)`, computed in the child. An exception is raised here instead.

        Args:
            function: What to call. It travels by cloudpickle, as its arguments and result do.
            *args: Its arguments.
            limit: The most seconds that the function may spend in any one call to a user's agent,
                as it reports them with `start_timed_call`. None means no limit.

        Raises:
            WorkerStoppedError: If the process dies, or passes the limit.
            KeyboardInterrupt: If the worker is closed, before or during the call.
        """
        with self._lock:
            if self._is_closed:
                raise KeyboardInterrupt
            if self._process is None:
                self._process = self._start_process()
            process = self._process
            self._heartbeat.clear()

        assert process.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # a dead process is noticed while waiting
            send_message(process.stdin, cloudpickle.dumps(WorkerRequest(function, args)))

        reply: WorkerReply = pickle.loads(self._wait_for_reply(process, limit))
        if reply.error is not None:
            raise reply.error
        return reply.result

    def start(self) -> None:
        """Start the child if none is running, and wait until it has loaded this package."""
        if self._process is None:
            self.call(os.getpid)

    def close(self) -> None:
        """Kill the process, and refuse any further call."""
        self._is_closed = True
        self._kill_process(grace_seconds=0)

    def _start_process(self) -> "subprocess.Popen[bytes]":
        """Start a child, and a thread that collects its replies."""
        self._heartbeat = Heartbeat()
        childs_lifeline, self._lifeline = os.pipe()
        program = (
            f"from {serve.__module__} import serve; "
            f"serve({str(self._heartbeat.path)!r}, {childs_lifeline})"
        )
        # The child searches for modules where this process does, and with -P nowhere else.
        module_path = os.pathsep.join(map(str, sys.path))
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", program],
            pass_fds=[childs_lifeline] if HAS_PROCESS_GROUPS else [],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_SHARED_GPU | dict(os.environ) | _ONE_THREAD | {"PYTHONPATH": module_path},
            # In a group of its own it gets no Ctrl-C. The parent does, and then stops its workers.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        os.close(childs_lifeline)

        self._replies = queue.Queue()
        receiver = threading.Thread(
            target=receive_messages, args=(process.stdout, self._replies.put), daemon=True
        )
        receiver.start()
        return process

    def _wait_for_reply(self, process: "subprocess.Popen[bytes]", limit: float | None) -> bytes:
        """Return the child's next message, and watch for its death and its time limit meanwhile."""
        watched_call = None
        watched_since = time.monotonic()
        while True:
            with contextlib.suppress(queue.Empty):
                message = self._replies.get(timeout=_POLL_SECONDS)
                if message is None:
                    raise self._clean_up_after_death()
                return message

            # The pipe can stay open after a death, if a process that the child started holds it.
            has_exited = process.poll() is not None
            if has_exited:
                raise self._clean_up_after_death()

            current_call = self._read_heartbeat()
            if current_call != watched_call:
                watched_call = current_call
                watched_since = time.monotonic()
            elif current_call is not None and limit:
                seconds_in_call = time.monotonic() - watched_since
                if seconds_in_call > limit:
                    raise self._kill_for_time_limit(limit)

    def _read_heartbeat(self) -> TimedCall | None:
        """Return the call to a user's agent that the child is in, if any."""
        with self._lock:
            if self._is_closed:  # by another thread, which unmaps the heartbeat
                raise KeyboardInterrupt
            return self._heartbeat.read()

    def _clean_up_after_death(self) -> BaseException:
        """Release what a dead child held, and return the exception that its caller should get."""
        last_call = self._read_heartbeat()
        exit_code = self._kill_process(grace_seconds=_EXIT_GRACE_SECONDS)
        if self._is_closed:
            return KeyboardInterrupt()
        if exit_code >= 0:
            reason = f"{ENDED_ITS_WORKER} (exit code {exit_code})"
            return WorkerStoppedError(reason, last_call, killed=False)
        signal_number = -exit_code
        reason = f"{ENDED_ITS_WORKER} (signal {signal_number})"
        return WorkerStoppedError(reason, last_call, killed=signal_number in _SIGNALS_FROM_OUTSIDE)

    def _kill_for_time_limit(self, limit: float) -> BaseException:
        """Kill a child that is taking too long, and return the exception for its caller."""
        last_call = self._read_heartbeat()
        self._kill_process(grace_seconds=0)
        if self._is_closed:
            return KeyboardInterrupt()
        return WorkerStoppedError(f"gave no answer within {limit:g} s", last_call, killed=False)

    def _kill_process(self, grace_seconds: float) -> int:
        """Give the child some time to end, then kill it and all that it started.

        Returns:
            Its exit code, which is minus the signal's number if a signal ended it. If there is no
            child, the code is 0.
        """
        with self._lock:
            process = self._process
            self._process = None
        if process is None:
            return 0

        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(grace_seconds)
        process.kill()
        if HAS_PROCESS_GROUPS:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)

        os.close(self._lifeline)
        assert process.stdin is not None
        with contextlib.suppress(OSError):
            process.stdin.close()
        exit_code = process.wait()
        self._heartbeat.close()
        return exit_code
