"""Every move of the scoreboard's games, of which the package ships only a few.

    python benchmarks/scoreboard_moves.py check [--games N]
    python benchmarks/scoreboard_moves.py unpack LABEL --out FOLDER [--task TASKS] [--deals SET]

`check` replays the moves, and exits with 1 unless the shipped rows follow from them. `unpack`
writes one row as an ordinary result, whose `games.csv` has all its moves.

Each part of a row has a file in `scoreboard_data`, of the same name as its `.xz` file in the
package. That is a compressed numpy archive. Its array "moves N" has the moves of all the games of
the Nth run in one sequence, with `END_OF_GAME` after each game. A move is kept as its place among
the legal actions, which compresses well.
"""

import argparse
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import p13agents
from p13agents.core.game_records import GAME_RECORD, MAX_MOVES, deal_tables, replay
from p13agents.evaluation.compact_games import is_played
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Match, Origin, TaskGames
from p13agents.evaluation.result import Result
from p13agents.evaluation.storage import scoreboard
from p13agents.evaluation.storage.scoreboard import Part
from p13env import InputError, Rules
from p13env.toolkit.game import HELD_OUT, as_decks, rules_of_each_task

FOLDER = Path(__file__).parent / "scoreboard_data"
END_OF_GAME = 255


def decks_of(deals: Deals) -> np.ndarray:
    """Return the cards of each deal, of shape (deals, 52)."""
    return as_decks(deals.items, deals.start)


def pack_moves(records: np.ndarray, rules: Rules, decks: np.ndarray) -> np.ndarray:
    """Return every move as its place among the legal actions, with a marker after each game."""
    # These have the shape (games, most moves). A set of actions has a bit for each.
    _, legal_sets = replay(rules, decks, records)
    actions = records["actions"].astype(np.int64)
    lower_actions = (1 << actions) - 1
    places = np.bitwise_count(legal_sets & lower_actions)

    steps = records["steps"]
    places[np.arange(len(steps)), steps] = END_OF_GAME  # no game takes all MAX_MOVES
    is_kept = np.arange(MAX_MOVES) <= steps[:, None]
    return np.asarray(places[is_kept])


def unpack_moves(packed: np.ndarray, rules: Rules, decks: np.ndarray) -> np.ndarray:
    """Return the record of the game on each of `decks`, by replaying the first packed games."""
    game_ends = np.flatnonzero(packed == END_OF_GAME)[: len(decks)]
    packed = packed[: game_ends[-1]]

    places = np.zeros(len(decks), GAME_RECORD)
    places["steps"] = np.diff(game_ends, prepend=-1) - 1  # the entries between two ends
    places["actions"][is_played(places)] = packed[packed != END_OF_GAME]
    records, _ = replay(rules, decks, places, by_place=True)
    return records


def mean_return(records: np.ndarray, rules: Rules, decks: np.ndarray) -> float:
    """Play recorded games again, and return the mean of their summed rewards."""
    tables = deal_tables(rules, decks)
    total_reward = 0.0
    for move in range(records["steps"].max()):
        unfinished = np.flatnonzero(records["steps"] > move)
        rewards = tables.play(unfinished, records["actions"][unfinished, move])
        total_reward += float(rewards.sum())
    return total_reward / len(records)


def read_shipped(part: Part, games: int | None) -> Result:
    """Return the first games of a part, as the package has them."""
    return scoreboard.read_parts([part], rules_of_each_task({"task": part.task_ids}), games)


def with_every_move(part: Part, shipped: Result) -> list[TaskGames]:
    """Return the shipped games of a part, with the records that replaying all its moves gives."""
    arrays = scoreboard.read_arrays(part.path(FOLDER, ".xz"))
    tasks = []
    index = 0  # of the run, among all the part's
    for task in shipped.tasks:
        decks = decks_of(task.deals)
        matches = []
        for match in task.matches:
            records = unpack_moves(arrays[f"moves {index}"], task.rules, decks)
            matches.append(replace(match, records=records, games_with_moves=None))
            index += 1
        tasks.append(replace(task, matches=tuple(matches)))
    return tasks


def disagreements(games: int | None = None) -> Iterator[str]:
    """Describe each shipped run that does not follow from its moves, in its first `games` games."""
    for deal_set in HELD_OUT:
        for part in scoreboard.list_parts(deal_set):
            shipped = read_shipped(part, games)
            runs = iter(part.record["runs"])
            for task, replayed in zip(shipped.tasks, with_every_move(part, shipped), strict=True):
                has_all_games = len(task.deals) == part.record["games"]
                for match, replayed_match in zip(task.matches, replayed.matches, strict=True):
                    run = next(runs)
                    stored_return = run["mean_return"] if has_all_games else None
                    problem = _disagreement(task, match, replayed_match, stored_return)
                    if problem:
                        name = f"{deal_set}/{part.name}, {run['task']}, run {match.entrant.run}"
                        yield f"{name}: {problem}"


def _disagreement(
    task: TaskGames, shipped: Match, replayed: Match, stored_return: float | None
) -> str | None:
    """Describe the first thing in a shipped run that its moves contradict, if there is one."""
    is_unlike = shipped.games_unlike(replayed)
    if is_unlike.any():
        return f"game {is_unlike.argmax() + 1} does not end as the package says"

    decks = decks_of(task.deals)
    tables = deal_tables(task.rules, decks)
    tables.replay(replayed.records["steps"], replayed.records["actions"], by_place=False)
    if tables.games["legal"].any():
        return "a game stops before its end"

    for game, losing_move in shipped.findings.items():
        if losing_move and replayed.actions(game)[losing_move.move - 1] != losing_move.action:
            return f"the losing move of game {game + 1} was not played"

    if stored_return is not None:
        replayed_return = mean_return(replayed.records, task.rules, decks)
        if not math.isclose(stored_return, replayed_return, rel_tol=1e-6):
            return f"its mean return is {replayed_return}, and not {stored_return}"
    return None


def unpack_row(label: str, deal_set: str, task_names: str) -> Result:
    """Return a row's games on some tasks, with every move.

    Raises:
        InputError: If the row has no games of those tasks on those deals.
    """
    task_rules = rules_of_each_task({"task": task_names})
    tasks = []
    origins: list[Origin] = []
    for part in scoreboard.list_parts(deal_set):
        if part.label == label:
            shipped = read_shipped(part, games=None)
            tasks += [task for task in with_every_move(part, shipped) if task.rules in task_rules]
            origins += shipped.joined
    if not tasks:
        raise InputError(f"the scoreboard has no {deal_set} games of {label} on {task_names}")
    return replace(shipped, tasks=tuple(tasks), asked=len(tasks), joined=tuple(origins))


def main(arguments: Sequence[str]) -> None:
    """Run the command that the arguments name."""
    parser = argparse.ArgumentParser(description="Every move of the scoreboard's games.")
    commands = parser.add_subparsers(dest="command", required=True)
    check = commands.add_parser("check", help="check the shipped rows against their moves")
    check.add_argument("--games", type=int, help="check only each run's first so many games")
    unpack = commands.add_parser("unpack", help="write a row as a result, with every move")
    unpack.add_argument("label")
    unpack.add_argument("--out", required=True, help="the result's folder")
    unpack.add_argument("--task", default="all", help="one or several tasks (default: the suite)")
    unpack.add_argument("--deals", choices=HELD_OUT, default="test")
    options = parser.parse_args(arguments)

    if options.command == "check":
        if options.games is not None and options.games < 1:
            parser.error("--games must be 1 or more")
        problems = list(disagreements(options.games))
        if problems:
            sys.exit("\n".join(problems))
        print("The shipped rows follow from their moves.")
        return
    try:
        row = unpack_row(options.label, options.deals, options.task)
        p13agents.evaluate([row], out=options.out)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
