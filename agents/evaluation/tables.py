"""The one table that sums a result up, for the report, the terminal and notebooks."""

from typing import Any

from p13env.plain.tasks import find_task
from p13env.plain.variant import Rules

from ..support.tabular import Cell, Table
from ..support.wording import duration, percent, points, span

Summary = dict[str, Any]


def share_cell(figures: dict[str, Any] | None, name: str, interval: str = "") -> Cell:
    if figures is None or figures.get(name) is None:
        return Cell("")
    return Cell(percent(figures[name]), span(figures[interval or f"{name}_interval"]))


def gap_cell(gap: float, interval: list[float]) -> Cell:
    shade = "above" if interval[0] > 0 else "below" if interval[1] < 0 else ""
    return Cell(points(gap), span(interval, signed=True), shade)


def setting(summary: Summary) -> str:
    """Which deals, under which rules."""
    deals = summary["deals"]
    words = f"{deals['count']:,} deal{'s' * (deals['count'] > 1)} ({deals['name']})"
    if "tasks" in summary:
        return f"{words} on each of {len(summary['tasks'])} tasks"
    rules = Rules(**summary["rules"])
    return f"{words}; {f'task {find_task(rules.task).name}: ' if rules.task else ''}{rules}"


def ranking(summary: Summary) -> list[str]:
    """The labels, the best first. In a suite, those with no score come last."""
    if "tasks" not in summary:
        return sorted(summary["agents"], key=lambda label: -summary["agents"][label]["win_rate"])
    labels = dict.fromkeys(label for task in summary["tasks"].values() for label in task["agents"])
    return sorted(labels, key=lambda label: -summary["suite"].get(label, {"score": -1})["score"])


def suite_measure(summary: Summary) -> str:
    has_ceilings = any(task["ceiling"] for task in summary["tasks"].values())
    return "share_of_winnable" if has_ceilings else "win_rate"


def track_of(figures: dict[str, Any]) -> str:
    if "outside_tracks" not in figures:
        return ""
    return figures["track"] or (
        "apart" if "listed apart" in str(figures["outside_tracks"]) else "none"
    )


def suite_track(summary: Summary, label: str) -> str:
    """An agent with no suite score has the track of the first task that it played."""
    agents = [summary["suite"], *(task["agents"] for task in summary["tasks"].values())]
    return track_of(next(some[label] for some in agents if label in some))


def headline(summary: Summary) -> Table:
    return _suite(summary) if "tasks" in summary else _one_game(summary)


def _suite(summary: Summary) -> Table:
    tasks, measure = summary["tasks"], suite_measure(summary)
    rows: list[list[Cell | str]] = []
    for label in ranking(summary):
        whole = summary["suite"].get(label, {})
        cells = [share_cell(task["agents"].get(label), measure) for task in tasks.values()]
        rows.append([label, share_cell(whole, "score"), share_cell(whole, "iqm"), *cells])
        rows[-1].append(suite_track(summary, label))
    what = "Win rates" if measure == "win_rate" else "Shares of the winnable deals"
    score = "Partial score" if summary["partial"] else "Suite score"
    head = ["Agent", score, "IQM", *(find_task(task).name for task in tasks), "Track"]
    caption = f"{what}, with 95% intervals: {setting(summary)}."
    return Table(caption, head, rows, words=(0, len(head) - 1), stacked=True)


def _one_game(summary: Summary) -> Table:
    rows: list[dict[str, Cell | str]] = []
    for label in ranking(summary):
        figures = summary["agents"][label]
        low, high = figures["mean_score_interval"]
        row: dict[str, Cell | str] = {
            "Agent": label + (f" ({len(figures['runs'])} seeds)" if "runs" in figures else ""),
            "Win rate": share_cell(figures, "win_rate"),
        }
        if summary.get("ceiling"):
            row["Of the winnable"] = share_cell(figures, "share_of_winnable")
        if "choices" in figures:  # every agent has it, or none
            row["Choices that kept the win"] = share_cell(figures["choices"], "kept_the_win")
        row["Games"] = f"{figures['games']:,}"
        row["Mean score"] = Cell(f"{figures['mean_score']:.1f}", f"{low:.1f}–{high:.1f}")
        row["Cards left"] = f"{figures['mean_cards_left']:.1f}"
        rows.append(row | {"Time a move": duration(figures["seconds_per_move"])})
    head = list(rows[0])
    if ceiling := summary.get("ceiling"):
        unknown = f" ({ceiling['unknown']:,} unknown)" * bool(ceiling["unknown"])
        rate = share_cell(ceiling, "rate", "interval")
        rows.insert(0, {"Agent": f"Ceiling{unknown}", "Win rate": rate})
    caption = f"Results, with 95% intervals: {setting(summary)}."
    return Table(caption, head, [[row.get(name, "") for name in head] for row in rows])
