"""Whether a change cost speed: this install's stepping against another's, in turn, in CPU time.

    python benchmarks/before_after.py OTHER_CHECKOUT/.venv/bin/python

Each side has several processes, since where its arrays happen to lie moves a process's rates.
"""

import subprocess
import sys
import time
from functools import cache, partial

from pages import table
from speed import OURS, sample_one_by_one, sample_states, sb3, single, vector
from timing import comparison_of

import p13env

PROCESSES, ROUNDS = 5, 5
WORKS = {
    "one game": partial(single, OURS),
    "1,024 games, int8": partial(vector, OURS, 1024, dtype="int8"),
    "1,024 games, float32": partial(vector, OURS, 1024),
    "1,024 games, same-step": partial(vector, OURS, 1024, dtype="int8", autoreset_mode="SameStep"),
    "1,024 games, SB3 `VecEnv`": partial(sb3, 1024),
    "`sample_state`": sample_one_by_one,
    "the fastest sampling": (
        partial(sample_states, 1024) if hasattr(p13env, "States") else sample_one_by_one
    ),
}


def serve() -> None:
    work_named = cache(lambda name: WORKS[name]())
    for line in sys.stdin:
        print(work_named(line.strip()).rate(time.process_time), flush=True)


def start(python: str) -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    return subprocess.Popen([python, __file__, "--serve"], stdin=pipe, stdout=pipe, text=True)


def rate(side: subprocess.Popen[str], name: str) -> float:
    print(name, file=side.stdin, flush=True)
    return float(side.stdout.readline())


def main(other_python: str) -> None:
    rates = {name: [] for name in WORKS}
    for _ in range(PROCESSES):
        with start(sys.executable) as ours, start(other_python) as theirs:
            for name in WORKS:
                rounds = [(rate(ours, name), rate(theirs, name)) for _ in range(ROUNDS + 1)]
                rates[name] += rounds[1:]  # the first warms up
    results = {name: comparison_of(pairs) for name, pairs in rates.items()}
    rows = [[name, f"{r.ours:,.0f}", f"{r.theirs:,.0f}", r.ratio] for name, r in results.items()]
    print(table(["work", "here, a second", "there", "ratio"], rows))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    serve() if sys.argv[1] == "--serve" else main(sys.argv[1])
