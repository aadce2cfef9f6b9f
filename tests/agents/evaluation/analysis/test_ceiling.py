"""The verdicts that ship with the package."""

import csv
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, ROOT

from p13agents import evaluate
from p13agents.evaluation.analysis import ceiling
from p13agents.evaluation.analysis.ceiling import shipped_verdicts
from p13agents.evaluation.records import UNKNOWN, UNWINNABLE, VERDICT_LETTERS, WINNABLE
from p13env import TASKS, TEST_DEALS, VALIDATION_DEALS, Deal, Rules, State, solve
from p13env.game.state import replay_states


@pytest.mark.parametrize("deals", [TEST_DEALS, VALIDATION_DEALS])
def test_shipped_verdicts_are_complete_and_a_sample_is_proved_again(deals):
    sample = np.random.default_rng(0).choice(len(deals), 30, False).tolist()
    for task in ("hand2", "hand3", "classic", "deck24", "deck32", "deck40"):
        letters = shipped_verdicts(deals, State(0, task=task).rules)
        assert set(letters) == {WINNABLE, UNWINNABLE}
        for index in sample:
            start = State(deals[index], task=task)
            found = solve(start)
            assert VERDICT_LETTERS[found.verdict] == letters[index]
            assert replay_states(start, found.actions)[-1].won == (letters[index] == WINNABLE)


@pytest.mark.parametrize("deals", [TEST_DEALS, VALIDATION_DEALS])
def test_a_larger_hand_loses_no_shipped_win(deals):
    two, three, five = (shipped_verdicts(deals, Rules(hand_size=n)) == WINNABLE for n in (2, 3, 5))
    assert (two <= three).all() and (three <= five).all()


def test_shipped_verdicts_agree_with_the_reference():
    numbers = {Deal.from_seed(n): n for n in [*TEST_DEALS[:1000], *VALIDATION_DEALS[:1000]]}
    rows = list(csv.DictReader((DATA / "hand_verdicts.csv").read_text("utf-8").splitlines()))
    for hand_size in (2, 3):
        own = [row for row in rows if row["hand_size"] == str(hand_size)]
        deals = [numbers[Deal.parse(row["deal"])] for row in own]
        shipped = shipped_verdicts(deals, Rules(hand_size=hand_size)).tolist()
        assert own and shipped == [VERDICT_LETTERS[row["verdict"]] for row in own]


def test_shipped_verdicts_hold_for_their_own_rules_and_deals_alone():
    edges = [TEST_DEALS[0] - 1, TEST_DEALS[-1] + 1]
    assert set(shipped_verdicts(edges, Rules())) == {UNKNOWN}
    for rules in (Rules(goal="all"), Rules(hand_size=4)):
        assert set(shipped_verdicts(TEST_DEALS[:5], rules)) == {UNKNOWN}


def test_the_shipped_file_is_what_the_benchmark_writes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from verdicts_file import write_verdicts

    def letters_of(deals, rules):
        return "".join(shipped_verdicts(deals, rules))

    write_verdicts(Path("again.json"), letters_of)
    assert Path("again.json").read_text("utf-8") == ceiling.SHIPPED_VERDICTS.read_text("utf-8")


@pytest.mark.parametrize("task", TASKS)
def test_no_task_waits_for_its_ceiling(task, monkeypatch):
    monkeypatch.delattr(ceiling, "solve")
    found = evaluate(["random"], 20, task=task, workers=0, losing_moves=0).summary["ceiling"]
    assert found["winnable"] > 0 and found["unknown"] == 0
