"""Write an agent's games, or a stored result's, as a Minari data set."""

import argparse

from p13agents.cli.flags import add_allow_pickle, add_rules, add_workers, rule_options, whole_number
from p13agents.datasets import export
from p13agents.support.console import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="AGENT", help="an agent, as evaluate takes it; or a result's folder")
    add("dataset_id", metavar="ID", help="a new Minari id, such as pyramid13/careful-v0")
    add("--games", type=whole_number, metavar="N", help="the first N deals; from a number, 10,000")
    add("--deals", help="a first number, a file, test or validation (default: a result's, or 0)")
    add("--seed", type=int, default=0, metavar="S", help="for the agent's random numbers")
    add("--label", help="which agent of a result")
    add("--winning-actions", action="store_true", help="add the actions that keep the win")
    add("--held-out", action="store_true", help="allow games on test and validation deals")
    add_rules(parser)
    add_workers(parser)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    passed_on = ("games", "deals", "seed", "label", "winning_actions", "held_out", "workers", "ray")
    folder = export(
        arguments.source,
        arguments.dataset_id,
        **{name: getattr(arguments, name) for name in passed_on},
        allow_pickle=arguments.allow_pickle,
        progress=True,
        **rule_options(arguments),
    )
    print(printable(f"The data set is {folder}: minari.load_dataset({arguments.dataset_id!r})"))
