"""Ray, RLlib and Optuna. Ray looks up addresses by itself, so it runs with loopback alone."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, python

pytestmark = pytest.mark.ecosystem


def on_loopback_only(*arguments, set_up="true"):
    isolate = [
        "unshare",
        "--map-root-user",
        "--net",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ]
    script = f'ip link set lo up && {set_up} && "$@"'
    done = subprocess.run(
        [*isolate, "sh", "-c", script, "sh", sys.executable, *map(str, arguments)],
        capture_output=True, text=True, timeout=550,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_two_node_cluster_gives_one_processs_results_and_survives_a_node(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    assert "all alike" in on_loopback_only(Path(__file__).with_name("on_a_cluster.py"))


def test_ray_local(p13):
    command = ["solve", "validation", "--games", 60, "--json"]
    assert on_loopback_only("-m", "p13agents", *command, "--ray", "local") == p13(*command).out


def test_ray_local_listens_on_loopback_alone():
    # Ray takes for its own the address from which it would reach 8.8.8.8. Nothing can leave lo.
    own_address = "ip address add 192.0.2.1/32 dev lo && ip route add 8.8.8.8 dev lo src 192.0.2.1"
    printed = on_loopback_only(Path(__file__).with_name("local_sockets.py"), set_up=own_address)
    machine, *sockets = printed.split()
    hosts = {socket.rpartition(":")[0] for socket in sockets}
    assert machine == "192.0.2.1" and len(sockets) > 3
    assert hosts <= {"127.0.0.1", "[::1]", "[::ffff:127.0.0.1]"}


def test_jobs_wait_for_the_nodes_of_a_cluster_that_starts_empty():
    assert "all came" in on_loopback_only(Path(__file__).with_name("on_a_growing_cluster.py"))


def test_rllib_trains_under_the_mask():
    returns = re.findall(r"mean return (.*)", on_loopback_only(ROOT / "examples/rllib_ppo.py", 8))
    assert len(returns) == 8 and float(returns[-1]) > float(returns[0])


def test_optuna():
    assert "best: {'learning_rate'" in python(
        ROOT / "examples/optuna_search.py", "--trials", 2, "--steps", 12_000
    )
