"""The table of games, a row each, and `games.csv`."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..support.console import printable
from ..support.storage import replacing
from .records import LETTERS, TaskGames

FORMAT = 1
GAMES = "games.csv"
_VERDICTS = {letter: verdict for verdict, letter in LETTERS.items()}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class Rows(Sequence[dict[str, Any]]):
    """Rows are made as they are asked for, since a dict is ten times the size of its game."""

    def __init__(self, tasks: Sequence[TaskGames], names_tasks: bool) -> None:
        self._matches = [(task, match) for task in tasks for match in task.matches]
        self._deals, self._names_tasks = tasks[0].deals, names_tasks

    def __len__(self) -> int:
        return len(self._matches) * len(self._deals)

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        return [self._row(row) for row in rows] if isinstance(rows, range) else self._row(rows)

    def __eq__(self, other: object) -> bool:
        same_size = isinstance(other, Sequence) and len(other) == len(self)
        return same_size and all(a == b for a, b in zip(self, other, strict=True))  # type: ignore[call-overload]

    def __repr__(self) -> str:
        return f"<{len(self):,} games>"

    def _row(self, index: int) -> dict[str, Any]:
        number, game = divmod(index, len(self._deals))
        task, match = self._matches[number]
        winners, score, cards_left, steps, actions = match.records[game].item()
        entrant, fault = match.entrant, match.faults.get(game)
        row = {
            "agent": entrant.label,
            "deal": self._deals.label(game),
            "won": winners >> match.focus & 1,
            "score": score,
            "cards_left": cards_left,
            "steps": steps,
            "actions": " ".join(map(str, actions[:steps].tolist())),
            "run": entrant.run,
            "fault": f"move {fault.move}: {match.lineup[fault.seat].label} {fault.reason}"
            if fault
            else "",
        }
        if len(match.lineup) == 1:
            row["verdict"] = "" if task.verdicts is None else _VERDICTS[task.verdicts[game]]
        else:
            row["seat"], row["others"] = match.focus, match.lineup[match.focus - 1].label
            row["winners"] = " ".join(str(seat) for seat in range(4) if winners >> seat & 1)
        if self._names_tasks:
            row["task"] = task.rules.task
        return row | {"format": FORMAT}


def as_cell(text: str) -> str:
    """Users' text for a spreadsheet: an apostrophe keeps it from being run as a formula."""
    text = text if text.isprintable() else printable(text)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text


def write_csv(path: Path, games: Sequence[dict[str, Any]]) -> None:
    with replacing(path, "utf-8") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        file.write(",".join(games[0]) + "\n")
        for row in games:
            for name in row.keys() & {"agent", "others", "fault"}:
                row[name] = as_cell(row[name])
            writer.writerow(row.values())
