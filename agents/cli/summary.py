"""A result's figures as a table in the terminal."""

from collections.abc import Sequence
from itertools import pairwise, starmap

from rich import box
from rich.table import Table
from rich.text import Text

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.tables import (
    gap_cell,
    headline,
    score_gap_cell,
    setting,
    share_cell,
    unknown_deals,
)
from p13agents.evaluation.statistics.types import Statistics, SuiteStatistics, TaskStatistics
from p13agents.support.console import plain_console, printable
from p13agents.support.tabular import Cell
from p13agents.support.wording import duration, percent
from p13env.toolkit.game import find_task

_WORDS = ("agent", "against", "with")

Shown = tuple[Sequence[str], list[list[str]], list[str]]  # the head, the rows, and notes


def print_summary(figures: Statistics) -> None:
    task = figures.tasks[0]
    if figures.whole:
        head, rows, notes = _suite(figures, figures.whole)
    else:
        head, rows, notes = _solo(task) if task.rules.players == 1 else _tournament(task)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=bool(figures.whole))
    for name in head:
        is_words = name.lower() in _WORDS
        table.add_column(
            name, justify="left" if is_words else "right", overflow="fold", no_wrap=not is_words
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = plain_console()
    if not console.is_terminal:  # a log keeps long labels whole
        console.width = 400
    notes = [note for note in [*notes, unknown_deals(figures).strip()] if note]
    console.print(printable(setting(figures)), table, *map(printable, notes), sep="\n")


def _whole(cell: Cell) -> str:
    return f"{cell.text} ({cell.interval})"


def _share(share: Estimate | None) -> str:
    return _whole(share_cell(share))


def _suite(figures: Statistics, whole: SuiteStatistics) -> Shown:
    """80 columns have room for the tasks' figures, and their intervals are in the report."""
    table, order = headline(figures), figures.ranking.index
    lines = ([c if isinstance(c, str) else c.text for c in row] for row in table.rows)
    rows = sorted((line[1:] for line in lines if line[1:]), key=lambda row: order(row[0]))
    notes = [table.caption.partition(",")[0] + "."]
    for label, own in (
        (label, whole.suite[label]) for label in figures.ranking if label in whole.suite
    ):
        track = f", {own.standing.track} track" * bool(own.standing.track)
        track += ", on the reference network" * bool(own.standing.reference_network)
        name = table.head[2].lower()
        notes.append(f"{label}: {name} {_share(own.score)}, IQM {_share(own.iqm)}{track}")
    notes += [
        f"{label} is in no track: {'; '.join(own.standing.outside_tracks)}"
        for label, own in whole.suite.items()
        if not (own.standing.track or own.standing.listed_as)
    ]
    weak: dict[str, list[str]] = {}
    for pair in (pair for pair in whole.twins if pair.too_weak):
        names = (find_task(task).name for task in (pair.first, pair.second))
        weak.setdefault(pair.agent, []).append(" and ".join(names))
    notes += [
        f"{label} is too weak for a gap to mean anything between {'; '.join(pairs)}"
        for label, pairs in weak.items()
    ]
    return ["agent", "partial" if whole.partial else "suite", *table.head[3:]], rows, notes


def _solo(task: TaskStatistics) -> Shown:
    head = ["agent", "games", "win rate (95%)", "of winnable", "score", "a move"]
    if task.optimum:
        head[3] = "of optimum (95%)"
    rows = [
        [
            label, f"{row.games:,}", _share(row.win_rate),
            _share(row.share_of_optimum) if task.optimum
            else share_cell(row.share_of_winnable).text or "n/a", f"{row.mean_score.value:.1f}",
            duration(row.seconds_per_move),
        ]
        for label, row in task.agents.items()
    ]  # fmt: skip
    notes = [
        f"Wins do not tell {gap.first} from {gap.second}. Their scores, where lower is better, "
        f"differ by {_whole(score_gap_cell(gap.mean_score_difference))}"
        for gap in starmap(task.difference, pairwise(task.ranking))
        if gap.lead.low <= 0 and gap.mean_score_difference.low * gap.mean_score_difference.high > 0
    ]
    if task.optimum:
        notes.append(f"The optimum, with the stock hidden: {percent(task.optimum)}")
    if task.ceiling:
        notes.append(
            f"The ceiling, with the stock's order known: {_share(task.ceiling.rate)}, "
            f"{task.ceiling.unknown:,} deals unknown"
        )
    return head, rows, notes


def _tournament(task: TaskStatistics) -> Shown:
    if task.first_seat_advantage is None:
        rows = [[t.agent, t.others, f"{t.games:,}", _share(t.win_rate)] for t in task.teams or ()]
        return ["agent", "with", "games", "win rate (95%)"], rows, []
    head = ["agent", "against", "games", "sole wins", "lead in points", "nobody wins"]
    rows = [
        [
            row.agent, row.others, f"{row.games:,}", share_cell(row.sole_wins).text,
            _whole(gap_cell(row.sole_win_lead)), share_cell(row.nobody_wins).text,
        ]
        for row in task.head_to_head or ()
        if row.sole_win_lead
    ]  # fmt: skip
    edge = _whole(gap_cell(task.first_seat_advantage))
    return head, rows, [f"The first seat's advantage, in points: {edge}"]
