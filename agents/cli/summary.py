"""Print a result's statistics in the terminal.

What is printed depends on the kind of result: see `terminal_summary` in each module of
`evaluation/statistics/kinds/`.
"""

from rich import box
from rich.table import Table
from rich.text import Text

from p13agents.evaluation.statistics.kinds.base import Statistics, TerminalSummary
from p13agents.evaluation.statistics.kinds.ladder import LadderStatistics
from p13agents.support.console import plain_console, printable

_LABEL_COLUMNS = ("agent", "against", "with")  # All the other columns hold numbers.
_LOG_WIDTH = 400  # in characters, so that a log keeps long labels on one line


def print_summary(statistics: Statistics) -> None:
    """Print which games were played, a table of their statistics, and any notes."""
    if isinstance(statistics, LadderStatistics) and statistics.suite:
        print_summary(statistics.suite)
        print()
    summary = statistics.terminal_summary()
    notes = [*summary.notes, *_agent_notes(statistics), statistics.unknown_deals_note()]
    printable_notes = [printable(note) for note in notes if note]

    console = plain_console()
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    console.print(printable(statistics.setting()), _rich_table(summary), *printable_notes, sep="\n")


def _agent_notes(statistics: Statistics) -> list[str]:
    """Return the notes on transfer and on the reference network, each after its agents' names."""
    labels_by_note: dict[str, list[str]] = {}
    for note_on in (statistics.transfer_note, statistics.network_note):
        for label in statistics.ranking:
            labels_by_note.setdefault(note_on(label), []).append(label)
    return [f"{', '.join(labels)}: {note}" for note, labels in labels_by_note.items() if note]


def _rich_table(summary: TerminalSummary) -> Table:
    """Return the summary's table. Labels may wrap, and numbers never do."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=summary.is_compact)
    for heading in summary.head:
        if heading in _LABEL_COLUMNS:
            table.add_column(heading, justify="left", overflow="fold")
        else:
            table.add_column(heading, justify="right", overflow="fold", no_wrap=True)
    for row in summary.rows:
        # As `Text`, a label is never read as rich's markup.
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
