"""Write an agent's game on a deal as a GIF."""

import argparse
from pathlib import Path

from p13agents.cli.flags import add_allow_pickle, add_deal, add_rules, deal_of, rules_of
from p13agents.core.play import play
from p13agents.loading import agent_for
from p13agents.loading.names import OURS
from p13agents.support.console import printable
from p13agents.support.storage import atomic_write_together, write_bytes
from p13env import InputError, State
from p13env.toolkit.game import as_decks, positions_of, scene_of
from p13env.toolkit.gif import as_gif


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="*", metavar="AGENT", help="one agent, or one a seat (default: search)")
    add_deal(parser)
    add("--out", type=Path, default=Path("game.gif"), help="the file to write (default: game.gif)")
    add("--seconds", type=float, default=0.7, help="for each move (default: %(default)s)")
    add_rules(parser, tables=True)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    names = arguments.agents or [f"{OURS}search"]
    rules = rules_of(arguments, fewest_players=len(names))
    if len(names) not in (1, rules.players):
        raise InputError(f"name one agent, or one for each of the {rules.players} seats")
    if not 0.02 <= arguments.seconds <= 60:
        raise InputError("--seconds must be from 0.02 to 60")
    if arguments.out.suffix.lower() != ".gif":
        raise InputError(f"--out must end in .gif, and {arguments.out} does not")
    names *= rules.players // len(names)
    agents = [agent_for(name, rules, 0, arguments.allow_pickle) for name in names]
    title, deal = deal_of(arguments)
    played = play(agents, rules, as_decks([deal], rules.start))
    for fault in played.faults:
        raise InputError(f"{names[fault.seat]} {fault.private.splitlines()[0]}")
    (game,), out = played.records, arguments.out
    states = positions_of(State(deal, **rules.as_dict()), game["actions"][: game["steps"]].tolist())
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write_together(out.parent, [out.name]) as staging:
        write_bytes(staging / out.name, as_gif(list(map(scene_of, states)), arguments.seconds))
    outcome = scene_of(states[-1]).outcome.lower()
    print(printable(f"{arguments.out}: {title}, {outcome} after {len(states) - 1} moves"))
