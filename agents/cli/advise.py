"""Rank the moves of a position that you have typed, each with a chance to win after it."""

import argparse
import json
from typing import TypedDict

from p13agents.cli.flags import add_allow_pickle, add_rules, rules_of
from p13agents.core.asking import Player
from p13agents.loading import agent_for
from p13agents.playing.advice import SAMPLES, Advice, describe_action, rank_moves
from p13agents.support.console import printable
from p13agents.support.wording import chance_in_words, whole_number
from p13env import State
from p13env.toolkit.envs import draw_text
from p13env.toolkit.game import scene_of
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, open_text

# What is printed under the moves, by the agent whose chances they show.
_EXPLANATIONS = {
    "quick": (
        'A chance is that of the agent "quick" playing on from that move, over {samples:,}\n'
        'shuffled stocks. A better player wins more often. "lost" is proved.'
    ),
    "fair": (
        "These chances are exact: those of the best play that does not know the\nstock's order."
    ),
    "solver": 'The stock is known, so both are proved: 100% is the chance of the agent "solver".',
}


class _AgentChoice(TypedDict):
    """The move that an agent named by --agent would play, as its action and in words."""

    agent: str
    action: int
    move: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `p13 advise`."""
    parser.add_argument("file", metavar="FILE", help="one position (- for standard input)")
    parser.add_argument(
        "--agent", action="append", default=[], help="also show what this agent would play"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--samples",
        type=whole_number,
        default=SAMPLES,
        metavar="N",
        help="orders of the stock to try, if no exact chance is in reach (default: %(default)s)",
    )
    add_rules(parser)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    """Read the position, and print its ranked moves and the named agents' choices."""
    rules = rules_of(arguments)
    with open_text(arguments.file, MAX_SMALL_FILE_BYTES) as text:
        state = State.parse(text, **rules.as_dict())

    choices = []
    for name in arguments.agent:
        agent = agent_for(name, rules, seed=0, allow_pickle=arguments.allow_pickle)
        action = Player(agent, name).move(state)
        choices.append(_AgentChoice(agent=name, action=action, move=describe_action(state, action)))

    advice = rank_moves(state, arguments.samples)
    if arguments.json:
        _print_json(advice, arguments.samples, choices)
    else:
        _print_text(state, advice, arguments.samples, choices)


def _print_json(advice: Advice, samples: int, choices: list[_AgentChoice]) -> None:
    """Print the advice as one line of JSON."""
    output = {
        "moves": advice.moves,
        "samples": samples,
        "chance_of": advice.chance_of,
        "agents": choices,
    }
    print(json.dumps(output))


def _print_text(state: State, advice: Advice, samples: int, choices: list[_AgentChoice]) -> None:
    """Draw the position, and print the advice under it."""
    print(draw_text(scene_of(state), suits=False))  # the real cards' suits may not have been typed

    # An estimate is too rough for a decimal, and the solver's chances need none.
    decimals = 1 if advice.chance_of == "fair" else 0
    for move in advice.moves:
        chance = "lost" if move["provably_lost"] else chance_in_words(move["win_chance"], decimals)
        print(f"{chance:>6}  {move['move']}")

    print()
    print(_EXPLANATIONS[advice.chance_of].format(samples=samples))
    for choice in choices:
        print(printable(f"{choice['agent']} would play: {choice['move']}"))
