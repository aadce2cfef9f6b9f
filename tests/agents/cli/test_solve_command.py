"""`p13 solve`."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import DATA, P13, POSITION, posix_only, wait_until

from p13env import Deal, solve


def test_solve(p13, refused):
    Path("deals.txt").write_text(f"my deals\n{Deal.from_seed(7)}\n{Deal.from_seed(1)}\n")
    lines = [json.loads(line) for line in p13("solve", "deals.txt", "--json").out.splitlines()]
    expected = [solve(number) for number in (7, 1)]
    assert [(a["verdict"], tuple(a["actions"])) for a in lines] == [
        (e.verdict, e.actions) for e in expected
    ]
    line = expected[0].actions
    assert "winnable in 1 moves" in p13("solve", 7, "--after", *line[:-1]).out
    assert "move 1 of those given" in refused("solve", 7, "--after", 99)
    assert "five queens" in refused("solve", DATA / "typed/five-queens.txt")
    assert "workers" in refused("solve", 7, "--workers", -5)


def test_solve_takes_a_task_and_a_budget(p13, refused):
    assert p13("solve", 20).out.startswith("deal 20: winnable")
    assert p13("solve", 20, "--task", "open2").out == "deal 20: unwinnable\n"
    assert p13("solve", 20, "--task", "open2", "--budget", 100).out == "deal 20: unknown\n"
    assert "hand_size 2" in refused("solve", 20, "--task", "open2", "--hand-size", 3)
    assert "one task" in refused("solve", 20, "--task", "all")


def test_solve_sends_a_position_to_advise(refused):
    Path("position.txt").write_text(POSITION)
    assert "p13 advise" in refused("solve", "position.txt")
    Path("short.txt").write_text(str(Deal.from_seed(7))[:-3])
    assert "advise" not in refused("solve", "short.txt")


@posix_only
def test_a_solve_hears_ctrl_c_and_goes_on(p13):
    command = "solve validation --games 3000 --json --budget 500 --workers 1".split()  # noqa: SIM905
    process = subprocess.Popen([*P13, *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    wait_until(lambda: any(path.stat().st_size for path in Path("cache").rglob("progress.jsonl")))
    process.send_signal(signal.SIGINT)
    assert b"Stopped." in process.communicate(timeout=30)[1]
    resumed = p13(*command)
    assert "going on" in resumed.err and resumed.out == p13(*command).out
    assert not list(Path("cache").rglob("solve-*"))


def test_a_long_solve_shows_progress(p13, monkeypatch):
    monkeypatch.setattr("p13agents.support.console._SECONDS_BETWEEN_LINES", -1)
    assert "solving: 2 of 3" in p13("solve", 7, "--games", 3).err


@pytest.mark.parametrize("count", [1, 3])
def test_fresh_deals_go_on_after_ctrl_c(p13, monkeypatch, count):
    def print_and_stop(line):
        print(line)
        raise KeyboardInterrupt

    command = ("solve", "fresh", "--games", count, "--json", "--budget", 1000)
    with monkeypatch.context() as patch:
        patch.setattr("p13agents.cli.solve.print", print_and_stop, raising=False)
        stopped = p13(*command)
    assert stopped.code == 130 and stopped.out.count("\n") == 1
    resumed = p13(*command)
    assert resumed.out.startswith(stopped.out) and resumed.out.count("\n") == count
    assert not p13(*command).out.startswith(stopped.out)  # once finished, the deals are new
