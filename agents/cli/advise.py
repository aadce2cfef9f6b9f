"""Rank the moves of a position that you have typed, each with a chance to win after it."""

import argparse
import json

from p13agents.cli.advice import SAMPLES, describe_action, rank_moves
from p13agents.cli.flags import add_allow_pickle, add_rules, rules_of, whole_number
from p13agents.core.play import Player
from p13agents.loading import agent_for
from p13agents.support.console import printable
from p13agents.support.wording import chance_in_words
from p13env import State
from p13env.toolkit.envs import draw_text
from p13env.toolkit.game import scene_of
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, prefix_errors, read_text

_WHOSE_CHANCE = {
    "quick": '\nA chance is that of the agent "quick" playing on from that move, over {samples:,}\n'
    'shuffled stocks. A better player wins more often. "lost" is proved.',
    "fair": "\nThese chances are exact: those of the best play that does not know the\n"
    "stock's order.",
    "solver": '\nThe stock is known, so both are proved: 100% is the chance of the agent "solver".',
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="one position (- for standard input)")
    add("--agent", action="append", default=[], help="also show what this agent would play")
    add("--json", action="store_true", help="print one JSON object")
    add(
        "--samples", type=whole_number, default=SAMPLES, metavar="N",
        help="orders of the stock to try, if no exact chance is in reach (default: %(default)s)",
    )  # fmt: skip
    add_rules(parser)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    rules = rules_of(arguments)
    text = read_text(arguments.file, MAX_SMALL_FILE_BYTES)
    with prefix_errors(arguments.file):
        state = State.parse(text, **rules.as_dict())
    choices = []
    for name in arguments.agent:
        action = Player(agent_for(name, rules, 0, arguments.allow_pickle), name).move(state)
        choices.append({"agent": name, "action": action, "move": describe_action(state, action)})
    moves, chance_of = rank_moves(state, arguments.samples)
    if arguments.json:
        method = {"samples": arguments.samples, "chance_of": chance_of}
        print(json.dumps({"moves": moves, **method, "agents": choices}))
        return
    print(draw_text(scene_of(state), suits=False))  # the real cards' suits may not have been typed
    decimals = int(chance_of == "fair")
    for move in moves:
        chance = "lost" if move["provably_lost"] else chance_in_words(move["win_chance"], decimals)
        print(f"{chance:>6}  {move['move']}")
    print(_WHOSE_CHANCE[chance_of].format(samples=arguments.samples))
    for choice in choices:
        print(printable(f"{choice['agent']} would play: {choice['move']}"))
