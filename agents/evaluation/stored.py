"""A result's folder: writing its games and figures, and reading them back."""

import csv
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from p13env import Deal, InputError, Rules
from p13env.solver.post_mortem import LosingMove
from p13env.support.errors import check_format, check_integer
from p13env.support.files import read_text
from p13env.support.limits import MAX_GAMES, MAX_TEXT_BYTES

from ..playing.many_games import MOST_MOVES, RESULT, Fault, replay_games
from ..support.console import printable
from ..support.memory import require_memory
from ..support.storage import damage_in, parse_json, replacing, write_json
from . import Evaluation
from .ceiling import LETTERS
from .deals import Deals
from .losing_moves import games_to_analyse
from .results import ABOUT, Contestant, Match, Result
from .rows import Games, as_cell, write_csv

FORMAT = 1
SUMMARY, GAMES, TRANSCRIPTS = "summary.json", "games.csv", "transcripts.jsonl"
BYTES_A_GAME = 2 * RESULT.itemsize  # its record, and room for the statistics
_REPLAYED_AT_ONCE = 10_000

Row = dict[str, Any]


def as_evaluation(summary: dict[str, Any], results: list[Result]) -> Evaluation:
    """A line of the transcripts names its game by its row of the games, counted from 0."""
    matches = [match for result in results for match in result.matches]
    deals = results[0].deals
    transcripts = [
        {"format": FORMAT, "row": number * len(deals) + game, "deal": deals.label(game), **call}
        | {"agent": match.lineup[call["seat"]].label}
        for number, match in enumerate(matches)
        for game, calls in sorted(match.calls.items())
        for call in calls
    ]
    return Evaluation(summary, Games(results, "tasks" in summary), transcripts)


def write_result(folder: Path, evaluation: Evaluation) -> None:
    write_csv(folder / GAMES, evaluation.games)
    write_json(folder / SUMMARY, evaluation.summary)
    if evaluation.transcripts:
        with replacing(folder / TRANSCRIPTS, "utf-8") as file:
            file.writelines(json.dumps(call) + "\n" for call in evaluation.transcripts)


def read_result(source: str | os.PathLike[str] | Evaluation) -> tuple[dict[str, Any], list[Result]]:
    """The summary as it was stored, and each task's games."""
    if isinstance(source, Evaluation):
        return source.summary, _rebuild(source.summary, iter(source.games), source.transcripts)
    folder = Path(source).parent if Path(source).name == SUMMARY else Path(source)
    for name in (SUMMARY, GAMES):
        if not (folder / name).is_file():
            raise InputError(f"{folder} holds no {name}: name the folder that `evaluate` wrote")
    summary = read_summary(folder / SUMMARY)
    text = (
        read_text(folder / TRANSCRIPTS, MAX_TEXT_BYTES) if (folder / TRANSCRIPTS).exists() else ""
    )
    calls = [parse_json(line, str(folder / TRANSCRIPTS), FORMAT) for line in text.splitlines()]
    with damage_in(folder / SUMMARY):
        games = sum(
            figures["games"]
            for task in task_summaries(summary)
            for figures in task["agents"].values()
        )
    require_memory(games * BYTES_A_GAME, f"the games of {folder}", "use a larger machine")
    with (folder / GAMES).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            with damage_in(folder):
                return summary, _rebuild(summary, _rows(file), calls)
        except csv.Error as error:
            raise InputError(f"{folder / GAMES} is damaged: {error}") from None
        except InputError as error:
            raise InputError(
                f"{error}. If {GAMES} was edited or saved again, put back the one that "
                "`evaluate` wrote, or play the games again"
            ) from None


def _rows(file: Iterator[str]) -> Iterator[Row]:
    """As we write them, or as a spreadsheet saves them again, with its own delimiter."""
    header = next(file, "")
    lines = (line for line in chain([header], file) if line.strip(',;\t\r\n" '))
    return csv.DictReader(lines, delimiter=max(",;\t", key=header.count), skipinitialspace=True)


def read_summary(path: Path) -> dict[str, Any]:
    return parse_json(read_text(path, MAX_TEXT_BYTES), str(path), FORMAT)


def task_summaries(summary: dict[str, Any]) -> list[dict[str, Any]]:
    return list(summary["tasks"].values()) if "tasks" in summary else [summary]


def _rebuild(summary: dict[str, Any], rows: Iterator[Row], calls: Sequence[Row]) -> list[Result]:
    results = [_read_task(task, rows, "tasks" in summary) for task in task_summaries(summary)]
    if next(rows, None) is not None:
        raise ValueError(f"{GAMES} has more games than {SUMMARY} counts")
    matches = [match for result in results for match in result.matches]
    for call in calls:
        number, game = divmod(call["row"], len(results[0].deals))
        kept = {name: call[name] for name in ("move", "prompt", "reply", "accepted", "seat")}
        matches[number].calls.setdefault(game, []).append(kept)
    return results


def contestants_of(summary: dict[str, Any]) -> list[Contestant]:
    return [
        Contestant(label, run, _about(figures))
        for label, agent in summary["agents"].items()
        for run, figures in enumerate(agent.get("runs", [agent]))
    ]


def _about(figures: dict[str, Any]) -> dict[str, Any]:
    about = {name: value for name, value in figures.items() if name in ABOUT}
    if "trained_on" in about:
        about["trained_on"] = Rules(**about["trained_on"]).as_dict()
    return about


def _read_task(summary: dict[str, Any], rows: Iterator[Row], in_suite: bool) -> Result:
    rules, contestants = Rules(**summary["rules"]), contestants_of(summary)
    count = check_integer("the number of deals", summary["deals"]["count"], 1, MAX_GAMES)
    expected = iter(contestants)
    result = Result(rules, Deals(str(summary["deals"]["name"]), []), [])
    # A table's rows go on to the end of the file.
    while rules.players > 1 or len(result.matches) < len(contestants):
        first = next(rows, None)
        if first is None and rules.players > 1 and result.matches:
            break
        if first is None:
            raise ValueError(f"{GAMES} is cut short")
        check_format(GAMES, int(first["format"]), FORMAT)
        if in_suite and first["task"] != rules.task:
            raise ValueError(f"{GAMES} is not in its order")
        match = (
            Match([next(expected)]) if rules.players == 1 else _seated(first, contestants, rules)
        )
        _read_match(result, match, summary, chain([first], islice(rows, count - 1)), count)
        result.matches.append(match)
    restore_figures(result, summary)
    return result


def _is_named(contestant: Contestant, cell: str) -> bool:
    return cell in (contestant.label, as_cell(contestant.label))


def _seated(row: Row, contestants: list[Contestant], rules: Rules) -> Match:
    one, rest = ([c for c in contestants if _is_named(c, row[key])] for key in ("agent", "others"))
    one[0].run, focus = (
        int(row["run"]),
        check_integer("a seat", int(row["seat"]), 0, rules.players - 1),
    )
    return Match([one[0] if seat == focus else rest[0] for seat in range(rules.players)], focus)


def _read_match(
    result: Result, match: Match, summary: dict[str, Any], rows: Iterable[Row], count: int
) -> None:
    """Only the actions are believed: every game is played again, and must end as its row says."""
    who, is_first = match.lineup[match.focus], not result.matches
    actions, steps, winners = bytearray(), bytearray(), bytearray()
    labels, letters = [], []
    for game, row in enumerate(rows):
        line = bytes(map(int, str(row["actions"]).split()))
        actions += line.ljust(MOST_MOVES, b"\0")
        steps.append(len(line))
        seats = str(row["winners"]).split() if len(match.lineup) > 1 else "0" * int(row["won"])
        winners.append(sum(1 << int(seat) for seat in seats))
        if is_first:
            labels.append(row["deal"])
            letters.append(LETTERS[row["verdict"]] if row.get("verdict") else None)
        if not _is_named(who, row["agent"]) or int(row["run"]) != who.run:
            raise ValueError(f"{GAMES} has {row['agent']!r} where {who.label!r} is due")
        if row["fault"]:
            match.faults[game] = _read_fault(match, game, row["fault"])
    if len(steps) < count:
        raise ValueError(f"{GAMES} is cut short")
    if is_first:
        result.deals = _read_deals(summary["deals"], labels)
        result.verdicts = np.array(letters) if all(letters) else None
    match.results = np.zeros(count, RESULT)
    match.results["actions"] = np.frombuffer(actions, np.uint8).reshape(count, MOST_MOVES)
    match.results["steps"] = steps
    replay_match(result, match)
    differ = np.flatnonzero(match.results["winners"] != winners).tolist()
    if any(game not in match.faults or len(match.lineup) == 1 for game in differ):
        raise ValueError(f"a game of {who.label} does not end as {GAMES} says")
    match.results["winners"] = winners  # with a table's forfeits


def replay_match(result: Result, match: Match, by_place: bool = False) -> None:
    for start, decks in result.deals.chunks(_REPLAYED_AT_ONCE):
        replay_games(result.rules, decks, match.results[start : start + len(decks)], by_place)


def _read_deals(described: dict[str, Any], labels: list[Any]) -> Deals:
    items = [int(label) if str(label).isdecimal() else Deal.parse(label) for label in labels]
    first = described["first_number"]
    if first is None:
        return Deals(str(described["name"]), items)
    if items != list(numbers := range(first, first + len(items))):
        raise ValueError(f"{GAMES} is not in its order")
    return Deals(str(described["name"]), numbers)


def _read_fault(match: Match, game: int, text: str) -> Fault:
    """From "move 3: label reason"."""
    move, _, rest = text.removeprefix("move ").partition(": ")
    seats = sorted(range(len(match.lineup)), key=lambda seat: -len(match.lineup[seat].label))
    for seat in seats:
        for label in (match.lineup[seat].label, printable(match.lineup[seat].label)):
            if rest.startswith(f"{label} "):
                return Fault(game, int(move), seat, rest[len(label) + 1 :])
    raise ValueError(f"a fault in {GAMES} names no agent")


def restore_figures(result: Result, summary: dict[str, Any]) -> None:
    """Bring back what only the summary holds: times, tracebacks, losing moves and curves."""
    result.curves = {
        str(label): [[[int(steps), float(rate)] for steps, rate in run] for run in runs]
        for label, runs in summary.get("curves", {}).items()
    }
    for match in result.matches:
        for seat, contestant in enumerate(match.lineup):
            figures = summary["agents"][contestant.label]
            match.moves[seat] = max(match.results["steps"].sum(), 1)
            match.seconds[seat] = np.array(figures["seconds_per_move"], float) * match.moves[seat]
            told = {(f["deal"], f["move"]): f.get("traceback", "") for f in figures["first_faults"]}
            for game, fault in match.faults.items():
                if fault.seat == seat and (
                    text := told.get((result.deals.label(game), fault.move))
                ):
                    match.faults[game] = fault._replace(traceback=text)
        if result.verdicts is not None:
            _restore_findings(result, match, summary["agents"][match.lineup[0].label])


def _restore_findings(result: Result, match: Match, figures: dict[str, Any]) -> None:
    """The listed moves are in the order of the games that were analysed, less the undecided."""
    analysis, runs = figures["losing_moves"], len(figures.get("runs", [figures]))
    listed = [move for move in analysis["moves"] if move["run"] == match.lineup[0].run]
    sample = analysis.get("sample", max(-(-analysis["analysed"] // runs), len(listed)))
    for game in games_to_analyse(result, match, sample):
        move, match.findings[game] = listed[0] if listed else {}, None
        made = match.actions(game)[move.get("move", 0) - 1 :][:1]
        if move and (move["deal"], [move["action"]]) == (result.deals.label(game), made):
            fields = {"winning_actions": [move["better_action"]], "proved": True} | listed.pop(0)
            match.findings[game] = LosingMove(*(fields[name] for name in LosingMove._fields))
