"""`export`: from an agent or a stored result to a Minari data set."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from p13agents.evaluation.deals import Deals
from p13agents.evaluation.planning.naming import is_stored
from p13agents.evaluation.planning.plan import Plan, make_plan
from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.running.matches import TIME_LIMIT, play_plan
from p13agents.evaluation.running.spending import open_spending
from p13agents.runner import open_runner
from p13agents.support.console import notice, progress_bar
from p13env import InputError
from p13env.toolkit.game import HELD_OUT, as_decks, find_task
from p13env.toolkit.support import short_repr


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

    Returns the data set's folder. What is not listed here is as for `evaluate`.

    Args:
        source: an agent, which plays now; or a stored result, whose games are taken as they are.
        dataset_id: such as "pyramid13/careful-v0". It must be new.
        deals: by default a stored result's own, or else those numbered from 0.
        label: which of a stored result's agents.
        winning_actions: add to each position the actions after which it can still be won.
        held_out: allow test and validation deals. So does asking for "test" or "validation".
    """
    try:
        from p13agents.datasets import episodes, minari_files
    except ImportError as error:
        raise InputError(f'export needs Minari: pip install "minari[hdf5]" ({error})') from None

    minari_files.check_is_new(dataset_id)
    deals = 0 if deals is None and not is_stored(source) else deals
    plan = _one_agent(make_plan([source], rules, deals, games, seed, allow_pickle), label)
    if not (held_out or (isinstance(deals, str) and deals in HELD_OUT)):
        _refuse_held_out(replace(plan.deals, start=None))

    with minari_files.new_dataset(dataset_id, plan) as write, open_runner(workers, ray) as runner:
        with open_spending(plan) as bill:
            (task,) = play_plan(plan, runner, None if workers == 0 else TIME_LIMIT, bill, progress)
        count = len(task.matches) * len(task.deals)
        _report_faults(task, count)
        with progress_bar("writing", count, progress) as bar:
            for batch in episodes.batches_of(task, runner if winning_actions else None):
                write(batch)
                bar.advance(len(batch))
    return minari_files.folder_of(dataset_id)


def _one_agent(plan: Plan, label: str | None) -> Plan:
    """The plan of one label's runs, on one task."""
    task, *others = plan.tasks
    if others:
        names = ", ".join(find_task(task.rules.task).name for task in plan.tasks)
        raise InputError(f"a data set holds one task: choose among {names} with --task")
    if task.rules.players > 1:
        raise InputError("a data set holds solo games, and these are a table's")
    labels = dict.fromkeys(match.entrant.label for match in task.matches)
    if label is None and len(labels) == 1:
        return plan
    if label not in labels:
        cause = (
            "a data set holds one agent" if label is None else f"there is no {short_repr(label)}"
        )
        raise InputError(f"{cause}: choose among {', '.join(labels)} with --label")
    matches = tuple(match for match in task.matches if match.entrant.label == label)
    return replace(plan, tasks=(replace(task, matches=matches),))


def _refuse_held_out(deals: Deals) -> None:
    """By their ranks, so that a file of deals cannot bring them in unseen."""
    for name, numbers in HELD_OUT.items():
        known = set(map(bytes, as_decks(numbers) >> 2))
        if any(not known.isdisjoint(map(bytes, decks >> 2)) for _, decks in deals.chunks(10_000)):
            raise InputError(
                f"these games include {name} deals, and what learns from them cannot be scored "
                "fairly: play other deals, as with --deals 0, or allow these with --held-out"
            )


def _report_faults(task: TaskGames, games: int) -> None:
    faults = [fault for match in task.matches for fault in match.faults.values()]
    if not faults:
        return
    cause = (
        f"{task.matches[0].entrant.label} {(faults[0].private or faults[0].reason).splitlines()[0]}"
    )
    if not any(match.records["steps"].any() for match in task.matches):
        raise InputError(f"there is no move to export: {cause}")
    notice(
        f"{len(faults):,} of {games:,} games were broken off, the first because {cause}. "
        "They are marked as truncated, or left out if they have no move"
    )
