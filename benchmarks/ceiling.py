"""The exact ceilings and what they cost, for docs/solver.md and docs/scale.md.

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
from typing import Any, NamedTuple

from pages import publish, table
from timing import machine

from p13agents.evaluation.analysis import ceiling
from p13agents.support.console import progress_bar
from p13env import TEST_DEALS, VALIDATION_DEALS, Rules, State, solve, winning_actions
from p13env.game.state import positions_of
from p13env.solver.analysis import analysis_of

HAND_SIZES = range(1, 6)


class Solved(NamedTuple):
    letters: str
    seconds: list[float]  # for each deal
    longest_wait: float  # of a signal, for the compiled code to return
    megabytes: float


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    began = time.process_time()
    return function(*arguments), time.process_time() - began


def warm_up() -> None:
    for deal in range(30):
        solve(deal, hand_size=2)
        winning_actions(State(deal, hand_size=2))


def in_a_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that its peak memory is its own."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def solve_and_replay(deals: range, hand_size: int) -> Solved:
    warm_up()
    heard, letters, seconds = [time.process_time()], "", []
    signal.signal(signal.SIGPROF, lambda *_: heard.append(time.process_time()))
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    with progress_bar(f"hand size {hand_size}", len(deals), True) as bar:
        for deal in deals:
            start = State(deal, hand_size=hand_size)
            found, spent = timed(solve, start)
            assert positions_of(start, found.actions)[-1].won == (found.verdict == "winnable")
            letters += ceiling.LETTERS[found.verdict]
            seconds.append(spent)
            bar.advance(1)
    signal.setitimer(signal.ITIMER_PROF, 0)
    wait = max(later - earlier for earlier, later in itertools.pairwise(heard))
    return Solved(letters, seconds, wait, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def conditions() -> str:
    return f"{machine()}; load average {os.getloadavg()[1]:.1f}."


def share_of(letters: str) -> str:
    return f"{letters.count(ceiling.WINNABLE) / len(letters):.2%}"


def shipped() -> None:
    """Count the verdicts that ship with the package."""
    rows = []
    for hand_size in ceiling.SHIPPED_HAND_SIZES:
        rules = Rules(hand_size=hand_size)
        sets = ["".join(ceiling.shipped_verdicts(deals, rules)) for deals in ceiling.SHIPPED_DEALS]
        rows.append([hand_size, *map(share_of, sets), "".join(sets).count(ceiling.UNKNOWN)])
    head = ["hand size", "test deals", "validation deals", "unknown"]
    publish("docs/solver.md", "shipped", table(head, rows))


def shares(deals: range) -> None:
    """Solve test deals at each hand size, and check the shipped verdicts against that."""
    rows = []
    for hand_size in HAND_SIZES:
        letters, seconds, wait, peak = in_a_new_process(solve_and_replay, deals, hand_size)
        if hand_size in ceiling.SHIPPED_HAND_SIZES:
            known = ceiling.shipped_verdicts(deals, Rules(hand_size=hand_size))
            assert letters == "".join(known), "the shipped verdicts are out of date"
        if hand_size == Rules().hand_size and deals == TEST_DEALS:  # a few deals take most time
            hours = statistics.mean(seconds) * 1e8 / 3600
            publish("docs/scale.md", "solving", f"Solving them would take {hours:,.0f} core-hours.")
        costs = [
            f"{sum(seconds):.1f} s",
            f"{max(seconds):.2f} s",
            f"{peak:,.0f} MB",
            f"{wait:.2f} s",
        ]
        rows.append([hand_size, share_of(letters), letters.count(ceiling.UNKNOWN), *costs])
        print(*rows[-1], f"slowest: {TEST_DEALS[seconds.index(max(seconds))]}", flush=True)
    head = ["hand size", "winnable", "unknown", f"all {len(deals):,} deals", "slowest deal"]
    head += ["peak memory", "longest wait for Ctrl-C"]
    which = f"The first {len(deals):,} of the" if deals != TEST_DEALS else "All"
    caption = f"{which} 10,000 test deals. {conditions()}"
    publish("docs/solver.md", "ceiling", f"{table(head, rows)}\n\n{caption}")


def grade(positions: list[State], shares_work: bool) -> list[list[int]]:
    grades = []
    for move, position in enumerate(positions):
        analysis_of(position, fresh=move == 0 or not shares_work)
        grades.append(winning_actions(position))
    return grades


def grading(deals: range) -> None:
    """`winning_actions` before every move of a won game, beside finding that game's line."""
    warm_up()
    rows = []
    for hand_size in ceiling.SHIPPED_HAND_SIZES:
        games = []
        for start in (State(deal, hand_size=hand_size) for deal in deals):
            found, solving = timed(solve, start)
            if found.actions:
                positions = positions_of(start, found.actions)[:-1]
                grades, together = timed(grade, positions, True)
                again, apart = timed(grade, positions, False)
                assert grades == again and all(map(list.__contains__, grades, found.actions))
                games.append((solving, together, apart))
        means = [statistics.mean(seconds) for seconds in zip(*games, strict=True)]
        cells = [f"{mean * 1000:.1f} ms" for mean in means]
        rows.append([hand_size, len(games), *cells, f"{means[1] / means[0]:.1f} ×"])
    head = ["hand size", "games", "solving", "grading", "grading, each position afresh"]
    head += ["grading / solving"]
    caption = f"The winnable ones of {len(deals):,} validation deals. {conditions()}"
    publish("docs/solver.md", "grading", f"{table(head, rows)}\n\n{caption}")


def verdicts() -> None:
    """Make the verdicts that ship with the package again."""
    letters = {
        (deals.start, hand_size): in_a_new_process(solve_and_replay, deals, hand_size).letters
        for deals in ceiling.SHIPPED_DEALS
        for hand_size in ceiling.SHIPPED_HAND_SIZES
    }
    ceiling.write_verdicts(letters)
    shipped()


if __name__ == "__main__":
    parts: dict[str, Callable[[int | None], None]] = {
        "shares": lambda games: shares(TEST_DEALS[:games]),
        "grading": lambda games: grading(VALIDATION_DEALS[: games or 200]),
        "shipped": lambda _: shipped(),
        "verdicts": lambda _: verdicts(),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="shares")
    parser.add_argument("--games", type=int, metavar="N", help="for shares and grading: N deals")
    arguments = parser.parse_args()
    in_a_new_process(warm_up)  # compiling takes memory, too
    parts[arguments.part](arguments.games)
