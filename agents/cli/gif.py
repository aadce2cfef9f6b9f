"""Write an agent's game on a deal as a GIF."""

import argparse
from pathlib import Path

from p13agents.cli.flags import add_allow_pickle, add_deal, add_rules, deal_of, rules_of
from p13agents.core.agent import Agent
from p13agents.core.play import play
from p13agents.loading import agent_for
from p13agents.loading.names import BUILT_IN_PREFIX
from p13agents.support.console import printable
from p13agents.support.storage import atomic_write_together, write_bytes
from p13env import Deal, InputError, Rules, State
from p13env.toolkit.game import as_decks, replay_states, scene_of
from p13env.toolkit.gif import as_gif

_DEFAULT_AGENT = f"{BUILT_IN_PREFIX}search"  # the prefix names the built-in agent, and never a file
_MIN_SECONDS_PER_MOVE = 0.02
_MAX_SECONDS_PER_MOVE = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `p13 gif`."""
    parser.add_argument(
        "agents", nargs="*", metavar="AGENT", help="one agent, or one a seat (default: search)"
    )
    add_deal(parser)
    parser.add_argument(
        "--out", type=Path, default=Path("game.gif"), help="the file to write (default: game.gif)"
    )
    parser.add_argument(
        "--seconds", type=float, default=0.7, help="for each move (default: %(default)s)"
    )
    add_rules(parser, tables=True)
    add_allow_pickle(parser)


def run(arguments: argparse.Namespace) -> None:
    """Play one game, write it as a GIF, and say how it ended."""
    names = arguments.agents or [_DEFAULT_AGENT]
    rules = rules_of(arguments, named_seats=len(names))
    if len(names) == 1:
        names = names * rules.players  # that agent plays every seat
    if len(names) != rules.players:
        raise InputError(f"name one agent, or one for each of the {rules.players} seats")
    if not _MIN_SECONDS_PER_MOVE <= arguments.seconds <= _MAX_SECONDS_PER_MOVE:
        raise InputError(
            f"--seconds must be from {_MIN_SECONDS_PER_MOVE} to {_MAX_SECONDS_PER_MOVE}"
        )
    path: Path = arguments.out
    if path.suffix.lower() != ".gif":
        raise InputError(f"--out must end in .gif, and {path} does not")

    agents = [agent_for(name, rules, seed=0, allow_pickle=arguments.allow_pickle) for name in names]
    title, deal = deal_of(arguments)
    actions = _play_game(agents, names, rules, deal)
    positions = replay_states(State(deal, **rules.as_dict()), actions)
    scenes = [scene_of(position) for position in positions]

    path.parent.mkdir(parents=True, exist_ok=True)
    # Written this way, a file that already has the name is moved aside and not replaced.
    with atomic_write_together(path.parent, [path.name]) as staging:
        write_bytes(staging / path.name, as_gif(scenes, arguments.seconds))

    outcome = scenes[-1].outcome.lower()
    print(printable(f"{path}: {title}, {outcome} after {len(actions)} moves"))


def _play_game(agents: list[Agent], names: list[str], rules: Rules, deal: Deal | int) -> list[int]:
    """Return the actions of one game, or raise an InputError that names an agent that fails."""
    played = play(agents, rules, as_decks([deal], rules.start))
    if played.faults:
        fault = played.faults[0]
        first_line = fault.private.splitlines()[0]
        raise InputError(f"{names[fault.seat]} {first_line}")
    (record,) = played.records
    return list(record["actions"][: record["steps"]].tolist())
