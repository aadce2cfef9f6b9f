"""Find a winning line for each deal, or prove that there is none, with the stock's order known."""

import argparse
import contextlib
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator

from p13agents.cli.flags import add_rules, add_workers, rules_of
from p13agents.evaluation.analysis.ceiling import MOST_DEALS_PER_JOB, solve_all
from p13agents.evaluation.deals import FRESH, Deals, choose_deals, new_secret
from p13agents.runner import open_runner
from p13agents.runner.journal import Journal, key_of, open_journal
from p13agents.support.cache import cache_folder
from p13agents.support.console import progress_bar
from p13agents.support.wording import moves_in_words, whole_number
from p13env import InputError, Rules, State
from p13env.toolkit.game import with_sight
from p13env.toolkit.solver import check_budget
from p13env.toolkit.support import MAX_SMALL_FILE_BYTES, open_text

_VERDICTS = ("winnable", "unwinnable", "unknown")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `p13 solve`."""
    parser.add_argument(
        "deals",
        metavar="FILE",
        help="one deal a line (- for standard input); or test, validation or a deal's number",
    )
    parser.add_argument(
        "--games",
        type=whole_number,
        metavar="N",
        help="the first N deals; from a number, 1 by default",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object a deal")
    parser.add_argument(
        "--after", type=int, nargs="+", default=[], metavar="ACTION", help="play these moves first"
    )
    parser.add_argument(
        "--budget",
        type=whole_number,
        metavar="N",
        help='give up on a deal, as "unknown", after this many nodes (default: never)',
    )
    add_rules(parser)
    add_workers(parser)


def run(arguments: argparse.Namespace) -> None:
    """Solve the deals, and print each one's verdict as soon as it is known."""
    # The solver knows every card, so the sight makes no difference to it.
    rules = with_sight(rules_of(arguments), "standard")
    budget = check_budget(arguments.budget)
    secret = new_secret()
    deals = _read_deals(arguments, secret)
    has_several_deals = len(deals) > 1

    workers = arguments.workers
    is_one_job = len(deals) <= MOST_DEALS_PER_JOB
    if is_one_job and workers is None and not arguments.ray:
        workers = 0  # starting a process would take longer than most such jobs

    # On a terminal the verdicts themselves show the progress.
    shows_progress = has_several_deals and not sys.stdout.isatty()
    verdict_counts: Counter[str] = Counter()
    with (
        _open_cached_journal(deals, rules, budget, arguments.after) as journal,
        open_runner(workers, arguments.ray, journal) as runner,
        progress_bar("solving", len(deals), shows_progress) as bar,
    ):
        if deals.name == FRESH:
            deals = _fresh_deals_to_go_on_with(deals, secret, journal)
        solutions = solve_all(deals.items, rules, budget, runner, arguments.after)
        for index, (verdict, actions) in enumerate(solutions):
            verdict_counts[verdict] += 1
            bar.advance(1)
            if arguments.json:
                solution = {"verdict": verdict, "actions": actions, "deal": deals.label(index)}
                print(json.dumps(solution))
                continue
            _print_verdict(deals, index, verdict, move_count=len(actions))
            if not has_several_deals:
                start = State(deals.items[index], **rules.as_dict())
                _print_winning_line(start, played_first=arguments.after, line=actions)

    if has_several_deals and not arguments.json:
        print(", ".join(f"{verdict_counts[verdict]:,} {verdict}" for verdict in _VERDICTS))


def _read_deals(arguments: argparse.Namespace, secret: str) -> Deals:
    """Return the deals that the arguments name. A file that holds a position gets its own error."""
    try:
        return choose_deals(arguments.deals, arguments.games, count=1, secret=secret)
    except InputError:
        if not _holds_position(arguments.deals, rules_of(arguments)):
            raise
        raise InputError(
            f"{arguments.deals} holds a position, not a whole deal: rank its moves with p13 advise"
        ) from None


def _holds_position(path: str, rules: Rules) -> bool:
    """Return whether a path is a file with a typed position in it."""
    # Only a plain file is tried, since a pipe has been read already and cannot be read twice.
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an over-long name)
        return False
    try:
        with open_text(path, MAX_SMALL_FILE_BYTES) as text:
            State.parse(text, **rules.as_dict())
    except InputError:
        return False
    return True


@contextlib.contextmanager
def _open_cached_journal(
    deals: Deals, rules: Rules, budget: int | None, after: list[int]
) -> Iterator[Journal]:
    """Open a journal in the user's cache, from which the same command can go on if it is stopped.

    It keeps nothing for a single deal that the user gave, nor if the same command is already
    running and holds its lock.
    """
    are_fresh = deals.name == FRESH
    first_deal = None if are_fresh else deals.label(0)  # fresh deals differ in every call
    key = key_of(deals.describe(), first_deal, rules, budget, after)
    with contextlib.ExitStack() as stack:
        journal = Journal(None)
        if are_fresh or len(deals) > 1:
            with contextlib.suppress(InputError):  # the folder is locked
                folder = cache_folder(f"solve-{key}")
                journal = stack.enter_context(open_journal(folder, temporary=True))
        yield journal


def _fresh_deals_to_go_on_with(new_deals: Deals, secret: str, journal: Journal) -> Deals:
    """Return a stopped command's fresh deals, or else the new ones, whose secret is then kept."""
    stopped_secret = journal.take(FRESH)
    if stopped_secret:
        return choose_deals(FRESH, len(new_deals), secret=stopped_secret)
    journal.add(FRESH, secret)
    return new_deals


def _print_verdict(deals: Deals, index: int, verdict: str, move_count: int) -> None:
    """Print one deal's line. A deal that has no number is known by its place in the list."""
    label = deals.label(index)
    number = label if isinstance(label, int) else index + 1
    if move_count > 0:
        print(f"deal {number}: {verdict} in {move_count} moves")
    else:
        print(f"deal {number}: {verdict}")


def _print_winning_line(start: State, played_first: list[int], line: list[int]) -> None:
    """Print a line's moves in words, numbered on from those that --after played first."""
    descriptions = moves_in_words(start, played_first + line)
    skipped = len(played_first)
    for number, description in enumerate(descriptions[skipped:], start=skipped + 1):
        print(f"{number:3}. {description}")
