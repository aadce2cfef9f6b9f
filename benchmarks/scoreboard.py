"""Add rows to the shipped scoreboard, and write its tables and its picture into the docs.

    python benchmarks/scoreboard.py [RESULT FRESH_RESULT]

RESULT is a folder that `p13 evaluate` wrote on the test deals, and FRESH_RESULT one of the same
agents and tasks on `--deals fresh`. Each label becomes a row, or replaces one. With no arguments,
only the docs are written.
"""

import sys

import matplotlib
from pages import ROOT, publish, table

import p13agents
from p13agents.evaluation.report.bars import suite_bars
from p13agents.evaluation.report.cast import Cast
from p13agents.evaluation.report.drawing import STYLE, draw
from p13agents.evaluation.statistics.standings import standings
from p13agents.evaluation.statistics.tables import task_name, task_score
from p13agents.evaluation.storage.new_rows import add_rows
from p13agents.support.wording import gap, percent, span
from p13env import InputError
from p13env.plain.tasks import find_task

PAGE = "docs/suite.md"


def share(estimate: tuple[float, float, float] | None) -> str:
    return f"{percent(estimate[0])} ({span(estimate[1:])})" if estimate else ""


def write_docs() -> None:
    result = p13agents.open_result("p13:scoreboard")
    figures = result.statistics
    places, tasks, suite = standings(figures), figures.tasks, figures.whole.suite
    names = [f"`{task_name(task)}`" for task in tasks]

    rows, in_full, group = [], [], None
    for label, place in places.items():
        if group != place.group:
            group = place.group
            in_full.append([f"**{group}**", *[""] * len(tasks)])
            rows.append([*in_full[-1], ""])
        scores = [task_score(task, label) for task in tasks]
        score = suite[label].score if label in suite else None
        whole = f"{100 * score.value:.1f} ({span(score[1:])})" if score else ""
        cells = [f"{100 * one.value:.0f}" if one else "" for one in scores]
        rows.append([f"`{label}`", whole, *cells])
        in_full.append([f"`{label}`", *(share(one).replace("%", "") for one in scores)])
    publish("README.md", "scoreboard", table(["agent", "suite score", *names], rows))
    publish(PAGE, "scores", table(["agent", *names], in_full))
    with matplotlib.rc_context(STYLE):
        chart = suite_bars(figures, Cast(result))["shares"]
        draw(chart).savefig(ROOT / "docs/images/suite.png", dpi=150)

    rows = [
        [name, f"{task.ceiling.winnable:,}", share(task.ceiling.rate), f"`{task.ranking[0]}`"]
        for name, task in zip(names, tasks, strict=True)
    ]
    publish(PAGE, "ceilings", table(["task", "winnable test deals", "share", "best row"], rows))

    gaps: dict[str, dict[str, str]] = {label: {} for label in places if label in suite}
    for row in (row for row in figures.whole.twins if row.agent in gaps):
        pair = " − ".join(f"`{find_task(task).name}`" for task in (row.first, row.second))
        gaps[row.agent][pair] = (
            "too weak to tell" if row.too_weak else gap(row.gap.value, row.gap[1:])
        )
    rows = [[f"`{label}`", share(suite[label].iqm), *own.values()] for label, own in gaps.items()]
    publish(PAGE, "twins", table(["agent", "IQM", *gaps[figures.ranking[0]]], rows))


if __name__ == "__main__":
    if len(sys.argv) not in (1, 3):
        sys.exit(__doc__)
    try:
        if sys.argv[1:]:
            add_rows(*map(p13agents.open_result, sys.argv[1:]))
    except InputError as error:
        sys.exit(f"error: {error}")
    write_docs()
