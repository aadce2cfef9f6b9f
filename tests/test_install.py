"""The package as it is installed and started elsewhere."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from helpers import ROOT, TINY, flags, posix_only, python
from packaging.requirements import Requirement

import p13env

STEP = (
    "import gymnasium as gym; env = gym.make('p13env:Pyramid13-v0'); env.reset(seed=1);"
    "print(env.step(45)[4]['score'], __import__('p13env').__file__)"
)
CLUTTER = shutil.ignore_patterns("__pycache__", "build", "*.egg-info")
FOR_NETWORKS = {"sb3-contrib", "stable-baselines3", "tensorboard", "torch"}


def test_the_environment_loads_nothing_heavy():
    loaded = python("-c", STEP + "; import sys; print(*sys.modules)").split()
    heavy = {"torch", "jax", "p13agents", "PIL", "pettingzoo", "matplotlib", "rich"}
    assert not heavy & set(loaded)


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
        ROOT / "tests/env/engine/test_rules.py",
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
    variants = [STEP, STEP.replace("-v0'", "-v0', dtype='int8'")] * 2
    crowd = [
        subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for code in variants
    ]
    assert [process.communicate()[0].split()[0] for process in crowd] == [b"185"] * 4
    written = sorted((path, path.stat().st_mtime_ns) for path in Path().rglob("*.nbc"))
    assert [python("-c", code).split()[0] for code in variants[:2]] == ["185"] * 2
    assert (
        written == sorted((path, path.stat().st_mtime_ns) for path in Path().rglob("*.nbc")) != []
    )
    callee = Path("p13env/engine/dealing.py")
    callee.write_text(callee.read_text("utf-8").replace("score += rank", "score += 1"))
    assert python("-c", STEP).split()[0] == "28"


def copy_the_project():
    for name in ("p13env", "agents", "core"):
        shutil.copytree(ROOT / name, f"source/{name}", ignore=CLUTTER)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")


def install(project):
    """Build a copy of the project over an earlier build, and install it alone into `site`."""
    copy_the_project()
    once_a_package = Path(project, "build/lib/p13agents/muon/__init__.py")
    once_a_package.parent.mkdir(parents=True)
    once_a_package.touch()
    python("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", "site", project)
    assert not Path("site/agents").exists() and not Path("site/p13agents/muon").exists()
    for folder, package in [("p13env", "p13env"), ("agents", "p13agents")]:
        for path in Path("source", folder).rglob("*.*"):
            assert Path("site", package, path.relative_to(f"source/{folder}")).exists()
        for compiled in (ROOT / folder).rglob("*.nbc"):  # saves compiling
            target = Path("site", package, compiled.relative_to(ROOT / folder))
            target.parent.mkdir(exist_ok=True, parents=True)
            shutil.copy(compiled, target)


@posix_only
def test_a_wheel_holds_all_that_training_and_evaluation_need():
    install("./source")
    installed = {"env": os.environ | {"PYTHONPATH": str(Path("site").resolve())}}
    assert "site/p13agents" in python(
        "-c", "import p13agents; print(p13agents.__file__)", **installed
    )
    python("site/bin/p13", "train", "--out", "run", *flags(TINY), **installed)
    assert "ceiling" in python(
        "site/bin/p13", "evaluate", "run", "best", "--games", 5, "--workers", 0, **installed
    )


def test_the_light_install_differs_only_in_what_networks_need():
    full, core = (
        tomllib.loads((ROOT / folder / "pyproject.toml").read_text("utf-8"))
        for folder in (".", "core")
    )
    light = [x for x in full["project"]["dependencies"] if Requirement(x).name not in FOR_NETWORKS]
    own = {name: core["project"][name] for name in ("name", "description")}
    assert core["project"] == full["project"] | own | {"dependencies": light}
    assert core["build-system"] == full["build-system"]
    del full["tool"]["setuptools"]["package-dir"]  # core/setup.py gives it
    assert core["tool"]["setuptools"] == full["tool"]["setuptools"]
    assert (ROOT / "core/LICENSE").read_text("utf-8") == (ROOT / "LICENSE").read_text("utf-8")
    assert f"\nversion: {p13env.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_the_light_source_archive_is_whole_and_its_build_leaves_nothing():
    copy_the_project()
    before = set(Path("source").rglob("*"))
    build = "import sys; from setuptools import build_meta; build_meta.build_{}(sys.argv[1])"
    python("-c", build.format("sdist"), Path.cwd(), cwd="source/core")
    assert set(Path("source").rglob("*")) == before

    shutil.rmtree("source")
    shutil.unpack_archive(next(Path().glob("*.tar.gz")), "unpacked", filter="data")
    python("-c", build.format("wheel"), Path.cwd(), cwd=next(Path("unpacked").iterdir()))
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = {path.relative_to("source").as_posix() for path in before if path.suffix}
    assert shipped == {
        re.sub("^agents/", "p13agents/", name)
        for name in sources
        if name.startswith(("agents/", "p13env/"))
    }


def required_by(distribution):
    for requirement in map(Requirement, distribution.requires or []):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (needed := metadata.distribution(requirement.name))
            yield from required_by(needed)


LIGHT_USE = """
import contextlib, io, json, sys
import p13agents, p13env
from p13agents.cli import main
from p13agents.web import api, games, server, watching

rules = p13env.Rules()
free_play = api.FreePlayApi(games.FreePlay(rules, 7), watching.Agents([], rules))
client = server.create_app(free_play).test_client()
assert client.get("/").status_code == client.get("/table.js").status_code == 200
assert list(client.get("/api/game").json["agents"])[-1] == "search"  # and no network
for needs_torch in (p13agents.train, lambda: p13agents.ppo, lambda: p13agents.load("ppo")):
    try:
        needs_torch()
        sys.exit("it was not refused")
    except ImportError as error:
        assert isinstance(error, p13env.InputError)
try:
    sys.exit(f"{__import__('p13env.jax')} was not refused")
except ImportError as error:
    assert "pip install jax" in str(error)
for command in json.loads(sys.argv[1]):
    out, err, status = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        with contextlib.suppress(SystemExit):
            status = main(command.split())
    print(json.dumps([status, out.getvalue(), err.getvalue()]))
"""


@posix_only
def test_the_light_install_works_with_its_own_requirements_and_says_what_it_lacks():
    install("./source/core")
    venv.create("light", symlinks=True)
    site = next(Path("light").glob("lib/*/site-packages"))
    (site / "ours.pth").write_text(str(Path("site").resolve()))
    for needed in required_by(next(metadata.distributions(path=["site"]))):
        for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(needed.locate_file(top))
    Path("mine.py").write_text("def agent(observation, mask): return mask.argmax()")
    work = {
        "--help": "evaluate", "train --help": "--learning-rate", "solve 7": "winnable",
        "play --deal 7": "hand",
        "evaluate careful mine:agent --games 4 --workers 1 --out report": "ceiling",
    }  # fmt: skip
    refused = ["train --out run", "evaluate ppo --games 4"]
    done = subprocess.run(
        ["light/bin/python", "-I", "-c", LIGHT_USE, json.dumps([*work, *refused])],
        input="", capture_output=True, text=True, env=os.environ | {"PYTHONPATH": ""},
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    outcomes = dict(zip([*work, *refused], map(json.loads, done.stdout.splitlines()), strict=True))
    for command, word in work.items():
        assert outcomes[command][0] == 0 and word in outcomes[command][1], outcomes[command]
    for status, _, err in map(outcomes.get, refused):
        assert status == 2 and err.count("\n") == 1 and "`pip install .`" in err, err
    assert Path("report/report.html").exists() and not Path("run").exists()


@pytest.mark.parametrize(
    ("example", "arguments", "ending"),
    [
        ("first_game", [], "Lost"),
        ("own_agent", [], r"greedy: won 2\d"),
        ("own_search", [], r"won [1-9]\d* of 50"),
        ("maskable_ppo", [4000], "of 500 validation deals"),
        ("reference_sb3", [2000], r"mine won [\d.]+% "),
        ("tree_search", [30, 8], r"search leads by \+[1-9]"),
        ("table_game", [], "player_1 gets"),
    ],
)
def test_examples(run_example, example, arguments, ending):
    assert re.search(ending, run_example(example, *arguments))
