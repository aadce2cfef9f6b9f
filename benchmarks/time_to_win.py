"""How long the default recipe takes to beat `careful` on validation deals, for docs/speed.md.

    python benchmarks/time_to_win.py OTHER/.venv/bin/python  # the peer: another install's defaults

Run it on two idle cores. The runs take turns, since sharing the cores inflates even CPU time. The
clock is the wall's, without imports, compiling and validation.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any, NamedTuple
from unittest import mock

from pages import publish, table
from timing import machine

SEEDS = (1, 2, 3)
VALIDATION_GAMES = 2000
VALIDATE_EVERY = 250_000  # steps


class Finish(NamedTuple):
    """A run's last validation: the first that beat `careful`, or else the end of its budget."""

    seconds: float
    steps: int
    win_rate: float
    beat_careful: bool


def race(seed: int) -> Finish:
    """Train with the defaults until `careful` is beaten. This runs in either install."""
    import p13agents
    import p13env
    from p13agents.training.trainer import Trainer

    careful = p13agents.evaluate(["careful"], VALIDATION_GAMES, "validation", losing_moves=0)
    target = careful.summary["agents"]["careful"]["win_rate"]
    update = Trainer._update
    training_seconds = 0.0
    validations: list[Finish] = []

    def timed_update(*arguments: Any) -> Any:
        nonlocal training_seconds
        began = time.perf_counter()
        returned = update(*arguments)
        training_seconds += time.perf_counter() - began
        return returned

    def should_go_on(validation: Any) -> bool:
        beat_careful = validation.win_rate > target
        latest = Finish(training_seconds, validation.steps, validation.win_rate, beat_careful)
        validations.append(latest)
        print(p13env.__version__, seed, latest, file=sys.stderr, flush=True)
        return not beat_careful

    with tempfile.TemporaryDirectory() as folder:
        p13agents.train({"steps": 1, "validation_games": 1, "device": "cpu"}, f"{folder}/compiling")
        settings = {
            "seed": seed,
            "validate_every": VALIDATE_EVERY,
            "validation_games": VALIDATION_GAMES,
            "device": "cpu",
        }
        with mock.patch.object(Trainer, "_update", timed_update):
            p13agents.train(settings, f"{folder}/run", should_go_on)
    return validations[-1]


def race_in(python: str, seed: int) -> Finish:
    """Run `race` in a new process of this interpreter."""
    printed = subprocess.check_output([python, __file__, "--race", str(seed)])
    return Finish(**json.loads(printed))


def finish_cell(finish: Finish) -> str:
    """Write one run's time."""
    if finish.beat_careful:
        return f"{finish.seconds:.0f} s, {finish.steps:,} moves"
    return f"over {finish.seconds:.0f} s: its run ended at {finish.win_rate:.1%}"


def all_beat_careful(finishes: list[Finish]) -> bool:
    """Return whether the mean time is the true one. If not, it is a lower bound."""
    return all(finish.beat_careful for finish in finishes)


def mean_seconds(finishes: list[Finish]) -> float:
    """Return the mean time of the runs."""
    return statistics.mean(finish.seconds for finish in finishes)


def mean_cell(finishes: list[Finish]) -> str:
    """Write the mean time."""
    mean = f"{mean_seconds(finishes):.0f} s"
    return mean if all_beat_careful(finishes) else f"over {mean}"


def ratio_in_words(ours: list[Finish], theirs: list[Finish]) -> str:
    """Write the ratio of the mean times, as far as it is known."""
    if not all_beat_careful(ours):
        return "unknown"
    ratio = f"**{mean_seconds(ours) / mean_seconds(theirs):.2f}**"
    return ratio if all_beat_careful(theirs) else f"under {ratio}"


def race_against(peer_python: str) -> str:
    """Race both installs with each seed, and return the text for the docs."""
    ask_version = [peer_python, "-P", "-c", "import p13env; print(p13env.__version__)"]
    peer_version = subprocess.check_output(ask_version, text=True).strip()
    ours = []
    theirs = []
    rows = []
    for seed in SEEDS:
        theirs.append(race_in(peer_python, seed))
        ours.append(race_in(sys.executable, seed))
        rows.append([str(seed), finish_cell(ours[-1]), finish_cell(theirs[-1])])
    rows.append(["mean", mean_cell(ours), mean_cell(theirs)])
    text = table(["seed", "the defaults", f"those of {peer_version}"], rows)
    return f"{text}\n\nThe ratio is {ratio_in_words(ours, theirs)}. Machine: {machine()}."


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--race", seed]:
            print(json.dumps(race(int(seed))._asdict()))
        case [peer_python]:
            publish("docs/speed.md", "time to win", race_against(peer_python))
        case _:
            sys.exit(__doc__)
