"""Reading the rows of `games.csv`, as we wrote it or as a spreadsheet saved it again.

A spreadsheet may use another delimiter or another form of Unicode, and may add blank rows, or lines
such as "sep=;" above the header. The file can be too large for memory, so it is read line by line.
"""

import csv
import json
from collections.abc import Generator, Iterator
from pathlib import Path

from p13agents.evaluation.games_csv import GAMES
from p13agents.evaluation.result import Json

_DELIMITERS = ",;\t|"
_BLANK_ROW_CHARACTERS = _DELIMITERS + '\r\n" '
_BYTES_THAT_TELL_THE_ENCODING = 4
_NEEDED_COLUMNS = ("agent", "deal", "won", "actions", "run", "fault", "format")


def read_rows(path: Path) -> Generator[Json, None, None]:
    """Yield each row as a dict of texts by column. Closing the generator closes the file.

    Raises:
        ValueError: If the file is not in Unicode, is no CSV file, or lacks a column.
    """
    with path.open("rb") as binary_file:
        encoding = json.detect_encoding(binary_file.read(_BYTES_THAT_TELL_THE_ENCODING))
    try:
        with path.open(encoding=encoding, newline="") as file:
            lines = (line for line in file if line.strip(_BLANK_ROW_CHARACTERS))
            columns, delimiter = _read_header(lines)
            yield from csv.DictReader(
                lines, columns, restval="", delimiter=delimiter, skipinitialspace=True
            )
    except UnicodeError:
        raise ValueError(
            f"{GAMES} is not in UTF-8, so its letters cannot be known: "
            'save it in UTF-8 (in a spreadsheet, as "CSV UTF-8")'
        ) from None
    except csv.Error as error:
        raise ValueError(f"{GAMES} is no CSV file: {error}") from None


def _read_header(lines: Iterator[str]) -> tuple[list[str], str]:
    """Read up to and including the header, and return its columns' names and its delimiter."""
    for line in lines:
        delimiter = max(_DELIMITERS, key=line.count)
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        columns = [cell.strip().lower() for cell in cells]
        missing_columns = [name for name in _NEEDED_COLUMNS if name not in columns]
        if not missing_columns:
            return columns, delimiter
        is_header = len(missing_columns) < len(_NEEDED_COLUMNS) / 2
        if is_header:
            raise ValueError(f"{GAMES} has no column {missing_columns[0]!r}")
    raise ValueError(f"{GAMES} has no header with the columns {', '.join(_NEEDED_COLUMNS)}")
