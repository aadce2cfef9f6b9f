"""Play agents on the same deals, and write report.html, summary.json and games.csv."""

import argparse
import re
from pathlib import Path
from typing import Any

from p13agents.cli.flags import add_allow_pickle, add_rules, add_workers, rule_options
from p13agents.cli.summary import print_summary
from p13agents.evaluation.evaluate import LOSING_MOVES, LOSING_MOVES_IN_A_SUITE, evaluate
from p13agents.evaluation.result import Result
from p13agents.evaluation.running.matches import LANGUAGE_MODEL_TIME_LIMIT, TIME_LIMIT
from p13agents.loading.built_in import BUILT_IN
from p13agents.loading.names import BUILT_IN_PREFIX
from p13agents.runner.worker import share_gpu_with_workers
from p13agents.support.console import notice, printable
from p13agents.support.extras import has_torch
from p13agents.support.paths import path_exists
from p13agents.support.wording import whole_number
from p13env import InputError
from p13env.toolkit.game import rules_of_each_task

# In "1,000,000,teacher" the aids are split off at the commas that a letter follows.
_COMMA_BEFORE_A_WORD = re.compile(r",(?=\s*[a-z])")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `p13 evaluate`."""
    parser.add_argument(
        "agents",
        nargs="*",
        metavar="AGENT",
        help=f"{', '.join(BUILT_IN)}; a run's folder; a weights or SB3 file; module:attribute; "
        "a result's folder, a log of Inspect's, scoreboard or scoreboard[track=short], for stored "
        "games; label=AGENT; or label=AGENT,AGENT for a group of seeds "
        "(default: the built-in agents)",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("report"), help="the folder to write (default: report)"
    )
    parser.add_argument(
        "--deals",
        help="test, validation, fresh, a first number, or a file (default: a result's, or test)",
    )
    parser.add_argument(
        "--games", type=whole_number, metavar="N", help="play only the first N deals"
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="for the agents' random numbers"
    )
    add_rules(parser, tables=True, several=True)
    add_workers(parser)
    parser.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help=f"for one call of an agent (default: {TIME_LIMIT:g}; "
        f"{LANGUAGE_MODEL_TIME_LIMIT:g} for a language model; none with --workers 0)",
    )
    parser.add_argument(
        "--max-calls",
        type=whole_number,
        metavar="N",
        help="stop after so many calls to language models; the same command goes on",
    )
    parser.add_argument(
        "--no-ceiling", action="store_true", help="work out no ceiling, optimum or regrets"
    )
    parser.add_argument(
        "--solver-budget",
        type=whole_number,
        metavar="N",
        help="positions to visit before a deal is left as unknown (default: no limit)",
    )
    parser.add_argument(
        "--losing-moves",
        type=whole_number,
        metavar="N",
        help="for each agent, the lost winnable games to analyse, and the games to grade "
        f"(default: {LOSING_MOVES}; {LOSING_MOVES_IN_A_SUITE} for each of several tasks; "
        "on a rung, by its size)",
    )
    parser.add_argument(
        "--trained",
        action="append",
        default=[],
        metavar="LABEL=MOVES",
        help=(
            "declare an agent's training moves a task, real and imagined; add ,teacher ,init "
            ",tracker ,deals ,privileged-critic or ,raw as they apply"
        ),
    )
    parser.add_argument(
        "--curves",
        action="append",
        default=[],
        metavar="LABEL=CSV",
        help="learning curves to draw, from a file of steps and win rates; repeat it for each file",
    )
    parser.add_argument(
        "--baseline",
        metavar="LABEL",
        help="the agent that the report compares all the others with, as in differences.tex",
    )
    parser.add_argument(
        "--resume",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="go on from the finished games of a stopped evaluation (default: yes)",
    )
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> int:
    """Run the evaluation, and print its summary.

    Returns:
        The exit status, which is 1 if some agent played no game to its end, and otherwise 0.
    """
    share_gpu_with_workers()  # this process loads the agents too
    result = evaluate(
        arguments.agents or _default_agents(arguments),
        games=arguments.games,
        deals=arguments.deals,
        seed=arguments.seed,
        out=arguments.out,
        workers=arguments.workers,
        ray=arguments.ray,
        time_limit="auto" if arguments.time_limit is None else arguments.time_limit,
        max_calls=arguments.max_calls,
        ceiling=not arguments.no_ceiling,
        solver_budget=arguments.solver_budget,
        losing_moves=arguments.losing_moves,
        trained=_parse_trained(arguments.trained),
        curves=_parse_curves(arguments.curves),
        baseline=arguments.baseline,
        resume=arguments.resume,
        allow_pickle=arguments.allow_pickle,
        progress=True,
        command=arguments.command_line,
        **rule_options(arguments),
    )
    print_summary(result.statistics)
    print(printable(f"The report is {arguments.out / 'report.html'}"))
    return 1 if _some_agent_always_failed(result) else 0


def _default_agents(arguments: argparse.Namespace) -> list[str]:
    """Return the built-in agents that are played when the user names none."""
    rules_by_task = rules_of_each_task(rule_options(arguments))
    is_at_a_table = rules_by_task[0].players > 1
    if is_at_a_table:
        network = "ppo" if arguments.cooperative else "duel"
        names = ["greedy", "tips", "careful", network]
    else:
        names = []
        for name, built_in in BUILT_IN.items():
            can_play_some_task = any(built_in.needs.is_met_by(rules) for rules in rules_by_task)
            if can_play_some_task:
                names.append(name)

    if not has_torch():
        notice("the networks are left out, since torch is not installed")
        names = [name for name in names if not BUILT_IN[name].weights]
    # The prefix makes each name mean the built-in agent, even if a file has the same name.
    return [BUILT_IN_PREFIX + name for name in names]


def _parse_trained(declarations: list[str]) -> dict[str, Any]:
    """Turn each --trained, such as "mine=1e6,teacher", into the form that `evaluate` takes."""
    training_by_label = {}
    for text in declarations:
        bad_form = InputError(f"--trained takes a label and moves, as in mine=1e6, not {text!r}")
        label, _, details = text.rpartition("=")
        if not label:
            raise bad_form
        steps_text, *aids = _COMMA_BEFORE_A_WORD.split(details)
        try:
            training = {"steps": whole_number(steps_text)}
        except ValueError:
            raise bad_form from None
        for aid in aids:
            training[aid.strip()] = True
        training_by_label[label] = training
    return training_by_label


def _parse_curves(values: list[str]) -> dict[str, list[str]]:
    """Group the files of each --curves by label. A file with no label is known by its own name."""
    files_by_label: dict[str, list[str]] = {}
    for text in values:
        has_label = "=" in text and not path_exists(text)  # a file's name may hold "=" too
        if has_label:
            label, _, path = text.partition("=")
        else:
            label = Path(text).stem
            path = text
        files_by_label.setdefault(label, []).append(path)
    return files_by_label


def _some_agent_always_failed(result: Result) -> bool:
    """Return whether, on some task, some agent broke off every one of its games."""
    for task in result.statistics.tasks:
        for agent in task.agents.values():
            if agent.faults >= agent.games:
                return True
    return False
