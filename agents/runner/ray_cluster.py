"""Running jobs on a Ray cluster. Each job carries all it needs, so no disk is shared."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

from p13env.support.errors import InputError

from .executors import Executor
from .worker import Caller, Worker

_RETRIES = 10  # of a job whose node died
_MOST_SLOTS = 4096
_POLL_SECONDS = 1


class RayCluster(Executor):
    def __init__(self, address: str, gpus: float) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise InputError('--ray needs Ray: pip install "ray>=2.50"') from None
        self._ray = ray
        self._owns_connection = not ray.is_initialized()
        self._closed = threading.Event()
        if self._owns_connection:
            local = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
            try:
                ray.init(address, logging_level="error", **(local if address == "local" else {}))
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise InputError(
                    f"no Ray cluster answers at {address!r} ({error}): check `ray status`, "
                    "or use --ray local"
                ) from None
        # Twice the cores, so that none waits for the driver, and later nodes find work.
        self.slots = min(2 * max(int(ray.cluster_resources().get("CPU", 1)), 1), _MOST_SLOTS)
        self.has_gpus = bool(ray.cluster_resources().get("GPU"))
        # A job that asked for what the cluster lacks would wait for ever.
        needs = {"num_cpus": 1, "num_gpus": gpus * self.has_gpus}
        self._remote = ray.remote(max_retries=_RETRIES, **needs)(_run_on_node)

    def run(self, job: Callable[[Caller], Any]) -> Any:
        errors = self._ray.exceptions
        pending = self._remote.remote(job)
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


@functools.cache
def _node_worker() -> Worker:
    return Worker()


def _run_on_node(job: Callable[[Caller], Any]) -> Any:
    """Ray's own process only watches a child, as ours does, so faults are handled alike."""
    return job(_node_worker())
