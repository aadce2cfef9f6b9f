"""Timing two pieces of work in turn, so that both meet the same machine."""

import os
import platform
import re
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple


class Work(NamedTuple):
    run: Callable[[], object]
    steps: int
    prepare: Callable[[], object] = lambda: None  # not timed

    def rate(self, clock: Callable[[], float] = time.perf_counter) -> float:
        self.prepare()
        began = clock()
        self.run()
        return self.steps / (clock() - began)


class Comparison(NamedTuple):
    ours: float  # the median rate
    theirs: float
    ratio: str  # the median of the rounds' ratios, with the lowest and the highest


def compare(ours: Work, theirs: Work, rounds: int = 9) -> Comparison:
    _, *rates = [(ours.rate(), theirs.rate()) for _ in range(rounds + 1)]  # the first warms up
    return comparison_of(rates)


def comparison_of(rates: list[tuple[float, float]]) -> Comparison:
    ratios = [mine / other for mine, other in rates]
    ratio = f"**{statistics.median(ratios):.2f} ×** ({min(ratios):.2f}–{max(ratios):.2f})"
    return Comparison(*map(statistics.median, zip(*rates, strict=True)), ratio)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    libraries = ", ".join(
        f"{lib} {version(lib)}" for lib in ("gymnasium", "numba", "numpy", "torch")
    )
    processor = (name[1] if name else platform.processor()) + " with AVX-512" * ("avx512" in text)
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{processor}, {os.cpu_count()} cores, {system}, {libraries}"
