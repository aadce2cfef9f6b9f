"""Reading the rows of `games.csv`, and the scoreboard's games beside them, back into matches.

A match is one lineup's games on all the deals, and its rows stand together. The scores in the rows
are not believed: every game's actions are replayed through the engine, and must end the game with
the winners that its row names, unless a fault broke it off. Of the scoreboard's games, those that
have their actions are replayed too. Games that do not fit raise `ValueError`.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from p13agents.core.faults import Fault
from p13agents.core.game_records import GAME_RECORD, MAX_MOVES, deal_tables, record_outcomes, replay
from p13agents.evaluation.compact_games import ARCHIVE, Arrays, unpack_match
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.games_csv import FORMAT, GAMES, as_cell
from p13agents.evaluation.records import VERDICT_LETTERS, Entrant, Match, TaskGames
from p13agents.evaluation.result import Json
from p13agents.support.console import printable
from p13env import Deal, InputError, Rules
from p13env.toolkit.game import as_decks
from p13env.toolkit.support import check_format, check_integer, short_repr

_GAMES_REPLAYED_AT_ONCE = 10_000
OUT_OF_ORDER = f"the rows of {GAMES} were sorted, or some were replaced"


class StoredGames(NamedTuple):
    """Where one task's games are read from.

    Attributes:
        rows: The rows of `games.csv`, from the task's first row on.
        archive: The arrays of `scoreboard.npz`, or none.
        first_match: The index of the task's first match among those of all the tasks.
    """

    rows: Iterator[Json]
    archive: Arrays
    first_match: int


class _MatchRows(NamedTuple):
    """What the rows of one match say."""

    match: Match  # unless it is compact, its records have only their actions, steps and winners
    deal_labels: list[str]
    verdict_letters: list[str]  # "" for a row with no verdict
    task_id: str | None


def read_games(
    source: StoredGames, rules: Rules, entrants: list[Entrant], described_deals: Json
) -> TaskGames:
    """Read the next task's games, and leave the rows at the first one after them.

    Args:
        source: Where they are stored.
        rules: The task's rules.
        entrants: Every run of every agent that the task's summary lists, in its order.
        described_deals: The summary's `name`, `first_number` and `count` of the deals.
    """
    if rules.players == 1:
        stored_matches = _read_solo_matches(source, rules, entrants, described_deals["count"])
    else:
        stored_matches = _read_tournament(source.rows, rules, entrants, described_deals["count"])

    # The first match gives the deals and their verdicts, and the others must have the same.
    first = next(stored_matches, None)
    if first is None:
        raise ValueError(f"{GAMES} is cut short")
    deals = replace(_read_deals(described_deals, first.deal_labels), start=rules.start)
    verdicts = np.array(first.verdict_letters) if all(first.verdict_letters) else None

    matches = []
    for stored in chain([first], stored_matches):
        if stored.deal_labels != first.deal_labels or stored.task_id != rules.task:
            raise ValueError(OUT_OF_ORDER)
        if stored.verdict_letters != first.verdict_letters:
            raise ValueError(f"{GAMES} gives a deal two different verdicts")
        if stored.match.is_compact:
            _check_kept_moves(stored.match, rules, deals)
            matches.append(stored.match)
        else:
            matches.append(_replay_match(stored.match, rules, deals))
    return TaskGames(rules, deals, tuple(matches), verdicts)


def _read_solo_matches(
    source: StoredGames, rules: Rules, entrants: list[Entrant], deal_count: int
) -> Iterator[_MatchRows]:
    """Yield the match of each entrant, from the archive if that has it, and else from the rows."""
    archive = source.archive
    archived_matches = archive["matches"].tolist() if archive else []
    deal_labels = archive["deals"].tobytes().decode().splitlines() if archive else []
    verdicts = archive.get(f"verdicts {rules.task}")
    verdict_letters = [""] * deal_count if verdicts is None else verdicts.tolist()

    for match_index, entrant in enumerate(entrants, start=source.first_match):
        if match_index in archived_matches:
            match = unpack_match(archive, archived_matches.index(match_index), entrant)
            yield _MatchRows(match, deal_labels, verdict_letters, rules.task)
        else:
            yield _read_match(source.rows, (entrant,), 0, rules, deal_count)


def _read_tournament(
    rows: Iterator[Json], rules: Rules, entrants: list[Entrant], deal_count: int
) -> Iterator[_MatchRows]:
    """Yield each match of a tournament. They go on to the end of the file."""
    for first_row in rows:  # each turn of this loop takes all the rows of a match
        lineup, focus = _read_seating(first_row, entrants, rules)
        yield _read_match(chain([first_row], rows), lineup, focus, rules, deal_count)


def _read_seating(
    row: Json, entrants: list[Entrant], rules: Rules
) -> tuple[tuple[Entrant, ...], int]:
    """Return the lineup of a tournament's row, and the seat of the row's agent."""
    agent = _entrant_named(row["agent"], entrants)
    others = _entrant_named(row["others"], entrants)
    focus = check_integer("a seat", _whole_number(row, "seat"), 0, rules.players - 1)
    lineup = [others] * rules.players
    lineup[focus] = agent._replace(run=_whole_number(row, "run"))
    return tuple(lineup), focus


def _entrant_named(cell: str, entrants: list[Entrant]) -> Entrant:
    """Return the first entrant whose label is in a cell."""
    named = [entrant for entrant in entrants if _is_label_of(cell, entrant)]
    if not named:
        raise ValueError(f"{GAMES} has the agent {cell!r}, which the summary lacks")
    return named[0]


def _is_label_of(cell: str, entrant: Entrant) -> bool:
    """Return whether a cell has an entrant's label, with or without a spreadsheet's escapes."""
    return cell in (entrant.label, as_cell(entrant.label))


def _read_match(
    rows: Iterator[Json], lineup: tuple[Entrant, ...], focus: int, rules: Rules, deal_count: int
) -> _MatchRows:
    """Read the rows of the next match. A cell may be text, or a number as in `Result.games`."""
    first_row = next(rows, None)
    if first_row is None:
        raise ValueError(f"{GAMES} is cut short")
    check_format(GAMES, _whole_number(first_row, "format"), FORMAT)
    task_id = first_row.get("task", rules.task)  # only a suite has that column

    entrant = lineup[focus]
    is_tournament = len(lineup) > 1
    # Bytes are much quicker to add to than a numpy array's rows are to fill in.
    actions = bytearray()
    steps = bytearray()
    winners = bytearray()
    deal_labels = []
    verdict_letters = []
    faults = {}
    for game, row in enumerate(chain([first_row], islice(rows, deal_count - 1))):
        game_actions = _small_numbers(row, "actions")
        actions += game_actions.ljust(MAX_MOVES, b"\0")
        steps.append(len(game_actions))
        if is_tournament:
            winning_seats = _small_numbers(row, "winners")
            winners.append(sum(1 << seat for seat in winning_seats))  # a bit for each seat
        else:
            winners.append(_whole_number(row, "won"))
        deal_labels.append(str(row["deal"]))
        verdict_letters.append(_verdict_letter(row))

        if not _is_label_of(row["agent"], entrant):
            raise ValueError(f"{GAMES} has {row['agent']!r} where {entrant.label!r} is due")
        if _whole_number(row, "run") != entrant.run:
            raise ValueError(OUT_OF_ORDER)
        if row["fault"]:
            faults[game] = _read_fault(row["fault"], game, lineup)
    if len(steps) < deal_count:
        raise ValueError(f"{GAMES} is cut short")

    records = np.zeros(deal_count, GAME_RECORD)
    records["actions"] = np.frombuffer(actions, np.uint8).reshape(deal_count, MAX_MOVES)
    records["steps"] = steps
    records["winners"] = winners
    return _MatchRows(Match(lineup, records, focus, faults), deal_labels, verdict_letters, task_id)


def _whole_number(row: Json, column: str) -> int:
    """Return the number in a cell."""
    try:
        return int(row[column])
    except ValueError:
        raise _bad_cell(row, column) from None


def _small_numbers(row: Json, column: str) -> bytes:
    """Return the numbers in a cell such as "3 57 12", as one byte each."""
    try:
        return bytes(map(int, str(row[column]).split()))
    except ValueError:
        raise _bad_cell(row, column) from None


def _verdict_letter(row: Json) -> str:
    """Return the letter of a row's verdict, or "" if it has none."""
    verdict = row.get("verdict")
    if not verdict:
        return ""
    if verdict not in VERDICT_LETTERS:
        raise _bad_cell(row, "verdict")
    return VERDICT_LETTERS[verdict]


def _bad_cell(row: Json, column: str) -> ValueError:
    """Return the error for a cell that cannot be read."""
    return ValueError(f"{GAMES} has {short_repr(row[column])} in its column {column!r}")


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
    deals = [_read_deal(label) for label in labels]
    first_number = described_deals["first_number"]
    if first_number is None:
        return Deals(str(described_deals["name"]), deals)
    numbers = range(first_number, first_number + len(deals))
    if deals != list(numbers):
        raise ValueError(OUT_OF_ORDER)
    return Deals(str(described_deals["name"]), numbers)


def _read_deal(label: str) -> int | Deal:
    """Return the deal that a cell names by its number or its cards."""
    try:
        return int(label) if label.isdecimal() else Deal.parse(label)
    except InputError:  # such as 1E+09, which a spreadsheet makes of a long number
        raise _bad_cell({"deal": label}, "deal") from None


def _check_kept_moves(match: Match, rules: Rules, deals: Deals) -> None:
    """Check that those games of a compact match that have their actions end as it says."""
    games = np.flatnonzero(match.has_moves())
    decks = as_decks([deals.items[game] for game in games.tolist()], deals.start)
    replayed, _ = replay(rules, decks, match.records[games])
    is_wrong = replayed != match.records[games]
    if is_wrong.any():
        game = games[is_wrong.argmax()]
        raise ValueError(f"game {game + 1} of {match.entrant.label} does not end as {ARCHIVE} says")


def _replay_match(match: Match, rules: Rules, deals: Deals) -> Match:
    """Replay a match's actions to fill in its records, and check how each game ends."""
    records = match.records.copy()
    is_over = np.zeros(len(deals), bool)
    for first, decks in deals.chunks(_GAMES_REPLAYED_AT_ONCE):
        games = slice(first, first + len(decks))
        tables = deal_tables(rules, decks)
        tables.replay(records["steps"][games], records["actions"][games], by_place=False)
        record_outcomes(records[games], tables)
        is_over[games] = tables.games["legal"] == 0

    stored_winners = match.records["winners"]
    ends_as_stored = is_over & (records["winners"] == stored_winners)
    for game, fault in match.faults.items():
        if rules.players > 1 and not rules.cooperative:
            # The engine does not know that the other seats win a game in which an agent failed.
            has_right_winners = not stored_winners[game] & (1 << fault.seat)
        else:
            has_right_winners = records["winners"][game] == stored_winners[game]
        ends_as_stored[game] = has_right_winners and records["steps"][game] < fault.move

    if not ends_as_stored.all():
        game = int(ends_as_stored.argmin())
        raise ValueError(f"game {game + 1} of {match.entrant.label} does not end as {GAMES} says")
    records["winners"] = stored_winners
    return replace(match, records=records)
