"""Timing two workloads in turn, so that both meet the same machine."""

import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pages import table

ROUNDS = 9


class Workload(NamedTuple):
    """Something to time. `run` makes `steps` steps, and `prepare` is called before it, untimed."""

    run: Callable[[], object]
    steps: int
    prepare: Callable[[], object] = lambda: None

    def rate(self) -> float:
        """Run it once, and return its steps a second."""
        self.prepare()
        began = time.perf_counter()
        self.run()
        return self.steps / (time.perf_counter() - began)


class Comparison(NamedTuple):
    """Two median rates, and as text the median, lowest and highest of the rounds' ratios."""

    our_rate: float
    peer_rate: float
    ratio: str


def compare(ours: Workload, peer: Workload, rounds: int = ROUNDS) -> Comparison:
    """Time both workloads in turn, after one round that warms them up."""
    ours.rate()
    peer.rate()
    our_rates = []
    peer_rates = []
    for _ in range(rounds):
        our_rates.append(ours.rate())
        peer_rates.append(peer.rate())
    ratios = [our / their for our, their in zip(our_rates, peer_rates, strict=True)]
    return Comparison(
        our_rate=statistics.median(our_rates),
        peer_rate=statistics.median(peer_rates),
        ratio=f"**{statistics.median(ratios):.2f} ×** ({min(ratios):.2f}–{max(ratios):.2f})",
    )


class Pairing(NamedTuple):
    """A row of a table of ratios: our workload and its peer, each with its name."""

    our_name: str
    ours: Workload
    peer_name: str
    peer: Workload
    rounds: int = ROUNDS


def ratio_table(pairings: Iterable[Pairing], unit: str = "steps") -> str:
    """Time each pairing, and return the table of their rates and ratios."""
    rows = []
    for pairing in pairings:
        comparison = compare(pairing.ours, pairing.peer, pairing.rounds)
        our_cells = [pairing.our_name, f"{comparison.our_rate:,.0f}"]
        peer_cells = [pairing.peer_name, f"{comparison.peer_rate:,.0f}"]
        rows.append([*our_cells, *peer_cells, comparison.ratio])
    return table(["work", f"{unit} a second", "peer", f"its {unit} a second", "ratio"], rows)


def peak_megabytes() -> float:
    """Return the most memory that this process has held. Linux counts it in kilobytes."""
    import resource  # Windows has none

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def machine() -> str:
    """Describe the processor, the system and the libraries, for the line under a table."""
    cpu_info_path = Path("/proc/cpuinfo")
    cpu_info = cpu_info_path.read_text() if cpu_info_path.exists() else ""
    model_name = re.search(r"model name\s*: (.*)", cpu_info)
    processor = model_name[1] if model_name else platform.processor()
    if "avx512" in cpu_info:
        processor += " with AVX-512"
    system = f"{platform.system()}, Python {platform.python_version()}"
    libraries = [f"{name} {version(name)}" for name in ("gymnasium", "numba", "numpy", "torch")]
    return f"{processor}, {os.cpu_count()} cores, {system}, {', '.join(libraries)}"
