"""Reading `games.csv` back. Only its actions are believed: every game is played again."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from p13agents.core.faults import Fault
from p13agents.core.play import GAME_RECORD, MAX_MOVES, replay
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.games_csv import FORMAT, GAMES, as_cell
from p13agents.evaluation.records import LETTERS, Entrant, Match, TaskGames
from p13agents.evaluation.result import Json
from p13agents.support.console import printable
from p13env import Deal, Rules
from p13env.toolkit.support import check_format, check_integer

_REPLAYED_AT_ONCE = 10_000


def read_rows(file: Iterator[str]) -> Iterator[Json]:
    """As we write them, or as a spreadsheet saves them again, with its own delimiter."""
    header = next(file, "")
    lines = (line for line in chain([header], file) if line.strip(',;\t\r\n" '))
    return csv.DictReader(lines, delimiter=max(",;\t", key=header.count), skipinitialspace=True)


def read_games(
    rows: Iterator[Json], rules: Rules, entrants: list[Entrant], deals_of: Json
) -> TaskGames:
    """The next task's rows. A table's go on to the end of the file."""
    matches, count, is_solo = list[Match](), deals_of["count"], rules.players == 1
    while not (is_solo and len(matches) == len(entrants)) and (first := next(rows, None)):
        check_format(GAMES, int(first["format"]), FORMAT)
        lineup, focus = (
            ((entrants[len(matches)],), 0) if is_solo else _seated(first, entrants, rules)
        )
        own_rows = chain([first], islice(rows, count - 1))
        match, labels, letters = _read_match(lineup, focus, own_rows, count)
        if not matches:
            deals, dealt = replace(_read_deals(deals_of, labels), start=rules.start), labels
            verdicts = np.array(letters) if all(letters) else None
        if labels != dealt or first.get("task", rules.task) != rules.task:
            raise ValueError(f"{GAMES} is not in its order")
        matches.append(_replayed(match, rules, deals))
    if len(matches) < (len(entrants) if is_solo else 1):
        raise ValueError(f"{GAMES} is cut short")
    return TaskGames(rules, deals, tuple(matches), verdicts)


def _is_named(entrant: Entrant, cell: str) -> bool:
    return cell in (entrant.label, as_cell(entrant.label))


def _seated(row: Json, entrants: list[Entrant], rules: Rules) -> tuple[tuple[Entrant, ...], int]:
    one, rest = ([e for e in entrants if _is_named(e, row[key])][0] for key in ("agent", "others"))  # noqa: RUF015
    focus = check_integer("a seat", int(row["seat"]), 0, rules.players - 1)
    one = one._replace(run=int(row["run"]))
    return tuple(one if seat == focus else rest for seat in range(rules.players)), focus


def _read_match(
    lineup: tuple[Entrant, ...], focus: int, rows: Iterable[Json], count: int
) -> tuple[Match, list[str], list[str]]:
    """A match as its rows have it, with each row's deal and verdict."""
    who, faults, labels, letters = lineup[focus], {}, [], []
    actions, steps, winners = bytearray(), bytearray(), bytearray()
    for game, row in enumerate(rows):
        line = bytes(map(int, str(row["actions"]).split()))
        actions += line.ljust(MAX_MOVES, b"\0")
        steps.append(len(line))
        seats = str(row["winners"]).split() if len(lineup) > 1 else "0" * int(row["won"])
        winners.append(sum(1 << int(seat) for seat in seats))
        labels.append(str(row["deal"]))
        letters.append(LETTERS[row["verdict"]] if row.get("verdict") else "")
        if not _is_named(who, row["agent"]) or int(row["run"]) != who.run:
            raise ValueError(f"{GAMES} has {row['agent']!r} where {who.label!r} is due")
        if row["fault"]:
            faults[game] = _read_fault(lineup, game, row["fault"])
    if len(steps) < count:
        raise ValueError(f"{GAMES} is cut short")
    records = np.zeros(count, GAME_RECORD)
    records["actions"] = np.frombuffer(actions, np.uint8).reshape(count, MAX_MOVES)
    records["steps"], records["winners"] = steps, winners
    return Match(lineup, records, focus, faults), labels, letters


def _replayed(match: Match, rules: Rules, deals: Deals) -> Match:
    chunks = deals.chunks(_REPLAYED_AT_ONCE)
    records = np.concatenate(
        [replay(rules, d, match.records[at:][: len(d)])[0] for at, d in chunks]
    )
    differ = np.flatnonzero(records["winners"] != match.records["winners"]).tolist()
    if any(game not in match.faults or rules.players == 1 for game in differ):
        raise ValueError(f"a game of {match.entrant.label} does not end as {GAMES} says")
    records["winners"] = match.records["winners"]  # with a table's forfeits
    return replace(match, records=records)


def _read_deals(described: Json, labels: list[str]) -> Deals:
    items = [int(label) if label.isdecimal() else Deal.parse(label) for label in labels]
    if (first := described["first_number"]) is None:
        return Deals(str(described["name"]), items)
    if items != list(numbers := range(first, first + len(items))):
        raise ValueError(f"{GAMES} is not in its order")
    return Deals(str(described["name"]), numbers)


def _read_fault(lineup: tuple[Entrant, ...], game: int, text: str) -> Fault:
    """From "move 3: label reason"."""
    move, _, rest = text.removeprefix("move ").partition(": ")
    for seat in sorted(range(len(lineup)), key=lambda seat: -len(lineup[seat].label)):
        for label in (lineup[seat].label, printable(lineup[seat].label)):
            if rest.startswith(f"{label} "):
                return Fault(game, int(move), seat, rest[len(label) + 1 :])
    raise ValueError(f"a fault in {GAMES} names no agent")
