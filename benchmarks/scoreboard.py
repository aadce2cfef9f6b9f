"""Add rows to the shipped scoreboard, and write its tables and its picture into the docs.

Each argument is an agent or a stored result, as `p13 evaluate` takes it, and takes the place of the
row with its label, on the tasks that it has. With none, only the docs are written.
docs/suite.md lists the rows.
"""

import sys

import matplotlib
from pages import ROOT, publish, table

import p13agents
from p13agents.evaluation import scoreboard
from p13agents.evaluation.stored import as_evaluation, read_result
from p13agents.evaluation.tables import ranking, suite_track
from p13agents.report.drawing import STYLE, Cast
from p13agents.report.suite_charts import shares
from p13agents.support.wording import gap, share, span
from p13env.plain.tasks import SUITE, find_task

PAGE = "docs/suite.md"


def add_rows(arguments: list[str]) -> None:
    new = p13agents.evaluate(arguments, task="all", out="runs/results/rows", progress=True)
    if scoreboard.FOLDER.exists():
        summary, results = scoreboard.read_scoreboard()
        for (name, task), result in zip(summary["tasks"].items(), results, strict=True):
            replaced = new.summary["tasks"].get(name, {}).get("agents", {})
            result.matches = [m for m in result.matches if m.lineup[0].label not in replaced]
            for label in replaced:
                task["agents"].pop(label, None), task["curves"].pop(label, None)
        new = p13agents.evaluate([as_evaluation(summary, results), new], task="all")
    scoreboard.write_scoreboard(scoreboard.FOLDER, *read_result(new))


def percentage(figures: dict | None, name: str) -> str:
    if figures is None:
        return ""
    return f"{100 * figures[name]:.1f} <sub>{span(figures[f'{name}_interval'])}</sub>"


def write_docs() -> None:
    summary = p13agents.open_result(scoreboard.NAME).summary
    labels, tasks = ranking(summary), summary["tasks"]

    rows = []
    for label in labels:
        whole = summary["suite"].get(label)
        played = [task["agents"].get(label) for task in tasks.values()]
        cells = [percentage(figures, "share_of_winnable") for figures in played]
        rows.append([f"`{label}`", percentage(whole, "score"), *cells, suite_track(summary, label)])
    head = ["agent", "suite score", *(f"`{task.name}`" for task in SUITE), "track"]
    publish("README.md", "scoreboard", table(head, rows))
    with matplotlib.rc_context(STYLE):
        shares(summary, Cast(labels)).savefig(ROOT / "docs/images/suite.png", dpi=130)

    rows = []
    for task in SUITE:
        agents, ceiling = tasks[task.id]["agents"], tasks[task.id]["ceiling"]
        best = max(agents, key=lambda label: agents[label]["win_rate"])
        fair = f"{share(agents[best], 'share_of_winnable')}, `{best}`"
        winnable = f"{ceiling['winnable']:,}: {share(ceiling, 'rate', 'interval')}"
        rows.append([f"`{task.name}`", winnable, ceiling["unknown"], fair])
    head = ["task", "winnable test deals", "unknown", "best known share of them"]
    publish(PAGE, "ceilings", table(head, rows))

    gaps: dict[str, dict[str, str]] = {label: {} for label in labels if label in summary["suite"]}
    for row in (row for row in summary["twins"] if row["agent"] in gaps):
        pair = " − ".join(f"`{find_task(row[key]).name}`" for key in ("first", "second"))
        gaps[row["agent"]][pair] = gap(row["gap"], row["interval"])
    rows = [[f"`{a}`", share(summary["suite"][a], "iqm"), *own.values()] for a, own in gaps.items()]
    publish(PAGE, "twins", table(["agent", "IQM", *gaps[labels[0]]], rows))


if __name__ == "__main__":
    if sys.argv[1:]:
        add_rows(sys.argv[1:])
    write_docs()
