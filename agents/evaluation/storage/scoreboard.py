"""Reading the scoreboard: the results on the test and validation deals that ship with the package.

A row of the scoreboard is one label's games. It has a *part* for each command that played some of
its tasks, and a part is two files in the folder of its deals, such as `test/careful.classic.*`.
They are named for the label and the part's first task.

The `.json` file has the label, the track, the origin, the number of games, the command that trains
and plays the row again (`remake`), and a list `runs` with the task, the identity and the mean
return of each run. The `.xz` file is a compressed numpy archive.
It has the runs' games as `compact_games.py` describes, and these arrays besides:

- "losing N": a `PackedLosingMove` for each game of the Nth run that was analysed.
- "grades N": a `Grade` for each of its first games, with `OUT_OF_REACH` in place of None.
- "blunders N": on a rung, a row for each `Blunder` in those games, after the index of its game.
- "curve TASK_ID K": the Kth learning curve on a task.

A part that has a rung is read only if a rung is asked for, so the ladder adds no row to the suite.

`benchmarks/scoreboard.py` writes the files, and keeps every move in `benchmarks/scoreboard_data`.
"""

import functools
import io
import lzma
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from p13agents.core.about import AgentOptions, Curve
from p13agents.evaluation.analysis.ceiling import shipped_verdicts
from p13agents.evaluation.compact_games import Arrays, unpack_match
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import WINNABLE, Blunder, Entrant, Match, Origin, TaskGames
from p13agents.evaluation.result import Json, Result
from p13agents.evaluation.storage.rebuilding import read_about, read_curve, read_origin
from p13agents.support.console import notice
from p13agents.support.storage import read_json
from p13env import InputError, Rules, __version__
from p13env.toolkit.game import (
    HELD_OUT,
    LADDER,
    is_mid_game,
    is_rung,
    rules_of_each_task,
    shipped_chances,
)
from p13env.toolkit.layout import ACTIONS
from p13env.toolkit.solver import LOSING_MOVE_KINDS, Grade, LosingMove

FORMAT = 2
FOLDER = Path(__file__).parent / "scoreboard_rows"

OUT_OF_REACH = Grade(chance=0.0, regret=0.0, moves=-1, blunders=0)
STORED_KINDS = list(LOSING_MOVE_KINDS)


class PackedLosingMove(NamedTuple):
    """A losing move as integers, which are one row of an array.

    Attributes:
        game: The index of the game's deal.
        move: The number of the move, counted from 1.
        action: The action that was played.
        kind_index: The place of the move's kind in `STORED_KINDS`.
        winning_bits: A bit for each action that would have kept the win.
    """

    game: int
    move: int
    action: int
    kind_index: int
    winning_bits: int


class Part(NamedTuple):
    """A part of a row.

    Attributes:
        deal_set: "test" or "validation".
        name: The name of its two files, without their suffixes.
        record: The contents of its `.json` file.
    """

    deal_set: str
    name: str
    record: Json

    @property
    def label(self) -> str:
        """The label of its row."""
        return str(self.record["label"])

    @property
    def task_ids(self) -> list[str]:
        """The ids of its tasks."""
        return list(dict.fromkeys(run["task"] for run in self.record["runs"]))

    @property
    def has_rung(self) -> bool:
        """Whether one of its tasks is a rung of the ladder."""
        return any(rung.id in self.task_ids for rung in LADDER)

    def path(self, folder: Path, suffix: str) -> Path:
        """Return the path of one of its files, in a folder that is laid out as `FOLDER` is."""
        return folder / self.deal_set / f"{self.name}{suffix}"


def source_of_row(label: str) -> str:
    """Return the `source` by which a result's origins name a row that it joined."""
    return f"scoreboard/{label}"


def list_parts(deal_set: str) -> list[Part]:
    """Return all the parts on the "test" or the "validation" deals, by label."""
    paths = sorted((FOLDER / deal_set).glob("*.json"))
    parts = [Part(deal_set, path.stem, read_json(path, FORMAT)) for path in paths]
    return sorted(parts, key=lambda part: part.label)


def read_scoreboard(
    options: AgentOptions, wanted: Sequence[Rules] = (), deals: Deals | None = None
) -> Result:
    """Return the scoreboard as a result, with a notice of any rows that lack the deals.

    Args:
        options: `{"track": [names]}` for the rows of some tracks, or `{}` for all the rows.
        wanted: The rules of the tasks to read. If no row has any of them, the suite is read.
        deals: The deals that are wanted, or None for all the test deals. The result has as many
            as the rows do, at most. They are validation deals if these begin with the first of
            those, and otherwise test deals.

    Raises:
        InputError: If the options name anything but tracks that have rows, or if none of their
            rows has the tasks and the deals.
    """
    test_parts = list_parts("test")
    task_ids = {task_id for part in test_parts for task_id in part.task_ids}
    task_rules = [rules for rules in wanted if rules.task in task_ids]
    task_rules = task_rules or rules_of_each_task({"task": "all"})

    parts = _parts_in_tracks(test_parts, options)
    parts = _parts_with_tasks(parts, task_rules)
    parts = _parts_beside_rungs(parts, task_rules)
    if not parts:
        raise InputError(
            "no row of the scoreboard in those tracks plays this task: name other tracks, or none"
        )
    wants_validation_deals = deals is not None and deals.items[0] == HELD_OUT["validation"][0]
    if wants_validation_deals:
        parts = _on_validation_deals(parts)
    return read_parts(parts, task_rules, None if deals is None else len(deals))


def read_parts(parts: Sequence[Part], task_rules: Sequence[Rules], games: int | None) -> Result:
    """Return some parts on one set of deals as a result.

    Args:
        parts: The parts, in the order of the result's agents.
        task_rules: The rules of the tasks to read.
        games: The most deals to read, or None for all.
    """
    deal_set = parts[0].deal_set
    n_shared_deals = min(part.record["games"] for part in parts)
    shared_numbers = HELD_OUT[deal_set][:n_shared_deals]
    numbers = shared_numbers[:games]
    archives = [read_arrays(part.path(FOLDER, ".xz")) for part in parts]

    tasks = []
    for rules in task_rules:
        matches = []
        curves = {}
        for part, arrays in zip(parts, archives, strict=True):
            matches += [match.first(len(numbers)) for match in _read_runs(part, arrays, rules)]
            part_curves = _read_curves(arrays, rules)
            if part_curves:
                curves[part.label] = part_curves
        if matches:
            deals = Deals(deal_set, numbers, rules.start)
            verdicts = None if is_mid_game(rules.start) else shipped_verdicts(numbers, rules)
            chances = None
            if rules.start and is_rung(rules.start):
                chances = shipped_chances(numbers, rules.start)
            tasks.append(TaskGames(rules, deals, tuple(matches), verdicts, curves, chances))

    row_origins = tuple(
        replace(read_origin(part.record), source=source_of_row(part.label)) for part in parts
    )
    origin = Origin(versions={"p13env": __version__})
    return Result(tuple(tasks), asked=len(task_rules), origin=origin, joined=row_origins)


def mean_return(label: str, rules: Rules) -> float:
    """Return the mean of the summed rewards of a row's first run, on one task's test deals."""
    runs = [run for part in _parts_of_row(label) for run in part.record["runs"]]
    first_run = next(run for run in runs if run["task"] == rules.task)
    return float(first_run["mean_return"])


@functools.cache
def share_of_winnable(label: str, rules: Rules) -> float:
    """Return the share of one task's winnable test deals that a row's runs won."""
    parts = _parts_with_tasks(_parts_of_row(label), [rules])
    (task,) = read_parts(parts, [rules], games=None).tasks
    wins = np.mean([match.won().sum() for match in task.matches])
    return float(wins / np.count_nonzero(task.verdicts == WINNABLE))


def read_arrays(path: Path) -> Arrays:
    """Return the arrays in an `.xz` file."""
    archive = lzma.decompress(path.read_bytes())
    return dict(np.load(io.BytesIO(archive)))


def _parts_of_row(label: str) -> list[Part]:
    """Return one row's parts on the test deals."""
    return [part for part in list_parts("test") if part.label == label]


def _parts_in_tracks(parts: list[Part], options: AgentOptions) -> list[Part]:
    """Return the parts in the tracks that the options name."""
    all_tracks = sorted({part.record["track"] for part in parts})
    tracks = options.get("track", all_tracks)
    has_other_options = any(name != "track" for name in options)
    if has_other_options or not isinstance(tracks, list) or not set(tracks) <= set(all_tracks):
        raise InputError(f"write scoreboard[track=short], with any of {'+'.join(all_tracks)}")
    return [part for part in parts if part.record["track"] in tracks]


def _parts_with_tasks(parts: list[Part], task_rules: Iterable[Rules]) -> list[Part]:
    """Return the parts that have any of the tasks."""
    task_ids = {rules.task for rules in task_rules}
    return [part for part in parts if task_ids.intersection(part.task_ids)]


def _parts_beside_rungs(parts: list[Part], task_rules: Sequence[Rules]) -> list[Part]:
    """Return the parts that belong in a result of these tasks, by whether it has rungs.

    With rungs and a single other task there is no suite, so only the ladder's rows belong in it.
    """
    n_rungs = sum(is_rung(rules.start) for rules in task_rules)
    if not n_rungs:
        return [part for part in parts if not part.has_rung]
    if len(task_rules) > n_rungs + 1:
        return parts
    ladder_labels = {part.label for part in parts if part.has_rung}
    return [part for part in parts if part.label in ladder_labels]


def _on_validation_deals(test_parts: list[Part]) -> list[Part]:
    """Return the same parts on the validation deals, and tell the user of those that have none."""
    parts_by_name = {part.name: part for part in list_parts("validation")}
    found = [parts_by_name[part.name] for part in test_parts if part.name in parts_by_name]
    lacking = dict.fromkeys(part.label for part in test_parts if part.name not in parts_by_name)
    lack = f"the scoreboard has no validation games of {', '.join(lacking)}, whose weights are lost"
    if not found:
        raise InputError(f"{lack}: name other tracks, or none")
    if lacking:
        notice(f"{lack}. Those rows stand only beside the test deals")
    return found


def _read_runs(part: Part, arrays: Arrays, rules: Rules) -> list[Match]:
    """Return the matches that a part has on one task."""
    matches: list[Match] = []
    for index, run in enumerate(part.record["runs"]):
        if run["task"] != rules.task:
            continue
        entrant = Entrant(part.label, run=len(matches), about=read_about(run))
        match = replace(
            unpack_match(arrays, index, entrant),
            findings=_unpack_losing_moves(arrays[f"losing {index}"]),
            grades=_unpack_grades(arrays[f"grades {index}"]),
        )
        if is_rung(rules.start):
            blunders = _unpack_blunders(arrays[f"blunders {index}"], len(match.grades))
            match = replace(match, blunders=blunders)
        matches.append(match)
    return matches


def _read_curves(arrays: Arrays, rules: Rules) -> list[Curve]:
    """Return the learning curves that a part has on one task."""
    names = [name for name in arrays if name.startswith(f"curve {rules.task} ")]
    return [read_curve(arrays[name].tolist()) for name in names]


def _unpack_losing_moves(packed: np.ndarray) -> dict[int, LosingMove | None]:
    """Return the losing moves by game. A row holds only moves that were proved."""
    losing_moves: dict[int, LosingMove | None] = {}
    for fields in packed.tolist():
        stored = PackedLosingMove(*fields)
        winning_bits = stored.winning_bits
        winning_actions = [action for action in range(ACTIONS) if (winning_bits >> action) & 1]
        losing_moves[stored.game] = LosingMove(
            move=stored.move,
            action=stored.action,
            better_action=winning_actions[0],
            kind=STORED_KINDS[stored.kind_index],
            proved=True,
            winning_actions=winning_actions,
        )
    return losing_moves


def _unpack_blunders(packed: np.ndarray, n_games: int) -> tuple[tuple[Blunder, ...], ...]:
    """Return the blunders of each of the first games, from an array of floats."""
    by_game: list[list[Blunder]] = [[] for _ in range(n_games)]
    for game, move, action, stock, regret in packed.tolist():
        by_game[int(game)].append(Blunder(int(move), int(action), int(stock), regret))
    return tuple(map(tuple, by_game))


def _unpack_grades(packed: np.ndarray) -> tuple[Grade | None, ...]:
    """Return the grades of the first games, from an array in which every field is a float."""
    grades = []
    for chance, regret, moves, blunders in packed.tolist():
        grade = Grade(chance, regret, int(moves), int(blunders))
        grades.append(None if grade == OUT_OF_REACH else grade)
    return tuple(grades)
