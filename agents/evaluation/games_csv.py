"""The table of games, with a row for each game: as `Result.games`, and as the file `games.csv`.

A result can have millions of games, so the table is made in blocks. A block holds consecutive rows
of one match, by column. A column is a list with a value for each row, or else the single value
that all the rows share. A result's matches are all solo or all at a table, so its blocks all have
the same columns. docs/evaluation.md describes them.

The scoreboard's compact matches come last in the table, and the file ends before them. So a row has
the same index in both.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from p13agents.evaluation.records import VERDICT_LETTERS, Match, TaskGames
from p13agents.support.console import printable
from p13agents.support.storage import atomic_write
from p13env.toolkit.game import MAX_PLAYERS
from p13env.toolkit.layout import ACTIONS

FORMAT = 1  # the version of the format of `games.csv`, and of the lines of `transcripts.jsonl`
GAMES = "games.csv"

Block: TypeAlias = dict[str, Any]

_ROWS_PER_BLOCK = 2000
_VERDICT_OF_LETTER = {letter: verdict for verdict, letter in VERDICT_LETTERS.items()}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
# Of the columns that vary within a block: our own text, and what may be text from a user.
_SAFE_TEXT_COLUMNS = ("actions", "verdict", "winners")
_USER_TEXT_COLUMNS = ("deal", "fault")


def _seats_text(seat_bits: int) -> str:
    """Return the seats whose bits are set, as in "0 2"."""
    return " ".join(str(seat) for seat in range(MAX_PLAYERS) if seat_bits & (1 << seat))


_WINNERS_TEXTS = [_seats_text(seat_bits) for seat_bits in range(2**MAX_PLAYERS)]
# Each action's text, such as " 57", padded with zero bytes to four and viewed as one number.
_ACTION_WORDS = np.array([f" {action}" for action in range(ACTIONS)], "S4").view(np.uint32)


class Rows(Sequence[dict[str, Any]]):
    """The rows of `games.csv` and then the scoreboard's, as a read-only sequence of dicts.

    Both are in the order of the tasks, then of their matches, and then of the deals. A row is made
    when it is asked for, since a dict is ten times the size of the game's record.

    Args:
        tasks: The games of each task. All the tasks have the same deals.
        names_tasks: Whether the rows have the column "task".
    """

    def __init__(self, tasks: Sequence[TaskGames], names_tasks: bool) -> None:
        self._matches = [(task, match) for task in tasks for match in task.matches]
        self._matches.sort(key=lambda task_and_match: task_and_match[1].is_compact)
        self._deals = tasks[0].deals
        self._names_tasks = names_tasks

    def __len__(self) -> int:
        return len(self._matches) * len(self._deals)

    def __getitem__(self, index: Any) -> Any:
        # Indexing a range handles negative indices, slices and IndexError as a list would.
        selected = range(len(self))[index]
        if isinstance(selected, range):
            return [self[row] for row in selected]
        match_index, game = divmod(selected, len(self._deals))
        task, match = self._matches[match_index]
        block = self._block(task, match, slice(game, game + 1))
        return next(_rows_of(block))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for block in self.blocks():
            yield from _rows_of(block)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence) or len(other) != len(self):
            return False
        return all(row == other_row for row, other_row in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self):,} games>"

    def blocks(self, with_compact: bool = True) -> Iterator[Block]:
        """Yield the rows in order, a block at a time, with or without those of compact matches."""
        for task, match in self._matches:
            if match.is_compact and not with_compact:
                return
            for first in range(0, len(self._deals), _ROWS_PER_BLOCK):
                yield self._block(task, match, slice(first, first + _ROWS_PER_BLOCK))

    def _block(self, task: TaskGames, match: Match, games: slice) -> Block:
        """Return the block of some games of one match. Its keys are in the columns' order."""
        records = match.records[games]
        deals = self._deals.items[games]
        block: Block = {
            "agent": match.entrant.label,
            "deal": [deal if type(deal) is int else str(deal) for deal in deals],
            "won": ((records["winners"] >> match.focus) & 1).tolist(),
            "score": records["score"].tolist(),
            "cards_left": records["cards_left"].tolist(),
            "steps": records["steps"].tolist(),
            "actions": _actions_column(match, games),
            "run": match.entrant.run,  # its place among the seeds of its label
            "fault": _fault_column(match, range(len(self._deals))[games]),
        }
        is_tournament = len(match.lineup) > 1
        if is_tournament:
            block["seat"] = match.focus
            # `focus` is this agent's seat. One agent has all the others, so any of them will do.
            block["others"] = match.lineup[match.focus - 1].label
            block["winners"] = [_WINNERS_TEXTS[seats] for seats in records["winners"].tolist()]
        else:
            block["verdict"] = _verdict_column(task, games)  # whether the deal can be won
        if self._names_tasks:
            block["task"] = task.rules.task
        block["format"] = FORMAT
        return block


def _rows_of(block: Block) -> Iterator[dict[str, Any]]:
    """Yield the rows of a block."""
    columns = [column if isinstance(column, list) else repeat(column) for column in block.values()]
    for values in zip(*columns, strict=False):
        yield dict(zip(block, values, strict=True))


def _fault_column(match: Match, games: range) -> list[str] | str:
    """Return each game's fault as "move 3: LABEL REASON", or "" for a game that has none."""
    if not match.faults:
        return ""
    texts = []
    for game in games:
        fault = match.faults.get(game)
        if fault is None:
            texts.append("")
        else:
            texts.append(f"move {fault.move}: {match.lineup[fault.seat].label} {fault.reason}")
    return texts


def _verdict_column(task: TaskGames, games: slice) -> list[str] | str:
    """Return each game's verdict as a word, or "" if the task has no verdicts."""
    if task.verdicts is None:
        return ""
    return [_VERDICT_OF_LETTER[letter] for letter in task.verdicts[games].tolist()]


def _actions_column(match: Match, games: slice) -> list[str] | list[str | None]:
    """Return each game's actions as text, or None where a compact match lacks them."""
    texts = _actions_as_text(match.records[games])
    if match.games_with_moves is None:
        return texts
    indices = range(len(match.records))[games]
    return [
        text if game in match.games_with_moves else None
        for game, text in zip(indices, texts, strict=True)
    ]


def _actions_as_text(records: np.ndarray) -> list[str]:
    """Return each game's actions as text, such as "3 57 12".

    A large result has tens of millions of moves, which is too many for a loop. So numpy
    builds a single text with a line for each game, and that is split.
    """
    steps = records["steps"]
    words = _ACTION_WORDS.take(records["actions"])  # (games, most moves), padded with action 0

    # A game with no moves keeps one word of padding, so that it gets a line too.
    words[steps == 0] = 0
    word_counts = np.maximum(steps, 1)
    is_kept = np.arange(words.shape[1]) < word_counts[:, None]

    # A line break takes the place of the space before each game's first action.
    words.view(np.uint8)[:, 0] = ord("\n")
    text = words[is_kept].tobytes().translate(None, delete=b"\0").decode("ascii")
    return text.split("\n")[1:]


def as_cell(text: str) -> str:
    """Make a user's text safe in a spreadsheet, where an apostrophe keeps it from being run."""
    text = printable(text)
    looks_like_a_formula = text.lstrip().startswith(_FORMULA_STARTS)
    return "'" + text if looks_like_a_formula else text


def write_csv(path: Path, games: Rows) -> None:
    """Write all but the scoreboard's rows as CSV, in which text is quoted and numbers are not."""
    with atomic_write(path, "utf-8") as file:
        column_names = list(games[0])
        file.write(",".join(column_names) + "\n")
        for block in games.blocks(with_compact=False):
            file.write(_csv_lines(block))


def _csv_lines(block: Block) -> str:
    """Return a block as lines of CSV.

    For speed, the values that its rows share are formatted once, into a template for a line.
    """
    template_fields = []
    varying_columns: list[Iterable[Any]] = []
    for name, column in block.items():
        is_shared = not isinstance(column, list)
        if is_shared:
            template_fields.append(str(_csv_field(column)).replace("%", "%%"))
        elif name in _USER_TEXT_COLUMNS:
            template_fields.append("%s")
            varying_columns.append(map(_csv_field, column))
        elif name in _SAFE_TEXT_COLUMNS:
            template_fields.append('"%s"')
            varying_columns.append(column)
        else:
            template_fields.append("%s")
            varying_columns.append(column)
    template = ",".join(template_fields) + "\n"
    return "".join([template % values for values in zip(*varying_columns, strict=True)])


def _csv_field(value: int | str) -> int | str:
    """Return text quoted and made safe, and a number as it is."""
    if not isinstance(value, str):
        return value
    escaped = as_cell(value).replace('"', '""')
    return f'"{escaped}"'
