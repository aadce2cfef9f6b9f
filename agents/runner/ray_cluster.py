"""Running jobs on a Ray cluster. Each job carries all it needs, so no disk is shared."""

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
# An autoscaler adds nodes only for jobs that wait, so a cluster is offered more than it can run.
_FEWEST_SLOTS, _MOST_SLOTS = 256, 4096
_POLL_SECONDS = 1


class RayCluster(Executor):
    def __init__(self, address: str, gpus: float) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise InputError('--ray needs Ray: pip install "ray>=2.50"') from None
        self._ray, self._gpus, self._can_grow = ray, gpus, address != "local"
        self._owns_connection = not ray.is_initialized()
        self._closed = threading.Event()
        if self._owns_connection and address == "local":
            _start_on_loopback(ray)
        elif self._owns_connection:
            try:
                ray.init(address, logging_level="error")
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise InputError(
                    f"no Ray cluster answers at {address!r} ({error}): check `ray status`, "
                    "or use --ray local"
                ) from None
        self._remote = ray.remote(max_retries=_RETRIES, num_cpus=1)(_run_on_node)
        self._wait_for("CPU")  # only its nodes can say whether a cluster has GPUs
        # Twice the cores, so that none waits for the driver.
        self.slots = min(max(2 * self._count("CPU"), _FEWEST_SLOTS * self._can_grow), _MOST_SLOTS)
        self.has_gpus = bool(self._count("GPU"))

    def wait_for_gpus(self) -> None:
        if self._can_grow:
            self._wait_for("GPU")
            self.has_gpus = True

    def _count(self, resource: str) -> int:
        return int(self._ray.cluster_resources().get(resource, 0))

    def _wait_for(self, resource: str) -> None:
        if not self._count(resource):
            notice(f"the Ray cluster has no {resource} yet: waiting for a node with one")
            self._result(self._ray.remote(num_gpus=int(resource == "GPU"))(_nothing).remote())

    def run(self, job: Callable[[Caller], Any]) -> Any:
        # A job that asked for a GPU where none can come would wait for ever.
        return self._result(self._remote.options(num_gpus=self._gpus * self.has_gpus).remote(job))

    def _result(self, pending: Any) -> Any:
        errors = self._ray.exceptions
        while not self._closed.is_set():
            try:
                return self._ray.get(pending, timeout=_POLL_SECONDS)
            except errors.GetTimeoutError:
                continue
            except errors.RayTaskError as error:
                raise error.cause from None
            except errors.RayError as error:
                raise ChildProcessError(f"the Ray cluster lost a job for good: {error}") from None
        self._ray.cancel(pending, force=True)
        raise KeyboardInterrupt

    def stop(self) -> None:
        self._closed.set()

    def close(self) -> None:
        if self._owns_connection:
            self._ray.shutdown()


def _start_on_loopback(ray: Any) -> None:
    """Whoever reaches Ray's ports can run code, and Ray trades 127.0.0.1 for the machine's address.

    Its switch for one machine alone stops that, on Linux too. Each process reads it on import.
    """
    with (
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False, create=True),
    ):
        if not ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback:
            raise InputError(
                f"Ray {ray.__version__} would open --ray local to the network: use --workers"
            )
        try:
            ray.init("local", include_dashboard=False, logging_level="error")
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InputError(f"Ray did not start ({error}): use --workers") from None


def _nothing() -> None:
    pass


@functools.cache
def _node_worker() -> Worker:
    return Worker()


def _run_on_node(job: Callable[[Caller], Any]) -> Any:
    """Ray's own process only watches a child, as ours does, so faults are handled alike."""
    return job(_node_worker())
