"""Write the tables and the picture of docs/ladder.md.

python benchmarks/ladder.py rows       # the scoreboard's rows, and their picture
python benchmarks/ladder.py coverage   # whether the share of the optimum is unbiased, and covers
python benchmarks/ladder.py cost       # what an evaluation costs, and its graded sample
"""

import argparse
import math
import tempfile
from typing import NamedTuple

import numpy as np
from checkouts import Checkout
from pages import ROOT, publish, table
from scipy.special import ndtr
from scoreboard import code, heading_row, labels_by_group, save_picture, share_text
from timing import machine

import p13agents
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.report.scale import bounds_on_top_rung, scale_chart
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.ladder import LadderStatistics
from p13agents.evaluation.statistics.optimum import ShareOfOptimum
from p13agents.evaluation.statistics.regret import BLUNDER_KINDS
from p13agents.evaluation.statistics.tables import task_name, task_score
from p13env import TEST_DEALS
from p13env.toolkit.game import LADDER, shipped_chances

PAGE = "docs/ladder.md"
PICTURE = ROOT / "docs/images/ladder.png"
PICTURED_ROWS = ("fair", "search", "best", "careful", "ref-ppo", "greedy")
RUNGS = [rung.name for rung in LADDER]
TRIALS = 10_000
TIMED_AGENTS = {
    "a run of `ref-ppo`": "benchmarks/scoreboard_data/weights/ref-ppo/deck40/seed-1",
    "`ppo`": "ppo",
    "`careful`": "careful",
    "`greedy`": "greedy",
}


# The scoreboard's rows.


def write_rows() -> None:
    """Write the table of the rows' shares, that of their blunders, and the picture."""
    result = p13agents.evaluate("scoreboard", task="ladder,hand2", workers=0)
    statistics = result.statistics
    assert isinstance(statistics, LadderStatistics)
    publish(PAGE, "rows", shares_table(statistics))
    publish(PAGE, "blunders", blunders_table(statistics))
    charts = scale_chart(statistics, Roster(result), among=PICTURED_ROWS)
    save_picture(charts["scale"], PICTURE)


def shares_table(statistics: LadderStatistics) -> str:
    """Return each row's ladder score, its share on each rung, and its bounds on `hand2`."""
    bounds = bounds_on_top_rung(statistics)
    head = ["agent", "ladder score", *map(code, RUNGS), "`hand2`, bounds"]
    rows = []
    for heading, labels in labels_by_group(statistics).items():
        rows.append(heading_row(heading, len(head)))
        for label in labels:
            shares = [task_score(rung, label) for rung in statistics.rungs]
            cells = [share_text(share) for share in [statistics.performance(label), *shares]]
            between = " and ".join(f"{100 * end.value:.0f}" for end in bounds.get(label, ()))
            rows.append([code(label), *(cell.replace("%", "") for cell in cells), between])
    return table(head, rows)


def blunders_table(statistics: LadderStatistics) -> str:
    """Return where some rows gave their chance away, on the rung with the most graded games."""
    rung = statistics.rungs[0]
    rows = []
    for label in PICTURED_ROWS:
        regret = rung.agents[label].regret
        if regret and regret.given_away_by and regret.blunders:
            shares = [f"{regret.given_away_by[kind]:.0%}" for kind in BLUNDER_KINDS]
            rows.append([code(label), regret.games, regret.blunders, *shares])
    head = [f"agent, on {code(task_name(rung))}", "games that could be won", "blunders"]
    return table([*head, *BLUNDER_KINDS], rows)


# The simulation.


class Experiment(NamedTuple):
    """A simulated evaluation.

    The deals are drawn from the real test deals, with their exact chances. The stock's order lets
    the best play win with that chance. An agent then wins too if a normal variable is above 0: the
    sum of its skill, its seed's strength, the deal's chance, the deal's ease and the game's luck.

    Attributes:
        name: Its name in the table.
        rungs: The rungs whose mean share is estimated.
        n_deals: How many deals are played.
        skill: The agent's skill. The best play's is infinite.
        n_seeds: How many runs the agent has.
        rival_skill: If given, the lead over an agent of this skill is estimated.
    """

    name: str
    rungs: list[str]
    n_deals: int
    skill: float
    n_seeds: int = 1
    rival_skill: float | None = None

    @property
    def seed_spread(self) -> float:
        """The standard deviation of the seeds' strength. A single run is taken as it is."""
        return 0.1 if self.n_seeds > 1 else 0.0


EXPERIMENTS = [
    Experiment("the best play, on `deck40`", ["deck40"], 10_000, skill=math.inf),
    Experiment("a middling agent, on `deck40`", ["deck40"], 10_000, skill=-0.5),
    Experiment("the same", ["deck40"], 2000, skill=-0.5),
    Experiment("the same", ["deck40"], 200, skill=-0.5),
    Experiment("an agent that seldom wins, on `deck40`", ["deck40"], 2000, skill=-3.5),
    Experiment("three seeds, on `deck40`", ["deck40"], 2000, skill=-0.5, n_seeds=3),
    Experiment("their ladder score", RUNGS, 2000, skill=-0.5, n_seeds=3),
    Experiment("its lead over three others", RUNGS, 2000, skill=-0.5, n_seeds=3, rival_skill=-0.7),
]


def true_share(experiment: Experiment, skill: float, chances: np.ndarray) -> float:
    """Return the share of the optimum over all deals and seeds. `chances` is (rungs, deals)."""
    deviation = math.sqrt(2 + experiment.seed_spread**2)  # Ease and luck each have a variance of 1.
    agents_chances = chances * ndtr((skill + chances) / deviation)
    return float(np.mean(agents_chances.mean(axis=1) / chances.mean(axis=1)))


def one_trial(
    experiment: Experiment, all_chances: np.ndarray, rng: np.random.Generator
) -> Estimate:
    """Draw deals, stocks and seeds, and return the estimate that an evaluation would give."""
    chances = all_chances[:, rng.integers(all_chances.shape[1], size=experiment.n_deals)]
    best_play_wins = rng.random(chances.shape) < chances
    ease = rng.normal(size=experiment.n_deals)

    def share_of(skill: float) -> ShareOfOptimum:
        strengths = rng.normal(scale=experiment.seed_spread, size=(experiment.n_seeds, 1))
        wins = []
        for rung_chances, can_win in zip(chances, best_play_wins, strict=True):
            luck = rng.normal(size=(experiment.n_seeds, experiment.n_deals))
            wins.append(can_win & (skill + strengths + rung_chances + ease + luck > 0))
        return ShareOfOptimum.of(wins, list(chances), clusters=np.arange(experiment.n_deals))

    share = share_of(experiment.skill)
    if experiment.rival_skill is None:
        return share.estimate()
    return share.lead_over(share_of(experiment.rival_skill))


class Simulated(NamedTuple):
    """What many trials of one experiment gave.

    Attributes:
        truth: The value that is estimated.
        mean: The mean of the estimates.
        standard_error: That of the mean.
        coverage: The share of the intervals that hold the truth.
        margin: Half of the intervals' mean width.
    """

    truth: float
    mean: float
    standard_error: float
    coverage: float
    margin: float


def simulate(experiment: Experiment, n_trials: int) -> Simulated:
    """Run an experiment many times."""
    chances = np.array([shipped_chances(TEST_DEALS, rung) for rung in experiment.rungs])
    truth = true_share(experiment, experiment.skill, chances)
    if experiment.rival_skill is not None:
        truth -= true_share(experiment, experiment.rival_skill, chances)

    rng = np.random.default_rng(0)
    values, lows, highs = np.transpose(
        [one_trial(experiment, chances, rng) for _ in range(n_trials)]
    )
    return Simulated(
        truth=truth,
        mean=values.mean(),
        standard_error=values.std(ddof=1) / math.sqrt(n_trials),
        coverage=np.mean((lows <= truth) & (truth <= highs)),
        margin=np.mean(highs - lows) / 2,
    )


def write_coverage() -> None:
    """Write the table of the simulation."""
    rows = []
    for experiment in EXPERIMENTS:
        outcome = simulate(experiment, TRIALS)
        mean = f"{outcome.mean:.2%} ± {100 * outcome.standard_error:.2f}"
        intervals = [f"{outcome.coverage:.1%}", f"±{100 * outcome.margin:.1f}"]
        rows.append(
            [experiment.name, f"{experiment.n_deals:,}", f"{outcome.truth:.2%}", mean, *intervals]
        )
    head = ["estimate", "deals", "truth", "mean estimate", "coverage", "margin, in points"]
    publish(PAGE, "coverage", table(head, rows))


# The cost.


def cpu_seconds(agent: str, *flags: str) -> float:
    """Return the CPU time of `p13 evaluate` on the ladder, with its workers and its report."""
    checkout = Checkout(ROOT, folder=ROOT)  # the paths of `TIMED_AGENTS` start there
    command = ["-m", "p13agents", "evaluate", agent, "--task", "ladder"]
    with tempfile.TemporaryDirectory() as out:
        return checkout.python(*command, "--out", out, *flags).cpu_seconds


def write_cost() -> None:
    """Write the table of what each agent's evaluation costs, with and without graded moves."""
    cpu_seconds("ppo", "--games", "20")  # so that nothing is left to compile
    rows = []
    for name, agent in TIMED_AGENTS.items():
        whole = cpu_seconds(agent)
        ungraded = cpu_seconds(agent, "--losing-moves", "0")
        rows.append([name, f"{whole:.1f}", f"{ungraded:.1f}", f"{whole / ungraded - 1:.0%}"])
    head = ["agent", "CPU seconds", "with no move graded", "grading adds"]
    publish(PAGE, "cost", f"{table(head, rows)}\n\n{machine()}.")


PARTS = {"rows": write_rows, "coverage": write_coverage, "cost": write_cost}


def main() -> None:
    """Run the part that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=PARTS)
    PARTS[parser.parse_args().part]()


if __name__ == "__main__":
    main()
