"""`export`: from an agent, or a stored result, to a Minari data set.

An export is planned and played as an evaluation of one agent is. Its games are then turned into
episodes by `episodes.py`, and written by `minari_files.py`. Those two import Minari, which is
optional, so they are imported only when an export begins.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from p13agents.core.faults import Fault
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.planning.naming import is_stored
from p13agents.evaluation.planning.plan import Plan, make_plan
from p13agents.evaluation.records import Match, TaskGames
from p13agents.evaluation.running.matches import play_plan
from p13agents.evaluation.running.spending import open_spending
from p13agents.runner import Runner, open_runner
from p13agents.support.console import notice, progress_bar
from p13env import InputError
from p13env.toolkit.game import HELD_OUT, find_task, held_out_split_among, is_mid_game
from p13env.toolkit.support import short_repr

_DEALS_PER_CHUNK = 10_000  # that are checked against the held-out deals at a time


def export(
    source: Any,
    dataset_id: str,
    games: int | None = None,
    deals: Any = None,
    seed: int = 0,
    *,
    label: str | None = None,
    winning_actions: bool = False,
    held_out: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: bool = False,
    **rules: Any,
) -> Path:
    """Write one agent's solo games where `minari.load_dataset(dataset_id)` finds them.

    A game that the agent broke off is marked as truncated, or left out if it has no move. If the
    export fails or is stopped, no data set is left behind.

    Args:
        source: An agent, in any form that `evaluate` takes, which then plays the games. Or a
            stored result, whose games are taken as they are.
        dataset_id: A Minari id that is not in use, such as "pyramid13/careful-v0".
        games: Export only the first so many deals. From a first deal number, the default is 10,000.
        deals: "test", "validation", a first deal number, a file, or a list of deals or numbers.
            By default they are a stored result's own, or else those numbered from 0.
        seed: The seed of the agent's random numbers.
        label: Which agent to export, if a stored result holds several.
        winning_actions: Whether to add to each position the actions after which the game can still
            be won.
        held_out: Whether to allow test and validation deals. Asking for "test" or "validation" as
            `deals` allows them too.
        workers: The number of processes. By default there is one for each core, and with 0 all the
            work is done in this process.
        ray: The address of a Ray cluster to use instead, or "local" to start one.
        allow_pickle: Whether to load Stable-Baselines3 files that need their own code run.
        progress: Whether to show progress on the standard error.
        **rules: A `task`, or else `goal`, `hand_size` and `sight`.

    Returns:
        The data set's folder.

    Raises:
        InputError: If Minari is not installed, if the id is not valid or is taken, if the games
            are not one agent's solo games on one task, if they include held-out deals that were
            not allowed, or if the agent made no move at all.
    """
    try:
        from p13agents.datasets import episodes, minari_files
    except ImportError as error:
        raise InputError(f'export needs Minari: pip install "minari[hdf5]" ({error})') from None

    minari_files.check_is_new(dataset_id)
    if deals is None and not is_stored(source):
        deals = 0
    plan = make_plan([source], rules, deals, games, seed, allow_pickle)
    plan = _select_agent(plan, label)
    asked_for_held_out = isinstance(deals, str) and deals in HELD_OUT
    if not held_out and not asked_for_held_out:
        _refuse_held_out_deals(plan.deals, plan.tasks[0].rules.start)

    with (
        minari_files.new_dataset(dataset_id, plan) as write_episodes,
        open_runner(workers, ray) as runner,
    ):
        task_games = _play(plan, runner, progress)
        game_count = len(task_games.matches) * len(task_games.deals)
        _report_faults(task_games, game_count)

        solver_runner = runner if winning_actions else None
        with progress_bar("writing", game_count, progress) as bar:
            for batch in episodes.episode_batches(task_games, solver_runner):
                write_episodes(batch)
                bar.advance(len(batch))
    return minari_files.dataset_folder(dataset_id)


def _select_agent(plan: Plan, label: str | None) -> Plan:
    """Cut a plan down to the runs under one label, after checking that it is of one solo task."""
    if len(plan.tasks) > 1:
        names = ", ".join(find_task(task.rules.task).name for task in plan.tasks)
        raise InputError(f"a data set holds one task: choose among {names} with --task")
    (task,) = plan.tasks
    if task.rules.players > 1:
        raise InputError("a data set holds solo games, and these are a table's")

    # A group of seeds has several matches under one label.
    labels = list(dict.fromkeys(match.entrant.label for match in task.matches))
    advice = f"choose among {', '.join(labels)} with --label"
    if label is None:
        if len(labels) != 1:
            raise InputError(f"a data set holds one agent: {advice}")
        (label,) = labels
    if label not in labels:
        raise InputError(f"there is no {short_repr(label)}: {advice}")
    matches = tuple(match for match in task.matches if match.entrant.label == label)
    if any(isinstance(match, Match) and not match.has_moves().all() for match in matches):
        raise InputError(
            f"{label} is a row of the scoreboard, which has the moves of only a few games: export "
            "the agent itself, or the result that `python benchmarks/scoreboard_moves.py unpack` "
            "writes in a clone of the repository"
        )
    return replace(plan, tasks=(replace(task, matches=matches),))


def _refuse_held_out_deals(deals: Deals, start: str | None) -> None:
    """Raise an InputError if any deal is a test or a validation deal.

    Deals are compared by their ranks, so that a file of deals cannot bring one in unnoticed.
    """
    # On a task that starts in mid-game, a number is held out if the full deal of that number is.
    full_deals = replace(deals, start=None if is_mid_game(start) else start)
    for _, decks in full_deals.chunks(_DEALS_PER_CHUNK):
        split = held_out_split_among(decks, start)
        if split is not None:
            raise InputError(
                f"these games include {split} deals, and what learns from them cannot be scored "
                "fairly: play other deals, as with --deals 0, or allow these with --held-out"
            )


def _play(plan: Plan, runner: Runner, progress: bool) -> TaskGames:
    """Return the games of a plan's one task. Those of a stored result are not played again."""
    with open_spending(plan) as spending:
        (task_games,) = play_plan(plan, runner, "auto", spending, progress)
    return task_games


def _report_faults(task_games: TaskGames, game_count: int) -> None:
    """Tell the user of the games that the agent broke off, and refuse if it made no move at all."""
    faults: list[Fault] = []
    for match in task_games.matches:
        faults += match.faults.values()
    if not faults:
        return

    first_fault = faults[0]
    description = first_fault.private or first_fault.reason  # a stored fault has only its reason
    label = task_games.matches[0].entrant.label
    cause = f"{label} {description.splitlines()[0]}"

    has_any_move = any(match.records["steps"].any() for match in task_games.matches)
    if not has_any_move:
        raise InputError(f"there is no move to export: {cause}")
    notice(
        f"{len(faults):,} of {game_count:,} games were broken off, the first because {cause}. "
        "They are marked as truncated, or left out if they have no move"
    )
