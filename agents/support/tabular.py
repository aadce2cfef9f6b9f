"""One table, as HTML or Markdown. Whatever is in a cell stays text."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from p13agents.support.console import printable

Mark = Literal["", "better", "worse", "own"]


class Cell(NamedTuple):
    text: str
    interval: str = ""  # always gets a cell of its own, so that a spreadsheet keeps the two apart
    mark: Mark = ""
    is_note: bool = False


Row = Sequence[Cell | str]  # of one cell, it is the heading of those under it


@dataclass(frozen=True)
class Table:
    caption: str
    head: Sequence[str]
    rows: Sequence[Row]
    words: Sequence[int] = (0,)  # the columns that hold words. The first of them names its row
    stacked: bool = False  # intervals stand under their figures, not beside them
    width: int = 470  # points, in a paper

    def caption_for(self, has_colour: bool) -> str:
        """With what its marks mean, if it has any."""
        marks = {cell.mark for row in self.rows for cell in row if isinstance(cell, Cell)}
        key = "Green is better and red is worse," if has_colour else "Figures are bold"
        key = f" {key} where the 95% interval leaves out 0."
        return printable(self.caption) + key * bool(marks & {"better", "worse"})

    def grid(self) -> tuple[list[str], list[bool], list[list[Cell]]]:
        """The head, which columns hold words, and the lines, with each interval in its place."""
        rows = [
            [Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows
        ]
        columns = []  # each a place in a row, and whether it shows that cell's interval
        for place in range(len(self.head)):
            beside = not self.stacked and any(row[place].interval for row in rows if row[1:])
            columns += [(place, False)] + [(place, True)] * beside
        lines = []
        for row in rows:
            shown = columns if row[1:] else [(0, False)]
            lines.append([_note(row[place]) if is_note else row[place] for place, is_note in shown])
            if self.stacked and any(cell.interval for cell in row):
                lines.append([_note(cell) for cell in row])
        head = ["95%" if is_note else printable(self.head[place]) for place, is_note in columns]
        lines = [[cell._replace(text=printable(cell.text)) for cell in line] for line in lines]
        return head, [place in self.words for place, _ in columns], lines

    def as_html(self, with_caption: bool = False) -> str:
        head, words, lines = self.grid()
        names = words.index(True)

        def row(line: list[Cell], plain: str = "td") -> str:
            if not line[1:]:
                heading = f"<span>{html.escape(line[0].text)}</span>"
                return f'<tr class="group"><th colspan="{len(head)}">{heading}</th></tr>'
            cells = []
            for place, cell in enumerate(line):
                kinds = {"name": place == names, "words": words[place], "note": cell.is_note}
                classes = " ".join([*filter(kinds.get, kinds), cell.mark]).strip()
                tag = "th" if place == names else plain
                opening = f'{tag} class="{classes}"' if classes else tag
                cells.append(f"<{opening}>{html.escape(cell.text)}</{tag}>")
            return ('<tr class="notes">' if line[0].is_note else "<tr>") + "".join(cells) + "</tr>"

        parts = [f"<caption>{html.escape(printable(self.caption))}</caption>"] * with_caption
        parts += [f"<thead>{row(list(map(Cell, head)), 'th')}</thead>", *map(row, lines)]
        return "<table>" + "\n".join(parts) + "</table>"

    def as_markdown(self) -> str:
        head, words, lines = self.grid()
        body = [list(map(_markdown, head)), ["---" if one else "---:" for one in words]]
        for line in lines:
            if line[1:]:
                body.append([_emphasised(one, "**" * is_bold(one)) for one in line])
            else:
                body.append([""] * len(head))
                body[-1][words.index(True)] = _emphasised(line[0], "*")
        rows = (f"| {' | '.join(line)} |" for line in body)
        return "\n".join([_markdown(self.caption_for(has_colour=False)), "", *rows, ""])


def is_bold(cell: Cell) -> bool:
    return bool(cell.mark) and not cell.is_note


def _note(cell: Cell) -> Cell:
    """In brackets, since a spreadsheet would take +1.0 to +5.0 for a formula."""
    return Cell(f"({cell.interval})" if cell.interval else "", mark=cell.mark, is_note=True)


def _emphasised(cell: Cell, stars: str) -> str:
    return f"{stars}{_markdown(cell.text.strip())}{stars}"


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#@]|(?<=www)\.|:(?=\S))", r"\\\1", text)
