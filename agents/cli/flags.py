"""Flags that several commands share."""

import argparse
import re
from typing import Any

from p13env.plain.variant import GOALS


def whole_number(text: str) -> int:
    """Also as 1,000,000 or 1e6."""
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    if re.fullmatch(r"[\d.]+[eE]\d{1,2}", text) and float(text).is_integer():
        return int(float(text))
    return int(text)


whole_number.__name__ = "whole number"  # argparse names it in its errors


def add_rules(parser: argparse.ArgumentParser, tables: bool = False) -> None:
    group = parser.add_argument_group("rules")
    group.add_argument("--goal", choices=GOALS, default="standard", help="what wins a game")
    group.add_argument("--hand-size", type=int, default=5, metavar="N", help="1 to 10 (default: 5)")
    if tables:
        group.add_argument("--players", type=int, default=1, metavar="N", help="1 to 4")
        group.add_argument("--cooperative", action="store_true", help="all win together")


def rules_of(arguments: argparse.Namespace, fewest_players: int = 1) -> dict[str, Any]:
    """Naming an agent for each seat stands in for --players."""
    if fewest_players > 1 and arguments.players == 1:
        arguments.players = fewest_players
    names = ("goal", "hand_size", "players", "cooperative")
    return {name: value for name, value in vars(arguments).items() if name in names}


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
