"""Write an agent's game on a deal as a GIF."""

import argparse
from pathlib import Path

from p13env import InputError, State
from p13env.game.state import scene_of
from p13env.render.animation import as_gif

from ..playing.one_game import choose_deal, play_out
from ..support.console import printable
from ..support.storage import write_bytes
from .flags import add_allow_pickle, add_deal, add_rules, rules_of
from .named_agent import agent_named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="*", metavar="AGENT", help="one agent, or one a seat (default: search)")
    add_deal(parser)
    add("--out", type=Path, default=Path("game.gif"), help="the file to write (default: game.gif)")
    add("--seconds", type=float, default=0.7, help="for each move (default: %(default)s)")
    add_rules(parser, tables=True)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    names = arguments.agents or ["search"]
    rules = rules_of(arguments, fewest_players=len(names))
    if len(names) not in (1, rules.players):
        raise InputError(f"name one agent, or one for each of the {rules.players} seats")
    if not 0.02 <= arguments.seconds <= 60:
        raise InputError("--seconds must be from 0.02 to 60")
    if arguments.out.suffix.lower() != ".gif":
        raise InputError(f"--out must end in .gif, and {arguments.out} does not")
    names *= rules.players // len(names)
    agents = [agent_named(name, rules, arguments) for name in names]
    title, deal = choose_deal(arguments.deal)
    states = play_out(State(deal, **rules.as_dict()), agents, names)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(arguments.out, as_gif(list(map(scene_of, states)), arguments.seconds))
    outcome = scene_of(states[-1]).outcome.lower()
    print(printable(f"{arguments.out}: {title}, {outcome} after {len(states) - 1} moves"))
