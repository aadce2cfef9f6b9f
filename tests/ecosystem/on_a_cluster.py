"""Starts two Ray nodes, runs each kind of work on them, and kills one on the way."""

import contextlib
import io
import os
import shutil
import threading
from pathlib import Path

from helpers import ROOT, TINY, flags, wait_until

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

from ray.cluster_utils import Cluster

import p13agents
from p13agents.cli import main
from p13agents.support.weights import digest, read_tensors

AGENT = """
import os, time
def agent(observation, mask):
    if "ON_SECOND_NODE" in os.environ:  # it holds its job until the node is killed
        open(os.environ["ON_SECOND_NODE"], "w").close()
        time.sleep(999)
    return mask.argmax()
"""


def p13(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main([str(argument) for argument in arguments]) == 0
    return printed.getvalue()


if __name__ == "__main__":
    signal_file = Path("second node is busy").resolve()
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    os.environ["ON_SECOND_NODE"] = str(signal_file)
    second = cluster.add_node(**node)
    del os.environ["ON_SECOND_NODE"]
    here, there = ["--workers", 0], ["--ray", cluster.address]

    solve = ["solve", 0, "--games", 300, "--json", "--budget", 5000]
    assert p13(*solve, *there) == p13(*solve, *here)

    p13("train", "--out", "there", "--seeds", 1, 2, *flags(TINY), *there)
    for seed in (1, 2):
        runs = p13agents.train(TINY | {"seed": seed}).path, Path(f"there/seed-{seed}")
        alone, spread = (digest(read_tensors(run / "checkpoint.safetensors")[0]) for run in runs)
        assert alone == spread

    # A user's method, which takes its network from a module beside it.
    Path("idea").mkdir()
    shutil.copy(ROOT / "examples/reward_ppo.py", "idea/networks.py")
    Path("idea/method.py").write_text("from networks import Settings, make_network, train")
    small = {"steps": 128, "n_envs": 8, "validate_every": 64, "validation_games": 2}
    train = ["train", "--method", "idea/method.py", "--sweep", "reward_coef=1,10", *flags(small)]
    p13(*train, "--out", "idea_here", *here)
    p13(*train, "--out", "idea_there", *there)
    shutil.rmtree("idea")
    for value in (1.0, 10.0):
        runs = [Path(f"idea_{at}/reward_coef-{value}/hand3/seed-1") for at in ("here", "there")]
        alone, spread = (digest(read_tensors(run / "best.safetensors")[0]) for run in runs)
        assert alone == spread and all((run / "code/networks.py").exists() for run in runs)
        assert len({len((run / "log.csv").read_text("utf-8").splitlines()) for run in runs}) == 1
    score = ["evaluate", "idea_there", "--allow-pickle", "--games", 8, "--no-ceiling"]
    p13(*score, *here, "--out", "scored_here")
    p13(*score, *there, "--out", "scored_there")
    assert Path("scored_here/games.csv").read_text("utf-8") == Path(
        "scored_there/games.csv"
    ).read_text("utf-8")

    def kill_second_node():
        wait_until(signal_file.exists)
        cluster.remove_node(second, allow_graceful=False)

    killer = threading.Thread(target=kill_second_node, daemon=True)
    killer.start()
    Path("mine.py").write_text(AGENT)
    evaluate = [
        "evaluate",
        "mine:agent",
        "random",
        "there/seed-1",
        "--games",
        1000,
        "--losing-moves",
        20,
    ]
    p13(*evaluate, *here, "--out", "one")
    Path("mine.py").unlink()  # no node can have it from the disk
    p13(*evaluate, *there, "--out", "many", "--time-limit", 400)
    killer.join(30)
    assert signal_file.exists() and len(cluster.list_all_nodes()) == 1
    assert Path("one/games.csv").read_text("utf-8") == Path("many/games.csv").read_text("utf-8")
    print("all alike")
    cluster.shutdown()
