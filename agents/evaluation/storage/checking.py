"""Checking what a stored result claims beyond its actions.

The actions are checked by replaying them. The deals, verdicts and grades would take the solver
minutes to work out again, so they are checked against what else is known: the summary's hash of the
deals, the held-out deals, verdicts and chances that ship with the package, and the figures in the
summary, which must follow from the games. The scoreboard's games, most of which have no actions,
are checked against the summary's hash of them. A claim that does not fit raises `ValueError`.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from p13agents.evaluation.analysis.ceiling import shipped_verdicts
from p13agents.evaluation.compact_games import ARCHIVE, Arrays, checksum
from p13agents.evaluation.deals import FRESH, Deals
from p13agents.evaluation.games_csv import GAMES
from p13agents.evaluation.records import UNKNOWN, UNWINNABLE, Match, TaskGames
from p13agents.evaluation.result import Result
from p13agents.evaluation.statistics.regret import BLUNDER_KINDS
from p13agents.evaluation.storage.games_reader import OUT_OF_ORDER
from p13agents.loading.names import SUMMARY
from p13agents.migrations.results import redefined_figures
from p13env.toolkit.game import HELD_OUT, shipped_chances
from p13env.toolkit.solver import LOSING_MOVE_KINDS
from p13env.toolkit.support import short_repr

# The summary's keys whose values follow from the games in the same way in every release. Intervals
# are not among them, since a later release may have a better method.
_CHECKED_FIGURES = frozenset(
    {
        *("games", "wins", "win_rate", "mean_score", "mean_cards_left", "score"),
        *("faults", "replies", "rejected_replies"),
        *("ceiling", "winnable", "unwinnable", "unknown", "rate", "share_of_winnable"),
        *("regret", "moves", "blunders", "out_of_reach", "best_chance", "given_away"),
        *("share_of_optimum", "share_of_optimum_difference"),
        *("win_rate_difference", "mean_score_difference", "score_difference"),
        *LOSING_MOVE_KINDS,
        *BLUNDER_KINDS,
    }
)
_TOLERANCE = 1e-6  # for sums that were added up in another order


class _Mismatch(NamedTuple):
    """A figure that does not follow from the games. `keys` lead to it in the summary."""

    keys: tuple[str, ...]
    stored: Any
    computed: Any


def check_figures(result: Result) -> None:
    """Check that the figures in a result's stored summary follow from its games."""
    computed_summary = replace(result, stored_summary=None).summary
    figures = _CHECKED_FIGURES - redefined_figures(result.summary)
    mismatch = next(_mismatches(result.summary, computed_summary, figures, keys=()), None)
    if mismatch is not None:
        raise ValueError(
            f"{SUMMARY} has {'.'.join(mismatch.keys)} = {short_repr(mismatch.stored)}, "
            f"but its games give {short_repr(mismatch.computed)}"
        )


def check_archive(arrays: Arrays, stored_sha256: str | None) -> None:
    """Check that the scoreboard's games are those that were joined."""
    if checksum(arrays) != stored_sha256:
        raise ValueError(f"{ARCHIVE} is not the one that {SUMMARY} has a hash of")


def check_deals(deals: Deals, stored_sha256: str | None) -> None:
    """Check that the deals are those that were played, and that they have their name by right."""
    if stored_sha256 is not None and stored_sha256 != deals.sha256:
        raise ValueError(f"{OUT_OF_ORDER}: its deals are not those that {SUMMARY} has a hash of")

    if deals.name in HELD_OUT:
        is_named_rightly = deals.items == HELD_OUT[deals.name][: len(deals)]
    elif deals.name == FRESH:
        has_numbers = any(isinstance(deal, int) for deal in deals.items)
        is_named_rightly = not has_numbers and not _has_held_out_deal(deals)
    else:
        is_named_rightly = True
    if not is_named_rightly:
        raise ValueError(f"{SUMMARY} calls its deals {deals.name!r}, and those in {GAMES} are not")


def _has_held_out_deal(deals: Deals) -> bool:
    """Return whether any of the deals has the ranks of a test or validation deal."""
    held_out_ranks: set[bytes] = set()
    for name, numbers in HELD_OUT.items():
        held_out_ranks.update(_ranks_of_each(Deals(name, numbers)))
    return not held_out_ranks.isdisjoint(_ranks_of_each(deals))


def _ranks_of_each(deals: Deals) -> Iterator[bytes]:
    """Yield each deal's 52 ranks."""
    for ranks in deals.rank_chunks():
        yield from map(np.ndarray.tobytes, ranks)


def check_verdicts(task: TaskGames) -> None:
    """Check a task's verdicts against the shipped ones, and against the games that were won."""
    if task.verdicts is None:
        return
    shipped = shipped_verdicts(task.deals.items, task.rules)
    are_both_known = (shipped != UNKNOWN) & (task.verdicts != UNKNOWN)
    is_wrong = are_both_known & (shipped != task.verdicts)
    for match in task.matches:
        is_wrong |= match.won() & (task.verdicts == UNWINNABLE)
    if is_wrong.any():
        raise ValueError(f"{GAMES} has the wrong verdict for game {is_wrong.argmax() + 1}")


def check_chances(task: TaskGames) -> None:
    """Check a rung's chances against the shipped ones and the games, and its blunders too."""
    if task.chances is None or task.rules.start is None:
        return
    shipped = shipped_chances(task.deals.items, task.rules.start)
    if task.chances.shape != shipped.shape:
        raise ValueError(f"{SUMMARY} does not have one chance for each deal")
    is_probability = (task.chances >= 0) & (task.chances <= 1)
    differs_from_shipped = ~np.isnan(shipped) & (shipped != task.chances)
    is_wrong = ~is_probability | differs_from_shipped
    for match in task.matches:
        is_wrong |= match.won() & (task.chances == 0)
    if is_wrong.any():
        raise ValueError(f"{SUMMARY} has the wrong chance for game {is_wrong.argmax() + 1}")
    for match in task.matches:
        _check_blunders(match, task.chances)


def _check_blunders(match: Match, chances: np.ndarray) -> None:
    """Check that each grade begins at its deal's chance, and adds up blunders that were played."""
    for game, (grade, blunders) in enumerate(zip(match.grades, match.blunders, strict=True)):
        played = set(enumerate(match.actions(game), start=1))
        were_played = all((blunder.move, blunder.action) in played for blunder in blunders)
        begins_at_chance = grade is not None and grade.chance == chances[game]
        regret = sum((blunder.regret for blunder in blunders), 0.0)
        adds_up = grade is not None and _are_equal(grade.regret, regret)
        was_broken_off = game in match.faults  # That gives chance away too, but is no move.
        if not (were_played and begins_at_chance and (adds_up or was_broken_off)):
            raise ValueError(
                f"{SUMMARY} has a grade that does not fit game {game + 1} of {match.entrant.label}"
            )


def _mismatches(
    stored: Any, computed: Any, figures: Collection[str], keys: tuple[str, ...]
) -> Iterator[_Mismatch]:
    """Yield the figures in which two summaries differ, or their parts at `keys` do.

    A key that only one of them has is passed over, since releases add keys and drop them.
    """
    if isinstance(stored, dict) and isinstance(computed, dict):
        for key in stored:
            if key in computed:
                yield from _mismatches(stored[key], computed[key], figures, (*keys, key))
    elif isinstance(stored, list) and isinstance(computed, list):
        for index, (item, computed_item) in enumerate(zip(stored, computed, strict=False)):
            if isinstance(item, dict):  # other lists hold intervals, grades and curves
                yield from _mismatches(item, computed_item, figures, (*keys, str(index)))
    elif keys[-1] in figures and not _are_equal(stored, computed):
        yield _Mismatch(keys, stored, computed)


def _are_equal(stored: Any, computed: Any) -> bool:
    """Return whether two values of a figure are equal, but for rounding."""
    if isinstance(stored, float) and isinstance(computed, float):
        return math.isclose(stored, computed, abs_tol=_TOLERANCE)
    return bool(stored == computed)
