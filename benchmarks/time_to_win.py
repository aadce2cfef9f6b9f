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
from typing import Any

from pages import publish, table
from timing import machine

SEEDS, GAMES, EVERY = (1, 2, 3), 2000, 250_000


def race(seed: int) -> dict[str, float]:
    """This runs in either install."""
    import p13agents
    import p13env
    from p13agents.training.trainer import Trainer

    update, spent, end = Trainer._update, 0.0, {}
    careful = p13agents.evaluate(["careful"], GAMES, "validation", losing_moves=0).summary["agents"]
    target = careful["careful"]["win_rate"]

    def timed_update(*arguments: Any) -> Any:
        nonlocal spent
        began, figures = time.perf_counter(), update(*arguments)
        spent += time.perf_counter() - began
        return figures

    def goes_on(point: Any) -> bool:
        end.update(seconds=spent, steps=point.steps, win_rate=point.win_rate, target=target)
        print(p13env.__version__, seed, end, file=sys.stderr, flush=True)
        return point.win_rate <= target

    with tempfile.TemporaryDirectory() as folder:
        p13agents.train({"steps": 1, "validation_games": 1, "device": "cpu"}, f"{folder}/compiling")
        Trainer._update = timed_update
        checks = {"validate_every": EVERY, "validation_games": GAMES, "device": "cpu"}
        p13agents.train({"seed": seed} | checks, f"{folder}/run", goes_on)
    return end


def race_in(python: str, seed: int) -> dict[str, float]:
    return json.loads(subprocess.check_output([python, __file__, "--race", str(seed)]))


def in_words(end: dict[str, float]) -> str:
    if end["win_rate"] <= end["target"]:
        return f"over {end['seconds']:.0f} s: its run ended at {end['win_rate']:.1%}"
    return f"{end['seconds']:.0f} s, {end['steps']:,} moves"


def mean_and_bound(ends: list[dict[str, float]]) -> tuple[float, bool]:
    """The mean time, and whether the true one is longer."""
    missed = any(end["win_rate"] <= end["target"] for end in ends)
    return statistics.mean(end["seconds"] for end in ends), missed


def against(python: str) -> str:
    asking = [python, "-P", "-c", "import p13env; print(p13env.__version__)"]
    peer = f"those of {subprocess.check_output(asking, text=True).strip()}"
    ours, theirs = [], []
    for seed in SEEDS:
        theirs.append(race_in(python, seed))
        ours.append(race_in(sys.executable, seed))
    rows = [[seed, *map(in_words, ends)] for seed, *ends in zip(SEEDS, ours, theirs, strict=True)]
    (here, we_missed), (there, they_missed) = mean_and_bound(ours), mean_and_bound(theirs)
    rows.append(
        ["mean", f"{'over ' * we_missed}{here:.0f} s", f"{'over ' * they_missed}{there:.0f} s"]
    )
    ratio = "unknown" if we_missed else f"{'under ' * they_missed}**{here / there:.2f}**"
    text = table(["seed", "the defaults", peer], rows)
    return f"{text}\n\nThe ratio is {ratio}. Machine: {machine()}."


if __name__ == "__main__":
    if sys.argv[1:2] == ["--race"]:
        print(json.dumps(race(int(sys.argv[2]))))
    elif sys.argv[1:]:
        publish("docs/speed.md", "time to win", against(sys.argv[1]))
    else:
        sys.exit(__doc__)
