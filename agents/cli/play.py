"""Play in the terminal, alone or at a table against agents."""

import argparse

from p13agents.cli.flags import add_allow_pickle, add_deal, add_rules, deal_of, rules_of
from p13agents.cli.terminal_game import TerminalGame
from p13agents.loading import agent_for
from p13agents.loading.names import OURS
from p13env import InputError, State


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_deal(parser)
    parser.add_argument(
        "--against", nargs="+", default=[], metavar="AGENT",
        help="the other seats, in turn order (default with --players: tips)",
    )  # fmt: skip
    add_rules(parser, tables=True)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    rules = rules_of(arguments, fewest_players=len(arguments.against) + 1)
    names = arguments.against or [f"{OURS}tips"]
    if len(names) not in (1, rules.players - 1):
        raise InputError(
            f"name one opponent, or one for each of the {rules.players - 1} other seats"
        )
    names *= (rules.players - 1) // len(names)
    agents = [agent_for(name, rules, 0, arguments.allow_pickle) for name in names]
    title, deal = deal_of(arguments)
    TerminalGame(
        State(deal, **rules.as_dict()), title, [n.removeprefix(OURS) for n in names], agents
    ).run()
