"""The results that ship with the package. Each row is a flat record and a file of games.

A move is kept as its place among the legal ones, which packs small, and is played again to be read.
"""

import contextlib
import io
import lzma
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from p13agents.core.about import AgentOptions, Curve
from p13agents.core.play import GAME_RECORD, MAX_MOVES, replay
from p13agents.evaluation.analysis.ceiling import shipped_verdicts
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match, Origin, TaskGames
from p13agents.evaluation.result import Json, Result
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.types import as_json
from p13agents.evaluation.storage.folder import read_about, read_origin
from p13agents.support.storage import read_json, write_bytes, write_json
from p13env import TASKS, TEST_DEALS, InputError, Rules, __version__
from p13env.toolkit.game import as_decks, rules_of_each_task
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.solver import KINDS, Grade, LosingMove
from p13env.toolkit.support import ThreadPool, short_repr

FORMAT = 1
FOLDER = Path(__file__).parent / "scoreboard_rows"
_END = 255  # of a game
_KINDS = list(KINDS)
_UNGRADED = Grade(0.0, 0.0, -1, 0)


def write_rows(result: Result, origins: dict[str, Origin], fresh_deals: int | None) -> None:
    """A row for each label of `origins`, in the place of any that has it."""
    rows = {label: _row(result, label) for label in origins}
    for label, (track, runs, games) in rows.items():
        head = {"format": FORMAT, "track": track, **as_json(origins[label])}
        write_bytes(FOLDER / f"{label}.xz", games)
        write_json(FOLDER / f"{label}.json", head | {"fresh_deals": fresh_deals, "runs": runs})


def _row(result: Result, label: str) -> tuple[str, list[Json], bytes]:
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", label):
        raise InputError(
            f"a row's label names its files: use a-z, 0-9 and -, not {short_repr(label)}"
        )
    tasks, runs = [task for task in result.tasks if label in task.by_label()], list[Json]()
    arrays: dict[str, np.ndarray] = {}
    for task in tasks:
        decks, curves = as_decks(task.deals.items), task.curves.get(label, [])
        for match in task.by_label()[label]:
            if match.faults or None in match.findings.values():
                raise InputError(
                    f"{label} has games that failed or are undecided, so it gets no row"
                )
            arrays[f"moves {len(runs)}"] = _packed_moves(task.rules, decks, match.records)
            arrays[f"losing {len(runs)}"] = _packed_findings(match)
            arrays[f"grades {len(runs)}"] = np.array([one or _UNGRADED for one in match.grades])
            about = replace(match.entrant.about, source=None)  # a path on its maker's machine
            runs.append({"task": task.rules.task, **as_json(about)})
        arrays |= {f"curve {task.rules.task} {n}": np.array(run) for n, run in enumerate(curves)}
    np.savez(packed := io.BytesIO(), allow_pickle=False, **arrays)
    return str(standing(tasks, label)), runs, lzma.compress(packed.getvalue(), preset=9)


def read_scoreboard(
    options: AgentOptions, wanted: Sequence[Rules] | None = None, games: int | None = None
) -> Result:
    """Only the `wanted` tasks' first `games` are played again."""
    rows = {path.stem: read_json(path, FORMAT) for path in sorted(FOLDER.glob("*.json"))}
    tracks = sorted({row["track"] for row in rows.values()})
    chosen = options.get("track", tracks)
    if options.keys() - {"track"} or not isinstance(chosen, list) or {*chosen} - {*tracks}:
        raise InputError(f"write scoreboard[track=short], with any of {'+'.join(tracks)}")
    rows = {label: row for label, row in rows.items() if row["track"] in chosen}
    deals, suite = Deals("test", TEST_DEALS[:games]), rules_of_each_task({"task": "all"})
    played = [rules for rules in suite if rules in (wanted or ())] or suite
    # Unpacking and replaying both let go of the interpreter's lock.
    with contextlib.closing(ThreadPool(os.cpu_count() or 1)) as threads:
        decks = as_decks(deals.items)
        reading = [threads.submit(_read_row, *row, played, decks) for row in rows.items()]
        found, tasks = dict(zip(rows, (one.result() for one in reading), strict=True)), []
    for rules in played:
        matches = tuple(match for own in found.values() for match in own[rules][0])
        curves = {label: own[rules][1] for label, own in found.items() if own[rules][1]}
        verdicts = shipped_verdicts(deals.items, rules)
        tasks += [TaskGames(rules, deals, matches, verdicts, curves)] * bool(matches)
    origins = (
        replace(read_origin(row), source=f"scoreboard/{label}") for label, row in rows.items()
    )
    return Result(tuple(tasks), len(TASKS), Origin({"p13env": __version__}), tuple(origins))


def _read_row(
    label: str, row: Json, played: Sequence[Rules], decks: np.ndarray
) -> dict[Rules, tuple[list[Match], list[Curve]]]:
    arrays, found = np.load(io.BytesIO(lzma.decompress((FOLDER / f"{label}.xz").read_bytes()))), {}
    for rules in played:
        own = [(n, run) for n, run in enumerate(row["runs"]) if run["task"] == rules.task]
        matches = [
            Match(
                (Entrant(label, place, read_about(run)),),
                _read_moves(rules, decks, arrays[f"moves {number}"]),
                findings=_read_findings(arrays[f"losing {number}"]),
                grades=_read_grades(arrays[f"grades {number}"]),
            ).first(len(decks))
            for place, (number, run) in enumerate(own)
        ]
        curves = (arrays[name] for name in arrays if name.startswith(f"curve {rules.task} "))
        found[rules] = matches, [[[int(s), r] for s, r in curve.tolist()] for curve in curves]
    return found


def _packed_moves(rules: Rules, decks: np.ndarray, records: np.ndarray) -> np.ndarray:
    legal, steps = replay(rules, decks, records)[1], records["steps"]
    places = np.bitwise_count(legal & (1 << records["actions"].astype(np.int64)) - 1)
    places[np.arange(len(steps)), steps] = _END  # no game takes every one of MOST_MOVES
    return np.asarray(places[np.arange(MAX_MOVES) <= steps[:, None]])


def _read_moves(rules: Rules, decks: np.ndarray, packed: np.ndarray) -> np.ndarray:
    records, ends = np.zeros(len(decks), GAME_RECORD), np.flatnonzero(packed == _END)[: len(decks)]
    records["steps"], packed = np.diff(ends, prepend=-1) - 1, packed[: ends[-1]]
    records["actions"][np.arange(MAX_MOVES) < records["steps"][:, None]] = packed[packed != _END]
    return replay(rules, decks, records, by_place=True)[0]


def _packed_findings(match: Match) -> np.ndarray:
    rows = [
        (
            game,
            move.move,
            move.action,
            _KINDS.index(move.kind),
            sum(1 << a for a in move.winning_actions),
        )
        for game, move in match.findings.items()
        if move
    ]
    return np.array(rows, np.int64)


def _read_findings(packed: np.ndarray) -> dict[int, LosingMove | None]:
    findings: dict[int, LosingMove | None] = {}
    for game, move, action, kind, bits in packed.tolist():
        winning = [other for other in range(ACTIONS) if bits >> other & 1]
        findings[game] = LosingMove(move, action, winning[0], _KINDS[kind], True, winning)
    return findings


def _read_grades(packed: np.ndarray) -> tuple[Grade | None, ...]:
    grades = (Grade(*row[:2], *map(int, row[2:])) for row in packed.tolist())
    return tuple(None if one == _UNGRADED else one for one in grades)
