"""How long the default recipe takes to win 58% of validation deals, beside another install's.

    python benchmarks/time_to_win.py OTHER_CHECKOUT/.venv/bin/python

Run it on two idle cores. The runs take turns, since sharing the cores inflates even CPU time. The
clock is the wall's, without imports, compiling and validation. Our first run goes on to its end.
Writes docs/speed.md's table.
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


def race(seed: int, to_the_end: bool) -> dict[str, Any]:
    """This runs in either install, so it uses only what the first release had."""
    import p13agents
    from p13agents.training.trainer import Trainer

    update, spent, curve = Trainer._update, 0.0, []

    def timed_update(*arguments: Any) -> Any:
        nonlocal spent
        began, figures = time.perf_counter(), update(*arguments)
        spent += time.perf_counter() - began
        return figures

    def goes_on(point: Any) -> bool:
        curve.append({"seconds": spent, "steps": point.steps, "win_rate": point.win_rate})
        return to_the_end or point.win_rate < TARGET

    with tempfile.TemporaryDirectory() as folder:
        p13agents.train({"steps": 1, "validation_games": 1, "device": "cpu"}, f"{folder}/compiling")
        Trainer._update = timed_update
        settings = {"seed": seed, "validate_every": EVERY, "validation_games": GAMES}
        run = p13agents.train(settings | {"device": "cpu"}, f"{folder}/run", goes_on)
        end = next((point for point in curve if point["win_rate"] >= TARGET), curve[-1])
        return end | {"whole": against_careful(run.path, spent) if to_the_end else ""}


def against_careful(run: Any, seconds: float) -> str:
    import p13agents
    from p13agents.support.wording import share

    agents = {"run": run, "careful": "careful"}
    found = p13agents.evaluate(agents, 10_000, "validation", ceiling=False).summary["agents"]
    ours, theirs = (share(found[name], "win_rate") for name in agents)
    return (
        f"The whole run of the first seed trains for {seconds:.0f} s, and wins {ours} of 10,000 "
        f"validation deals.\n`careful` wins {theirs} of them."
    )


def race_in(python: str, seed: int, to_the_end: bool) -> dict[str, Any]:
    command = [python, __file__, "--race", json.dumps([seed, to_the_end])]
    return json.loads(subprocess.check_output(command))


def in_words(end: dict[str, Any]) -> str:
    if end["win_rate"] < TARGET:
        return f"over {end['seconds']:.0f} s: its run ended at {end['win_rate']:.1%}"
    return f"{end['seconds']:.0f} s, {end['steps']:,} moves"


def mean_and_bound(ends: list[dict[str, Any]]) -> tuple[float, bool]:
    """The mean time, and whether the true one is longer."""
    missed = any(end["win_rate"] < TARGET for end in ends)
    return statistics.mean(end["seconds"] for end in ends), missed


def main(other_python: str) -> None:
    ours, theirs = [], []
    for seed in SEEDS:
        theirs.append(race_in(other_python, seed, False))
        ours.append(race_in(sys.executable, seed, seed == SEEDS[0]))
    rows = [[seed, *map(in_words, ends)] for seed, *ends in zip(SEEDS, ours, theirs, strict=True)]
    (here, we_missed), (there, they_missed) = mean_and_bound(ours), mean_and_bound(theirs)
    rows.append(
        ["mean", f"{'over ' * we_missed}{here:.0f} s", f"{'over ' * they_missed}{there:.0f} s"]
    )
    ratio = "unknown" if we_missed else f"{'under ' * they_missed}**{here / there:.2f}**"
    text = table(["seed", "this recipe", "the first release's"], rows)
    parts = text, f"The ratio is {ratio}.\n{ours[0]['whole']}", f"Machine: {machine()}."
    publish("docs/speed.md", "time to win", "\n\n".join(parts))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--race"]:
        print(json.dumps(race(*json.loads(sys.argv[2]))))
    elif len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        sys.exit(__doc__)
