"""A cluster that starts with no resources, and gets each node only once jobs wait for one."""

import os
import queue
import time
from pathlib import Path

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
from ray.cluster_utils import Cluster

from p13agents.runner import ray_cluster
from p13env.support.threads import ThreadPool

JOBS = 3  # more than twice the first node's cores


def meet_the_others(folder):
    Path(folder, str(os.getpid())).touch()
    deadline = time.monotonic() + 100
    while len(list(Path(folder).iterdir())) < JOBS and time.monotonic() < deadline:
        time.sleep(0.05)
    return len(list(Path(folder).iterdir()))


if __name__ == "__main__":
    node = {"node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
    head = node | {"num_cpus": 0, "num_gpus": 0, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    ray.init(cluster.address, logging_level="error")
    notices = queue.Queue()
    ray_cluster.notice = notices.put
    driver = ThreadPool(1)

    opening = driver.submit(ray_cluster.RayCluster, cluster.address, 0.25)
    assert "no CPU yet" in notices.get(timeout=60)
    cluster.add_node(**node, num_cpus=1, num_gpus=0)
    executor = opening.result()

    folder, threads = Path("met").resolve(), ThreadPool(executor.slots)
    folder.mkdir()
    jobs = [threads.submit(executor.run, lambda _: meet_the_others(folder)) for _ in range(JOBS)]
    cluster.add_node(**node, num_cpus=JOBS - 1, num_gpus=0)
    assert [job.result() for job in jobs] == [JOBS] * JOBS

    waiting = driver.submit(executor.wait_for_gpus)
    assert "no GPU yet" in notices.get(timeout=60) and not executor.has_gpus
    cluster.add_node(**node, num_cpus=1, num_gpus=1)
    waiting.result()
    assert executor.run(lambda _: len(ray.get_gpu_ids())) == 1
    print("all came")
    ray.shutdown()
    cluster.shutdown()
