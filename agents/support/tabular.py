"""A table of numbers with intervals, written as HTML or Markdown.

A `Table` says what is shown: each cell has its text, and perhaps an interval. Its `Grid` says
where: each interval gets a cell of its own, beside or under its number, so that a spreadsheet keeps
the two apart. Whatever is in a cell stays text, and never becomes markup.
"""

import html
import re
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from itertools import chain, count
from typing import Literal, NamedTuple

from p13agents.support.console import printable

# "better" and "worse" mark a difference whose interval leaves out 0, and "own" the user's agent.
Mark = Literal["", "better", "worse", "own"]

_FOOTNOTE_SIGNS = "†‡§"

_MARKDOWN_SPECIALS = re.compile(
    r"""
      [\\`*_\[\]<>|&~$#@]   # markup
    | (?<=www)\.            # would start a link
    | :(?=\S)               # would start a link or an emoji
    """,
    re.VERBOSE,
)


class Cell(NamedTuple):
    """One cell of a table.

    Attributes:
        text: What it says.
        interval: The interval of its number, if it has one.
        mark: What makes it stand out, if anything.
        is_interval: Whether it is a cell of a `Grid` that shows another cell's interval.
        footnote: A sentence for the caption, which a sign after the text points to.
    """

    text: str
    interval: str = ""
    mark: Mark = ""
    is_interval: bool = False
    footnote: str = ""

    @property
    def is_bold(self) -> bool:
        """Whether it is bold where there is no colour."""
        return bool(self.mark) and not self.is_interval


Row = Sequence[Cell | str]


def is_group_heading(row: Sized) -> bool:
    """Return whether a row is the heading of those under it. Such a row has only one cell."""
    return len(row) == 1


class Grid(NamedTuple):
    """A table that is laid out, with all its text made printable.

    Attributes:
        head: Each column's heading.
        is_text: For each column, whether it holds words and not numbers.
        rows: The rows of cells.
    """

    head: list[str]
    is_text: list[bool]
    rows: list[list[Cell]]

    @property
    def name_column(self) -> int:
        """The column that names each row, which is the first that holds words."""
        return self.is_text.index(True)


class _GridColumn(NamedTuple):
    """A column of a grid, which shows either the text or the intervals of a table's column."""

    source: int
    shows_intervals: bool


@dataclass(frozen=True)
class Table:
    """A table with a caption.

    Attributes:
        caption: What it shows.
        head: Each column's heading.
        rows: Its rows. A row of one cell is the heading of those under it.
        text_columns: The columns that hold words and not numbers. The first names its row.
        stacked: Whether intervals stand under their numbers, and not beside them.
        width: The most room that it may take in a paper, in points.
    """

    caption: str
    head: Sequence[str]
    rows: Sequence[Row]
    text_columns: Sequence[int] = (0,)
    stacked: bool = False
    width: int = 470

    def caption_for(self, has_colour: bool) -> str:
        """Return the caption, with what any marks of differences mean, and any footnote."""
        cells = chain.from_iterable(self._rows_of_cells())
        sentences = [self.caption]
        if any(cell.mark in {"better", "worse"} for cell in cells):
            key = "Green is better and red is worse," if has_colour else "Figures are bold"
            sentences.append(f"{key} where the 95% interval leaves out 0.")
        sentences += [sign + footnote for footnote, sign in self._footnote_signs().items()]
        return printable(" ".join(sentences))

    def grid(self) -> Grid:
        """Lay the table out, with each interval in a cell of its own."""
        signs = self._footnote_signs()
        rows = []
        for row in self._rows_of_cells():
            rows.append([_with_sign(cell, signs) for cell in row])
        columns = self._grid_columns(rows)

        grid_rows = []
        for row in rows:
            if is_group_heading(row):
                grid_rows.append([_printable_cell(row[0])])
            else:
                grid_rows.append([_cell_in_column(row, column) for column in columns])
            if self.stacked and any(cell.interval for cell in row):
                grid_rows.append([_interval_cell(cell) for cell in row])

        head = [
            "95%" if column.shows_intervals else printable(self.head[column.source])
            for column in columns
        ]
        is_text = [column.source in self.text_columns for column in columns]
        return Grid(head, is_text, grid_rows)

    def as_html(self, with_caption: bool = False) -> str:
        """Return the table as an HTML `<table>`."""
        grid = self.grid()
        parts = []
        if with_caption:
            parts.append(f"<caption>{html.escape(self.caption_for(has_colour=False))}</caption>")
        head = [Cell(heading) for heading in grid.head]
        parts.append(f"<thead>{_html_row(grid, head, is_head=True)}</thead>")
        parts += [_html_row(grid, row) for row in grid.rows]
        return "<table>" + "\n".join(parts) + "</table>"

    def as_markdown(self) -> str:
        """Return the caption, and the table under it, as Markdown."""
        grid = self.grid()
        head = [_escape_markdown(heading) for heading in grid.head]
        alignments = ["---" if is_text else "---:" for is_text in grid.is_text]
        rows = [head, alignments, *(_markdown_row(grid, row) for row in grid.rows)]
        lines = [f"| {' | '.join(row)} |" for row in rows]
        caption = _escape_markdown(self.caption_for(has_colour=False))
        return "\n".join([caption, "", *lines, ""])

    def _rows_of_cells(self) -> list[list[Cell]]:
        """Return the rows, with each plain string made a cell."""
        rows = []
        for row in self.rows:
            rows.append([Cell(cell) if isinstance(cell, str) else cell for cell in row])
        return rows

    def _footnote_signs(self) -> dict[str, str]:
        """Return the sign of each footnote that a cell has."""
        cells = chain.from_iterable(self._rows_of_cells())
        footnotes = dict.fromkeys(cell.footnote for cell in cells if cell.footnote)
        signs = (sign * repeats for repeats in count(1) for sign in _FOOTNOTE_SIGNS)
        return dict(zip(footnotes, signs, strict=False))

    def _grid_columns(self, rows: list[list[Cell]]) -> list[_GridColumn]:
        """Return the table's columns, and unless it is stacked, one for the intervals of each."""
        full_rows = [row for row in rows if not is_group_heading(row)]
        columns = []
        for source in range(len(self.head)):
            columns.append(_GridColumn(source, shows_intervals=False))
            if not self.stacked and any(row[source].interval for row in full_rows):
                columns.append(_GridColumn(source, shows_intervals=True))
        return columns


def _with_sign(cell: Cell, signs: dict[str, str]) -> Cell:
    """Return a cell with the sign of its footnote, if it has one, after its text."""
    return cell._replace(text=cell.text + signs.get(cell.footnote, ""))


def _cell_in_column(row: list[Cell], column: _GridColumn) -> Cell:
    """Return what a grid's column shows of a table's row."""
    cell = row[column.source]
    return _interval_cell(cell) if column.shows_intervals else _printable_cell(cell)


def _printable_cell(cell: Cell) -> Cell:
    """Return a cell with its control characters escaped."""
    return cell._replace(text=printable(cell.text))


def _interval_cell(cell: Cell) -> Cell:
    """Return a cell that shows another's interval."""
    # Without the brackets, a spreadsheet would take "+1.0 to +5.0" for a formula.
    text = f"({cell.interval})" if cell.interval else ""
    return Cell(printable(text), mark=cell.mark, is_interval=True)


def _html_row(grid: Grid, row: list[Cell], is_head: bool = False) -> str:
    """Return one row as HTML, with the classes that the report's style sheet knows."""
    if is_group_heading(row):
        heading = f"<span>{html.escape(row[0].text)}</span>"
        return f'<tr class="group"><th colspan="{len(grid.head)}">{heading}</th></tr>'

    cells = []
    for column, cell in enumerate(row):
        names_the_row = column == grid.name_column
        classes = []
        if names_the_row:
            classes.append("name")
        if grid.is_text[column]:
            classes.append("words")
        if cell.is_interval:
            classes.append("note")
        if cell.mark:
            classes.append(cell.mark)
        tag = "th" if is_head or names_the_row else "td"
        attributes = f' class="{" ".join(classes)}"' if classes else ""
        cells.append(f"<{tag}{attributes}>{html.escape(cell.text)}</{tag}>")

    is_row_of_intervals = row[0].is_interval
    opening = '<tr class="notes">' if is_row_of_intervals else "<tr>"
    return opening + "".join(cells) + "</tr>"


def _markdown_row(grid: Grid, row: list[Cell]) -> list[str]:
    """Return one row's cells as Markdown. A group's heading is in italics, among the names."""
    if is_group_heading(row):
        cells = [""] * len(grid.head)
        cells[grid.name_column] = f"*{_escape_markdown(row[0].text.strip())}*"
        return cells

    cells = []
    for cell in row:
        text = _escape_markdown(cell.text.strip())
        cells.append(f"**{text}**" if cell.is_bold else text)
    return cells


def _escape_markdown(text: str) -> str:
    """Put a backslash before each character that Markdown would not show as it is."""
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", text)
