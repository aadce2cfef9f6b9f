"""The built-in agents on the suite. Writes the shipped scoreboard, its tables and its picture.

Each row is a result in runs/scoreboard, and is played only if it is not there: delete a folder to
play that row again. `search` takes about an hour of one core, and the others minutes.
"""

from pathlib import Path

import matplotlib
from pages import ROOT, publish, table

import p13agents
from p13agents.evaluation import scoreboard
from p13agents.evaluation.stored import read_result
from p13agents.evaluation.tables import ranking, track_of
from p13agents.report.drawing import STYLE, Cast
from p13agents.report.suite_charts import shares
from p13agents.support.wording import gap, share, span
from p13env.plain.tasks import SUITE, find_task

ROWS = Path("runs/scoreboard")
BUILT_IN = ["random", "greedy", "tips", "careful", "search", "solver", "ppo", "best"]
# Folders of `train.py --task all --seeds 1 2 3`. docs/suite.md has the commands.
TRAINED = {"recipe-1M": "runs/short", "mlp-1M": "runs/short-mlp", "recipe-10M": "runs/long"}
PAGE = "docs/suite.md"


def play_missing_rows() -> list[Path]:
    agents = {name: name for name in BUILT_IN}
    agents |= {label: folder for label, folder in TRAINED.items() if Path(folder).exists()}
    for label, agent in agents.items():
        if not (ROWS / label / "summary.json").exists():
            p13agents.evaluate({label: agent}, task="all", out=ROWS / label, progress=True)
    return sorted(path.parent for path in ROWS.glob("*/summary.json"))


def percentage(figures: dict | None, name: str) -> str:
    if figures is None:
        return ""
    return f"{100 * figures[name]:.1f} <sub>{span(figures[f'{name}_interval'])}</sub>"


def main() -> None:
    result = p13agents.evaluate(play_missing_rows(), task="all", out="runs/results/suite")
    summary = result.summary
    scoreboard.write_scoreboard(scoreboard.FOLDER, *read_result(result))
    labels, tasks = ranking(summary), summary["tasks"]

    rows = []
    for label in labels:
        whole = summary["suite"].get(label)
        cells = [
            percentage(task["agents"].get(label), "share_of_winnable") for task in tasks.values()
        ]
        rows.append(
            [f"`{label}`", percentage(whole, "score"), *cells, track_of(whole or {}) or "apart"]
        )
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
    main()
