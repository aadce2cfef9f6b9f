"""The table of games, a row each, and `games.csv`."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.evaluation.records import LETTERS, TaskGames
from p13agents.support.console import printable
from p13agents.support.storage import atomic_write
from p13env.toolkit.layout import ACTIONS

FORMAT = 1
GAMES = "games.csv"
_VERDICTS = {letter: verdict for verdict, letter in LETTERS.items()}
_WINNERS = [" ".join(str(seat) for seat in range(4) if seats >> seat & 1) for seats in range(16)]
_ACTIONS = np.array([f" {action}" for action in range(ACTIONS)], "S4").view(np.uint32)
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_NEVER_ESCAPED = ("actions", "verdict", "winners")
_ROWS_A_BLOCK = 2000

Block = dict[str, Any]  # by column, a list with each game's value, or the one that they share


class Rows(Sequence[dict[str, Any]]):
    """Rows are made as they are asked for, since a dict is ten times the size of its game."""

    def __init__(self, tasks: Sequence[TaskGames], names_tasks: bool) -> None:
        self._matches = [(task, match) for task in tasks for match in task.matches]
        self._deals, self._names_tasks = tasks[0].deals, names_tasks

    def __len__(self) -> int:
        return len(self._matches) * len(self._deals)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(rows := range(len(self))[index], range):
            return [self[row] for row in rows]
        number, game = divmod(rows, len(self._deals))
        return next(_rows_of(self._block(number, slice(game, game + 1))))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (row for block in self.blocks() for row in _rows_of(block))

    def __eq__(self, other: object) -> bool:
        same_size = isinstance(other, Sequence) and len(other) == len(self)
        return same_size and all(a == b for a, b in zip(self, other, strict=True))  # type: ignore[call-overload]

    def __repr__(self) -> str:
        return f"<{len(self):,} games>"

    def blocks(self) -> Iterator[Block]:
        for number in range(len(self._matches)):
            for first in range(0, len(self._deals), _ROWS_A_BLOCK):
                yield self._block(number, slice(first, first + _ROWS_A_BLOCK))

    def _block(self, number: int, part: slice) -> Block:
        task, match = self._matches[number]
        records, games = match.records[part], range(len(self._deals))[part]
        faults = [
            f"move {fault.move}: {match.lineup[fault.seat].label} {fault.reason}" if fault else ""
            for fault in (map(match.faults.get, games) if match.faults else ())
        ]
        block = {
            "agent": match.entrant.label,
            "deal": [one if type(one) is int else str(one) for one in self._deals.items[part]],
            "won": (records["winners"] >> match.focus & 1).tolist(),
            **{name: records[name].tolist() for name in ("score", "cards_left", "steps")},
            "actions": _action_texts(records),
            "run": match.entrant.run,
            "fault": faults or "",
        }
        if len(match.lineup) > 1:
            block["seat"], block["others"] = match.focus, match.lineup[match.focus - 1].label
            block["winners"] = [_WINNERS[seats] for seats in records["winners"].tolist()]
        else:
            letters = [] if task.verdicts is None else task.verdicts[part].tolist()
            block["verdict"] = [_VERDICTS[letter] for letter in letters] or ""
        if self._names_tasks:
            block["task"] = task.rules.task
        return block | {"format": FORMAT}


def _rows_of(block: Block) -> Iterator[dict[str, Any]]:
    columns = (one if isinstance(one, list) else repeat(one) for one in block.values())
    return (dict(zip(block, row, strict=True)) for row in zip(*columns, strict=False))


def _action_texts(records: np.ndarray) -> list[str]:
    """All at once, since the scoreboard alone has tens of millions of moves."""
    words = _ACTIONS.take(records["actions"])
    words[records["steps"] == 0] = 0
    played = np.arange(words.shape[1]) < np.maximum(records["steps"], 1)[:, None]
    words.view(np.uint8)[:, 0] = ord("\n")  # in place of each game's first space
    return str(words[played].tobytes().translate(None, b"\0"), "ascii").split("\n")[1:]


def as_cell(text: str) -> str:
    """Users' text for a spreadsheet: an apostrophe keeps it from being run as a formula."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text


def _field(value: int | str) -> int | str:
    return '"' + as_cell(value).replace('"', '""') + '"' if isinstance(value, str) else value


def write_csv(path: Path, games: Rows) -> None:
    """Text is quoted, and numbers are not. What a block's rows share is formatted once."""
    with atomic_write(path, "utf-8") as file:
        file.write(",".join(games[0]) + "\n")
        for block in games.blocks():
            fields, columns = [], []
            for name, own in block.items():
                if isinstance(own, list):
                    fields.append('"%s"' if name in _NEVER_ESCAPED else "%s")
                    columns.append(map(_field, own) if name in ("deal", "fault") else own)
                else:
                    fields.append(str(_field(own)).replace("%", "%%"))
            line = ",".join(fields) + "\n"
            file.write("".join([line % row for row in zip(*columns, strict=True)]))
