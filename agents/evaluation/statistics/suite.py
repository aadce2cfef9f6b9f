"""From several tasks' games to the statistics across them.

`run_scores` defines an agent's scores, and the figures that sum them up.
Twin tasks have the same rules and deals, and differ in what the player sees.
"""

from collections.abc import Sequence
from itertools import chain, combinations

import numpy as np

from p13agents.evaluation.records import UNWINNABLE, WINNABLE, Match, TaskGames
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.run_scores import RunScores
from p13agents.evaluation.statistics.samples import Sample, clusters_of
from p13agents.evaluation.statistics.settings import shared_settings
from p13agents.evaluation.statistics.types import AcrossTasks, SuiteDifference, SuiteScore, Twins
from p13env import TASKS
from p13env.toolkit.game import find_task

# Each pair of twins, with the skill that the gap between them tests. The first task shows more.
TWINS = {
    ("open3", "hand3"): "planning",
    ("open2", "hand2"): "planning",
    ("hand3", "memory"): "memory",
}
# Just above `greedy`, which neither plans nor remembers: below it, neither has been learned.
WEAKEST_SCORE = 0.2

# An agent's runs, by the task's name.
RunsByTask = dict[str, list[Match]]


def across_tasks(tasks: Sequence[TaskGames], n_asked: int) -> AcrossTasks:
    """Return the suite scores, their paired differences, and the gaps between twins.

    Args:
        tasks: The games of each task that was played.
        n_asked: How many tasks were asked for. An agent has a suite score only if it played that
            many, and each of them has a ceiling.
    """
    scored_tasks = []
    possible = {}  # by task, a mask of the deals
    proved = []  # for each task, a mask of the deals that are proved winnable
    runs_by_label: dict[str, RunsByTask] = {}
    for task in tasks:
        if task.verdicts is None or (task.verdicts == UNWINNABLE).all():
            continue
        name = find_task(task.rules.task).name
        scored_tasks.append(task)
        possible[name] = task.verdicts != UNWINNABLE
        proved.append(task.verdicts == WINNABLE)
        for label, runs in task.by_label().items():
            runs_by_label.setdefault(label, {})[name] = runs

    clusters = clusters_of(tasks[0])
    is_partial = n_asked < len(TASKS)
    run_scores = {}
    suite_scores = {}
    twins = []
    for label, runs_by_task in runs_by_label.items():
        twins += _twins(label, runs_by_task, possible, clusters)
        if len(runs_by_task) < n_asked:
            continue
        wins = [_wins_of(runs) for runs in runs_by_task.values()]
        scores = RunScores(wins, list(possible.values()), proved, clusters)
        all_runs = chain.from_iterable(runs_by_task.values())
        run_scores[label] = scores
        suite_scores[label] = SuiteScore(
            score=scores.mean(),
            iqm=scores.iqm(),
            scores=scores.rows(),
            profile=scores.profile(),
            partial=is_partial,
            standing=standing(scored_tasks, label),
            settings=shared_settings([run.entrant.about for run in all_runs]),
        )

    differences = [
        SuiteDifference(
            first=first,
            second=second,
            score_difference=run_scores[first].lead_over(run_scores[second]),
            probability_of_improvement=run_scores[first].chance_to_beat(run_scores[second]),
        )
        for first, second in combinations(run_scores, 2)
    ]
    return AcrossTasks(is_partial, suite=suite_scores, twins=twins, differences=differences)


def skill_tested_by(twins: Twins) -> str:
    """Return what the gap between two twin tasks tests: "planning" or "memory"."""
    return TWINS[find_task(twins.first).name, find_task(twins.second).name]


def _wins_of(runs: list[Match]) -> np.ndarray:
    """Return whether each game was won, of shape (runs, deals)."""
    return np.array([run.won() for run in runs])


def _twins(
    label: str, runs: RunsByTask, possible: dict[str, np.ndarray], clusters: np.ndarray
) -> list[Twins]:
    """Return an agent's gap between each pair of twins that it played."""
    gaps = []
    for first, second in TWINS:
        if first not in runs or second not in runs:
            continue
        is_possible = possible[first] | possible[second]
        first_wins = _wins_of(runs[first])[:, is_possible].astype(float)
        second_wins = _wins_of(runs[second])[:, is_possible].astype(float)
        possible_clusters = clusters[is_possible]

        first_entrants = [run.entrant for run in runs[first]]
        same_runs_play_both = first_entrants == [run.entrant for run in runs[second]]
        if same_runs_play_both:  # A run's strength then drops out of its own gap.
            gap = Sample.of(first_wins - second_wins, clusters=possible_clusters)
        else:
            gap = Sample.of(first_wins, clusters=possible_clusters)
            gap -= Sample.of(second_wins, clusters=possible_clusters)

        twins = Twins(
            agent=label,
            first=find_task(first).id,
            second=find_task(second).id,
            gap=gap.bounded_mean(-1, 1),
            too_weak=bool(max(first_wins.mean(), second_wins.mean()) < WEAKEST_SCORE),
        )
        gaps.append(twins)
    return gaps
