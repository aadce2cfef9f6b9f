"""Play agents on the same deals, and write report.html, summary.json and games.csv."""

import argparse
import re
from pathlib import Path
from typing import Any

from p13agents.cli.flags import add_allow_pickle, add_rules, add_workers, rule_options, whole_number
from p13agents.cli.summary import print_summary
from p13agents.evaluation.evaluate import LOSING_MOVES, LOSING_MOVES_IN_A_SUITE, evaluate
from p13agents.evaluation.running.matches import TIME_LIMIT
from p13agents.loading.built_in import BUILT_IN
from p13agents.loading.names import OURS
from p13agents.support.console import notice, printable
from p13agents.support.extras import has_torch
from p13agents.support.paths import path_exists
from p13env import InputError
from p13env.toolkit.game import rules_of_each_task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "agents",
        nargs="*",
        metavar="AGENT",
        help=f"{', '.join(BUILT_IN)}; a run's folder; a weights or SB3 file; module:attribute; "
        "a result's folder, a log of Inspect's, scoreboard or scoreboard[track=short], for stored "
        "games; label=AGENT; or label=AGENT,AGENT for a group of seeds "
        "(default: the built-in agents)",
    )
    add("--out", type=Path, default=Path("report"), help="the folder to write (default: report)")
    add(
        "--deals",
        help="test, validation, fresh, a first number, or a file (default: a result's, or test)",
    )
    add("--games", type=whole_number, metavar="N", help="play only the first N deals")
    add("--seed", type=int, default=0, metavar="S", help="for the agents' random numbers")
    add_rules(parser, tables=True, several=True)
    add_workers(parser)
    add(
        "--time-limit", type=float, default=TIME_LIMIT, metavar="SECONDS",
        help="for one call of an agent (default: %(default)g)",
    )  # fmt: skip
    add(
        "--max-calls", type=whole_number, metavar="N",
        help="stop after so many calls to language models; the same command goes on",
    )  # fmt: skip
    add("--no-ceiling", action="store_true", help="work out no ceiling and no regrets")
    add(
        "--solver-budget", type=whole_number, metavar="N",
        help="positions to visit before a deal is left as unknown (default: no limit)",
    )  # fmt: skip
    add(
        "--losing-moves", type=whole_number, metavar="N",
        help="for each agent, the lost winnable games to analyse, and the games to grade "
        f"(default: {LOSING_MOVES}; {LOSING_MOVES_IN_A_SUITE} for each of several tasks)",
    )  # fmt: skip
    add(
        "--trained", action="append", default=[], metavar="LABEL=MOVES",
        help="declare an agent's training moves a task; add ,teacher ,init or ,tracker as used",
    )  # fmt: skip
    add(
        "--curves", action="append", default=[], metavar="LABEL=CSV",
        help="learning curves to draw, from a file of steps and win rates; repeat it for each file",
    )  # fmt: skip
    add(
        "--resume", action=argparse.BooleanOptionalAction, default=True,
        help="go on from the finished games of a stopped evaluation (default: yes)",
    )  # fmt: skip
    add_allow_pickle(parser)


def _built_in_agents(arguments: argparse.Namespace) -> list[str]:
    games = rules_of_each_task(rule_options(arguments))
    names = [name for name, row in BUILT_IN.items() if any(map(row.needs.is_met_by, games))]
    if games[0].players > 1:
        names = ["greedy", "tips", "careful", "ppo" if arguments.cooperative else "duel"]
    if not has_torch():
        notice("the networks are left out, since torch is not installed")
    return [OURS + name for name in names if has_torch() or not BUILT_IN[name].weights]


def _trained(given: list[str]) -> dict[str, Any]:
    declared = {}
    for text in given:
        label, _, rest = text.rpartition("=")
        moves, *aids = re.split(r",(?=\s*[a-z])", rest)
        try:
            declared[label] = {"steps": whole_number(moves)} | {aid.strip(): True for aid in aids}
        except ValueError:
            label = ""
        if not label:
            raise InputError(f"--trained takes a label and moves, as in mine=1e6, not {text!r}")
    return declared


def _curves(given: list[str]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for text in given:
        label, equals, path = text.partition("=")
        if path_exists(text) or not equals:
            label, path = Path(text).stem, text
        files.setdefault(label, []).append(path)
    return files


def run(arguments: argparse.Namespace) -> int:
    passed_on = ("games", "deals", "seed", "out", "workers", "ray", "time_limit", "solver_budget")
    result = evaluate(
        arguments.agents or _built_in_agents(arguments),
        **{name: getattr(arguments, name) for name in passed_on},
        max_calls=arguments.max_calls,
        ceiling=not arguments.no_ceiling,
        losing_moves=arguments.losing_moves,
        trained=_trained(arguments.trained),
        curves=_curves(arguments.curves),
        command=arguments.command_line,
        resume=arguments.resume,
        allow_pickle=arguments.allow_pickle,
        progress=True,
        **rule_options(arguments),
    )
    print_summary(result.statistics)
    print(printable(f"The report is {arguments.out / 'report.html'}"))
    agents = (agent for task in result.statistics.tasks for agent in task.agents.values())
    return int(any(agent.faults >= agent.games for agent in agents))  # it never played a game out
