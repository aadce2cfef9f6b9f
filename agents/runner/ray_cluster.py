"""The executor that runs jobs on a Ray cluster.

Each job carries all that it needs, so the nodes share no disk. Ray is an optional dependency, and
is imported only when a `RayCluster` is made.
"""

import functools
import ipaddress
import os
import threading
from collections.abc import Callable
from typing import Any
from unittest import mock

from p13agents.runner.executors import Executor
from p13agents.runner.worker import Caller, Worker
from p13agents.support.console import notice
from p13env import InputError

_RETRIES = 10  # of a job whose node died
_SLOTS_PER_CORE = 2  # so that no core waits for this process to send its next job
# An autoscaler adds nodes only for jobs that wait, so a cluster is offered more than it can run.
_MIN_SLOTS_IF_GROWING = 256
_MAX_SLOTS = 4096
_POLL_SECONDS = 1
_RAY_INIT_ERRORS = (ConnectionError, ValueError, RuntimeError)


class RayCluster(Executor):
    """Runs each job as a Ray task. It waits until the cluster has at least one CPU.

    If this process is already connected to Ray, that connection is used and is left open.

    Args:
        address: The cluster's address, or "local" to start one on this machine.
        gpus: The share of a GPU that each job asks for, where the cluster has GPUs.

    Raises:
        InputError: If Ray is not installed, does not start, or does not answer at the address.
    """

    def __init__(self, address: str, gpus: float) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise InputError('--ray needs Ray: pip install "ray>=2.50"') from None
        self._ray = ray
        self._gpus_per_job = gpus
        self._can_grow = address != "local"
        self._stopped = threading.Event()

        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            if address == "local":
                _start_on_loopback(ray)
            else:
                _connect(ray, address)

        self._run_remotely = ray.remote(max_retries=_RETRIES, num_cpus=1)(_run_on_node)
        self._wait_for("CPU")  # only its nodes can say whether a cluster has GPUs
        slots = _SLOTS_PER_CORE * self._count("CPU")
        if self._can_grow:
            slots = max(slots, _MIN_SLOTS_IF_GROWING)
        self.slots = min(slots, _MAX_SLOTS)
        self.has_gpus = bool(self._count("GPU"))

    def run(self, job: Callable[[Caller], Any]) -> Any:
        """Run a job on any node, and wait for its result."""
        # A job that asked for a GPU where none can come would wait for ever.
        gpus = self._gpus_per_job if self.has_gpus else 0.0
        task = self._run_remotely.options(num_gpus=gpus).remote(job)
        return self._wait_for_result(task)

    def wait_for_gpus(self) -> None:
        """Wait until the cluster has a GPU, unless it is a local one and so cannot gain any."""
        if self._can_grow:
            self._wait_for("GPU")
            self.has_gpus = True

    def stop(self) -> None:
        """Make every `run` cancel its task."""
        self._stopped.set()

    def close(self) -> None:
        """Disconnect from Ray, if it was this executor that connected."""
        if self._owns_connection:
            self._ray.shutdown()

    def _count(self, resource: str) -> int:
        """Return how many of "CPU" or "GPU" the cluster has."""
        return int(self._ray.cluster_resources().get(resource, 0))

    def _wait_for(self, resource: str) -> None:
        """Wait until the cluster has a "CPU" or a "GPU", by running a task that needs one."""
        if self._count(resource) > 0:
            return
        notice(f"the Ray cluster has no {resource} yet: waiting for a node with one")
        gpus = 1 if resource == "GPU" else 0
        remote_function = self._ray.remote(num_gpus=gpus)(_do_nothing)
        self._wait_for_result(remote_function.remote())

    def _wait_for_result(self, task: Any) -> Any:
        """Return a task's result or raise its exception. After `stop`, cancel the task instead."""
        exceptions = self._ray.exceptions
        while not self._stopped.is_set():
            try:
                return self._ray.get(task, timeout=_POLL_SECONDS)
            except exceptions.GetTimeoutError:
                continue
            except exceptions.RayTaskError as error:
                raise error.cause from None
            except exceptions.RayError as error:
                raise ChildProcessError(f"the Ray cluster lost a job for good: {error}") from None
        self._ray.cancel(task, force=True)
        raise KeyboardInterrupt


def _connect(ray: Any, address: str) -> None:
    """Connect to a cluster that is already running."""
    try:
        ray.init(address, logging_level="error")
    except _RAY_INIT_ERRORS as error:
        raise InputError(
            f"no Ray cluster answers at {address!r} ({error}): check `ray status`, "
            "or use --ray local"
        ) from None


def _start_on_loopback(ray: Any) -> None:
    """Start a Ray cluster that only this machine can reach.

    Whoever reaches Ray's ports can run code, and Ray replaces 127.0.0.1 with the machine's network
    address. Its switch for running on a single machine stops that, on Linux too. Each process
    reads the switch when it imports Ray. So it is set in the environment for the processes that
    Ray starts, and in Ray's own constants for this one.
    """
    with (
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False, create=True),
    ):
        node_address = ipaddress.ip_address(ray.util.get_node_ip_address())
        if not node_address.is_loopback:
            raise InputError(
                f"Ray {ray.__version__} would open --ray local to the network: use --workers"
            )
        try:
            ray.init("local", include_dashboard=False, logging_level="error")
        except _RAY_INIT_ERRORS as error:
            raise InputError(f"Ray did not start ({error}): use --workers") from None


def _do_nothing() -> None:
    """Serve as a task whose only purpose is to wait for the resources that it asks for."""


@functools.cache
def _node_worker() -> Worker:
    """Return the worker that serves all the jobs of this Ray process."""
    return Worker()


def _run_on_node(job: Callable[[Caller], Any]) -> Any:
    """Run a job in one of Ray's processes.

    That process only watches a worker, as the main process does without Ray. So an agent that
    hangs or crashes is handled in the same way on both.
    """
    return job(_node_worker())
