"""Measure how many deals can be won and what that costs, for docs/solver.md and docs/scale.md.

    python benchmarks/ceiling.py [shares | grading | shipped | verdicts] [--games N]

`shares` solves the test deals at each hand size. `grading` times `winning_actions` beside `solve`.
`shipped` counts the verdicts that ship with the package, and `verdicts` makes those again.

Times are CPU time on one core. Other work on the machine still lengthens them, through its caches.
"""

import argparse
import itertools
import multiprocessing
import os
import resource
import signal
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from pages import publish, table
from timing import machine
from verdicts_file import SHIPPED_DEALS, SHIPPED_HAND_SIZES, write_verdicts

from p13agents.evaluation.analysis.ceiling import SHIPPED_VERDICTS, shipped_verdicts
from p13agents.evaluation.records import UNKNOWN, VERDICT_LETTERS, WINNABLE
from p13agents.support.console import progress_bar
from p13env import TEST_DEALS, VALIDATION_DEALS, Rules, State, solve, winning_actions
from p13env.solver.analysis import analysis_of
from p13env.toolkit.game import replay_states

T = TypeVar("T")

SOLVER_PAGE = "docs/solver.md"
HAND_SIZES = range(1, 6)
WARM_UP_DEALS = 30
GRADED_DEALS = 200  # by default
DEALS_AT_SCALE = 1e8  # the number of deals that docs/scale.md is about
SECONDS_BETWEEN_SIGNALS = 0.01
SECONDS_PER_HOUR = 3600
KILOBYTES_PER_MEGABYTE = 1024


class SolverRun(NamedTuple):
    """The outcome of solving many deals in one process.

    Attributes:
        letters: Each deal's verdict, as a letter.
        seconds: The time that each deal took.
        longest_wait: The most seconds that a signal, such as Ctrl-C, waited for compiled code.
        peak_megabytes: The most memory that the process used.
    """

    letters: str
    seconds: list[float]
    longest_wait: float
    peak_megabytes: float


class GradingTimes(NamedTuple):
    """The seconds that one winnable deal took.

    Attributes:
        solving: To find a line that wins it.
        grading: To find the winning actions before each move of that line.
        grading_afresh: The same, with nothing kept from one position to the next.
    """

    solving: float
    grading: float
    grading_afresh: float


def timed(function: Callable[..., T], *arguments: Any, **keywords: Any) -> tuple[T, float]:
    """Call a function, and return its result and the CPU seconds that it took."""
    began = time.process_time()
    result = function(*arguments, **keywords)
    return result, time.process_time() - began


def in_a_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in a new process, so that the peak memory that it sees is its own."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def warm_up() -> None:
    """Have the solver compiled, or loaded from the cache, before anything is timed."""
    for deal in range(WARM_UP_DEALS):
        solve(deal, hand_size=2)
        winning_actions(State(deal, hand_size=2))


def describe_conditions() -> str:
    """Return the machine and its load, for a table's caption."""
    _, five_minute_load, _ = os.getloadavg()
    return f"{machine()}; load average {five_minute_load:.1f}."


def winnable_share(letters: str) -> str:
    """Return the share of the verdicts that are "winnable", in percent."""
    return f"{letters.count(WINNABLE) / len(letters):.2%}"


def shipped_letters(deals: range, hand_size: int) -> str:
    """Return the verdicts that ship for these deals, as a letter for each."""
    return "".join(shipped_verdicts(deals, Rules(hand_size=hand_size)))


def solve_and_replay(deals: range, rules: Rules) -> SolverRun:
    """Solve each deal, and check every winning line by playing it."""
    warm_up()

    # Python handles a signal only between calls to compiled code. So the gaps between the signals
    # of a fast timer show how long Ctrl-C would have to wait.
    signal_times = [time.process_time()]
    signal.signal(signal.SIGPROF, lambda *_: signal_times.append(time.process_time()))
    signal.setitimer(signal.ITIMER_PROF, SECONDS_BETWEEN_SIGNALS, SECONDS_BETWEEN_SIGNALS)

    letters = ""
    seconds = []
    with progress_bar(str(rules), len(deals), enabled=True) as bar:
        for deal in deals:
            start = State(deal, **rules.as_dict())
            solution, spent = timed(solve, start)
            end = replay_states(start, solution.actions)[-1]
            assert end.won == (solution.verdict == "winnable")
            letters += VERDICT_LETTERS[solution.verdict]
            seconds.append(spent)
            bar.advance(1)
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal_times.append(time.process_time())  # a short run may end before the first signal

    longest_wait = max(later - earlier for earlier, later in itertools.pairwise(signal_times))
    peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return SolverRun(letters, seconds, longest_wait, peak_kilobytes / KILOBYTES_PER_MEGABYTE)


def publish_shares(deals: range) -> None:
    """Solve test deals at each hand size, and check the shipped verdicts against that."""
    are_all_test_deals = deals == TEST_DEALS
    rows = []
    for hand_size in HAND_SIZES:
        run = in_a_new_process(solve_and_replay, deals, Rules(hand_size=hand_size))
        if hand_size in SHIPPED_HAND_SIZES:
            shipped = shipped_letters(deals, hand_size)
            assert run.letters == shipped, "the shipped verdicts are out of date"

        # A few deals take most of the time, so the mean of a smaller sample would mislead.
        if are_all_test_deals and hand_size == Rules().hand_size:
            hours = statistics.mean(run.seconds) * DEALS_AT_SCALE / SECONDS_PER_HOUR
            publish("docs/scale.md", "solving", f"Solving them would take {hours:,.0f} core-hours.")

        row = [
            hand_size,
            winnable_share(run.letters),
            run.letters.count(UNKNOWN),
            f"{sum(run.seconds):.1f} s",
            f"{max(run.seconds):.2f} s",
            f"{run.peak_megabytes:,.0f} MB",
            f"{run.longest_wait:.2f} s",
        ]
        rows.append(row)
        slowest_deal = deals[run.seconds.index(max(run.seconds))]
        print(*row, f"slowest: {slowest_deal}", flush=True)

    head = [
        "hand size",
        "winnable",
        "unknown",
        f"all {len(deals):,} deals",
        "slowest deal",
        "peak memory",
        "longest wait for Ctrl-C",
    ]
    which = "All" if are_all_test_deals else f"The first {len(deals):,} of the"
    caption = f"{which} 10,000 test deals. {describe_conditions()}"
    publish(SOLVER_PAGE, "ceiling", f"{table(head, rows)}\n\n{caption}")


def grade_positions(positions: list[State], share_work: bool) -> list[list[int]]:
    """Return the winning actions in each position of one game.

    With `share_work`, what the solver has proved in one position is kept for the next.
    """
    winning = []
    for index, position in enumerate(positions):
        starts_afresh = index == 0 or not share_work
        analysis_of(position, fresh=starts_afresh)
        winning.append(winning_actions(position))
    return winning


def time_grading(start: State) -> GradingTimes | None:
    """Time solving a deal and grading its winning line. Return None if it has no such line."""
    solution, solving = timed(solve, start)
    if not solution.actions:
        return None
    positions = replay_states(start, solution.actions)[:-1]  # those in which a move is made
    winning, grading = timed(grade_positions, positions, share_work=True)
    winning_afresh, grading_afresh = timed(grade_positions, positions, share_work=False)

    assert winning == winning_afresh
    for action, winning_here in zip(solution.actions, winning, strict=True):
        assert action in winning_here
    return GradingTimes(solving, grading, grading_afresh)


def publish_grading(deals: range) -> None:
    """Time `winning_actions` before every move of a won game, beside finding that game's line."""
    warm_up()
    rows = []
    for hand_size in SHIPPED_HAND_SIZES:
        all_times = [time_grading(State(deal, hand_size=hand_size)) for deal in deals]
        games = [times for times in all_times if times is not None]
        solving = statistics.mean(times.solving for times in games)
        grading = statistics.mean(times.grading for times in games)
        grading_afresh = statistics.mean(times.grading_afresh for times in games)
        cells = [f"{seconds * 1000:.1f} ms" for seconds in (solving, grading, grading_afresh)]
        rows.append([hand_size, len(games), *cells, f"{grading / solving:.1f} ×"])

    head = [
        "hand size",
        "games",
        "solving",
        "grading",
        "grading, each position afresh",
        "grading / solving",
    ]
    caption = f"The winnable ones of {len(deals):,} validation deals. {describe_conditions()}"
    publish(SOLVER_PAGE, "grading", f"{table(head, rows)}\n\n{caption}")


def publish_shipped() -> None:
    """Count the verdicts that ship with the package."""
    rows = []
    for hand_size in SHIPPED_HAND_SIZES:
        letters_of_each_set = [shipped_letters(deals, hand_size) for deals in SHIPPED_DEALS]
        shares = [winnable_share(letters) for letters in letters_of_each_set]
        unknown = sum(letters.count(UNKNOWN) for letters in letters_of_each_set)
        rows.append([hand_size, *shares, unknown])
    head = ["hand size", "test deals", "validation deals", "unknown"]
    publish(SOLVER_PAGE, "shipped", table(head, rows))


def solved_letters(deals: range, rules: Rules) -> str:
    """Solve these deals, and return a letter for each."""
    return in_a_new_process(solve_and_replay, deals, rules).letters


def main() -> None:
    """Run the part that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = ["shares", "grading", "shipped", "verdicts"]
    parser.add_argument("part", choices=parts, nargs="?", default="shares")
    parser.add_argument("--games", type=int, metavar="N", help="for shares and grading: N deals")
    arguments = parser.parse_args()

    in_a_new_process(warm_up)  # compiling takes memory too, which is not to be measured
    if arguments.part == "shares":
        publish_shares(TEST_DEALS[: arguments.games])
    elif arguments.part == "grading":
        publish_grading(VALIDATION_DEALS[: arguments.games or GRADED_DEALS])
    elif arguments.part == "shipped":
        publish_shipped()
    else:
        write_verdicts(SHIPPED_VERDICTS, solved_letters)
        publish_shipped()


if __name__ == "__main__":
    main()
