"""An evaluation's summary as a table in the terminal."""

from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from p13env.plain.variant import Rules

from ..support.console import plain_console, printable
from ..support.wording import duration, gap, percent, points, share, span


def print_summary(summary: dict[str, Any]) -> None:
    deals, ceiling = summary["deals"], summary.get("ceiling")
    lines = [f"{deals['count']:,} deals ({deals['name']}); {Rules(**summary['rules'])}"]
    if "head_to_head" in summary:
        head = ["agent", "against", "games", "sole wins", "lead in points", "nobody wins"]
        rows = [
            [
                row["agent"], row["others"], f"{row['games']:,}", percent(row["sole_wins"]),
                gap(row["sole_win_lead"], row["sole_win_lead_interval"]),
                percent(row["nobody_wins"]),
            ]
            for row in summary["head_to_head"]
        ]  # fmt: skip
        edge = summary["first_seat_advantage"], summary["first_seat_advantage_interval"]
        lines.append(
            f"The first seat's advantage: {points(edge[0])} points ({span(edge[1], True)})"
        )
    elif "teams" in summary:
        head = ["agent", "with", "games", "win rate (95%)"]
        rows = [
            [r["agent"], r["others"], f"{r['games']:,}", share(r, "win_rate")]
            for r in summary["teams"]
        ]
    else:
        head = ["agent", "games", "win rate (95%)", "of winnable", "score", "a move"]
        rows = [
            [
                label, f"{row['games']:,}", share(row, "win_rate"),
                percent(row.get("share_of_winnable")), f"{row['mean_score']:.1f}",
                duration(row["seconds_per_move"]),
            ]
            for label, row in summary["agents"].items()
        ]  # fmt: skip
    if ceiling:
        lines.append(
            f"The ceiling, with the stock's order known: {share(ceiling, 'rate', 'interval')}, "
            f"{ceiling['unknown']:,} deals unknown"
        )

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in head:
        is_label = name in ("agent", "against", "with")
        table.add_column(
            name, justify="left" if is_label else "right", overflow="fold", no_wrap=not is_label
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = plain_console()
    if not console.is_terminal:  # a log keeps long labels whole
        console.width = 400
    console.print(printable(lines[0]), table, *lines[1:], sep="\n")
