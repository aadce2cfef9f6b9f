"""Add rows to the shipped scoreboard, and write its tables and its picture into the docs.

    python benchmarks/scoreboard.py [--ours] [RESULT ...]

The results are folders that `p13 evaluate` wrote of the same agents and tasks: on the test deals,
on the first 2,000 validation deals, and on `--deals fresh`. Each label becomes a row, or gains or
replaces those tasks in its row. With no result, only the docs are written. The ladder's tables
are written by `python benchmarks/ladder.py rows`.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from pages import ROOT, publish, table
from scoreboard_rows import add_rows

import p13agents
from p13agents.evaluation.report.bars import suite_bars
from p13agents.evaluation.report.drawing import as_files
from p13agents.evaluation.report.pages.base import Chart
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.kinds.base import Statistics
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.tables import task_name, task_score
from p13agents.evaluation.statistics.types import AcrossTasks, Twins
from p13agents.support.wording import gap, percent, span
from p13env import InputError
from p13env.toolkit.game import find_task

PAGE = "docs/suite.md"
PICTURE = ROOT / "docs/images/suite.png"
PICTURE_DPI = 150
# The rows that a newcomer needs, with a few words on each.
README_ROWS = {
    "greedy": "a simple heuristic",
    "careful": "a heuristic that counts cards",
    "mlp-short": "PPO, a flat MLP",
    "raw-transformer": "PPO, a transformer",
    "ref-ppo": "PPO, the reference network",
    "default-long": "PPO, the rank network",
    "ref-alphazero": "Gumbel AlphaZero",
    "best": "the best shipped network",
    "search": "scripted search",
}


def code(name: str) -> str:
    """Return a name as code in Markdown."""
    return f"`{name}`"


def interval_text(estimate: Estimate) -> str:
    """Return an estimate's interval in percent, as in "81.6–87.8"."""
    return span((estimate.low, estimate.high))


def share_text(estimate: Estimate | None) -> str:
    """Return a share as in "84.7% (81.6–87.8)", or an empty cell if there is none."""
    if estimate is None:
        return ""
    return f"{percent(estimate.value)} ({interval_text(estimate)})"


def labels_by_group(statistics: Statistics) -> dict[str, list[str]]:
    """Return the rows' labels under each heading, such as "Short track", in the tables' order."""
    groups: dict[str, list[str]] = {}
    for label, place in standings(statistics).items():
        groups.setdefault(place.group, []).append(label)
    return groups


def heading_row(heading: str, width: int) -> list[str]:
    """Return a row of `width` cells that holds only a heading."""
    return [f"**{heading}**"] + [""] * (width - 1)


def readme_table(statistics: Statistics, suite: AcrossTasks) -> str:
    """Return the table of a few agents' suite scores, and their task scores in whole percent."""
    task_names = [code(task_name(task)) for task in statistics.tasks]
    rows = []
    for label, description in README_ROWS.items():
        if label not in statistics.ranking:
            continue
        standing = statistics.standing(label)
        track = standing.track if standing and standing.track else ""
        scores = [task_score(task, label) for task in statistics.tasks]
        cells = ["" if score is None else f"{100 * score.value:.0f}" for score in scores]
        rows.append([code(label), description, track, suite_score_text(suite, label), *cells])
    return table(["agent", "what it is", "track", "suite score", *task_names], rows)


def suite_score_text(suite: AcrossTasks, label: str) -> str:
    """Return a suite score as in "47.1 (45.1–49.2)", or an empty cell if the agent has none."""
    entry = suite.suite.get(label)
    return share_text(entry.score if entry else None).replace("%", "")


def scores_table(statistics: Statistics, suite: AcrossTasks) -> str:
    """Return the table of every agent's suite score and task scores, with their intervals."""
    head = ["agent", "suite score", *(code(task_name(task)) for task in statistics.tasks)]
    rows = []
    for heading, labels in labels_by_group(statistics).items():
        rows.append(heading_row(heading, len(head)))
        for label in labels:
            scores = [task_score(task, label) for task in statistics.tasks]
            cells = [share_text(score).replace("%", "") for score in scores]
            rows.append([code(label), suite_score_text(suite, label), *cells])
    return table(head, rows)


def ceilings_table(statistics: Statistics) -> str:
    """Return the table of each task's winnable deals, and the agent that wins most of them."""
    rows = []
    for task in statistics.tasks:
        assert task.ceiling is not None
        winnable = f"{task.ceiling.winnable:,}"
        best_label = task.ranking[0]
        rows.append(
            [code(task_name(task)), winnable, share_text(task.ceiling.rate), code(best_label)]
        )
    return table(["task", "winnable test deals", "share", "best row"], rows)


def twins_table(statistics: Statistics, suite: AcrossTasks) -> str:
    """Return the table of each agent's IQM, and its gaps between tasks that differ only in sight.

    The IQM is the mean of the middle half of all its runs' task scores.
    """
    labels = [label for label in standings(statistics) if label in suite.suite]
    rows = []
    for label in labels:
        gaps = [gap_text(twins) for twins in suite.twins if twins.agent == label]
        rows.append([code(label), share_text(suite.suite[label].iqm), *gaps])

    # Every agent with a suite score has the same pairs of tasks.
    pair_names = [pair_name(twins) for twins in suite.twins if twins.agent == labels[0]]
    return table(["agent", "IQM", *pair_names], rows)


def pair_name(twins: Twins) -> str:
    """Return the heading of the gap between two tasks."""
    return f"{code(find_task(twins.first).name)} − {code(find_task(twins.second).name)}"


def gap_text(twins: Twins) -> str:
    """Return an agent's gap between two tasks, with its interval."""
    if twins.too_weak:
        return "too weak to tell"
    return gap(twins.gap.value, (twins.gap.low, twins.gap.high))


def save_picture(chart: Chart, path: Path) -> None:
    """Save a report's chart as a PNG file."""
    command = ["pdftoppm", "-png", "-r", str(PICTURE_DPI)]
    png = subprocess.run(command, input=as_files(chart)["pdf"], capture_output=True, check=True)
    path.write_bytes(png.stdout)


def write_docs() -> None:
    """Write the scoreboard's tables and its picture into the README and the docs."""
    result = p13agents.open_result("p13:scoreboard")
    statistics = result.statistics
    suite = statistics.across_tasks
    assert suite is not None
    publish("README.md", "scoreboard", readme_table(statistics, suite))
    publish(PAGE, "scores", scores_table(statistics, suite))
    publish(PAGE, "ceilings", ceilings_table(statistics))
    publish(PAGE, "twins", twins_table(statistics, suite))
    save_picture(suite_bars(statistics, Roster(result))["shares"], PICTURE)


def main(arguments: list[str]) -> None:
    """Add the rows of any results that are given, and write the docs."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", nargs="*", metavar="RESULT")
    parser.add_argument(
        "--ours", action="store_true", help="the project's own rows, which need no fresh deals"
    )
    options = parser.parse_args(arguments)
    if options.results:
        try:
            add_rows([p13agents.open_result(folder) for folder in options.results], options.ours)
        except InputError as error:
            sys.exit(f"error: {error}")
    write_docs()


if __name__ == "__main__":
    main(sys.argv[1:])
