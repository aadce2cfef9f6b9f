"""How long the default recipe takes to win 58% of validation deals, beside a peer.

    python benchmarks/time_to_win.py                         # without `overlap`, for docs/speed.md
    python benchmarks/time_to_win.py OTHER/.venv/bin/python  # another install's default recipe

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

SEEDS, TARGET, GAMES, EVERY = (1, 2, 3), 0.58, 2000, 250_000


def race(settings: dict[str, Any]) -> dict[str, float]:
    """This runs in either install."""
    import p13agents
    from p13agents.training.trainer import Trainer

    update, spent, end = Trainer._update, 0.0, {}

    def timed_update(*arguments: Any) -> Any:
        nonlocal spent
        began, figures = time.perf_counter(), update(*arguments)
        spent += time.perf_counter() - began
        return figures

    def goes_on(point: Any) -> bool:
        end.update(seconds=spent, steps=point.steps, win_rate=point.win_rate)
        print(settings, end, file=sys.stderr, flush=True)
        return point.win_rate < TARGET

    with tempfile.TemporaryDirectory() as folder:
        p13agents.train({"steps": 1, "validation_games": 1, "device": "cpu"}, f"{folder}/compiling")
        Trainer._update = timed_update
        checks = {"validate_every": EVERY, "validation_games": GAMES, "device": "cpu"}
        p13agents.train(settings | checks, f"{folder}/run", goes_on)
    return end


def race_in(python: str, **settings: Any) -> dict[str, float]:
    return json.loads(subprocess.check_output([python, __file__, "--race", json.dumps(settings)]))


def in_words(end: dict[str, float]) -> str:
    if end["win_rate"] < TARGET:
        return f"over {end['seconds']:.0f} s: its run ended at {end['win_rate']:.1%}"
    return f"{end['seconds']:.0f} s, {end['steps']:,} moves"


def mean_and_bound(ends: list[dict[str, float]]) -> tuple[float, bool]:
    """The mean time, and whether the true one is longer."""
    missed = any(end["win_rate"] < TARGET for end in ends)
    return statistics.mean(end["seconds"] for end in ends), missed


def against(peer: str, python: str, **settings: Any) -> str:
    ours, theirs = [], []
    for seed in SEEDS:
        theirs.append(race_in(python, seed=seed, **settings))
        ours.append(race_in(sys.executable, seed=seed))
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
        print(json.dumps(race(json.loads(sys.argv[2]))))
    elif sys.argv[1:]:
        print(against("the other install", sys.argv[1]))
    else:
        in_turn = against("`--no-overlap`", sys.executable, overlap=False)
        publish("docs/speed.md", "time to win", in_turn)
