"""Parsing the `agents` argument of `evaluate` into labels, each with its runs.

A spec is whatever a user gives for one agent: a built-in name, a path, `module:attribute`, or an
object. A spec may also name a stored result, whose games are taken without being played again.
The folder of a sweep stands for several agents, one for each *point* of its grid. Nothing is
loaded here.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from p13agents.core.agent import Agent
from p13agents.evaluation.result import Result
from p13agents.loading.names import (
    BUILT_IN_PREFIX,
    SCOREBOARD,
    SUMMARY,
    as_path,
    built_in_name,
    holds_agents,
    names_code,
)
from p13agents.runs.experiments import check_one_experiment, check_runs_have_ended
from p13agents.runs.finding import playable_runs_in
from p13agents.runs.sweeps import point_folders_in
from p13agents.support.paths import path_exists, without_home
from p13env import InputError
from p13env.toolkit.game import find_tasks
from p13env.toolkit.support import short_repr

_LONGEST_LABEL = 200
_INSPECT_LOG_SUFFIXES = (".eval", ".json")
RECORDED_MOVES = "moves.json"  # the file by which the folder of a person's recorded test is known


class RunSpec(NamedTuple):
    """One run of an agent, or one stored result.

    Attributes:
        task: The id of the only task that it is for, or None if it is for every task.
        spec: The name, path or object that the user gave.
        point: The name of its point, if it was found in the folder of a sweep.
    """

    task: str | None
    spec: object
    point: str | None = None


class AgentArgument(NamedTuple):
    """One item of the `agents` argument, or one point of a sweep that it names.

    Attributes:
        label: The name under which its runs are reported. It is None for a stored result that
            was given no label, whose agents keep theirs.
        runs: Its runs, over all the tasks.
    """

    label: str | None
    runs: list[RunSpec]


def parse_agents(agents: Any) -> list[AgentArgument]:
    """Parse a dict of agents by label, a list of agents, or a single agent.

    Raises:
        InputError: If there is no agent, or a label is invalid, is used twice or has no agent.
    """
    if isinstance(agents, Mapping):
        labelled_agents = list(agents.items())
    elif isinstance(agents, list | tuple):
        labelled_agents = [_label_and_agent(item) for item in agents]
    else:
        labelled_agents = [_label_and_agent(agents)]
    if not labelled_agents:
        raise InputError("there is no agent to evaluate: name at least one")

    arguments: list[AgentArgument] = []
    for label, agent in labelled_agents:
        for argument in _arguments_of(label, agent):
            is_taken = any(earlier.label == argument.label for earlier in arguments)
            if is_taken and argument.label is not None:
                raise InputError(
                    f"the label {short_repr(argument.label)} is used twice: "
                    "write other=AGENT for one"
                )
            arguments.append(argument)
    return arguments


def _arguments_of(label: str | None, agent: object) -> Iterator[AgentArgument]:
    """Yield an item's one argument, or one for each point of a sweep, labelled `LABEL-POINT`."""
    brings_its_labels = label is None and (is_stored(agent) or _is_sweep(agent))
    if not brings_its_labels:
        check_label(label)
    runs_by_point: dict[str | None, list[RunSpec]] = {}
    for run in _runs_of(agent, task=None):
        runs_by_point.setdefault(run.point, []).append(run)
    if not runs_by_point:
        raise InputError(f"the label {short_repr(label)} has no agent: write label=agent")

    for point, runs in runs_by_point.items():
        if point is None:
            yield AgentArgument(label, runs)
        else:
            point_label = point if label is None else f"{label}-{point}"
            check_label(point_label)
            yield AgentArgument(point_label, runs)


def _is_sweep(spec: object) -> bool:
    """Return whether a spec is the folder of a sweep."""
    folder = as_path(spec)
    return folder is not None and bool(point_folders_in(folder))


def check_label(label: Any) -> None:
    """Refuse a label that is not text, is blank, or is too long."""
    is_valid = isinstance(label, str) and 0 < len(label.strip()) <= _LONGEST_LABEL
    if not is_valid:
        raise InputError(
            f"a label is text of 1 to {_LONGEST_LABEL} characters, not {short_repr(label)}"
        )


def is_stored(spec: object) -> bool:
    """Return whether a spec names a stored result, and not an agent.

    A stored result is the scoreboard, a result's folder or its summary, a log of Inspect's, or a
    `Result`. A folder that also holds weights counts as a training run.
    """
    built_in = built_in_name(spec)
    if built_in is not None:
        return built_in.name == SCOREBOARD
    path = as_path(spec)
    if path is None:
        return isinstance(spec, Result)
    is_result_folder = path_exists(path / SUMMARY) and not holds_agents(path)
    return path.name == SUMMARY or is_result_folder or is_inspect_log(path)


def is_inspect_log(path: Path) -> bool:
    """Return whether a path looks like a log of Inspect's, in either of its two formats."""
    # Our own JSON files are a result's summary, and the description beside a file of weights.
    describes_weights = path_exists(path.parent / f"{path.stem}.safetensors")
    if path.name == SUMMARY or describes_weights:
        return False
    return path.suffix in _INSPECT_LOG_SUFFIXES and not path.is_dir()


def name_of(spec: object) -> str:
    """Return a name for a spec that is safe to share. It is the default label."""
    if isinstance(spec, str | os.PathLike):
        text = without_home(os.fspath(spec))
        if isinstance(spec, os.PathLike):
            text = text.replace(os.sep, "/")  # so that a script's labels are the same on Windows
        if built_in_name(spec):
            return text.removeprefix(BUILT_IN_PREFIX)
        return text.rstrip("/\\") or text  # the root folder would have no name left
    if isinstance(spec, Agent) and spec.about.source:
        return spec.about.source
    return str(getattr(spec, "__name__", type(spec).__name__))


def _label_and_agent(item: object) -> tuple[str | None, object]:
    """Return the label and the agent of one item in a list of agents.

    Text is read as the first that fits of: a built-in name, a path that exists, `label=a,b`, and
    `module:attribute`. A stored result or a sweep that is given no label gets None.
    """
    if is_stored(item) or _is_sweep(item):
        return None, item
    if not isinstance(item, str) or built_in_name(item) or path_exists(item):
        return name_of(item), item
    label, equals_sign, text = item.partition("=")
    if not equals_sign:
        return item, item
    specs = _split_at_commas(text)
    label_looks_like_a_path = re.search(r"[/\\]", label)
    if not label_looks_like_a_path:
        return label, specs

    # Text such as "runs/lr=0.1" is more likely a mistyped path, unless an agent follows the sign.
    if any(built_in_name(spec) or path_exists(spec) or names_code(spec) for spec in specs):
        plain_label = re.sub(r"[/\\]", "-", label)
        raise InputError(
            f"a label may not look like a path, as {short_repr(label)} does: "
            f"write {short_repr(plain_label)} in its place"
        )
    return item, item


def _split_at_commas(text: str) -> list[str]:
    """Split "a,b,c" into specs. A path may hold commas, so the longest one that exists is taken."""
    specs = []
    pieces = text.split(",")
    while pieces:
        pieces_in_spec = 1
        for count in range(2, len(pieces) + 1):
            if path_exists(",".join(pieces[:count])):
                pieces_in_spec = count
        spec = ",".join(pieces[:pieces_in_spec])
        if spec:
            specs.append(spec)
        pieces = pieces[pieces_in_spec:]
    return specs


def _runs_of(agent: object, task: str | None) -> Iterator[RunSpec]:
    """Yield the runs of a list, a dict by task, a folder of training runs, or a single spec.

    If `task` is given, they are for that task alone, and runs of other tasks are left out.
    """
    if isinstance(agent, list | tuple):
        for item in agent:
            yield from _runs_of(item, task)
    elif isinstance(agent, Mapping):
        for task_names, item in agent.items():
            for named_task in find_tasks(task_names):
                if task is None or task == named_task.id:
                    yield from _runs_of(item, named_task.id)
    else:
        yield from _runs_of_spec(agent, task)


def _runs_of_spec(spec: object, task: str | None) -> Iterator[RunSpec]:
    """Yield each run in a folder of training runs or of people. Any other spec is a single run."""
    folder = as_path(spec)
    if folder is None:
        yield RunSpec(task, spec)
        return

    people = _recorded_tests_in(folder)
    if people:
        yield from (RunSpec(task, person) for person in people)
        return

    point_folders = point_folders_in(folder)
    check_runs_have_ended(folder, point_folders or [folder])
    if not point_folders:
        yield from _runs_of_experiment(spec, folder, task)
    for point_folder in point_folders:
        if not playable_runs_in(point_folder):
            raise InputError(
                f"{point_folder} has not trained yet: finish the sweep by adding --resume to its "
                "command, or name the folders of the other points"
            )
        for run in _runs_of_experiment(point_folder, point_folder, task):
            yield run._replace(point=point_folder.name)


def _recorded_tests_in(folder: Path) -> list[Path]:
    """Return the recorded tests that a folder holds, one for each person, unless it is a result.

    Raises:
        InputError: If it is or holds a test in which no game is finished.
    """
    if is_stored(folder):
        return []
    moves_files = [*folder.glob(RECORDED_MOVES), *sorted(folder.glob(f"*/{RECORDED_MOVES}"))]
    tests = [path.parent for path in moves_files]
    for test in tests:
        if not is_stored(test):
            raise InputError(
                f"the test in {test} has no finished game yet: go on with it, or leave it out"
            )
    return tests


def _runs_of_experiment(spec: object, folder: Path, task: str | None) -> Iterator[RunSpec]:
    """Yield the runs in the folder that a spec names, or the spec itself if there are none."""
    runs = playable_runs_in(folder)
    if not runs:
        yield RunSpec(task, spec)
        return

    check_one_experiment(folder, runs)
    for run_task, run_folder in runs:
        # A folder that is itself the run keeps the spelling that the user gave it.
        run_spec = spec if run_folder == folder else run_folder
        if run_task is None:
            yield RunSpec(task, run_spec)
        elif task is None or task == run_task:
            yield RunSpec(run_task, run_spec)
