"""`evaluate`, top to bottom: deals, then games, the ceiling, statistics and a report."""

import os
import re
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from p13env import Rules, __version__
from p13env.plain.variant import with_sight
from p13env.support.errors import InputError, check_integer, shorten

from ..evaluation import Evaluation, stored
from ..evaluation.ceiling import UNKNOWN, WINNABLE, find_verdicts
from ..evaluation.contestants import check_label
from ..evaluation.curves import read_curves
from ..evaluation.deals import Deals
from ..evaluation.losing_moves import find_losing_moves
from ..evaluation.matches import play_match
from ..evaluation.protocol import declare
from ..evaluation.results import Result
from ..evaluation.suite import summarise_suite
from ..evaluation.summary import summarise_solo
from ..evaluation.tournament import summarise_tournament
from ..runner import Runner, open_runner
from ..runner.journal import open_journal
from ..support.console import notice, progress_bar
from ..support.memory import require_memory
from ..support.storage import replacing_together
from .lineup import Lineup, line_up
from .provenance import describe_call, describe_making
from .sources import Source

LOSING_MOVES, LOSING_MOVES_IN_A_SUITE = 200, 50
TIME_LIMIT = 60.0
_FAULTS_SPOKEN = 3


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
) -> Evaluation:
    """Play every agent on the same deals.

    Args:
        agents: `{label: agent}`, or a list of agents. A list under a label is a group of seeds, and
            a dict has an agent or a group for each task. A stored result, or "scoreboard", brings
            its agents without playing them.
        games: play only the first so many deals.
        deals: "test", "validation", a first deal number, a file, or a list of deals or numbers.
            By default the stored results' deals, or else the test deals.
        seed: for the agents' random numbers.
        out: a folder for `report.html`, `summary.json`, `games.csv` and the files for a paper.
        workers: processes; all cores by default, and 0 for this process alone.
        ray: a Ray cluster's address, or "local".
        time_limit: seconds that an agent may take over one call; None for no limit.
        ceiling: whether to find out which deals can be won.
        solver_budget: positions to visit before a deal is left as unknown. By default none is.
        losing_moves: lost winnable games to analyse for each agent: 200, or 50 a task of several.
        trained: by label, how an agent with no record of its own was trained, for the protocol:
            its moves a task, or `{"steps": moves, "teacher": True, "init": ..., "tracker": ...}`.
        curves: by label, learning curves to draw: CSV files, or (steps, win rate) pairs.
        resume: go on from the finished games of a stopped evaluation in `out`.
        command: what the result gives as the command that made it. By default, this call.
        rules: `task` (one, several or "all"), or `goal`, `hand_size`, `sight`, `players` and
            `cooperative`.
    """
    seed = check_integer("seed", seed, 0)
    budget = None if solver_budget is None else check_integer("solver_budget", solver_budget, 0)
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"time_limit must be seconds above 0, not {shorten(time_limit)}")
    lineup = line_up(agents, rules, deals, games, seed, allow_pickle)
    results, chosen = lineup.results, lineup.results[0].deals
    sample = LOSING_MOVES if lineup.tasks_asked == 1 else LOSING_MOVES_IN_A_SUITE
    sample = sample if losing_moves is None else check_integer("losing_moves", losing_moves, 0)
    declare(results, _by_label("trained", trained))
    _add_curves(results, _by_label("curves", curves))
    unplayed = [(r, match) for r in results for match in r.matches if not len(match.results)]
    count = len(unplayed) * len(chosen)
    require_memory(count * stored.BYTES_A_GAME, f"{count:,} games", "play fewer at a time")
    given = {"games": games, "deals": deals, "seed": seed or None, "solver_budget": budget}
    command = command or describe_call(agents, given | rules)
    folder = None if out is None else Path(out)

    with open_journal(folder, resume) as journal:
        with open_runner(workers, ray, journal) as runner:
            with progress_bar("playing", count, progress and count > 0) as bar:
                for result, match in unplayed:
                    play_match(match, chosen, result.rules, seed, time_limit, runner, bar)
            if ceiling and results[0].rules.players == 1:
                _find_ceilings(results, budget, runner, progress)
                find_losing_moves(results, sample, budget, runner, progress)
            else:
                for result in results:
                    _drop_ceiling(result)
        summary = _summarise(lineup, seed, describe_making(command, budget, chosen, lineup.sources))
        evaluation = stored.as_evaluation(summary, results)
        if folder is not None:
            _write(folder, evaluation, results)
    return evaluation


def open_result(folder: str | os.PathLike[str]) -> Evaluation:
    """The result that `evaluate` wrote into a folder, or the shipped one named "scoreboard"."""
    source = Source.open(folder)
    return stored.as_evaluation(source.summary, list(source.results.values()))


def _by_label(name: str, given: Any) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{name} must be a dict by label, not {shorten(given)}")
    return given or {}


def _add_curves(results: list[Result], curves: Mapping[str, Any]) -> None:
    for label, given in curves.items():
        check_label(label)
        runs = read_curves(given)
        if None in runs and len(results) > 1:
            raise InputError(
                f'the curves of {label} name no task: give them a "task" column or key'
            )
        if None not in runs and not any(result.rules.task in runs for result in results):
            raise InputError(
                f"the curves of {label} are of other tasks: {', '.join(map(str, runs))}"
            )
        for result in results:
            if found := runs.get(result.rules.task) or runs.get(None):
                result.curves[label] = found


def _find_ceilings(
    results: list[Result], budget: int | None, runner: Runner, progress: bool
) -> None:
    """The sight changes no verdict, so twins share theirs. A stored one needs no new proof."""
    twins: dict[Rules, list[Result]] = {}
    for result in results:
        twins.setdefault(with_sight(result.rules, "standard"), []).append(result)
    for rules, group in twins.items():
        deals, verdicts = group[0].deals, np.full(len(group[0].deals), UNKNOWN)
        for known in (result.verdicts for result in group if result.verdicts is not None):
            verdicts = np.where(verdicts == UNKNOWN, known, verdicts)
        won = np.logical_or.reduce([match.won() for result in group for match in result.matches])
        left = np.flatnonzero(verdicts == UNKNOWN)
        if len(left) < len(deals):
            deals = Deals(deals.name, [deals.items[game] for game in left.tolist()])
        if len(left):
            verdicts[left] = find_verdicts(deals, rules, won[left], budget, runner, progress)
        verdicts[won] = WINNABLE
        for result in group:
            result.verdicts = verdicts


def _drop_ceiling(result: Result) -> None:
    result.verdicts = None
    for match in result.matches:
        match.findings.clear()


def _summarise(lineup: Lineup, seed: int, made: dict[str, Any]) -> dict[str, Any]:
    header = {"format": stored.FORMAT, "package_version": __version__}
    shared = {"deals": lineup.results[0].deals.describe(), "seed": seed, "made": made}
    tasks = {}
    for result in lineup.results:
        figures = (summarise_solo if result.rules.players == 1 else summarise_tournament)(result)
        summary = header | {"rules": result.rules.as_dict()} | shared | figures
        tasks[result.rules.task] = summary | {"curves": result.curves}
        _report_faults(figures["agents"], f" on {result.rules.task}" * (lineup.tasks_asked > 1))
    if lineup.tasks_asked == 1:
        return tasks.popitem()[1]
    return header | shared | summarise_suite(lineup.results, lineup.tasks_asked) | {"tasks": tasks}


def _report_faults(agents: dict[str, Any], where: str) -> None:
    for label, figures in agents.items():
        first_of_its_kind = {fault["reason"]: fault for fault in figures["first_faults"][::-1]}
        for fault in [*first_of_its_kind.values()][::-1][:_FAULTS_SPOKEN]:
            frames = re.findall(r'File "(.*)", (line \d+, in .*)', fault.get("traceback", ""))
            own = [frame for frame in frames if "-packages" not in frame[0]] or frames
            place = f", at {', '.join(own[-1])}" if own else ""
            notice(f"{label} {fault['reason']} (deal {fault['deal']}, move {fault['move']}){place}")
        if figures["faults"]:
            notice(
                f"{label} failed in {figures['faults']:,} of its games{where}, which count as lost"
            )


def _write(folder: Path, evaluation: Evaluation, results: list[Result]) -> None:
    from .. import report  # loads matplotlib

    names = (stored.SUMMARY, stored.GAMES, stored.TRANSCRIPTS, report.PAGE, report.FILES)
    with replacing_together(folder, names) as staging:
        stored.write_result(staging, evaluation)
        report.write_report(staging, evaluation.summary, results)
