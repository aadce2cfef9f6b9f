"""Reading the rows of `games.csv` back into matches.

A match is one lineup's games on all the deals, and its rows stand together. The scores in the rows
are not believed: every game's actions are replayed through the engine, and must give the winners
that its row names. Rows that do not fit raise `ValueError`.
"""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from p13agents.core.faults import Fault
from p13agents.core.game_records import GAME_RECORD, MAX_MOVES, replay
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.games_csv import FORMAT, GAMES, as_cell
from p13agents.evaluation.records import VERDICT_LETTERS, Entrant, Match, TaskGames
from p13agents.evaluation.result import Json
from p13agents.support.console import printable
from p13env import Deal, Rules
from p13env.toolkit.support import check_format, check_integer

_DELIMITERS = ",;\t"
_BLANK_ROW_CHARACTERS = _DELIMITERS + '\r\n" '
_GAMES_REPLAYED_AT_ONCE = 10_000


class _MatchRows(NamedTuple):
    """What the rows of one match say."""

    match: Match  # its records have only their actions, steps and winners
    deal_labels: list[str]
    verdict_letters: list[str]  # "" for a row with no verdict
    task_id: str | None


def read_rows(file: Iterator[str]) -> Iterator[Json]:
    """Return the rows of the file as we wrote it, or as a spreadsheet saved it again.

    A spreadsheet may use another delimiter, and may add blank rows.
    """
    header = next(file, "")
    delimiter = max(_DELIMITERS, key=header.count)
    lines = (line for line in chain([header], file) if line.strip(_BLANK_ROW_CHARACTERS))
    return csv.DictReader(lines, delimiter=delimiter, skipinitialspace=True)


def read_games(
    rows: Iterator[Json], rules: Rules, entrants: list[Entrant], described_deals: Json
) -> TaskGames:
    """Read the next task's games, and leave `rows` at the first row after them.

    Args:
        rows: The rows of `games.csv`, from the task's first row on.
        rules: The task's rules.
        entrants: Every run of every agent that the task's summary lists, in its order.
        described_deals: The summary's `name`, `first_number` and `count` of the deals.
    """
    stored_matches = _read_matches(rows, rules, entrants, described_deals["count"])

    # The first match gives the deals and their verdicts, and the others must have those deals.
    first = next(stored_matches)
    deals = replace(_read_deals(described_deals, first.deal_labels), start=rules.start)
    verdicts = np.array(first.verdict_letters) if all(first.verdict_letters) else None

    matches = []
    for stored in chain([first], stored_matches):
        if stored.deal_labels != first.deal_labels or stored.task_id != rules.task:
            raise ValueError(f"{GAMES} is not in its order")
        matches.append(_replay_match(stored.match, rules, deals))
    return TaskGames(rules, deals, tuple(matches), verdicts)


def _read_matches(
    rows: Iterator[Json], rules: Rules, entrants: list[Entrant], deal_count: int
) -> Iterator[_MatchRows]:
    """Yield each match of one task, which has at least one.

    A solo task has a match for each entrant. A tournament's matches go on to the end of the file.
    """
    is_solo = rules.players == 1
    matches_read = 0
    for first_row in rows:  # each turn of this loop takes all the rows of a match
        check_format(GAMES, int(first_row["format"]), FORMAT)
        if is_solo:
            lineup: tuple[Entrant, ...] = (entrants[matches_read],)
            focus = 0
        else:
            lineup, focus = _read_seating(first_row, entrants, rules)
        match_rows = chain([first_row], islice(rows, deal_count - 1))
        task_id = first_row.get("task", rules.task)  # only a suite has that column
        yield _read_match(match_rows, lineup, focus, task_id, deal_count)

        matches_read += 1
        if is_solo and matches_read == len(entrants):
            return

    # The file has ended, where only a tournament may end.
    if is_solo or matches_read == 0:
        raise ValueError(f"{GAMES} is cut short")


def _read_seating(
    row: Json, entrants: list[Entrant], rules: Rules
) -> tuple[tuple[Entrant, ...], int]:
    """Return the lineup of a tournament's row, and the seat of the row's agent."""
    agent = _entrant_named(row["agent"], entrants)
    others = _entrant_named(row["others"], entrants)
    focus = check_integer("a seat", int(row["seat"]), 0, rules.players - 1)
    lineup = [others] * rules.players
    lineup[focus] = agent._replace(run=int(row["run"]))
    return tuple(lineup), focus


def _entrant_named(cell: str, entrants: list[Entrant]) -> Entrant:
    """Return the first entrant whose label is in a cell."""
    named = [entrant for entrant in entrants if _is_label_of(cell, entrant)]
    return named[0]


def _is_label_of(cell: str, entrant: Entrant) -> bool:
    """Return whether a cell has an entrant's label, with or without a spreadsheet's escapes."""
    return cell in (entrant.label, as_cell(entrant.label))


def _read_match(
    rows: Iterable[Json],
    lineup: tuple[Entrant, ...],
    focus: int,
    task_id: str | None,
    deal_count: int,
) -> _MatchRows:
    """Read the rows of one match. A cell may be text, or a number as in `Result.games`."""
    entrant = lineup[focus]
    is_tournament = len(lineup) > 1
    # Bytes are much quicker to add to than a numpy array's rows are to fill in.
    actions = bytearray()
    steps = bytearray()
    winners = bytearray()
    deal_labels = []
    verdict_letters = []
    faults = {}
    for game, row in enumerate(rows):
        game_actions = bytes(map(int, str(row["actions"]).split()))
        actions += game_actions.ljust(MAX_MOVES, b"\0")
        steps.append(len(game_actions))
        if is_tournament:
            winning_seats = str(row["winners"]).split()
            winners.append(sum(1 << int(seat) for seat in winning_seats))  # a bit for each seat
        else:
            winners.append(int(row["won"]))
        deal_labels.append(str(row["deal"]))
        verdict = row.get("verdict")
        verdict_letters.append(VERDICT_LETTERS[verdict] if verdict else "")

        is_entrants_row = _is_label_of(row["agent"], entrant) and int(row["run"]) == entrant.run
        if not is_entrants_row:
            raise ValueError(f"{GAMES} has {row['agent']!r} where {entrant.label!r} is due")
        if row["fault"]:
            faults[game] = _read_fault(row["fault"], game, lineup)
    if len(steps) < deal_count:
        raise ValueError(f"{GAMES} is cut short")

    records = np.zeros(deal_count, GAME_RECORD)
    records["actions"] = np.frombuffer(actions, np.uint8).reshape(deal_count, MAX_MOVES)
    records["steps"] = steps
    records["winners"] = winners
    return _MatchRows(Match(lineup, records, focus, faults), deal_labels, verdict_letters, task_id)


def _read_fault(text: str, game: int, lineup: tuple[Entrant, ...]) -> Fault:
    """Parse a cell such as "move 3: LABEL REASON"."""
    move, _, label_and_reason = text.removeprefix("move ").partition(": ")
    # One label may begin with another, so the longest is tried first.
    seats = sorted(range(len(lineup)), key=lambda seat: len(lineup[seat].label), reverse=True)
    for seat in seats:
        label = lineup[seat].label
        for prefix in (f"{label} ", f"{printable(label)} "):
            if label_and_reason.startswith(prefix):
                reason = label_and_reason.removeprefix(prefix)
                return Fault(game=game, move=int(move), seat=seat, reason=reason)
    raise ValueError(f"a fault in {GAMES} names no agent")


def _read_deals(described_deals: Json, labels: list[str]) -> Deals:
    """Return the deals that a match's rows name by their numbers or their cards."""
    deals = [int(label) if label.isdecimal() else Deal.parse(label) for label in labels]
    first_number = described_deals["first_number"]
    if first_number is None:
        return Deals(str(described_deals["name"]), deals)
    numbers = range(first_number, first_number + len(deals))
    if deals != list(numbers):
        raise ValueError(f"{GAMES} is not in its order")
    return Deals(str(described_deals["name"]), numbers)


def _replay_match(match: Match, rules: Rules, deals: Deals) -> Match:
    """Replay a match's actions to fill in its records, and check that its winners are right."""
    parts = []
    for first, decks in deals.chunks(_GAMES_REPLAYED_AT_ONCE):
        replayed, _ = replay(rules, decks, match.records[first : first + len(decks)])
        parts.append(replayed)
    records = np.concatenate(parts)

    # The engine does not know that the other seats win a game in which an agent failed.
    forfeited_games = match.faults if rules.players > 1 else {}
    stored_winners = match.records["winners"]
    for game in np.flatnonzero(records["winners"] != stored_winners).tolist():
        if game not in forfeited_games:
            raise ValueError(f"a game of {match.entrant.label} does not end as {GAMES} says")
    records["winners"] = stored_winners
    return replace(match, records=records)
