"""One table, as HTML, LaTeX or Markdown. Whatever is in a cell stays text."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .console import printable

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r'\texttt{"}',
    "`": r"\`{}", "-": "{-}", "–": "--", "−": "$-$", "µ": r"$\mu$",
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # after \\, they would be its argument
}  # fmt: skip
_PDFLATEX_LETTERS = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿß"


class Cell(NamedTuple):
    text: str
    interval: str = ""  # always gets a cell of its own, so that a spreadsheet keeps the two apart
    shade: str = ""  # "above" or "below"
    is_note: bool = False


@dataclass(frozen=True)
class Table:
    caption: str
    head: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    words: Sequence[int] = (0,)  # the columns that hold words, not figures
    stacked: bool = False  # intervals stand under their figures, not beside them

    def grid(self) -> tuple[list[str], list[bool], list[list[Cell]]]:
        """The head, which columns hold words, and the lines, with each interval in its place."""
        rows = [
            [Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows
        ]
        columns = []  # each a place in a row, and whether it shows that cell's interval
        for place in range(len(self.head)):
            beside = not self.stacked and any(row[place].interval for row in rows)
            columns += [(place, False)] + [(place, True)] * beside
        lines = []
        for row in rows:
            lines.append(
                [_note(row[place]) if is_note else row[place] for place, is_note in columns]
            )
            if self.stacked and any(cell.interval for cell in row):
                lines.append([_note(cell) for cell in row])
        head = ["95%" if is_note else printable(self.head[place]) for place, is_note in columns]
        lines = [[cell._replace(text=printable(cell.text)) for cell in line] for line in lines]
        return head, [place in self.words for place, _ in columns], lines

    def as_html(self, with_caption: bool = False) -> str:
        head, words, lines = self.grid()

        def tag(name: str, cell: Cell, is_words: bool) -> str:
            classes = f"{'words ' * is_words}{'note ' * cell.is_note}{cell.shade}".strip()
            opening = f'{name} class="{classes}"' if classes else name
            return f"<{opening}>{html.escape(cell.text)}</{name}>"

        parts = [f"<caption>{html.escape(printable(self.caption))}</caption>"] * with_caption
        names = "".join(map(tag, ["th"] * len(head), map(Cell, head), words))
        parts.append(f"<thead><tr>{names}</tr></thead>")
        for line in lines:
            cells = "".join(map(tag, ["th"] + ["td"] * len(head), line, words))
            parts.append(
                f'<tr class="notes">{cells}</tr>' if line[0].is_note else f"<tr>{cells}</tr>"
            )
        return "<table>" + "\n".join(parts) + "</table>"

    def as_latex(self) -> str:
        head, words, lines = self.grid()
        body = [
            [r"{\scriptsize " + _latex(c.text) + "}" if c.is_note else _latex(c.text) for c in line]
            for line in lines
        ]
        top, *rest = (" & ".join(line) + r" \\" for line in [list(map(_latex, head)), *body])
        columns = "".join("l" if is_words else "r" for is_words in words)
        opening = [f"% {printable(self.caption)}", r"% Needs \usepackage{booktabs}."]
        opening += [r"\begin{tabular}{" + columns + "}", r"\toprule", top, r"\midrule"]
        return "\n".join([*opening, *rest, r"\bottomrule", r"\end{tabular}", ""])

    def as_markdown(self) -> str:
        head, words, lines = self.grid()
        rule = ["---" if is_words else "---:" for is_words in words]
        body = [[_markdown(cell.text) for cell in line] for line in lines]
        rows = (f"| {' | '.join(line)} |" for line in [list(map(_markdown, head)), rule, *body])
        return "\n".join([_markdown(printable(self.caption)), "", *rows, ""])


def _note(cell: Cell) -> Cell:
    """In brackets, since a spreadsheet would take +1.0 to +5.0 for a formula."""
    return Cell(f"({cell.interval})" if cell.interval else "", shade=cell.shade, is_note=True)


def _latex(text: str) -> str:
    def spell(char: str) -> str:
        if char in _LATEX or char.isascii() or char.lower() in _PDFLATEX_LETTERS:
            return _LATEX.get(char, char)
        # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop at it.
        return rf"\ifdefined\Umathchar {char}\else [U+{ord(char):04X}]\fi{{}}"

    return "".join(map(spell, text))


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#@]|(?<=www)\.|:(?=\S))", r"\\\1", text)
