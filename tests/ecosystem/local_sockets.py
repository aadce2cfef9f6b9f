"""Prints the machine's address as Ray finds it, and what listens while `--ray local` has a job."""

import subprocess

import ray

from p13agents.runner import open_runner

if __name__ == "__main__":
    print(ray.util.get_node_ip_address())
    with open_runner(None, "local") as runner:
        assert runner.executor.run(lambda worker: worker.call(abs, -1)) == 1
        listening = subprocess.check_output(["ss", "-Hltun"], text=True)
    print(*(line.split()[4] for line in listening.splitlines()))
