"""Play agents on the same deals, and write report.html, summary.json and games.csv."""

import argparse
from pathlib import Path

from ..evaluation.terminal import print_summary
from ..playing.catalogue import BUILT_IN, able_to_play
from ..scoring import LOSING_MOVES, SOLVER_BUDGET, TIME_LIMIT, evaluate
from ..support.console import printable
from .flags import add_allow_pickle, add_rules, add_workers, rule_options, rules_of, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "agents",
        nargs="*",
        metavar="AGENT",
        help=f"{', '.join(BUILT_IN)}; a run's folder; a weights or SB3 file; module:attribute; "
        "label=AGENT; or label=AGENT,AGENT for a group of seeds (default: the built-in agents)",
    )
    add("--out", type=Path, default=Path("report"), help="the folder to write (default: report)")
    add("--deals", default="test", help="test (default), validation, a first number, or a file")
    add("--games", type=whole_number, metavar="N", help="play only the first N deals")
    add("--seed", type=int, default=0, metavar="S", help="for the agents' random numbers")
    add_rules(parser, tables=True)
    add_workers(parser)
    add(
        "--time-limit", type=float, default=TIME_LIMIT, metavar="SECONDS",
        help="for one call of an agent (default: %(default)g)",
    )  # fmt: skip
    add("--no-ceiling", action="store_true", help="do not find out which deals can be won")
    add(
        "--solver-budget", type=whole_number, default=SOLVER_BUDGET, metavar="N",
        help="positions to visit before a deal is left as unknown (default: %(default)s)",
    )  # fmt: skip
    add(
        "--losing-moves", type=whole_number, default=LOSING_MOVES, metavar="N",
        help="lost winnable games to analyse for each agent (default: %(default)s)",
    )  # fmt: skip
    add(
        "--resume", action=argparse.BooleanOptionalAction, default=True,
        help="go on from the finished games of a stopped evaluation (default: yes)",
    )  # fmt: skip
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    solo = able_to_play(rules_of(arguments))
    at_table = ["greedy", "tips", "careful", "ppo" if arguments.cooperative else "duel"]
    passed_on = ("games", "deals", "seed", "out", "workers", "ray", "time_limit", "solver_budget")
    result = evaluate(
        arguments.agents or (solo if rules_of(arguments).players == 1 else at_table),
        **{name: getattr(arguments, name) for name in passed_on},
        ceiling=not arguments.no_ceiling,
        losing_moves=arguments.losing_moves,
        resume=arguments.resume,
        allow_pickle=arguments.allow_pickle,
        progress=True,
        **rule_options(arguments),
    )
    print_summary(result.summary)
    print(printable(f"The report is {arguments.out / 'report.html'}"))
