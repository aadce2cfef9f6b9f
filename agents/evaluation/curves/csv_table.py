"""Parsing the text of a learning curve's file into columns.

Loggers and spreadsheets write many kinds of CSV. The delimiter may be a comma, a semicolon, a tab
or Markdown's bar, and there may be titles, comments and repeated headers among the rows.
"""

import csv
import io
from typing import NamedTuple

from p13agents.evaluation.curves.columns import Columns, looks_like_header
from p13env import InputError

# The header of an added column with each row's line number. No column of a file can have it.
LINE_NUMBER = "\n"

_DELIMITERS = ",;\t|"
_COMMENT_STARTS = ("#", "```")
_RULE_CHARACTERS = ",;|:-"  # a row of these alone is blank, or is the line under Markdown's header
_FEWEST_CELLS = 2  # the steps and the win rate


class _Header(NamedTuple):
    """A line that may be the header."""

    line_number: int  # counted from 1
    cells: list[str]
    delimiter: str


def parse_table(text: str) -> Columns:
    """Return the file's columns by header, and a column of line numbers under `LINE_NUMBER`.

    Raises:
        InputError: If the text has no header of a learning curve, or a row does not fit it.
    """
    lines = io.StringIO(text, newline=None).readlines()
    try:
        header = _find_header(lines)
        rows = _read_rows(lines, header)
    except csv.Error as error:
        raise InputError(f"this is no CSV ({error}): check its quotation marks") from None

    table: Columns = {}
    for index, name in enumerate([LINE_NUMBER, *header.cells]):
        while name in table:
            name += " "  # keeps both columns of one name, and does not change what the name means
        table[name] = [row[index] for row in rows]
    return table


def _find_header(lines: list[str]) -> _Header:
    """Return the header. A title can look like one, so it is the last before a row of numbers."""
    candidate = None
    for line_number, line in enumerate(lines, start=1):
        for delimiter in _DELIMITERS:
            cells = _split_line(line.lstrip("# "), delimiter)  # a header may be commented out
            if looks_like_header(cells):
                candidate = _Header(line_number, cells, delimiter)
            elif candidate is not None and candidate.delimiter == delimiter:
                has_a_number = any(cell[:1].isdigit() for cell in cells)
                if has_a_number:
                    return candidate
    if candidate is None:
        raise InputError(
            'a curve needs a header with the columns "steps" and "win_rate", '
            'or SB3\'s Monitor with info_keywords=("is_success",)'
        )
    return candidate


def _split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line, without the spaces around them."""
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _read_rows(lines: list[str], header: _Header) -> list[list[str]]:
    """Return the rows under the header: each row's line number, and then its cells."""
    # A comment stays as a blank line, so that the other lines keep their numbers.
    body = [
        "\n" if line.lstrip().startswith(_COMMENT_STARTS) else line
        for line in lines[header.line_number :]
    ]
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = len(header.cells)

    rows = []
    for raw_cells in reader:
        line_number = header.line_number + reader.line_num
        cells = [cell.strip() for cell in raw_cells]
        has_content = bool("".join(cells).strip(_RULE_CHARACTERS))
        if not has_content or cells == header.cells:
            continue
        has_extra_cells = any(cells[width:])
        if has_extra_cells or len(cells) < _FEWEST_CELLS:
            raise InputError(
                f"line {line_number}: it has {len(cells)} cells, and the header {width}"
            )
        padding = [""] * (width - len(cells))
        rows.append([str(line_number), *cells, *padding])
    return rows
