"""Write an agent's games, or a stored result's, as a Minari data set."""

import argparse

from p13agents.cli.flags import add_allow_pickle, add_rules, add_workers, rule_options
from p13agents.datasets import export
from p13agents.support.console import printable
from p13agents.support.wording import whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `p13 export`."""
    parser.add_argument(
        "source", metavar="AGENT", help="an agent, as evaluate takes it; or a result's folder"
    )
    parser.add_argument(
        "dataset_id", metavar="ID", help="a new Minari id, such as pyramid13/careful-v0"
    )
    parser.add_argument(
        "--games", type=whole_number, metavar="N", help="the first N deals; from a number, 10,000"
    )
    parser.add_argument(
        "--deals", help="a first number, a file, test or validation (default: a result's, or 0)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="for the agent's random numbers"
    )
    parser.add_argument("--label", help="which agent of a result")
    parser.add_argument(
        "--winning-actions", action="store_true", help="add the actions that keep the win"
    )
    parser.add_argument(
        "--held-out", action="store_true", help="allow games on test and validation deals"
    )
    add_rules(parser)
    add_workers(parser)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the data set, and say how to load it."""
    folder = export(
        arguments.source,
        arguments.dataset_id,
        games=arguments.games,
        deals=arguments.deals,
        seed=arguments.seed,
        label=arguments.label,
        winning_actions=arguments.winning_actions,
        held_out=arguments.held_out,
        workers=arguments.workers,
        ray=arguments.ray,
        allow_pickle=arguments.allow_pickle,
        progress=True,
        **rule_options(arguments),
    )
    print(printable(f"The data set is {folder}: minari.load_dataset({arguments.dataset_id!r})"))
