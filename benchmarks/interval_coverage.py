"""How often each 95% interval holds the truth, in simulation. Writes that table in the docs.

    python benchmarks/interval_coverage.py [TRIALS]

A trial draws new deals and new seeds. A game is won if its deal is winnable, and a normal variable
is above 0. That variable is the sum of the agent's skill, its seed's strength, the deal's ease and
the game's luck, so nearly every true value has a formula.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from pages import publish, table
from scipy.special import ndtr
from scipy.stats import ttest_ind_from_stats

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.regret import share_kept, share_kept_difference
from p13agents.evaluation.statistics.run_scores import RunScores
from p13agents.evaluation.statistics.samples import Sample

PAGE = "docs/results.md"
TRIALS = 2000
SUITE_SLOWDOWN = 4  # A suite's trial takes longer, so it gets this many times fewer.
SEED_COUNTS = (3, 5, 10)
WINNABLE = 0.7  # the share of the deals
LEAD = 0.1  # in skill, of the better of two agents
TASK_SKILLS = np.linspace(-0.75, 0.75, 6)  # They lie evenly about 0, so the true IQM is a half.
SHUFFLES = 5  # of each position, where games are clustered
MEAN_LOSING_SCORE = 60


class Setting(NamedTuple):
    """The size of an experiment, and the standard deviation of its seeds' strength."""

    n_seeds: int
    n_deals: int
    seed_spread: float


# By whose noise leads: the number of deals, and the seeds' spread.
REGIMES = {"seeds": (1000, 0.25), "neither": (500, 0.08), "deals": (300, 0.01)}

# By a figure's name, whether its interval held the truth in one trial. A figure with no formula
# gives its estimate instead. That is unbiased, so the truth is its mean over the trials.
Outcomes = dict[str, bool | Estimate]
Trial = Callable[[np.random.Generator, Setting], Outcomes]


def holds(estimate: Estimate, truth: float) -> bool:
    """Return whether an interval holds the true value."""
    return estimate.low <= truth <= estimate.high


def true_share(skill: float | np.ndarray, setting: Setting) -> float:
    """Return the share of the winnable deals won, over all seeds, deals and these skills."""
    deviation = math.sqrt(2 + setting.seed_spread**2)  # Ease and luck each have a variance of 1.
    return float(np.mean(ndtr(skill / deviation)))


def run_deviation(setting: Setting) -> float:
    """Return roughly how far runs lie apart, by their seeds and their luck, in units of skill."""
    return math.sqrt(setting.seed_spread**2 + 2 / setting.n_deals)


def draw_strengths(rng: np.random.Generator, setting: Setting) -> np.ndarray:
    """Return each seed's strength, of shape (runs, 1)."""
    return rng.normal(scale=setting.seed_spread, size=(setting.n_seeds, 1))


def play(rng: np.random.Generator, strengths: np.ndarray, ease: np.ndarray) -> np.ndarray:
    """Return whether each run would win each deal if it is winnable, of shape (runs, deals)."""
    advantage = strengths + ease
    return np.asarray(advantage + rng.standard_normal(advantage.shape, np.float32) > 0)


def one_task(rng: np.random.Generator, setting: Setting) -> Outcomes:
    """Simulate two groups and a scripted agent on one task."""
    clusters = np.arange(setting.n_deals)
    winnable = rng.random(setting.n_deals) < WINNABLE
    ease = rng.normal(size=setting.n_deals)
    better = winnable & play(rng, LEAD + draw_strengths(rng, setting), ease)
    worse = winnable & play(rng, draw_strengths(rng, setting), ease)
    scripted = winnable & play(rng, np.zeros((1, 1)), ease)
    share = true_share(LEAD, setting)
    lead = share - true_share(0, setting)

    def wins(won: np.ndarray) -> Sample:
        return Sample.of(won, clusters=clusters)

    def of_winnable(won: np.ndarray) -> Sample:
        return Sample.of(won[:, winnable], clusters=clusters[winnable])

    def scores(won: np.ndarray) -> Sample:
        if_lost = rng.uniform(0, 2 * MEAN_LOSING_SCORE, won.shape)
        return Sample.of(np.where(won, 0, if_lost), clusters=clusters)

    better_scores = scores(better)
    score = better_scores.student_mean(0, math.inf)
    score_difference = (scores(worse) - better_scores).student_mean(-math.inf, math.inf)
    over_group = (wins(better) - wins(worse)).bounded_mean(-1, 1)
    over_scripted = (wins(better) - wins(scripted)).bounded_mean(-1, 1)
    gap = (of_winnable(better) - of_winnable(worse)).bounded_mean(-1, 1)
    return {
        "win rate": holds(wins(better).proportion(), WINNABLE * share),
        "share of the winnable": holds(of_winnable(better).proportion(), share),
        "mean score": holds(score, MEAN_LOSING_SCORE * (1 - WINNABLE * share)),
        "difference of win rates": holds(over_group, WINNABLE * lead),
        "the same, from a single agent": holds(over_scripted, WINNABLE * lead),
        "difference of mean scores": holds(score_difference, MEAN_LOSING_SCORE * WINNABLE * lead),
        "gap between twins": holds(gap, lead),
    }


def mid_game(rng: np.random.Generator, setting: Setting) -> Outcomes:
    """Simulate two groups on several shuffles of each position. A blunder gives all away."""
    n_positions = setting.n_deals // SHUFFLES
    clusters = np.arange(setting.n_deals) % n_positions
    ease = rng.normal(size=n_positions)[clusters]
    chances = np.tile(rng.random(n_positions)[clusters], (setting.n_seeds, 1))
    better = play(rng, LEAD + draw_strengths(rng, setting), ease)
    worse = play(rng, draw_strengths(rng, setting), ease)
    better_regrets = np.where(better, 0, chances)
    worse_regrets = np.where(worse, 0, chances)
    share = true_share(LEAD, setting)

    kept = share_kept(chances, better_regrets, clusters)
    difference = share_kept_difference(chances[0], better_regrets, worse_regrets, clusters)
    return {
        "win rate, 5 games a position": holds(
            Sample.of(better, clusters=clusters).proportion(), share
        ),
        "share of the optimum, likewise": holds(kept, share),
        "its difference": holds(difference, share - true_share(0, setting)),
    }


def suite(rng: np.random.Generator, setting: Setting) -> Outcomes:
    """Simulate two groups on six tasks. Half of a seed's variance is the same on every task."""
    clusters = np.arange(setting.n_deals)
    winnable = [rng.random(setting.n_deals) < WINNABLE] * len(TASK_SKILLS)
    ease = rng.normal(size=setting.n_deals)

    def group(lead: float) -> RunScores:
        on_every_task = draw_strengths(rng, setting)
        wins = []
        for skill, is_winnable in zip(TASK_SKILLS, winnable, strict=True):
            strengths = (on_every_task + draw_strengths(rng, setting)) / math.sqrt(2)
            wins.append(is_winnable & play(rng, skill + lead + strengths, ease))
        return RunScores(wins, winnable, winnable, clusters)

    lead = run_deviation(setting)  # This keeps the probability of improvement away from 1.
    better = group(lead)
    worse = group(0)
    true_lead = true_share(TASK_SKILLS + lead, setting) - 0.5

    profile = worse.profile(thresholds=np.array([0.55]))
    return {
        "suite score": holds(worse.mean(), 0.5),
        "IQM": holds(worse.iqm(), 0.5),
        "difference of suite scores": holds(better.lead_over(worse), true_lead),
        "probability of improvement": better.chance_to_beat(worse),
        "profile, at a score of 55%": Estimate(
            profile.shares[0], profile.lows[0], profile.highs[0]
        ),
    }


def power(rng: np.random.Generator, setting: Setting) -> Outcomes:
    """Say whether our interval, and Welch's test on the runs' win rates, find a true lead."""
    clusters = np.arange(setting.n_deals)
    ease = rng.normal(size=setting.n_deals)
    # About the lead that is found in half of the trials.
    lead = 3.3 * run_deviation(setting) / math.sqrt(setting.n_seeds)
    better = play(rng, lead + draw_strengths(rng, setting), ease)
    worse = play(rng, draw_strengths(rng, setting), ease)

    difference = Sample.of(better, clusters=clusters) - Sample.of(worse, clusters=clusters)
    welch = ttest_ind_from_stats(*summarise_runs(better), *summarise_runs(worse), equal_var=False)
    return {
        "*a true lead is found*": difference.bounded_mean(-1, 1).low > 0,
        "*by Welch's test*": welch.statistic > 0 and welch.pvalue < 0.05,
    }


def summarise_runs(won: np.ndarray) -> tuple[float, float, int]:
    """Return the mean, the standard deviation and the number of the runs' win rates."""
    win_rates = won.mean(axis=1)
    return win_rates.mean(), win_rates.std(ddof=1), len(win_rates)


def rates(trial: Trial, setting: Setting, n_trials: int) -> dict[str, float]:
    """Return in what share of the trials each outcome was true."""
    rng = np.random.default_rng(0)
    outcomes = [trial(rng, setting) for _ in range(n_trials)]
    return {name: rate_of([each[name] for each in outcomes]) for name in outcomes[0]}


def rate_of(outcomes: list[bool | Estimate]) -> float:
    """Return the share of one figure's outcomes that are true, or that hold their mean."""
    if not isinstance(outcomes[0], Estimate):
        return float(np.mean(outcomes))
    values, lows, highs = np.transpose(outcomes)
    return float(np.mean((lows <= values.mean()) & (values.mean() <= highs)))


def main(n_trials: int) -> None:
    """Write the table, with a column for each regime and a number for each count of seeds."""
    rows = []
    for trial in (one_task, mid_game, suite, power):
        count = n_trials // SUITE_SLOWDOWN if trial is suite else n_trials
        cells_by_name = defaultdict(list)
        for n_deals, spread in REGIMES.values():
            settings = [Setting(n_seeds, n_deals, spread) for n_seeds in SEED_COUNTS]
            by_seeds = [rates(trial, setting, count) for setting in settings]
            for name in by_seeds[0]:
                cells_by_name[name].append(
                    ", ".join(f"{100 * rate[name]:.1f}" for rate in by_seeds)
                )
        rows += [[name, *cells] for name, cells in cells_by_name.items()]
    header = ["statistic", "mostly seed variance", "both", "mostly deal variance"]
    publish(PAGE, "coverage", table(header, rows))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else TRIALS)
