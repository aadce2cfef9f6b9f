"""Play in the terminal, alone or at a table against agents, or alone in the browser."""

import argparse
import functools
import threading
import webbrowser
from pathlib import Path

from p13agents.cli.flags import (
    add_allow_pickle,
    add_deal,
    add_rules,
    deal_of,
    rule_options,
    rules_of,
)
from p13agents.cli.terminal_game import TerminalGame
from p13agents.loading import agent_for
from p13agents.loading.names import BUILT_IN_PREFIX
from p13agents.playing.session import Opponent, Session
from p13agents.support.console import command_line, printable
from p13agents.support.wording import whole_number
from p13env import InputError, Rules, State
from p13env.toolkit.support import check_integer

_DEFAULT_OPPONENT = f"{BUILT_IN_PREFIX}tips"  # with the prefix, it never names a file
_HIGHEST_PORT = 65535


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `p13 play`."""
    add_deal(parser)
    parser.add_argument(
        "--against",
        nargs="+",
        metavar="AGENT",
        help="the other seats, in turn order (default with --players: tips)",
    )
    add_rules(parser, tables=True)
    add_allow_pickle(parser)

    web = parser.add_argument_group("in the browser")
    web.add_argument("--web", action="store_true", help="serve a solo game on this machine")
    web.add_argument("--port", type=int, metavar="N", help="(default: 1313, or else a free one)")
    web.add_argument(
        "--no-browser", action="store_const", const=True, help="only print the page's address"
    )
    web.add_argument(
        "--agent",
        nargs="+",
        action="extend",
        help="agents to watch and to compare with, beside the built-in ones",
    )
    web.add_argument(
        "--record",
        type=Path,
        metavar="FOLDER",
        help="record one person's test, with no hints and no undo, or go on with it",
    )
    web.add_argument(
        "--games", type=whole_number, metavar="N", help="the test's length (default: 20)"
    )


def run(arguments: argparse.Namespace) -> None:
    """Run the game until the person leaves."""
    if not arguments.web:
        web_flags = ("port", "no_browser", "agent", "record", "games")
        _refuse_flags(arguments, web_flags, "is for the game in the browser: add --web")
        _play_in_terminal(arguments)
    elif arguments.record is None:
        _refuse_flags(arguments, ("games",), "is for a recorded test: add --record FOLDER")
        _serve_free_play(arguments, _check_web_flags(arguments))
    else:
        reason = "does not go with --record, which plays the test deals unaided: leave it out"
        _refuse_flags(arguments, ("deal", "agent"), reason)
        _serve_test(arguments, _check_web_flags(arguments))


def _refuse_flags(arguments: argparse.Namespace, names: tuple[str, ...], reason: str) -> None:
    """Raise an `InputError` if any of these flags was given."""
    for name in names:
        if getattr(arguments, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} {reason}")


def _play_in_terminal(arguments: argparse.Namespace) -> None:
    """Seat the opponents, deal, and play."""
    names = arguments.against or []
    # Without --players, the table has a seat for the person and one for each named opponent.
    rules = rules_of(arguments, named_seats=1 + len(names))
    other_seats = rules.players - 1
    names = names or [_DEFAULT_OPPONENT]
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


def _check_web_flags(arguments: argparse.Namespace) -> Rules:
    """Check the flags that both kinds of server take, and return the rules."""
    if arguments.port is not None:
        check_integer("--port", arguments.port, 0, _HIGHEST_PORT)
    rules = rules_of(arguments)
    if arguments.against or rules.players > 1:
        raise InputError(
            "the browser has solo games only: leave out --web to play at a table, "
            "or name agents to watch with --agent"
        )
    return rules


def _serve_free_play(arguments: argparse.Namespace, rules: Rules) -> None:
    """Serve any task and deal, with the coach and the agents."""
    # Only the browser needs the web framework.
    from p13agents.web.api import FreePlayApi
    from p13agents.web.games import FreePlay
    from p13agents.web.server import serve
    from p13agents.web.watching import Agents

    games = FreePlay(rules, deal_of(arguments).deal)
    agents = Agents(arguments.agent or [], rules, arguments.allow_pickle)
    serve(FreePlayApi(games, agents), arguments.port, functools.partial(_announce, arguments))


def _serve_test(arguments: argparse.Namespace, rules: Rules) -> None:
    """Serve a recorded test, and say at the end how far it has come."""
    from p13agents.web.api import RecordedTestApi
    from p13agents.web.recording import open_test
    from p13agents.web.server import serve

    folder = arguments.record
    has_rule_flags = any(value is not None for value in rule_options(arguments).values())
    asked_rules = rules if has_rule_flags else None
    with open_test(folder, asked_rules, arguments.games, arguments.command_line) as test:
        games = len(test.deals)
        print(printable(f"Recording into {folder}: {len(test.outcomes)} of {games} games played."))
        serve(RecordedTestApi(test), arguments.port, functools.partial(_announce, arguments))

    finished = len(test.outcomes)
    print(f"\n{finished} of {games} games played, and {sum(test.outcomes)} won.")
    if finished < games:
        print("The same command goes on from here.")
    if finished:
        command = command_line(["p13", "evaluate", folder, "careful", "search"])
        print(printable(f"For a report beside two agents: {command}"))


def _announce(arguments: argparse.Namespace, address: str) -> None:
    """Print the page's address, and open it."""
    print(f"Pyramid13 is at {address} (Ctrl-C stops it)", flush=True)
    if not arguments.no_browser:
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
