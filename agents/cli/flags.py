"""Flags that several commands share."""

import argparse
import os
import secrets
from typing import Any

from p13agents.support.paths import path_exists
from p13agents.support.wording import whole_number as whole_number
from p13env import Deal, InputError, Rules
from p13env.toolkit.game import EVERY_TASK, GOALS, OPTIONS, SIGHTS, read_deals, rules_from


def add_rules(parser: argparse.ArgumentParser, tables: bool = False, several: bool = False) -> None:
    """A flag that is left out is None, so that one that contradicts --task can be told."""
    group = parser.add_argument_group("rules")
    names = ", ".join(task.name for task in EVERY_TASK)
    group.add_argument("--task", help=names + "; several with commas; or all" * several)
    group.add_argument("--goal", choices=GOALS, help="what wins a game (default: standard)")
    group.add_argument("--hand-size", type=int, metavar="N", help="1 to 10 (default: 5)")
    group.add_argument("--sight", choices=SIGHTS, help="what a player is shown (default: standard)")
    if tables:
        group.add_argument("--players", type=int, metavar="N", help="1 to 4")
        group.add_argument(
            "--cooperative", action="store_const", const=True, help="all win together"
        )


def rule_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in (*OPTIONS, "task")}


def rules_of(arguments: argparse.Namespace, fewest_players: int = 1) -> Rules:
    """Naming an agent for each seat stands in for --players."""
    if fewest_players > 1 and arguments.players in (None, 1):
        arguments.players = fewest_players
    return rules_from(rule_options(arguments))


def add_workers(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: all cores; 0: this one alone)"
    )
    group.add_argument("--ray", metavar="ADDRESS", help='a Ray cluster, or "local" to start one')


def add_allow_pickle(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-pickle", action="store_true", help="load SB3 files that need their own code run"
    )


def add_deal(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--deal", help="a deal's number, file or text (default: a random one)")


def deal_of(arguments: argparse.Namespace) -> tuple[str, Deal | int]:
    """A title and a deal, from a number, a file or the cards themselves."""
    if (text := arguments.deal) is None:
        text = str(secrets.randbelow(1_000_000))
    elif text.isdecimal() and os.path.isfile(text):  # noqa: PTH113
        raise InputError(f"{text} names both a deal and a file: write ./{text}, or rename it")
    if text.isdecimal() and len(text) < 40:
        return f"deal {int(text)}", int(text)
    if path_exists(text):
        deal, *others = read_deals(text)
        return f"the first of your {1 + len(others)} deals" if others else "your deal", deal
    if len(text) < 52:
        raise InputError(
            f"--deal takes a number from 0 up, a file or 52 cards, and {text!r} is none"
        )
    return "your deal", Deal.parse(text)
