"""`evaluate`, top to bottom: a plan, its games, the solver's verdicts, and a result's files."""

import contextlib
import os
import platform
from collections.abc import Mapping
from importlib import metadata
from numbers import Real
from pathlib import Path
from typing import Any

from p13agents.core.faults import Fault, traceback_locations
from p13agents.evaluation.analysis.ceiling import with_verdicts
from p13agents.evaluation.analysis.losing_moves import with_losing_moves
from p13agents.evaluation.analysis.regrets import with_grades
from p13agents.evaluation.deals import FRESH, new_secret
from p13agents.evaluation.planning.naming import name_of
from p13agents.evaluation.planning.plan import make_plan
from p13agents.evaluation.records import Origin, TaskGames
from p13agents.evaluation.result import Result
from p13agents.evaluation.running.matches import TIME_LIMIT, play_plan
from p13agents.evaluation.running.spending import open_spending
from p13agents.evaluation.statistics.solo import FAULTS_LISTED
from p13agents.evaluation.storage import folder as store
from p13agents.loading import describe_rules
from p13agents.runner import open_runner
from p13agents.runner.journal import JOURNAL_NAME, Journal, open_journal
from p13agents.support.console import notice, printable
from p13agents.support.paths import without_home
from p13agents.support.storage import atomic_write_together, private_opener
from p13env import InputError, __version__
from p13env.toolkit.support import check_integer, short_repr

LOSING_MOVES, LOSING_MOVES_IN_A_SUITE = 200, 50
PRIVATE_LOG = "errors.private.log"
_FAULTS_SPOKEN = 3
_LIBRARIES = ("gymnasium", "numba", "numpy", "scipy", "torch", "stable-baselines3")


def evaluate(
    agents: Any,
    games: int | None = None,
    deals: Any = None,
    seed: int = 0,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    time_limit: float | None = TIME_LIMIT,
    max_calls: int | None = None,
    ceiling: bool = True,
    solver_budget: int | None = None,
    losing_moves: int | None = None,
    trained: Mapping[str, Any] | None = None,
    curves: Mapping[str, Any] | None = None,
    resume: bool = True,
    allow_pickle: bool = False,
    progress: bool = False,
    command: str | None = None,
    **rules: Any,
) -> Result:
    """Play every agent on the same deals.

    Args:
        agents: `{label: agent}`, or a list of agents. A list under a label is a group of seeds, and
            a dict has an agent or a group for each task. A stored result, or "scoreboard", brings
            its agents without playing them.
        games: play only the first so many deals.
        deals: "test", "validation", "fresh", a first deal number, a file, or a list of deals or
            numbers. By default the stored results' deals, or else the test deals.
        seed: for the agents' random numbers.
        out: a folder for `report.html`, `summary.json`, `games.csv` and the files for a paper.
        workers: processes; all cores by default, and 0 for this process alone.
        ray: a Ray cluster's address, or "local".
        time_limit: seconds that an agent may take over one call; None for no limit.
        max_calls: stop after so many calls to language models. With `out`, the same call goes on.
        ceiling: whether to find out which deals can be won, and the moves' regrets.
        solver_budget: positions to visit before a deal is left as unknown. By default none is.
        losing_moves: for each agent, the lost winnable games to analyse, and the games whose late
            moves are graded: 200, or 50 a task of several.
        trained: by label, how an agent with no record of its own was trained, for the protocol:
            its moves a task, or `{"steps": moves, "teacher": True, "init": ..., "tracker": ...}`.
        curves: by label, learning curves to draw: CSV files, or (steps, win rate) pairs.
        resume: go on from the finished games of a stopped evaluation in `out`.
        command: what the result gives as the command that made it. By default, this call.
        rules: `task` (one, several or "all"), or `goal`, `hand_size`, `sight`, `players` and
            `cooperative`.
    """
    budget = None if solver_budget is None else check_integer("solver_budget", solver_budget, 0)
    sample = None if losing_moves is None else check_integer("losing_moves", losing_moves, 0)
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"time_limit must be seconds above 0, not {short_repr(time_limit)}")
    if workers == 0 and time_limit == TIME_LIMIT:  # a debugger may be waiting
        time_limit = None
    folder, secret = None if out is None else Path(out), ""
    if isinstance(deals, str) and deals == FRESH:
        stopped = Journal(folder / JOURNAL_NAME if folder and resume else None)
        secret = stopped.unused.get(FRESH) or new_secret()
    plan = make_plan(agents, rules, deals, games, seed, allow_pickle, trained, curves, secret)
    if sample is None:
        sample = LOSING_MOVES if plan.asked == 1 else LOSING_MOVES_IN_A_SUITE
    given = {"games": games, "deals": deals, "seed": seed or None, "solver_budget": budget}
    origin = Origin(
        _versions(), None, without_home(command or _call(agents, given | rules)), budget
    )

    with open_spending(plan, max_calls, folder) as bill, open_journal(folder, resume) as journal:
        if secret and not journal.take(FRESH):
            journal.add(FRESH, secret)
        with open_runner(workers, ray, journal) as runner:
            tasks = play_plan(plan, runner, time_limit, bill, progress)
            if not ceiling or tasks[0].rules.players > 1:
                tasks = [task.without_analysis() for task in tasks]
            else:
                if not tasks[0].rules.start:  # in mid-game the fair optimum is known instead
                    tasks = with_verdicts(tasks, budget, runner, progress)
                    tasks = with_losing_moves(tasks, sample, budget, runner, progress)
                tasks = [with_grades(task, sample, runner, progress) for task in tasks]
        result = Result(tuple(tasks), plan.asked, origin, plan.joined)
        errors = [text for task in tasks for text in _report_faults(task, plan.asked > 1)]
        if folder is not None:
            _write(folder, result, errors, workers=int(workers != 0 and plan.asked > 1))
    return result


def _versions() -> dict[str, str]:
    versions = {"p13env": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _call(agents: object, arguments: dict[str, object]) -> str:
    given = (f"{name}={_show(value)}" for name, value in arguments.items() if value is not None)
    return f"p13agents.evaluate({', '.join([_show(agents), *given])})"


def _show(value: object) -> str:
    """An object is shown by its name alone, since its repr may hold a secret."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_show(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_show, value[:100])) + ", ..." * (len(value) > 100) + "]"
    if isinstance(value, str | int | float | range | os.PathLike):
        return repr(os.fspath(value) if isinstance(value, os.PathLike) else value)
    return f"<{name_of(value)}>"


def _report_faults(task: TaskGames, in_suite: bool) -> list[str]:
    """Tell the terminal of each agent's first faults. Returns their whole text, for the log."""
    by_label, errors = dict[str, list[Fault]](), list[str]()
    for match in task.matches:
        for fault in match.faults.values():
            by_label.setdefault(match.lineup[fault.seat].label, []).append(fault)
    for label, faults in by_label.items():
        first_of_its_kind = {fault.private or fault.reason: fault for fault in faults[::-1]}
        kinds = sorted(first_of_its_kind.items(), key=lambda pair: pair[1].game)[:FAULTS_LISTED]
        for number, (text, fault) in enumerate(kinds):
            said, _, story = text.partition("\n")
            line = f"{label} {said} (deal {task.deals.label(fault.game)}, move {fault.move})"
            # Only the private text has the folders that tell a user's code from a library's.
            own = "\n".join(part for part in story.splitlines() if "-packages" not in part)
            places = traceback_locations(own) or fault.traceback
            frames = places.replace('File "', "").replace('",', ",").splitlines()
            if number < _FAULTS_SPOKEN:
                notice(line + "".join(f", at {frame}" for frame in frames[-1:]))
            errors += [f"{line}\n{story}"] * bool(fault.private)
        where = f" on {describe_rules(task.rules)}" * in_suite
        notice(f"{label} failed in {len(faults):,} of its games{where}, which count as lost")
    return errors


def _write(folder: Path, result: Result, errors: list[str], workers: int) -> None:
    """A suite has enough charts to be worth a worker, which draws while the rest is written."""
    from p13agents.evaluation import report

    names = (store.SUMMARY, store.GAMES, store.TRANSCRIPTS, report.PAGE, report.FILES, PRIVATE_LOG)
    with atomic_write_together(folder, names) as staging, open_runner(workers, None) as runner:
        pages = report.Report(staging, result, runner)
        store.write_result(staging, result)
        pages.write()
        if errors:
            head = "PRIVATE: agents' errors can hold keys and paths. Do not share this file.\n"
            lines = "\n".join([head, *errors]).splitlines()
            with open(staging / PRIVATE_LOG, "w", encoding="utf-8", opener=private_opener) as file:
                file.writelines(f"{printable(line)}\n" for line in lines)
