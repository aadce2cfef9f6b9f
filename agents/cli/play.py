"""Play in the terminal, alone or at a table against agents."""

import argparse

from p13agents.cli.flags import add_allow_pickle, add_deal, add_rules, deal_of, rules_of
from p13agents.cli.terminal_game import TerminalGame
from p13agents.loading import agent_for
from p13agents.loading.names import BUILT_IN_PREFIX
from p13agents.playing.session import Opponent, Session
from p13env import InputError, State

_DEFAULT_OPPONENT = (
    f"{BUILT_IN_PREFIX}tips"  # the prefix names the built-in agent, and never a file
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `p13 play`."""
    add_deal(parser)
    parser.add_argument(
        "--against",
        nargs="+",
        default=[],
        metavar="AGENT",
        help="the other seats, in turn order (default with --players: tips)",
    )
    add_rules(parser, tables=True)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    """Seat the opponents, deal, and run the game until the person leaves."""
    # Without --players, the table has a seat for the person and one for each named opponent.
    rules = rules_of(arguments, named_seats=1 + len(arguments.against))
    other_seats = rules.players - 1
    names = arguments.against or [_DEFAULT_OPPONENT]
    if len(names) == 1:
        names = names * other_seats  # that agent plays every other seat; a solo game has none
    if len(names) != other_seats:
        raise InputError(f"name one opponent, or one for each of the {other_seats} other seats")

    opponents = []  # they share a seed, but each seat has its own stream of random numbers
    for name in names:
        agent = agent_for(name, rules, seed=0, allow_pickle=arguments.allow_pickle)
        opponents.append(Opponent(name=name.removeprefix(BUILT_IN_PREFIX), agent=agent))

    title, deal = deal_of(arguments)
    start = State(deal, **rules.as_dict())
    TerminalGame(Session(start, opponents), title).run()
