"""Every interval covers the truth about as often as it says, by seeded simulation."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest, trim_mean, ttest_rel

import p13agents
from p13agents.core.about import About
from p13agents.core.game_records import GAME_RECORD
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match, TaskGames
from p13agents.evaluation.statistics.intervals import wilson
from p13agents.evaluation.statistics.run_scores import RunScores
from p13agents.evaluation.statistics.samples import Sample
from p13agents.evaluation.statistics.serialising import as_json
from p13agents.evaluation.statistics.solo import solo_statistics
from p13agents.evaluation.statistics.tournament import tournament_statistics
from p13env import Rules

WINNABLE = 0.7


def chances(rng, seeds, deals, spread, skill=0.0):
    """Seeds differ in strength and deals in difficulty, and both are new in every experiment."""
    return expit(skill + spread * rng.normal(size=(seeds, 1)) + rng.normal(size=deals))


def match_of(lineup, winners, scores=0):
    results = np.zeros(len(winners), GAME_RECORD)
    results["winners"], results["score"] = winners, scores
    return Match(lineup, results)


def covers(interval, truth):
    return interval[-2] <= truth <= interval[-1]


def test_wilsons_interval_is_scipys():
    for wins, games in [(0, 10), (3, 10), (10, 10), (5000, 10000)]:
        expected = binomtest(wins, games).proportion_ci(method="wilson")
        assert wilson(wins, games)[1:] == pytest.approx(expected)


def test_paired_intervals():
    rng = np.random.default_rng(0)
    samples = rng.choice([-1, 0, 1], (2000, 200), p=[0.05, 0.8, 0.15])
    means = [Sample(values, np.arange(200)).bounded_mean(-1, 1) for values in samples]
    assert 0.93 < np.mean([covers(mean, 0.1) for mean in means]) < 0.97


@pytest.mark.parametrize(
    ("seeds", "deals", "spread"), [(1, 200, 0), (3, 2000, 0.3), (10, 300, 0.2)]
)
def test_a_solo_summarys_intervals(seeds, deals, spread):
    rng, found = np.random.default_rng(1), []
    for _ in range(300):
        winnable = rng.random(deals) < WINNABLE
        matches, verdicts = [], np.where(winnable, "W", "-")
        for label in "ab":
            wins = winnable & (rng.random((seeds, deals)) < chances(rng, seeds, deals, spread))
            for run, won in enumerate(wins):
                matches.append(match_of([Entrant(label, run, About(None))], won, 100 * ~won))
        games = TaskGames(Rules(hand_size=4), Deals("", range(deals)), matches, verdicts)
        summary = as_json(solo_statistics(games))
        agent = summary["agents"]["a"]
        found.append(
            [
                covers(summary["ceiling"]["interval"], WINNABLE),
                covers(agent["win_rate_interval"], WINNABLE / 2),
                covers(agent["share_of_winnable_interval"], 0.5),
                covers(agent["mean_score_interval"], 100 - 50 * WINNABLE),
                covers(summary["differences"][0]["interval"], 0),
                covers(summary["differences"][0]["mean_score_difference_interval"], 0),
            ]
        )
    assert np.mean(found, 0).min() > 0.91  # three standard errors below 95%
    assert np.mean(found, 0).max() < 0.99


def test_scores_tell_apart_agents_that_wins_do_not(p13, no_charts):
    out = p13("evaluate", "random", "greedy", "--task", "open2", "--games", 20, "--workers", 0).out
    result = p13agents.open_result("report")
    (gap,), scores = result.summary["differences"], [row["score"] for row in result.games]
    low, high = ttest_rel(scores[:20], scores[20:]).confidence_interval()
    assert gap["mean_score_difference_interval"] == pytest.approx([low, high])
    assert covers(gap["interval"], 0) and low > 0 and result.statistics.ranking[0] == "greedy"
    cell = f"−{gap['mean_score_difference']:.1f} (−{high:.1f} to −{low:.1f})"
    assert "Wins do not tell greedy from random" in out and cell in out
    table = Path("report/report_files/differences.md").read_text("utf-8")
    assert "The figures of greedy" in table and f"| **{cell.split()[0]}** |" in table


def test_one_deal_claims_no_lead_in_score():
    (gap,) = p13agents.evaluate(["random", "greedy"], 1, workers=0).summary["differences"]
    assert gap["mean_score_difference_interval"] == [-280, 280]


def test_a_tournaments_intervals():
    rng, found = np.random.default_rng(2), []
    a, b = Entrant("a", 0, About(None)), Entrant("b", 0, About(None))
    for _ in range(300):
        winnable, seat = rng.random(200) < 0.6, rng.integers(2, size=200)  # the deal picks a seat
        matches = [match_of(lineup, winnable << seat) for lineup in ([a, b], [b, a])]
        games = TaskGames(Rules(players=2), Deals("", range(200)), matches)
        summary = as_json(tournament_statistics(games))
        meeting = summary["head_to_head"][0]
        found.append(
            [
                covers(summary["nobody_wins_interval"], 0.4),
                covers(summary["first_seat_advantage_interval"], 0),
                covers(summary["agents"]["a"]["win_rate_interval"], 0.3),
                covers(meeting["sole_wins_interval"], 0.3),
                covers(meeting["sole_win_lead_interval"], 0),
            ]
        )
    assert np.mean(found, 0).min() > 0.92


@pytest.mark.parametrize(("seeds", "spread"), [(1, 0), (3, 0.4)])
def test_the_suites_bootstrap(seeds, spread):
    rng, skills, deals, found = np.random.default_rng(3), np.linspace(-1, 1, 6), 300, []
    for _ in range(200):  # the skills lie evenly about 0, so both true values are a half
        winnable, hardness = rng.random(deals) < WINNABLE, rng.normal(size=deals)
        strength = spread * (rng.normal(size=(seeds, 1)) + rng.normal(size=(6, seeds, 1)))
        chance = expit(skills[:, None, None] + strength + hardness)
        wins = winnable & (rng.random(chance.shape) < chance)
        runs = RunScores(list(wins), [winnable] * 6, [winnable] * 6, np.arange(deals))
        score, iqm, each = runs.mean(), runs.iqm(), runs.rows()
        found.append([covers(score, 0.5), covers(iqm, 0.5)])
    assert np.mean(found, 0).min() > 0.9
    assert seeds > 1 or score.high - score.low < 0.1
    scores = wins.sum(2).T / winnable.sum()
    assert each == pytest.approx(scores)
    assert (score.value, iqm.value) == pytest.approx(
        (scores.mean(), trim_mean(scores, 0.25, axis=None))
    )
