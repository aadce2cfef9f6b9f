"""The package as it is installed and started elsewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, TINY, flags, python

STEP = (
    "import gymnasium as gym; env = gym.make('p13env:Pyramid13-v0'); env.reset(seed=1);"
    "print(env.step(45)[4]['score'], __import__('p13env').__file__)"
)
CLUTTER = shutil.ignore_patterns("__pycache__")


def test_the_environment_loads_nothing_heavy():
    loaded = python("-c", STEP + "; import sys; print(*sys.modules)").split()
    assert not {"torch", "p13agents", "PIL", "pettingzoo", "matplotlib", "rich"} & set(loaded)


def test_importing_the_folder_by_its_own_name_does_no_harm():
    use = (
        "import {0}.heuristics, p13env; state = p13env.State(7);"
        "print({0}.heuristics.Careful()(state.observation(), state.mask()))"
    )
    assert python("-c", use.format("agents"), cwd=ROOT) == python("-c", use.format("p13agents"))


def test_train_py_says_what_to_install():
    done = subprocess.run([sys.executable, "-S", ROOT / "train.py"], capture_output=True, text=True)
    assert "pip install -e ." in done.stderr and "Traceback" not in done.stderr


def test_the_rules_hold_without_the_compiler():
    tests = [
        ROOT / "tests/env/test_rules.py",
        "-k",
        "not agrees and not mirroring",
        "-p",
        "no:cacheprovider",
    ]
    assert "passed" in python("-m", "pytest", *tests, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})


def test_it_runs_with_nowhere_to_write():
    """Files stand where the cache folders would go, which stops even root."""
    shutil.copytree(ROOT / "p13env", "p13env", ignore=CLUTTER)
    for folder in [Path("p13env"), *Path("p13env").glob("*/")]:
        (folder / "__pycache__").touch()
    Path("home").touch()
    nowhere = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(Path("home").resolve())
    )
    assert python("-c", STEP, env=os.environ | nowhere).split() == [
        "185",
        str(Path("p13env/__init__.py").resolve()),
    ]


def test_a_cold_cache_survives_a_crowd_and_notices_a_changed_callee():
    shutil.copytree(ROOT / "p13env", "p13env", ignore=CLUTTER)
    variants = [STEP, STEP.replace("-v0'", "-v0', dtype='int8'"), STEP]
    crowd = [
        subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for code in variants
    ]
    assert [process.communicate()[0].split()[0] for process in crowd] == [b"185"] * 3
    written = sorted((path, path.stat().st_mtime_ns) for path in Path().rglob("*.nbc"))
    assert [python("-c", code).split()[0] for code in variants[:2]] == ["185"] * 2
    assert (
        written == sorted((path, path.stat().st_mtime_ns) for path in Path().rglob("*.nbc")) != []
    )
    callee = Path("p13env/engine/dealing.py")
    callee.write_text(callee.read_text().replace("score += rank", "score += 1"))
    assert python("-c", STEP).split()[0] == "28"


def test_a_wheel_holds_all_that_training_and_evaluation_need():
    for name in ("p13env", "agents"):
        shutil.copytree(ROOT / name, f"source/{name}", ignore=CLUTTER)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    python(
        "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", "site", "./source"
    )
    assert not Path("site/agents").exists()
    for cache in [
        *ROOT.glob("p13env/*/__pycache__"),
        *ROOT.glob("agents/*/__pycache__"),
    ]:  # saves compiling
        target = Path("site", str(cache.relative_to(ROOT)).replace("agents", "p13agents"))
        target.mkdir(exist_ok=True)
        for compiled in cache.glob("*.nbc"):
            shutil.copy(compiled, target)
    installed = {"env": os.environ | {"PYTHONPATH": str(Path("site").resolve())}}
    assert "site/p13agents" in python(
        "-c", "import p13agents; print(p13agents.__file__)", **installed
    )
    python("site/bin/p13", "train", "--out", "run", *flags(TINY), **installed)
    assert "ceiling" in python(
        "site/bin/p13", "evaluate", "run", "best", "--games", 5, "--workers", 0, **installed
    )


@pytest.mark.parametrize(
    ("example", "arguments", "ending"),
    [
        ("first_game", [], "Lost"),
        ("own_agent", [], r"greedy: won 2\d"),
        ("own_search", [], r"won [1-9]\d* of 50"),
        ("maskable_ppo", [4000], "of 500 validation deals"),
        ("tree_search", [30, 8], r"search leads by \+[1-9]"),
        ("table_game", [], "player_1 gets"),
    ],
)
def test_examples(run_example, example, arguments, ending):
    assert re.search(ending, run_example(example, *arguments))


@pytest.mark.parametrize("switch", [[], ["--recurrent"]])
def test_the_single_file_ppo_learns(run_example, switch):
    lines = run_example("torch_ppo", "--steps", 50_000, *switch).splitlines()
    assert float(lines[-1].split()[-1]) < float(lines[0].split()[-1]) - 15
