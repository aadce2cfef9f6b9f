"""`evaluate`, top to bottom: deals, then games, results, statistics and a report."""

import os
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from p13env import __version__
from p13env.plain.variant import rules_from
from p13env.support.errors import InputError, check_integer, shorten

from ..evaluation import Evaluation
from ..evaluation.ceiling import WINNABLE, find_verdicts
from ..evaluation.contestants import load_members
from ..evaluation.deals import choose_deals
from ..evaluation.losing_moves import Findings, find_losing_moves
from ..evaluation.matches import Match, play_match
from ..evaluation.rows import Games, write_csv
from ..evaluation.summary import summarise_solo
from ..evaluation.tournament import schedule, summarise_tournament
from ..runner import open_runner
from ..runner.journal import open_journal
from ..support.console import notice, progress_bar
from ..support.storage import write_json

FORMAT = 1
SOLVER_BUDGET = 50_000
LOSING_MOVES = 200
TIME_LIMIT = 60.0
_FAULTS_SPOKEN = 3


def evaluate(
    agents: Any,
    games: int | None = None,
    deals: Any = "test",
    seed: int = 0,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    time_limit: float | None = TIME_LIMIT,
    ceiling: bool = True,
    solver_budget: int = SOLVER_BUDGET,
    losing_moves: int = LOSING_MOVES,
    resume: bool = True,
    allow_pickle: bool = False,
    progress: bool = False,
    **rules: Any,
) -> Evaluation:
    """Play every agent on the same deals.

    Args:
        agents: `{label: agent}`, where a list of agents is a group of seeds; or a list of agents.
        games: play only the first so many deals.
        deals: "test", "validation", a first deal number, a file, or a list of deals or numbers.
        seed: for the agents' random numbers.
        out: a folder for `report.html`, `summary.json` and `games.csv`.
        workers: processes; all cores by default, and 0 for this process alone.
        ray: a Ray cluster's address, or "local".
        time_limit: seconds that an agent may take over one call; None for no limit.
        ceiling: whether to find out which deals can be won.
        solver_budget: positions to visit before a deal is left as unknown.
        losing_moves: lost winnable games to analyse for each agent.
        resume: go on from the finished games of a stopped evaluation in `out`.
        rules: `goal`, `hand_size`, `players` and `cooperative`.
    """
    checked = rules_from(rules)
    seed = check_integer("seed", seed, 0)
    budget = check_integer("solver_budget", solver_budget, 0)
    sample = check_integer("losing_moves", losing_moves, 0)
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"time_limit must be seconds above 0, not {shorten(time_limit)}")
    chosen = choose_deals(deals, games)
    members = load_members(agents, checked, seed, allow_pickle)
    solo = checked.players == 1
    matches = [Match([member]) for member in members] if solo else schedule(members, checked)
    folder = None if out is None else Path(out)

    with open_journal(folder, resume) as journal:
        verdicts, findings = None, [Findings() for _ in matches]
        with open_runner(workers, ray, journal) as runner:
            with progress_bar("playing", len(matches) * len(chosen), progress) as bar:
                for match in matches:
                    play_match(match, chosen, checked, seed, time_limit, runner, bar)
            if solo and ceiling:
                won = np.logical_or.reduce([match.won() for match in matches])
                verdicts = find_verdicts(chosen, checked, won, budget, runner, progress)
                findings = find_losing_moves(
                    matches, chosen, checked, verdicts == WINNABLE, sample, budget, runner, progress
                )

        summary = {
            "format": FORMAT,
            "package_version": __version__,
            "rules": checked.as_dict(),
            "deals": chosen.describe(),
            "seed": seed,
        }
        if solo:
            summary |= summarise_solo(matches, chosen, verdicts, findings)
        else:
            summary |= summarise_tournament(matches, chosen, checked)
        _report_faults(summary)
        rows = Games(matches, chosen, verdicts)
        if folder is not None:
            from ..report import write_report  # loads matplotlib

            write_csv(folder / "games.csv", rows)
            write_json(folder / "summary.json", summary)
            write_report(folder / "report.html", summary, matches, chosen, findings)
    return Evaluation(summary, rows)


def _report_faults(summary: dict[str, Any]) -> None:
    for label, figures in summary["agents"].items():
        for fault in figures["first_faults"][:_FAULTS_SPOKEN]:
            notice(f"{label} {fault['reason']} (deal {fault['deal']}, move {fault['move']})")
        if figures["faults"]:
            notice(f"{label} failed in {figures['faults']:,} of its games, which count as lost")
