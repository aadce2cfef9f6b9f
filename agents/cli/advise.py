"""Rank the moves of a position that you have typed, each with an estimated chance to win."""

import argparse
import json

from p13env import State
from p13env.game.state import scene_of
from p13env.render.text import draw_text
from p13env.support.errors import errors_at
from p13env.support.files import read_text
from p13env.support.limits import MAX_SMALL_FILE_BYTES

from ..playing.loading import resolve
from ..playing.one_game import ask
from ..support.console import printable
from .advice import SAMPLES, describe_action, rank_moves
from .flags import add_allow_pickle, add_rules, rules_of, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="one position (- for standard input)")
    add("--agent", action="append", default=[], help="also show what this agent would play")
    add("--json", action="store_true", help="print one JSON object")
    add(
        "--samples", type=whole_number, default=SAMPLES, metavar="N",
        help="orders of the stock to try (default: %(default)s)",
    )  # fmt: skip
    add_rules(parser)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    rules = rules_of(arguments)
    text = read_text(arguments.file, MAX_SMALL_FILE_BYTES)
    with errors_at(arguments.file):
        state = State.parse(text, **rules.as_dict())
    choices = []
    for name in arguments.agent:
        action = ask(resolve(name, rules, allow_pickle=arguments.allow_pickle).agent, name, state)
        choices.append({"agent": name, "action": action, "move": describe_action(state, action)})
    moves = rank_moves(state, arguments.samples)
    if arguments.json:
        print(json.dumps({"moves": moves, "samples": arguments.samples, "agents": choices}))
        return
    print(draw_text(scene_of(state), suits=False))  # the real cards' suits may not have been typed
    for move in moves:
        chance = "lost" if move["provably_lost"] else f"{move['win_chance']:.0%}"
        print(f"{chance:>5}  {move['move']}")
    print(
        f"\nA chance is an estimate from quick play on {arguments.samples:,} shuffled stocks. "
        '"lost" is proved.'
    )
    for choice in choices:
        print(printable(f"{choice['agent']} would play: {choice['move']}"))
