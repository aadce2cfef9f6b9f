"""`export`: from an agent or a stored result to a Minari data set."""

from pathlib import Path
from typing import Any

from p13env import TEST_DEALS, VALIDATION_DEALS, InputError
from p13env.game.deal import as_decks
from p13env.plain.tasks import find_task
from p13env.support.errors import check_integer, shorten

from ..evaluation.deals import Deals
from ..evaluation.matches import play_match
from ..evaluation.results import Match, Result
from ..runner import open_runner
from ..scoring import TIME_LIMIT
from ..scoring.lineup import line_up
from ..scoring.sources import is_stored
from ..support.console import notice, progress_bar

_HELD_OUT = {"test": TEST_DEALS, "validation": VALIDATION_DEALS}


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
        from . import episodes, minari_files
    except ImportError as error:
        raise InputError(f'export needs Minari: pip install "minari[hdf5]" ({error})') from None

    seed = check_integer("seed", seed, 0)
    minari_files.check_is_new(dataset_id)
    deals = 0 if deals is None and not is_stored(source) else deals
    result = _one_task(line_up([source], rules, deals, games, seed, allow_pickle).results)
    matches = _one_agent(result, label)
    if not (held_out or (isinstance(deals, str) and deals in _HELD_OUT)):
        _refuse_held_out(result.deals)
    count = len(matches) * len(result.deals)

    with (
        minari_files.new_dataset(dataset_id, result, matches) as write,
        open_runner(workers, ray) as runner,
    ):
        if not is_stored(source):
            with progress_bar("playing", count, progress) as bar:
                for match in matches:
                    play_match(match, result.deals, result.rules, seed, TIME_LIMIT, runner, bar)
        _report_faults(matches, count)
        with progress_bar("writing", count, progress) as bar:
            for batch in episodes.batches_of(result, matches, runner if winning_actions else None):
                write(batch)
                bar.advance(len(batch))
    return minari_files.folder_of(dataset_id)


def _one_task(results: list[Result]) -> Result:
    if len(results) > 1:
        names = ", ".join(find_task(result.rules.task).name for result in results)
        raise InputError(f"a data set holds one task: choose among {names} with --task")
    return results[0]


def _one_agent(result: Result, label: str | None) -> list[Match]:
    """Every run of a group of seeds."""
    if result.rules.players > 1:
        raise InputError("a data set holds solo games, and these are a table's")
    groups = result.by_label()
    if label is None and len(groups) == 1:
        return result.matches
    if label not in groups:
        cause = "a data set holds one agent" if label is None else f"there is no {shorten(label)}"
        raise InputError(f"{cause}: choose among {', '.join(groups)} with --label")
    return groups[label]


def _refuse_held_out(deals: Deals) -> None:
    """By their ranks, so that a file of deals cannot bring them in unseen."""
    for name, numbers in _HELD_OUT.items():
        known = set(map(bytes, as_decks(numbers) >> 2))
        if any(not known.isdisjoint(map(bytes, decks >> 2)) for _, decks in deals.chunks(10_000)):
            raise InputError(
                f"these games include {name} deals, and what learns from them cannot be scored "
                "fairly: play other deals, as with --deals 0, or allow these with --held-out"
            )


def _report_faults(matches: list[Match], games: int) -> None:
    faults = [fault for match in matches for fault in match.faults.values()]
    if not faults:
        return
    cause = f"{matches[0].lineup[0].label} {faults[0].reason}"
    if not any(match.results["steps"].any() for match in matches):
        raise InputError(f"there is no move to export: {cause}")
    notice(
        f"{len(faults):,} of {games:,} games were broken off, the first because {cause}. "
        "They are marked as truncated, or left out if they have no move"
    )
