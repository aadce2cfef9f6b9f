"""An evaluation's summary as a table in the terminal."""

from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from ..support.console import plain_console, printable
from ..support.wording import duration, gap, percent, share
from .tables import Summary, headline, ranking, setting, track_of

_WORDS = ("agent", "against", "with")

Rows = list[list[str]]


def print_summary(summary: Summary) -> None:
    if "tasks" in summary:
        head, rows, notes = _suite(summary)
    else:
        head, rows, notes = (_solo if "ceiling" in summary else _tournament)(summary)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding="tasks" in summary)
    for name in head:
        is_words = name.lower() in _WORDS
        justify = "left" if is_words else "right"
        table.add_column(name, justify=justify, overflow="fold", no_wrap=not is_words)  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = plain_console()
    if not console.is_terminal:  # a log keeps long labels whole
        console.width = 400
    console.print(printable(setting(summary)), table, *map(printable, notes), sep="\n")


def _outside_tracks(agents: dict[str, Summary]) -> list[str]:
    return [
        f"{label} is in no track: {'; '.join(figures['outside_tracks'])}"
        for label, figures in agents.items()
        if track_of(figures) == "none"
    ]


def _suite(summary: Summary) -> tuple[Sequence[str], Rows, list[str]]:
    """80 columns have room for the tasks' figures, and their intervals are in the report."""
    table, rows = headline(summary), []
    for row in table.rows:
        rows.append([cell if isinstance(cell, str) else cell.text for cell in row])
    notes = [
        f"{label}: {table.head[1].lower()} {share(figures, 'score')}, IQM {share(figures, 'iqm')}"
        + f", {figures['track']} track" * bool(figures["track"])
        for label in ranking(summary)
        if (figures := summary["suite"].get(label))
    ]
    keep = [0, 1, *range(3, len(table.head) - 1)]
    head = ["agent", "partial" if summary["partial"] else "suite", *table.head[3:-1]]
    what = table.caption.partition(",")[0] + "."
    notes = [what, *notes, *_outside_tracks(summary["suite"])]
    return head, [[row[place] for place in keep] for row in rows], notes


def _solo(summary: Summary) -> tuple[Sequence[str], Rows, list[str]]:
    head = ["agent", "games", "win rate (95%)", "of winnable", "score", "a move"]
    rows = [
        [
            label, f"{row['games']:,}", share(row, "win_rate"),
            percent(row.get("share_of_winnable")), f"{row['mean_score']:.1f}",
            duration(row["seconds_per_move"]),
        ]
        for label, row in summary["agents"].items()
    ]  # fmt: skip
    notes = [
        f"{label} kept the win in {share(choices, 'kept_the_win')} of {choices['made']:,} choices"
        for label, row in summary["agents"].items()
        if (choices := row.get("choices"))
    ]
    if ceiling := summary["ceiling"]:
        notes.append(
            f"The ceiling, with the stock's order known: {share(ceiling, 'rate', 'interval')}, "
            f"{ceiling['unknown']:,} deals unknown"
        )
    return head, rows, notes


def _tournament(summary: Summary) -> tuple[Sequence[str], Rows, list[str]]:
    if "teams" in summary:
        rows = [
            [row["agent"], row["others"], f"{row['games']:,}", share(row, "win_rate")]
            for row in summary["teams"]
        ]
        return ["agent", "with", "games", "win rate (95%)"], rows, []
    head = ["agent", "against", "games", "sole wins", "lead in points", "nobody wins"]
    rows = [
        [
            row["agent"], row["others"], f"{row['games']:,}", percent(row["sole_wins"]),
            gap(row["sole_win_lead"], row["sole_win_lead_interval"]), percent(row["nobody_wins"]),
        ]
        for row in summary["head_to_head"]
    ]  # fmt: skip
    edge = gap(summary["first_seat_advantage"], summary["first_seat_advantage_interval"])
    return head, rows, [f"The first seat's advantage, in points: {edge}"]
