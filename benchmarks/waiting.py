"""What users wait for, timed in turn with release 0.2.0, for docs/speed.md.

    git worktree add ../released 0dee6ec
    python benchmarks/waiting.py ../released              # every row, in about 20 minutes
    python benchmarks/waiting.py ../released small cold   # these rows alone

Run it on Linux, on two idle cores. Each row is written into the page as soon as it ends, and the
other rows are kept. The rows `evaluate` and `network` play the runs that `readme` and `ppo` train,
and train them first if they must. `--work` keeps those runs for a later call.
"""

import argparse
import json
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from checkouts import Checkout, Timing
from pages import ROOT, publish, published, table
from timing import machine

PAGE = "docs/speed.md"
HEADER = ("work", "0.2.0", "now", "ratio", "target")
README_RUN = "runs/first"
README_AGENTS = f"random greedy tips careful {README_RUN}"
PPO_RUN = "runs/ppo"
PPO_STEPS = 1_000_000
JAX_STEPS = 20_480  # ten updates: the length of a run does not change what is compiled

# This runs a module, and then prints the seconds that JAX spent on tracing, lowering, and compiling
# or loading from its cache. Those spans can lie inside each other.
TIME_JAX_COMPILING = """
import atexit, runpy, sys
import jax.monitoring

spans = []

def note(event, start, end, **details):
    if event.startswith("/jax/core/compile/"):
        spans.append((start, end))

def report():
    seconds = counted_until = 0
    for start, end in sorted(spans):
        seconds += max(end - max(start, counted_until), 0)
        counted_until = max(counted_until, end)
    print(seconds)

jax.monitoring.register_event_time_span_listener(note)
atexit.register(report)
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""
BUILD_WHEEL = """
import os, sys
from setuptools import build_meta

os.chdir(sys.argv[1])
build_meta.build_wheel("dist")
"""


class Sides(NamedTuple):
    """The two checkouts that are compared."""

    released: Checkout
    ours: Checkout


class Row(NamedTuple):
    """A line of the table, with the cells of `HEADER`."""

    work: str
    released: str
    ours: str
    ratio: str
    target: str


def ratio_row(work: str, released: float, ours: float, unit: str, target: str) -> Row:
    """Return the line for one figure of each side."""
    ratio = f"**{ours / released:.2f}**"
    return Row(work, f"{released:.1f} {unit}", f"{ours:.1f} {unit}", ratio, target)


def timed_row(
    work: str, sides: Sides, command: Callable[[Checkout], Timing], rounds: int, target: str
) -> Row:
    """Run a command on both sides in turn, and return the line for its median times."""
    released = []
    ours = []
    for _ in range(rounds):
        released.append(command(sides.released).seconds)
        ours.append(command(sides.ours).seconds)
    return ratio_row(work, statistics.median(released), statistics.median(ours), "s", target)


def evaluate(side: Checkout, words: str, cache: Path | None = None) -> Timing:
    """Run `p13 evaluate` into the folder `report`, which is removed first."""
    shutil.rmtree(side.folder / "report", ignore_errors=True)
    return side.p13(f"evaluate {words} --out report", cache=cache)


def warm_row(work: str, sides: Sides, words: str, rounds: int, target: str) -> Row:
    """Time an evaluation, after a short one with the same agents has filled the caches."""
    for side in sides:
        evaluate(side, f"{words} --games 100")
    return timed_row(work, sides, lambda side: evaluate(side, words), rounds, target)


def train_as_in_readme(side: Checkout, cache: Path | None = None) -> Timing:
    """Train the README's run."""
    shutil.rmtree(side.folder / README_RUN, ignore_errors=True)
    return side.p13(f"train --out {README_RUN}", cache=cache)


def train_baseline(side: Checkout, steps: int = PPO_STEPS) -> Timing:
    """Train a run of `baselines.ppo`, on one core."""
    shutil.rmtree(side.folder / PPO_RUN, ignore_errors=True)
    flags = f"--steps {steps} --out {PPO_RUN}".split()
    return side.python("-m", "p13agents.baselines.ppo", *flags, cores=1)


def megabytes_in(folder: Path) -> float:
    """Return the size of all the files under a folder."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def readme(sides: Sides) -> Iterator[Row]:
    """Time the README's two commands from cold, and compare what their runs win."""
    seconds = []
    win_rates = []
    for side in sides:
        cache = side.new_folder()
        training = train_as_in_readme(side, cache)
        evaluation = evaluate(side, README_AGENTS, cache)
        seconds.append(training.seconds + evaluation.seconds)

        summary = json.loads((side.folder / "report" / "summary.json").read_text("utf-8"))
        (figures,) = [agent for label, agent in summary["agents"].items() if "first" in label]
        low, high = figures["win_rate_interval"]
        win_rates.append(f"{figures['win_rate']:.1%} ({100 * low:.1f}–{100 * high:.1f})")

    yield ratio_row("the README's two commands, from cold", seconds[0], seconds[1], "s", "0.67")
    yield Row("their run's wins in 10,000 deals", win_rates[0], win_rates[1], "", "no lower")


def readme_evaluation(sides: Sides) -> Iterator[Row]:
    """Time the README's second command."""
    for side in sides:
        if not (side.folder / README_RUN).exists():
            train_as_in_readme(side)
    yield warm_row("the README's `evaluate.py` command", sides, README_AGENTS, 1, "0.25")


def small(sides: Sides) -> Iterator[Row]:
    """Time an evaluation that is nearly all start-up."""
    words = "greedy --games 100"
    yield warm_row(f"`p13 evaluate {words}`", sides, words, 5, "0.50")


def cold(sides: Sides) -> Iterator[Row]:
    """Time an evaluation that is nearly all compiling."""
    words = "greedy careful --games 100"

    def from_cold(side: Checkout) -> Timing:
        return evaluate(side, words, cache=side.new_folder())

    yield timed_row(f"`p13 evaluate {words}`, from cold", sides, from_cold, 1, "0.50")


def ppo(sides: Sides) -> Iterator[Row]:
    """Time a whole run of the PPO baseline, and of MaskablePPO with its network and settings."""
    seconds = []
    for side in sides:
        train_baseline(side, steps=1)  # fills the caches
        seconds.append(train_baseline(side).seconds)
    released, ours = seconds
    yield ratio_row("`baselines.ppo`, 1M moves on one core", released, ours, "s", "0.60")

    script = ROOT / "benchmarks" / "maskable_ppo.py"
    sides.ours.python(script, "1", cores=1)
    peer = sides.ours.python(script, str(PPO_STEPS), cores=1).seconds
    yield ratio_row(
        "the same, with MaskablePPO (in float32) in the place of 0.2.0", peer, ours, "s", "0.50"
    )


def network(sides: Sides) -> Iterator[Row]:
    """Time the evaluation of a run of the reference network."""
    for side in sides:
        if not (side.folder / PPO_RUN).exists():
            train_baseline(side)
    work = "evaluating that run on 10,000 deals"
    yield warm_row(work, sides, f"{PPO_RUN} --task hand3", 2, "0.50")


def jax(sides: Sides) -> Iterator[Row]:
    """Time the compiling in the second of two short runs of `ppo_jax`, on two seeds."""

    def train(side: Checkout, seed: int) -> Timing:
        flags = ["--steps", str(JAX_STEPS), "--seed", str(seed), "--out", str(side.new_folder())]
        return side.python("-c", TIME_JAX_COMPILING, "p13agents.baselines.ppo_jax", *flags)

    for side in sides:
        train(side, seed=1)
    timings = [train(side, seed=2) for side in sides]
    released, ours = [float(timing.output.split()[-1]) for timing in timings]
    yield ratio_row("compiling `ppo_jax`, when it is run again", released, ours, "s", "0.20")
    released, ours = [timing.seconds for timing in timings]
    yield ratio_row(f"that whole run, of {JAX_STEPS:,} moves", released, ours, "s", "")


def scoreboard(sides: Sides) -> Iterator[Row]:
    """Time the scoreboard's report, and measure its files."""
    yield warm_row("`p13 evaluate scoreboard`", sides, "scoreboard", 3, "0.33")
    released, ours = [megabytes_in(side.folder / "report") for side in sides]
    yield ratio_row("the files that it writes", released, ours, "MB", "15 MB")


def wheel(sides: Sides) -> Iterator[Row]:
    """Measure the wheel, built from a copy so that the checkout stays clean."""
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "*.egg-info")
    sizes = []
    for side in sides:
        copy = side.new_folder()
        for package in ("p13env", "agents"):
            shutil.copytree(side.root / package, copy / package, ignore=leftovers)
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(side.root / name, copy)
        side.python("-c", BUILD_WHEEL, copy)
        sizes.append(megabytes_in(copy / "dist"))
    yield ratio_row("the wheel", sizes[0], sizes[1], "MB", "0.50")


# In the order in which they run. A row that plays a run follows the row that trains it.
ROWS = {
    "small": small,
    "cold": cold,
    "scoreboard": scoreboard,
    "wheel": wheel,
    "readme": readme,
    "evaluate": readme_evaluation,
    "jax": jax,
    "ppo": ppo,
    "network": network,
}


def publish_row(row: Row) -> None:
    """Put a row into the page's table, in the place of an earlier one for the same work."""
    rows = {}
    table_lines = [line for line in published(PAGE, "waiting").splitlines() if "|" in line]
    for line in table_lines[2:]:  # after the header and its rule
        earlier = Row(*(cell.strip() for cell in line.strip("|").split("|")))
        rows[earlier.work] = earlier
    rows[row.work] = row
    publish(PAGE, "waiting", f"{table(HEADER, rows.values())}\n\nMachine: {machine()}.")


def main() -> None:
    """Time the rows that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("released", type=Path, help="a checkout of commit 0dee6ec")
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--work", type=Path, help="a folder in which to keep the runs")
    arguments = parser.parse_args()
    for name in arguments.rows:
        if name not in ROWS:
            parser.error(f"there is no row {name!r}: choose from {', '.join(ROWS)}")

    with tempfile.TemporaryDirectory() as temporary:
        work = arguments.work or Path(temporary)
        sides = Sides(Checkout(arguments.released, work / "released"), Checkout(ROOT, work / "now"))
        for name in arguments.rows or ROWS:
            for row in ROWS[name](sides):
                publish_row(row)


if __name__ == "__main__":
    main()
