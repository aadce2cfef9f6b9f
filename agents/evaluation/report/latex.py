"""A table as a `tabular` that is no wider than it may be, in any size of document."""

import functools
from dataclasses import replace

import numpy as np

from p13agents.support.tabular import Cell, Table, is_bold

_SPELLINGS = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r'\texttt{"}',
    "`": r"\`{}", "-": "{-}", "–": "--", "−": "$-$", "µ": r"$\mu$", "×": r"$\times$",
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # after \\, they would be its argument
}  # fmt: skip
_PDFLATEX_LETTERS = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿß"
# In ems of Computer Modern at 9 points, rounded up. Times is narrower.
_EMS = {
    "il.,'[]": 0.29, "fj-": 0.35, "()rstI": 0.42, "cez :;!": 0.46, "0123456789–ago/": 0.515,
    "bdhknpquvxy": 0.575, "mw%#": 0.86, "MWæÆ": 1.06,
}  # fmt: skip
_WIDTHS = {char: ems for chars, ems in _EMS.items() for char in chars}
_OTHER_EMS, _NOTE_SIZE, _BOLD = 0.82, 7.75, 1.17  # 7-point type is cut wider
_GAPS = 8, 4  # points between columns: with room, and without
_WORD = 50  # points. A longer word may be broken
_NARROWEST_NAMES = 110  # with intervals beside their figures. Less, and they go under them


def as_latex(table: Table) -> str:
    head, words, lines = table.grid()
    if not table.stacked and _least(head, words, lines, _NARROWEST_NAMES, _GAPS[0]) > table.width:
        table = replace(table, stacked=True)
    if table.stacked:
        head, words, lines = table.grid()
        lines = [[c._replace(text=c.text[1:-1]) if c.is_note else c for c in one] for one in lines]
    gap = _GAPS[_least(head, words, lines, _NARROWEST_NAMES, _GAPS[0]) > table.width]
    widths = _widths(head, words, lines, table.width - gap * (len(head) - 1) - 1)

    def row(line: list[Cell], anchor: str = "t") -> str:
        if not line[1:]:
            heading = rf"\multicolumn{{{len(head)}}}{{@{{}}l}}{{\emph{{{_latex(line[0].text)}}}}}"
            return rf"\addlinespace[3pt] {heading} \\"
        cells = map(functools.partial(_cell, anchor), line, widths, words)
        return r"\noalign{\vskip-2pt}" * line[0].is_note + " & ".join(cells) + r" \\"

    columns = "".join("l" if is_words else "r" for is_words in words)
    parts = [
        f"% {table.caption_for(has_colour=False)}",
        rf"% Needs \usepackage{{booktabs}}. It is at most {table.width} pt wide.",
        rf"{{\fontsize{{9}}{{10}}\selectfont\setlength{{\tabcolsep}}{{{gap / 2:g}pt}}%",
        rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
        *(r"\toprule", row(list(map(Cell, head)), "b"), r"\midrule", *map(row, lines)),
        *(r"\bottomrule", r"\end{tabular}}%", ""),
    ]
    return "\n".join(parts)


def _needs(head: list[str], words: list[bool], lines: list[list[Cell]], names: float) -> np.ndarray:
    """Each column's least width, that which wraps none of its cells, and nor its head."""
    bodies = np.max([list(map(_width, line)) for line in lines if line[1:]] or [[0] * len(head)], 0)
    longest = [max((_width(Cell(word)) for word in one.split()), default=0) for one in head]
    whole = np.maximum(bodies, np.minimum(longest, _WORD))
    least = np.where(words, np.minimum(whole, names), whole)
    return np.array([least, whole, np.maximum(whole, [_width(Cell(one)) for one in head])])


def _least(
    head: list[str], words: list[bool], lines: list[list[Cell]], names: float, gap: float
) -> float:
    return float(_needs(head, words, lines, names)[0].sum()) + gap * (len(head) - 1)


def _widths(head: list[str], words: list[bool], lines: list[list[Cell]], room: float) -> np.ndarray:
    """Figures get their width. What is left goes to words, and then to the head."""
    widths, *wishes = _needs(head, words, lines, _WORD / 2)
    for wished in wishes:  # the smallest wishes are met first
        for left, column in zip(range(len(head), 0, -1), np.argsort(wished - widths), strict=True):
            widths[column] += min(wished[column] - widths[column], (room - widths.sum()) / left)
    return np.asarray(widths)


def _cell(anchor: str, cell: Cell, width: float, is_words: bool) -> str:
    font = r"\fontsize{7}{8}\selectfont " if cell.is_note else r"\bfseries " * is_bold(cell)
    if _width(cell) <= width + 0.01:
        return f"{{{font}{_latex(cell.text)}}}" if font and cell.text else _latex(cell.text)
    parts = (
        _latex(word) if _width(cell._replace(text=word)) <= width + 0.01 else _breakable(word)
        for word in cell.text.split(" ")
    )
    side = r"\raggedright" if is_words else r"\raggedleft"
    return rf"\parbox[{anchor}]{{{width:.1f}pt}}{{{side}{font}\strut {' '.join(parts)}\strut}}"


def _breakable(word: str) -> str:
    """Best after a sign, but anywhere if it must."""
    return "".join(_latex(c) + rf"\penalty{500 * c.isalnum()} " for c in word[:-1]) + _latex(
        word[-1]
    )


def _width(cell: Cell) -> float:
    ems = sum(_WIDTHS.get(char, _OTHER_EMS if _is_known(char) else 7) for char in cell.text)
    return ems * (_NOTE_SIZE if cell.is_note else 9 * _BOLD if is_bold(cell) else 9)


def _is_known(char: str) -> bool:
    return char.isascii() or char in _SPELLINGS or char.lower() in _PDFLATEX_LETTERS


def _latex(text: str) -> str:
    def spell(char: str) -> str:
        if _is_known(char):
            return _SPELLINGS.get(char, char)
        # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop at it.
        return rf"\ifdefined\Umathchar {char}\else [U+{ord(char):04X}]\fi{{}}"

    return "".join(map(spell, text))
