"""The flags that several subcommands share.

Each `add_...` function declares some flags on a parser. The other functions read what was parsed.
"""

import argparse
import os
import secrets
from typing import Any, NamedTuple

from p13agents.support.paths import path_exists
from p13env import Deal, InputError, Rules
from p13env.toolkit.game import (
    EVERY_TASK,
    GOALS,
    OPTIONS,
    SIGHTS,
    deck_shape,
    read_deals,
    rules_from,
)

_RANDOM_DEAL_NUMBERS = 1_000_000  # a random deal's number is below this, so it is easy to type
_MAX_DEAL_NUMBER_DIGITS = 39  # a longer row of digits is not taken for a number


class ChosenDeal(NamedTuple):
    """What `--deal` asks for.

    Attributes:
        title: What messages call the deal, such as "deal 7".
        deal: The deal, or its number.
    """

    title: str
    deal: Deal | int


def add_rules(parser: argparse.ArgumentParser, tables: bool = False, several: bool = False) -> None:
    """Add --task, and the flags for the separate rules.

    None of them has a default in the parser. So a flag that contradicts --task can be told from
    one that was left out.

    Args:
        parser: The subcommand's parser.
        tables: Whether it takes games of several players.
        several: Whether it takes several tasks at once.
    """
    task_help = ", ".join(task.name for task in EVERY_TASK)
    if several:
        task_help += "; several with commas; all, for the suite; or ladder"

    group = parser.add_argument_group("rules")
    group.add_argument("--task", help=task_help)
    group.add_argument("--goal", choices=GOALS, help="what wins a game (default: standard)")
    group.add_argument("--hand-size", type=int, metavar="N", help="1 to 10 (default: 5)")
    group.add_argument("--sight", choices=SIGHTS, help="what a player is shown (default: standard)")
    if tables:
        group.add_argument("--players", type=int, metavar="N", help="1 to 4")
        group.add_argument(
            "--cooperative", action="store_const", const=True, help="all win together"
        )


def rule_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the flags of `add_rules` as keywords. One that was left out is None."""
    names = (*OPTIONS, "task")
    return {name: value for name, value in vars(arguments).items() if name in names}


def rules_of(arguments: argparse.Namespace, named_seats: int = 1) -> Rules:
    """Return the rules that the flags of `add_rules` ask for.

    Args:
        arguments: The parsed flags.
        named_seats: The number of seats that the command line has named a player for. Naming
            several stands in for --players.
    """
    options = rule_options(arguments)
    if named_seats > 1 and options["players"] in (None, 1):
        options["players"] = named_seats
    return rules_from(options)


def add_workers(parser: argparse.ArgumentParser) -> None:
    """Add --workers and --ray, of which only one may be given."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: all cores; 0: this one alone)"
    )
    group.add_argument("--ray", metavar="ADDRESS", help='a Ray cluster, or "local" to start one')


def add_allow_pickle(parser: argparse.ArgumentParser) -> None:
    """Add --allow-pickle."""
    parser.add_argument(
        "--allow-pickle",
        action="store_true",
        help="run the code that is stored in an SB3 file, or in a run of a user's own network",
    )


def add_deal(parser: argparse.ArgumentParser) -> None:
    """Add --deal."""
    parser.add_argument("--deal", help="a deal's number, file or text (default: a random one)")


def deal_of(arguments: argparse.Namespace) -> ChosenDeal:
    """Return the deal that --deal gives by its number, by its file, or as the cards themselves.

    Raises:
        InputError: If the text is none of these, or could be both a number and a file.
    """
    text = arguments.deal
    if text is None:
        return _numbered_deal(secrets.randbelow(_RANDOM_DEAL_NUMBERS))

    if text.isdecimal():
        if os.path.isfile(text):  # noqa: PTH113 (Path.is_file raises on an over-long name)
            raise InputError(f"{text} names both a deal and a file: write ./{text}, or rename it")
        if len(text) <= _MAX_DEAL_NUMBER_DIGITS:
            return _numbered_deal(int(text))

    if path_exists(text):
        deals = read_deals(text)
        if len(deals) > 1:
            return ChosenDeal(f"the first of your {len(deals)} deals", deals[0])
        return ChosenDeal("your deal", deals[0])

    deck_size = deck_shape(rules_from({"task": arguments.task}).start).size
    is_too_short_for_a_deck = len(text) < deck_size
    if is_too_short_for_a_deck:
        raise InputError(
            f"--deal takes a number from 0 up, a file or {deck_size} cards, and {text!r} is none"
        )
    return ChosenDeal("your deal", Deal.parse(text))


def _numbered_deal(number: int) -> ChosenDeal:
    """Return the deal with this number."""
    return ChosenDeal(f"deal {number}", number)
