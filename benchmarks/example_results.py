"""Run the examples whose results the docs show, and put what they print into those pages.

    python benchmarks/example_results.py tree_search    # docs/search.md
    python benchmarks/example_results.py clone_solver   # docs/offline.md; it needs Minari
    python benchmarks/example_results.py mctx_search    # docs/jax.md; it needs mctx

Nothing is timed, so the machine need not be idle. Runs and data sets go into a temporary folder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import ROOT, publish

EXAMPLES = ROOT / "examples"
N_DEALS = 500


def run_python(folder: Path, *arguments: object) -> str:
    """Run Python in a folder, which also takes Minari's data sets, and return what it prints."""
    command = [sys.executable, *map(str, arguments)]
    variables = os.environ | {"MINARI_DATASETS_PATH": str(folder / "datasets")}
    return subprocess.check_output(command, cwd=folder, env=variables, text=True)


def publish_output(page: str, name: str, introduction: str, output: str) -> None:
    """Put an example's output into a page, as a block of text under a sentence."""
    publish(page, name, f"{introduction}\n\n```text\n{output.strip()}\n```")


def tree_search(folder: Path) -> None:
    """Compare the beam search with the shipped network that guides it."""
    output = run_python(folder, EXAMPLES / "tree_search.py", N_DEALS)
    introduction = f"On the first {N_DEALS} validation deals, it prints:"
    publish_output("docs/search.md", "beam", introduction, output)


def clone_solver(folder: Path) -> None:
    """Clone the solver from a small data set, and compare the clone with `careful`."""
    output = run_python(folder, EXAMPLES / "clone_solver.py", N_DEALS)
    scores = [line for line in output.splitlines() if not line.startswith("epoch")]
    introduction = f"With {N_DEALS} exported episodes and {N_DEALS} test deals, it ends with:"
    publish_output("docs/offline.md", "clone", introduction, "\n".join(scores))


def mctx_search(folder: Path) -> None:
    """Train one seed of PPO in JAX, and compare mctx's search with that network alone."""
    run_python(folder, "-m", "p13agents.baselines.ppo_jax", "--task", "open2")
    output = run_python(folder, EXAMPLES / "mctx_search.py", "runs/ppo_jax/open2/seed-1", N_DEALS)
    introduction = f"On the first {N_DEALS} validation deals, it prints:"
    publish_output("docs/jax.md", "mctx", introduction, output)


PARTS = {part.__name__: part for part in (tree_search, clone_solver, mctx_search)}


def main() -> None:
    """Run the example that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("example", choices=PARTS)
    run_example = PARTS[parser.parse_args().example]
    with tempfile.TemporaryDirectory() as folder:
        run_example(Path(folder))


if __name__ == "__main__":
    main()
