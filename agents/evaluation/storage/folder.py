"""A result's folder: writing its games and figures, and reading them back."""

import csv
import dataclasses
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from p13agents.core.about import About, TrainingRecord
from p13agents.core.calls import Call
from p13agents.core.play import GAME_RECORD
from p13agents.evaluation.games_csv import FORMAT, GAMES, write_csv
from p13agents.evaluation.records import Entrant, Match, Origin, TaskGames
from p13agents.evaluation.result import Json, Result
from p13agents.evaluation.storage.games_reader import read_games, read_rows
from p13agents.loading.names import SUMMARY
from p13agents.migrations.results import todays_summary
from p13agents.support.memory import require_memory
from p13agents.support.storage import atomic_write, parse_json, report_damage_in, write_json
from p13env import TASKS, InputError, Rules
from p13env.toolkit.solver import Grade, LosingMove
from p13env.toolkit.support import MAX_GAMES, check_integer, read_text

TRANSCRIPTS = "transcripts.jsonl"
BYTES_A_GAME = 2 * GAME_RECORD.itemsize  # its record, and room for the statistics


def write_result(folder: Path, result: Result) -> None:
    write_csv(folder / GAMES, result.games)
    write_json(folder / SUMMARY, result.summary)
    if result.transcripts:
        with atomic_write(folder / TRANSCRIPTS, "utf-8") as file:
            file.writelines(json.dumps(call) + "\n" for call in result.transcripts)


def read_result(source: str | os.PathLike[str]) -> Result:
    """No file has a limit on its size, since `evaluate` writes them without one."""
    folder = Path(source).parent if Path(source).name == SUMMARY else Path(source)
    for name in (SUMMARY, GAMES):
        if not (folder / name).is_file():
            raise InputError(f"{folder} holds no {name}: name the folder that `evaluate` wrote")
    path, calls = folder / SUMMARY, []
    summary = parse_json(read_text(path, path.stat().st_size), str(path), FORMAT)
    with report_damage_in(path):
        games = sum(one["games"] for task in _tasks(summary) for one in task["agents"].values())
    require_memory(games * BYTES_A_GAME, f"the games of {folder}", "use a larger machine")
    if (path := folder / TRANSCRIPTS).exists():
        with path.open("rb") as lines:
            calls = [parse_json(line, str(path), FORMAT) for line in lines if line.strip()]
    with (folder / GAMES).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            with report_damage_in(folder):
                return rebuilt(summary, read_rows(file), calls)
        except csv.Error as error:
            raise InputError(f"{folder / GAMES} is damaged: {error}") from None
        except InputError as error:
            raise InputError(
                f"{error}. If {GAMES} was edited or saved again, put back the one that "
                "`evaluate` wrote, or play the games again"
            ) from None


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
        task, first = _read_task(own, rows), sum(len(task.matches) for task in tasks)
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
        found["training"] = TrainingRecord(**_fields_of(TrainingRecord, found["training"]))
    return About(**found)


def _fields_of(kind: type, stored: Json) -> Json:
    return {
        part.name: stored[part.name] for part in dataclasses.fields(kind) if part.name in stored
    }


def _read_task(summary: Json, rows: Iterator[Json]) -> TaskGames:
    entrants = [
        Entrant(label, run, read_about(figures))
        for label, agent in summary["agents"].items()
        for run, figures in enumerate(agent.get("runs", [agent]))
    ]
    curves = {
        str(label): [[[int(steps), float(rate)] for steps, rate in run] for run in runs]
        for label, runs in summary["curves"].items()
    }
    task = read_games(rows, Rules(**summary["rules"]), entrants, summary["deals"])
    return replace(task, curves=curves)


def _restored(match: Match, task: TaskGames, summary: Json, calls: list[Call]) -> Match:
    """With what only the summary holds: times, tracebacks, losing moves and grades."""
    agents, faults = [summary["agents"][entrant.label] for entrant in match.lineup], {}
    for game, fault in match.faults.items():
        listed, place = agents[fault.seat]["first_faults"], (task.deals.label(game), fault.move)
        told = (one.get("traceback", "") for one in listed if (one["deal"], one["move"]) == place)
        faults[game] = replace(fault, traceback=next(told, ""))
    times = tuple(agent["seconds_per_move"] for agent in agents)
    findings = {} if task.verdicts is None else _findings(match, task, agents[0]["losing_moves"])
    stored = agents[0]["regret"]["grades"][match.entrant.run] if "regret" in agents[0] else []
    grades = tuple(row and Grade(*row) for row in stored)
    return replace(
        match,
        faults=faults,
        seconds_per_move=times,
        calls=tuple(calls),
        findings=findings,
        grades=grades,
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
