"""The verdicts that ship with the package, and `p13 solve`."""

import csv
import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, P13, POSITION, wait_until

from p13agents import evaluate
from p13agents.evaluation.analysis import ceiling
from p13agents.evaluation.analysis.ceiling import (
    LETTERS,
    UNKNOWN,
    UNWINNABLE,
    WINNABLE,
    shipped_verdicts,
)
from p13env import TASKS, TEST_DEALS, VALIDATION_DEALS, Deal, Rules, State, solve
from p13env.game.state import positions_of


@pytest.mark.parametrize("deals", [TEST_DEALS, VALIDATION_DEALS])
def test_shipped_verdicts_are_complete_and_a_sample_is_proved_again(deals):
    sample = np.random.default_rng(0).choice(len(deals), 30, False).tolist()
    for hand_size in (2, 3, 5):
        letters = shipped_verdicts(deals, Rules(hand_size=hand_size))
        assert set(letters) == {WINNABLE, UNWINNABLE}
        for index in sample:
            start = State(deals[index], hand_size=hand_size)
            found = solve(start)
            assert LETTERS[found.verdict] == letters[index]
            assert positions_of(start, found.actions)[-1].won == (letters[index] == WINNABLE)


@pytest.mark.parametrize("deals", [TEST_DEALS, VALIDATION_DEALS])
def test_a_larger_hand_loses_no_shipped_win(deals):
    two, three, five = (shipped_verdicts(deals, Rules(hand_size=n)) == WINNABLE for n in (2, 3, 5))
    assert (two <= three).all() and (three <= five).all()


def test_shipped_verdicts_agree_with_the_reference():
    numbers = {Deal.from_seed(n): n for deals in ceiling.SHIPPED_DEALS for n in deals[:1000]}
    rows = list(csv.DictReader((DATA / "hand_verdicts.csv").read_text().splitlines()))
    for hand_size in (2, 3):
        own = [row for row in rows if row["hand_size"] == str(hand_size)]
        deals = [numbers[Deal.parse(row["deal"])] for row in own]
        shipped = shipped_verdicts(deals, Rules(hand_size=hand_size)).tolist()
        assert own and shipped == [LETTERS[row["verdict"]] for row in own]


def test_shipped_verdicts_hold_for_their_own_rules_and_deals_alone():
    edges = [TEST_DEALS[0] - 1, TEST_DEALS[-1] + 1]
    assert set(shipped_verdicts(edges, Rules())) == {UNKNOWN}
    for rules in (Rules(goal="all"), Rules(hand_size=4)):
        assert set(shipped_verdicts(TEST_DEALS[:5], rules)) == {UNKNOWN}


def test_the_shipped_file_is_what_the_benchmark_writes(monkeypatch):
    letters = {
        (deals.start, size): "".join(shipped_verdicts(deals, Rules(hand_size=size)))
        for deals in ceiling.SHIPPED_DEALS
        for size in ceiling.SHIPPED_HAND_SIZES
    }
    shipped = ceiling.SHIPPED_VERDICTS.read_text()
    monkeypatch.setattr(ceiling, "SHIPPED_VERDICTS", Path("again.json"))
    ceiling.write_verdicts(letters)
    assert Path("again.json").read_text() == shipped


@pytest.mark.parametrize("task", TASKS)
def test_no_task_waits_for_its_ceiling(task, monkeypatch):
    monkeypatch.delattr(ceiling, "solve")
    found = evaluate(["random"], 20, task=task, workers=0, losing_moves=0).summary["ceiling"]
    assert found["winnable"] > 0 and found["unknown"] == 0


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
