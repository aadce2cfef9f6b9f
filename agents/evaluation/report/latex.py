"""Write a table as a LaTeX `tabular` that is no wider than it may be, in any document.

The table sets its own size of type, so the width of every cell can be estimated from its letters.
If it is too wide, its intervals go under their numbers, then its columns move closer, and then its
words wrap. All widths are in points.
"""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from p13agents.support.tabular import Cell, Grid, Table, is_group_heading

# How to write each character that LaTeX would not print as it is.
_SPELLINGS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\`{}",
    "-": "{-}",
    "–": "--",
    "−": "$-$",
    "µ": r"$\mu$",
    "×": r"$\times$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # After \\, they would be its argument.
}
_PDFLATEX_LETTERS = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿß"

# The widths of characters in ems of Computer Modern at 9 points, rounded up. Times is narrower.
_EMS = {
    **dict.fromkeys("il.,'[]", 0.29),
    **dict.fromkeys("fj-", 0.35),
    **dict.fromkeys("()rstI", 0.42),
    **dict.fromkeys("cez :;!", 0.46),
    **dict.fromkeys("0123456789–ago/", 0.515),
    **dict.fromkeys("bdhknpquvxy", 0.575),
    **dict.fromkeys("mw%#", 0.86),
    **dict.fromkeys("MWæÆ", 1.06),
}
_EMS_OF_OTHER_LETTERS = 0.82
_EMS_OF_A_CODE_POINT = 7  # such as "[U+724C]", which stands for a letter that pdfLaTeX lacks
_POINTS_PER_EM = 9
_POINTS_PER_BOLD_EM = 9 * 1.17
_POINTS_PER_INTERVAL_EM = 7.75  # Intervals are in 7-point type, which is cut wider.

_WIDE_GAP = 8  # between columns
_NARROW_GAP = 4
_SPARE_WIDTH = 1
_TOLERANCE = 0.01
_LONGEST_UNBROKEN_WORD = 50  # of a heading
_COMFORTABLE_TEXT_WIDTH = 110  # Names wrap to less than this only if nothing else helps.
_LEAST_TEXT_WIDTH = 25
_PENALTY_WITHIN_A_WORD = 500
_CACHED_CELLS = 4096  # A table's layout measures each cell several times, and tables share many.


class _NeededWidths(NamedTuple):
    """Three widths for each column, from what it must have to what it would like.

    Attributes:
        least: The width at which its numbers fit, and its words may wrap.
        for_cells: The width at which none of its cells wraps.
        for_heading: The width at which its heading does not wrap either.
    """

    least: np.ndarray
    for_cells: np.ndarray
    for_heading: np.ndarray


def as_latex(table: Table) -> str:
    """Return a table as the contents of a `.tex` file. It begins with its caption, as a comment."""
    grid = table.grid()
    if table.stacked or not _fits_comfortably(grid, table.width):
        grid = _without_brackets(replace(table, stacked=True).grid())
    gap = _WIDE_GAP if _fits_comfortably(grid, table.width) else _NARROW_GAP
    room = table.width - gap * (len(grid.head) - 1) - _SPARE_WIDTH
    widths = _column_widths(grid, room)

    alignments = "".join("l" if is_text else "r" for is_text in grid.is_text)
    head = [Cell(heading) for heading in grid.head]
    lines = [
        f"% {_escape(table.caption_for(has_colour=False))}",
        r"% Needs \usepackage{booktabs}. " + f"It is at most {table.width} pt wide.",
        r"{\fontsize{9}{10}\selectfont\setlength{\tabcolsep}{" + f"{gap / 2:g}pt" + "}%",
        r"\begin{tabular}{@{}" + alignments + "@{}}",
        r"\toprule",
        _latex_row(grid, head, widths, anchor="b"),
        r"\midrule",
        *(_latex_row(grid, row, widths, anchor="t") for row in grid.rows),
        r"\bottomrule",
        r"\end{tabular}}%",
    ]
    return "\n".join(lines) + "\n"


def _without_brackets(grid: Grid) -> Grid:
    """Take the brackets off a grid's intervals. On a row of their own, they need none."""
    rows = []
    for row in grid.rows:
        rows.append(
            [cell._replace(text=cell.text[1:-1]) if cell.is_interval else cell for cell in row]
        )
    return grid._replace(rows=rows)


# The columns' widths.


def _fits_comfortably(grid: Grid, width: float) -> bool:
    """Return whether a grid fits a width with wide gaps, and without cramping its names."""
    columns = float(_needed_widths(grid, _COMFORTABLE_TEXT_WIDTH).least.sum())
    gaps = _WIDE_GAP * (len(grid.head) - 1)
    return columns + gaps <= width


def _column_widths(grid: Grid, room: float) -> np.ndarray:
    """Share the room out. Numbers get their width; what is left goes to words, then to headings."""
    needed = _needed_widths(grid, _LEAST_TEXT_WIDTH)
    widths = needed.least.copy()
    for wanted in (needed.for_cells, needed.for_heading):
        # The columns that lack the least go first, and leave the rest of their share to the others.
        n_waiting = len(widths)
        for column in np.argsort(wanted - widths):
            fair_share = (room - widths.sum()) / n_waiting
            widths[column] += min(wanted[column] - widths[column], fair_share)
            n_waiting -= 1
    return widths


def _needed_widths(grid: Grid, text_width: float) -> _NeededWidths:
    """Return what each column needs, if a column of words may be wrapped to `text_width`."""
    for_cells = np.zeros(len(grid.head))
    for row in grid.rows:
        if not is_group_heading(row):
            for_cells = np.maximum(for_cells, [_width(cell) for cell in row])

    # A heading may wrap, but only its very long words may be broken.
    longest_words = [_longest_word_width(heading) for heading in grid.head]
    for_cells = np.maximum(for_cells, np.minimum(longest_words, _LONGEST_UNBROKEN_WORD))

    return _NeededWidths(
        least=np.where(grid.is_text, np.minimum(for_cells, text_width), for_cells),
        for_cells=for_cells,
        for_heading=np.maximum(for_cells, [_width(Cell(heading)) for heading in grid.head]),
    )


def _longest_word_width(text: str) -> float:
    """Return the width of a text's widest word."""
    return max((_width(Cell(word)) for word in text.split()), default=0)


@functools.lru_cache(_CACHED_CELLS)
def _width(cell: Cell) -> float:
    """Estimate the width of a cell's text on one line."""
    ems = sum(_ems(char) for char in cell.text)
    if cell.is_interval:
        return ems * _POINTS_PER_INTERVAL_EM
    if cell.is_bold:
        return ems * _POINTS_PER_BOLD_EM
    return ems * _POINTS_PER_EM


def _ems(char: str) -> float:
    """Estimate the width of one character, in ems."""
    if char in _EMS:
        return _EMS[char]
    return _EMS_OF_OTHER_LETTERS if _pdflatex_can_print(char) else _EMS_OF_A_CODE_POINT


def _fits(cell: Cell, width: float) -> bool:
    """Return whether a cell's text fits a width on one line."""
    return _width(cell) <= width + _TOLERANCE


# The LaTeX.


def _latex_row(grid: Grid, row: list[Cell], widths: np.ndarray, anchor: str) -> str:
    """Return one row. Wrapped cells line up by their top line if `anchor` is "t", or by "b"."""
    if is_group_heading(row):
        heading = r"\emph{" + _escape(row[0].text) + "}"
        across_the_table = r"\multicolumn{" + str(len(grid.head)) + "}{@{}l}{" + heading + "}"
        return rf"\addlinespace[3pt] {across_the_table} \\"

    cells = [
        _latex_cell(cell, width, is_text, anchor)
        for cell, width, is_text in zip(row, widths, grid.is_text, strict=True)
    ]
    line = " & ".join(cells) + r" \\"
    if row[0].is_interval:  # A row of intervals moves up to its numbers.
        return r"\noalign{\vskip-2pt}" + line
    return line


def _latex_cell(cell: Cell, width: float, is_text: bool, anchor: str) -> str:
    """Return one cell, in a box that wraps it if it is wider than its column."""
    font = ""
    if cell.is_interval:
        font = r"\fontsize{7}{8}\selectfont "
    elif cell.is_bold:
        font = r"\bfseries "

    if _fits(cell, width):
        text = _escape(cell.text)
        return "{" + font + text + "}" if font and text else text

    words = [
        _escape(word) if _fits(cell._replace(text=word), width) else _breakable(word)
        for word in cell.text.split(" ")
    ]
    alignment = r"\raggedright" if is_text else r"\raggedleft"
    contents = rf"{alignment}{font}\strut {' '.join(words)}\strut"
    return rf"\parbox[{anchor}]{{{width:.1f}pt}}{{{contents}}}"


def _breakable(word: str) -> str:
    """Return a word that LaTeX can break: best after a sign, but anywhere if it must."""
    pieces = []
    for char in word[:-1]:
        penalty = _PENALTY_WITHIN_A_WORD if char.isalnum() else 0
        pieces.append(rf"{_escape(char)}\penalty{penalty} ")
    return "".join(pieces) + _escape(word[-1])


@functools.lru_cache(_CACHED_CELLS)
def _escape(text: str) -> str:
    """Return LaTeX that prints the text as it is."""
    pieces = []
    for char in text:
        if _pdflatex_can_print(char):
            pieces.append(_SPELLINGS.get(char, char))
        else:
            # XeLaTeX and LuaLaTeX, which define \Umathchar, take any character. pdfLaTeX would stop
            # at it, so it prints the code point, which may wrap in a narrow column.
            code_point = rf"[U+\penalty{_PENALTY_WITHIN_A_WORD}\relax {ord(char):04X}]"
            pieces.append(rf"\ifdefined\Umathchar {char}\else {code_point}\fi{{}}")
    return "".join(pieces)


def _pdflatex_can_print(char: str) -> bool:
    """Return whether every LaTeX engine can print a character, as it is or by its spelling."""
    return char.isascii() or char in _SPELLINGS or char.lower() in _PDFLATEX_LETTERS
