"""A result's folder: writing its games and figures, and reading them back."""

import csv
import dataclasses
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from p13env import TASKS, Deal, InputError, Rules
from p13env.solver.post_mortem import LosingMove
from p13env.support.errors import check_format, check_integer
from p13env.support.files import read_text
from p13env.support.limits import MAX_GAMES

from ..about import About, Training
from ..calls import Call
from ..faults import Fault
from ..loading.names import SUMMARY
from ..migrations.results import todays_summary
from ..play import MOST_MOVES, RECORD, replay
from ..support.console import printable
from ..support.memory import require_memory
from ..support.storage import damage_in, parse_json, replacing, write_json
from .deals import Deals
from .games_csv import FORMAT, as_cell, write_csv
from .records import LETTERS, Entrant, Match, Origin, TaskGames
from .result import Json, Result

GAMES, TRANSCRIPTS = "games.csv", "transcripts.jsonl"
BYTES_A_GAME = 2 * RECORD.itemsize  # its record, and room for the statistics
_REPLAYED_AT_ONCE = 10_000


def write_result(folder: Path, result: Result) -> None:
    write_csv(folder / GAMES, result.games)
    write_json(folder / SUMMARY, result.summary)
    if result.transcripts:
        with replacing(folder / TRANSCRIPTS, "utf-8") as file:
            file.writelines(json.dumps(call) + "\n" for call in result.transcripts)


def read_result(source: str | os.PathLike[str]) -> Result:
    """No file has a limit on its size, since `evaluate` writes them without one."""
    folder = Path(source).parent if Path(source).name == SUMMARY else Path(source)
    for name in (SUMMARY, GAMES):
        if not (folder / name).is_file():
            raise InputError(f"{folder} holds no {name}: name the folder that `evaluate` wrote")
    path, calls = folder / SUMMARY, []
    summary = parse_json(read_text(path, path.stat().st_size), str(path), FORMAT)
    with damage_in(path):
        games = sum(one["games"] for task in _tasks(summary) for one in task["agents"].values())
    require_memory(games * BYTES_A_GAME, f"the games of {folder}", "use a larger machine")
    if (path := folder / TRANSCRIPTS).exists():
        with path.open("rb") as lines:
            calls = [parse_json(line, str(path), FORMAT) for line in lines if line.strip()]
    with (folder / GAMES).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            with damage_in(folder):
                return rebuilt(summary, _rows(file), calls)
        except csv.Error as error:
            raise InputError(f"{folder / GAMES} is damaged: {error}") from None
        except InputError as error:
            raise InputError(
                f"{error}. If {GAMES} was edited or saved again, put back the one that "
                "`evaluate` wrote, or play the games again"
            ) from None


def _rows(file: Iterator[str]) -> Iterator[Json]:
    """As we write them, or as a spreadsheet saves them again, with its own delimiter."""
    header = next(file, "")
    lines = (line for line in chain([header], file) if line.strip(',;\t\r\n" '))
    return csv.DictReader(lines, delimiter=max(",;\t", key=header.count), skipinitialspace=True)


def _tasks(summary: Json) -> list[Json]:
    return list(summary["tasks"].values()) if "tasks" in summary else [summary]


def rebuilt(stored: Json, rows: Iterator[Json], lines: Sequence[Json]) -> Result:
    summary, tasks = todays_summary(stored), list[TaskGames]()
    count = check_integer("the number of deals", summary["deals"]["count"], 1, MAX_GAMES)
    calls: dict[int, list[Call]] = {}  # by match
    for line in lines:
        match, game = divmod(line["row"], count)
        calls.setdefault(match, []).append(Call(game, *(line[name] for name in Call._fields[1:])))
    for own in _tasks(summary):
        task, first = _read_task(own, rows, count), sum(len(task.matches) for task in tasks)
        matches = (
            _restored(m, task, own, calls.get(n, [])) for n, m in enumerate(task.matches, first)
        )
        tasks.append(replace(task, matches=tuple(matches)))
    if next(rows, None) is not None:
        raise ValueError(f"{GAMES} has more games than {SUMMARY} counts")
    asked = (
        1 if "tasks" not in summary else max(len(tasks), 2) if summary["partial"] else len(TASKS)
    )
    origin, *joined = (read_origin(one) for one in [summary["made"], *summary["made"]["joined"]])
    return Result(tuple(tasks), asked, origin, tuple(joined), stored)


def read_origin(stored: Json) -> Origin:
    return Origin(**_fields_of(Origin, stored))


def read_about(stored: Json) -> About:
    found: Json = {"source": None} | _fields_of(About, stored)
    if "trained_on" in found:
        found["trained_on"] = Rules(**found["trained_on"])
    if "training" in found:
        found["training"] = Training(**_fields_of(Training, found["training"]))
    return About(**found)


def _fields_of(kind: type, stored: Json) -> Json:
    return {
        part.name: stored[part.name] for part in dataclasses.fields(kind) if part.name in stored
    }


def _read_task(summary: Json, rows: Iterator[Json], count: int) -> TaskGames:
    rules, matches = Rules(**summary["rules"]), list[Match]()
    entrants = [
        Entrant(label, run, read_about(figures))
        for label, agent in summary["agents"].items()
        for run, figures in enumerate(agent.get("runs", [agent]))
    ]
    # A table's rows go on to the end of the file.
    while (rules.players > 1 or len(matches) < len(entrants)) and (first := next(rows, None)):
        check_format(GAMES, int(first["format"]), FORMAT)
        if first.get("task", rules.task) != rules.task:
            raise ValueError(f"{GAMES} is not in its order")
        lineup, focus = (
            (entrants[len(matches) :][:1], 0)
            if rules.players == 1
            else _seated(first, entrants, rules)
        )
        match, labels, letters = _read_match(
            tuple(lineup), focus, chain([first], islice(rows, count - 1)), count
        )
        if not matches:
            deals, dealt = _read_deals(summary["deals"], labels), labels
            verdicts = np.array(letters) if all(letters) else None
        if labels != dealt:
            raise ValueError(f"{GAMES} is not in its order")
        matches.append(_replayed(match, rules, deals))
    if len(matches) < (len(entrants) if rules.players == 1 else 1):
        raise ValueError(f"{GAMES} is cut short")
    curves = {
        str(label): [[[int(steps), float(rate)] for steps, rate in run] for run in runs]
        for label, runs in summary["curves"].items()
    }
    return TaskGames(rules, deals, tuple(matches), verdicts, curves)


def _is_named(entrant: Entrant, cell: str) -> bool:
    return cell in (entrant.label, as_cell(entrant.label))


def _seated(row: Json, entrants: list[Entrant], rules: Rules) -> tuple[list[Entrant], int]:
    one, rest = ([e for e in entrants if _is_named(e, row[key])][0] for key in ("agent", "others"))  # noqa: RUF015
    focus = check_integer("a seat", int(row["seat"]), 0, rules.players - 1)
    one = one._replace(run=int(row["run"]))
    return [one if seat == focus else rest for seat in range(rules.players)], focus


def _read_match(
    lineup: tuple[Entrant, ...], focus: int, rows: Iterable[Json], count: int
) -> tuple[Match, list[str], list[str]]:
    """A match as its rows have it, with each row's deal and verdict."""
    who, faults, labels, letters = lineup[focus], {}, [], []
    actions, steps, winners = bytearray(), bytearray(), bytearray()
    for game, row in enumerate(rows):
        line = bytes(map(int, str(row["actions"]).split()))
        actions += line.ljust(MOST_MOVES, b"\0")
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
    records = np.zeros(count, RECORD)
    records["actions"] = np.frombuffer(actions, np.uint8).reshape(count, MOST_MOVES)
    records["steps"], records["winners"] = steps, winners
    return Match(lineup, records, focus, faults), labels, letters


def _replayed(match: Match, rules: Rules, deals: Deals) -> Match:
    """Only the actions are believed: every game is played again, and must end as its row says."""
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


def _restored(match: Match, task: TaskGames, summary: Json, calls: list[Call]) -> Match:
    """With what only the summary holds: times, tracebacks and losing moves."""
    agents, faults = [summary["agents"][entrant.label] for entrant in match.lineup], {}
    for game, fault in match.faults.items():
        listed, place = agents[fault.seat]["first_faults"], (task.deals.label(game), fault.move)
        told = (one.get("traceback", "") for one in listed if (one["deal"], one["move"]) == place)
        faults[game] = replace(fault, traceback=next(told, ""))
    times = tuple(agent["seconds_per_move"] for agent in agents)
    findings = {} if task.verdicts is None else _findings(match, task, agents[0]["losing_moves"])
    return replace(
        match, faults=faults, seconds_per_move=times, calls=tuple(calls), findings=findings
    )


def _findings(match: Match, task: TaskGames, analysis: Json) -> dict[int, LosingMove | None]:
    """The listed moves are in the order of the games that were analysed, less the undecided."""
    listed = [move for move in analysis["moves"] if move["run"] == match.entrant.run]
    findings: dict[int, LosingMove | None] = {}
    for game in task.games_to_analyse(match, analysis["sample"]):
        move, findings[game] = listed[0] if listed else {}, None
        made = match.actions(game)[move.get("move", 0) - 1 :][:1]
        if move and (move["deal"], [move["action"]]) == (task.deals.label(game), made):
            fields = listed.pop(0) | {"proved": True}
            findings[game] = LosingMove(*(fields[name] for name in LosingMove._fields))
    return findings
