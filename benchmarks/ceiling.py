"""Solve the test deals and 10,000 others, timed. Remakes the verdicts that ship with the package.

Writes docs/solver.md's table, and the cost of solving in docs/scale.md.
"""

import os
import resource
import time

from pages import publish, table

from p13agents.evaluation.ceiling import LETTERS, SHIPPED_VERDICTS, solve_all, write_verdicts
from p13agents.runner import open_runner
from p13agents.support.console import progress_bar
from p13env import TEST_DEALS, State
from p13env.plain.variant import Rules
from p13env.solver import DEFAULT_BUDGET

NEVER_TUNED_ON = range(3_000_000_000, 3_000_010_000)


def solve_and_replay(deals: range) -> tuple[str, float]:
    """A letter for each deal, and the seconds that solving took."""
    began, solutions = time.perf_counter(), []
    with open_runner(None, None) as runner, progress_bar("solving", len(deals), True) as bar:
        for solution in solve_all(deals, Rules(), DEFAULT_BUDGET, runner):
            solutions.append(solution)
            bar.advance(1)
    seconds = time.perf_counter() - began
    for number, solution in zip(deals, solutions, strict=True):
        state = State(number)
        for action in solution["actions"]:
            state.step(action)
        assert state.won == (solution["verdict"] == "winnable")
    return "".join(LETTERS[solution["verdict"]] for solution in solutions), seconds


if __name__ == "__main__":
    rows, hours = [], []
    for name, deals in (("test", TEST_DEALS), ("10,000 from 3,000,000,000", NEVER_TUNED_ON)):
        letters, seconds = solve_and_replay(deals)
        if deals is TEST_DEALS:
            write_verdicts(SHIPPED_VERDICTS, deals.start, DEFAULT_BUDGET, letters)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        counts = [f"{letters.count(letter):,}" for letter in LETTERS.values()]
        rows.append([name, *counts, f"{seconds:.0f} s", f"{peak:.0f} MB"])
        hours.append(seconds * (os.cpu_count() or 1) / len(deals) * 1e8 / 3600)
    head = ["deals", *LETTERS, "time", "a worker's peak memory"]
    publish("docs/solver.md", "ceiling", table(head, rows))
    cost = f"Solving them would take {min(hours):,.0f} to {max(hours):,.0f} core-hours."
    publish("docs/scale.md", "solving", cost)
