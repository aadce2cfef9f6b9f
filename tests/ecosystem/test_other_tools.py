"""Ray, RLlib and Optuna. Ray looks up addresses by itself, so it runs with loopback alone."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, python

pytestmark = pytest.mark.ecosystem


def on_loopback_only(*arguments):
    isolate = [
        "unshare",
        "--map-root-user",
        "--net",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ]
    script = 'ip link set lo up && "$@"'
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


def test_rllib_trains_under_the_mask():
    returns = re.findall(r"mean return (.*)", on_loopback_only(ROOT / "examples/rllib_ppo.py", 8))
    assert len(returns) == 8 and float(returns[-1]) > float(returns[0])


def test_optuna():
    assert "best: {'learning_rate'" in python(
        ROOT / "examples/optuna_search.py", "--trials", 2, "--steps", 12_000
    )
