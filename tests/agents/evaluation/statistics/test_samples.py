"""Intervals over runs and deals are neither too narrow nor too wide."""

import importlib

import numpy as np
import pytest
from helpers import ROOT
from scipy.stats import ttest_ind

from p13agents.core.about import About
from p13agents.core.game_records import GAME_RECORD
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match, TaskGames
from p13agents.evaluation.statistics.intervals import wilson
from p13agents.evaluation.statistics.samples import Sample, clusters_of
from p13agents.evaluation.statistics.solo import solo_statistics
from p13agents.evaluation.statistics.suite import across_tasks
from p13env import TEST_DEALS, Deal, Rules
from p13env.toolkit.game import rules_from
from p13env.toolkit.solver import Grade


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("interval_coverage")


def match_of(won, run=0, weights=None, grades=()):
    records = np.zeros(len(won), GAME_RECORD)
    records["winners"] = won
    return Match((Entrant("a", run, About(None, weights_sha256=weights)),), records, grades=grades)


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize(("n_seeds", "spread"), [(3, 0.4), (3, 0.01)])
def test_intervals_cover_as_often_as_they_say(simulation, n_seeds, spread):
    setting = simulation.Setting(n_seeds, n_deals=200, seed_spread=spread)
    rates = simulation.rates(simulation.one_task, setting, n_trials=400)
    rates |= simulation.rates(simulation.mid_game, setting, n_trials=400)
    assert 0.93 < np.mean(list(rates.values())) < 0.975
    # Each figure's own rate has a standard error of 0.01.
    assert {name: rate for name, rate in rates.items() if not 0.91 < rate < 0.99} == {}


def test_a_lead_is_found_as_often_as_welchs_test_finds_it(simulation):
    setting = simulation.Setting(n_seeds=3, n_deals=1000, seed_spread=0.1)
    ours, welchs = simulation.rates(simulation.power, setting, n_trials=300).values()
    assert ours > welchs - 0.03 > 0.25


def test_where_only_the_seeds_differ_the_interval_is_welchs():
    first, second = np.array([3.0, 5.0, 9.0]), np.array([1.0, 2.0, 2.5, 4.0])
    samples = [
        Sample.of(np.outer(runs, np.ones(50)), clusters=np.arange(50)) for runs in (first, second)
    ]
    lead = (samples[0] - samples[1]).student_mean(-100, 100)
    welch = ttest_ind(first, second, equal_var=False).confidence_interval()
    assert lead.interval == pytest.approx(welch)


def test_more_shuffles_of_the_same_positions_count_as_those_positions():
    won = np.random.default_rng(0).random(2000) < 0.4

    def statistics(n_shuffles):
        all_won = np.tile(won, n_shuffles)
        grades = tuple(Grade(0.5, 0.0 if one else 0.5, 1, 0) for one in all_won)
        deals = Deals("test", TEST_DEALS[: len(all_won)], start="endgame")
        rules = rules_from({"task": "endgame"})
        games = TaskGames(rules, deals, (match_of(all_won, grades=grades),))
        return solo_statistics(games).agents["a"]

    once, five_times = statistics(1), statistics(5)
    assert five_times.win_rate == pytest.approx(wilson(won.sum(), 2000))
    assert five_times.share_of_optimum == pytest.approx(once.share_of_optimum)


def test_a_repeated_deal_is_one_cluster_unless_it_is_the_only_one():
    def clusters(deals):
        return clusters_of(TaskGames(Rules(), Deals("given", deals), ())).tolist()

    assert clusters([7, 8, 7, Deal.from_seed(1), Deal.from_seed(1)]) == [0, 1, 0, 2, 2]
    assert clusters([7, 7, 7]) == [0, 1, 2]


def test_a_runs_strength_drops_out_of_its_gap_only_if_it_plays_both_twins():
    wins = np.random.default_rng(0).random(500) < np.array([[0.3], [0.5], [0.7]])

    def gap(weights_by_task):
        tasks = []
        for task, weights in weights_by_task.items():
            matches = tuple(match_of(won, run, f"{weights}{run}") for run, won in enumerate(wins))
            deals = Deals("", range(500))
            tasks.append(TaskGames(rules_from({"task": task}), deals, matches, np.full(500, "W")))
        return across_tasks(tasks, n_asked=2).twins[0].gap

    assert width(gap({"open3": "x", "hand3": "x"})) < 0.02
    assert width(gap({"open3": "x", "hand3": "y"})) > 0.5
