"""The commands and the Python of every page work, when a reader follows it from the top."""

import re

import jax
import pytest
from doc_pages import PAGES, examples_in, read
from doc_reader import Reader
from helpers import ROOT

jax.config.update("jax_disable_most_optimizations", True)  # it compiles in half the time

# Each pattern is sought in a command, or in a block of Python. A new example that matches none of
# these two lists is run.
NOT_RUN = {
    r"^(pip|uv|git|cd|make|source|\.|python3? -m venv) ": "it installs or builds the project",
    r"^python benchmarks/": "it takes minutes, and rewrites the docs or the package's data",
    r"^python examples/(clone_solver|tree_search|mctx_search)": "each has a test of its own",
    r"^(sbatch |#!.*\n#SBATCH)": "it needs SLURM; test_methods.py runs the script's jobs",
    r"^(ray|inspect) ": "it needs a cluster or a model's service; see tests/ecosystem",
    r"(from|import) (torchrl|d3rlpy|trl)\b": "the library is only in tests/ecosystem's environment",
    r"import best_moves": "it needs the runs of ppo_jax",
}
# These commands are run only until they have accepted their arguments.
ARGUMENTS_ONLY = {
    r" --ray\b": "it needs a cluster",
    r"\.eval\b": "it needs a log of Inspect's",
    r"ppo_jax": "compiling its training takes many seconds; test_ppo_jax.py does that once",
    r"people/02": "it needs a second person's games",
}
# What must be true of a page's variables afterwards.
OUTCOMES = {
    "docs/environment.md": "whole.sum() > 28",
    "docs/search.md": "len(alive) > 1024",
    "docs/fair-play.md": "regret > 0",
    "docs/ladder.md": "0 < best_chance < 1",
    "docs/own-algorithm.md": """(
        result.statistics.standing("mine").reference_network == 1
        and result.statistics.standing("mine").outside_tracks
        == ["it played other deals than the 10,000 test deals"]
    )""",
}


def matches(patterns, example):
    return any(re.search(pattern, example.text) for pattern in patterns)


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in read(page)])
def test_a_pages_examples_work(page, monkeypatch, tiny_run, no_charts):
    reader = Reader(monkeypatch, tiny_run)
    for example in examples_in(read(page)):
        print(f"> {example.text}")  # so that a failure shows how far the page got
        if matches(NOT_RUN, example):
            for script in re.findall(r"^python (\S+\.py)", example.text):
                assert (ROOT / script).exists()
        elif matches(ARGUMENTS_ONLY, example) and not example.is_python:
            reader.check_arguments(example)
        else:
            reader.run(example)
    assert eval(OUTCOMES.get(page, "True"), reader.names)


@pytest.mark.parametrize(
    ("language", "block"),
    [
        ("sh", "p13 evaluate greedy --no-such-flag"),
        ("sh", "p13 evaluate runs/never-trained"),
        ("sh", "an-unknown-program"),
        ("python", "import p13agents; p13agents.evaluate({'mine': lambda seen, mask: 1 / 0})"),
        ("console", "$ ls"),
        ("text", "p13 train"),
    ],
)
def test_a_wrong_or_unknown_example_is_noticed(language, block, monkeypatch, tiny_run):
    reader = Reader(monkeypatch, tiny_run)
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        for example in examples_in(f"```{language}\n{block}\n```"):
            reader.run(example)


def test_every_exception_is_still_needed():
    examples = [example for page in PAGES for example in examples_in(read(page))]
    for pattern in NOT_RUN | ARGUMENTS_ONLY:
        assert any(matches([pattern], example) for example in examples), pattern
