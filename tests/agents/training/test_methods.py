"""Any method gets the whole trainer: flags, sweeps, logs, workers and resuming."""

import csv
import difflib
import json
import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import DATA, P13, ROOT, flags, wait_until
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import p13agents
from p13agents.baselines.runs import main
from p13agents.support.weights import digest, read_tensors
from p13agents.training.method_plans import MethodPlan
from p13env import InputError

PAGE = (ROOT / "docs/own-algorithm.md").read_text("utf-8")
SMALL = {"steps": 64, "n_envs": 8, "validate_every": 32, "validation_games": 2}
# The docs' plainest method, with settings of every kind, and a module of its own.
PLAIN, *_ = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
MINE = "from typing import Literal\nfrom hooks import hook\n" + PLAIN.replace(
    "\n\n\ndef make_network",
    """
    shift: float = 0.0  # may be negative
    offset: int = 0
    limit: float | None = 1.0
    sizes: tuple[int, ...] = (1, 2)
    mode: Literal["a", "b"] = "a"
    my_flag: bool = True  # turns the idea on


def make_network""",
).replace("        run.log(", "        hook(settings, update)\n        run.log(")
HOOKS = """
import os, signal
def hook(settings, update):
    if settings.seed == 13 and update == 5 and not os.path.exists("mended"):
        raise ZeroDivisionError("unlucky")
    if update == 6 and "DIE_BY" in os.environ:
        os.kill(os.getpid(), int(os.environ["DIE_BY"]))
"""


@pytest.fixture(autouse=True)
def _my_method(_in_scratch_folder):
    Path("mine.py").write_text(MINE)
    Path("hooks.py").write_text(HOOKS)


def weights(run):
    return digest(read_tensors(Path(run, "best.safetensors"))[0])


def record(run):
    return json.loads(Path(run, "run.json").read_text("utf-8"))


def logged(run, tag="train/loss"):
    """From the table, which must agree with TensorBoard."""
    with Path(run, "log.csv").open() as file:
        rows = [(int(row["steps"]), float(row[tag])) for row in csv.DictReader(file) if row[tag]]
    events = EventAccumulator(str(Path(run, "tensorboard"))).Reload().Scalars(tag)
    assert [(event.step, pytest.approx(event.value)) for event in events] == rows
    return rows


def train(out, callback=None, settings=(), **options):
    options = {"method": "mine.py", "workers": 0} | options
    return p13agents.train(SMALL | dict(settings), out, callback, **options)


def test_the_docs_show_every_line_of_the_idea():
    baseline, idea = (
        (ROOT / name).read_text("utf-8").partition("from dataclasses")[2].splitlines()[:-1]
        for name in ("agents/baselines/ppo.py", "examples/reward_ppo.py")
    )
    changes = [
        line for line in difflib.unified_diff(baseline, idea) if re.match(r"[+-] *[^ +-]", line)
    ]
    shown = re.search(r"```diff\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()
    assert sorted(changes) == sorted(line for line in shown if re.match(r"[+-] *\S", line))


def test_the_docs_way_from_an_idea_to_a_comparison(p13, refused):
    Path("examples").mkdir()
    shutil.copy(ROOT / "examples/reward_ppo.py", "examples")
    lines = re.findall(r"^p13 (.*)", PAGE.partition("## What a method")[0], re.MULTILINE)
    sweep, baseline, resume, tune, test = map(shlex.split, lines)
    small = flags(SMALL | {"steps": 128, "validate_every": 64})

    process = subprocess.Popen([*P13, *sweep, *small, "--workers", "1"])
    wait_until(lambda: list(Path("runs").rglob("best.json")))
    process.kill()
    process.wait()
    assert "--method reward_ppo.py --out runs/idea --resume" in refused(*tune)
    assert "name that file again" in refused("train", "--out", "runs/idea", "--resume")
    assert "--allow-pickle" in p13(*resume, "--workers", 0).out
    assert p13(*sweep, *small, "--workers", 0, "--out", "unbroken", "--seeds", 1).code == 0
    runs = [f"reward_coef-{value}/hand3/seed-1" for value in (1.0, 10.0)]
    assert len({weights(f"unbroken/{run}") for run in runs}) == 2
    for run in runs:
        assert weights(f"runs/idea/{run}") == weights(f"unbroken/{run}")
        assert logged(f"runs/idea/{run}", "train/reward_loss") == logged(
            f"unbroken/{run}", "train/reward_loss"
        )

    assert p13(*baseline, *small, "--workers", 0).code == 0
    shutil.rmtree("examples")
    quick = ["--games", 4, "--workers", 0, "--no-ceiling"]
    assert p13(*tune, *quick).code == p13(*test, *quick).code == 0
    agents = json.loads(Path("tuning/summary.json").read_text("utf-8"))["agents"]
    assert list(agents) == ["reward_coef-1.0", "reward_coef-10.0", "base"]
    assert agents["reward_coef-1.0"]["settings"]["anneal_reward_coef"] is True
    assert agents["reward_coef-1.0"]["reference_encoder"] == agents["base"]["reference_network"]
    assert "reward" in Path("tuning/report_files/settings.tex").read_text("utf-8")
    assert "base" in Path("paper/report_files/differences.tex").read_text("utf-8")

    Path("idea.tex").write_text(re.search(r"```latex\n(.*?)```", PAGE, re.DOTALL)[1])
    if shutil.which("pdflatex") or os.environ.get("CI"):
        done = subprocess.run(
            ["pdflatex", "-halt-on-error", "idea"], capture_output=True, input=b""
        )
        assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_the_docs_slurm_jobs_share_a_folder_and_survive_being_killed():
    page = (ROOT / "docs/scale.md").read_text("utf-8")
    Path("train.sbatch").write_text(re.search(r"```bash\n(.*?)```", page, re.DOTALL)[1])
    Path("p13").write_text(f'#!/bin/sh\nexec {shlex.join(P13)} "$@"')
    Path("p13").chmod(0o755)
    arguments = ["--method", "mine.py", "--out", "shared", *flags(SMALL)]

    def job(index, **variables):
        variables |= {"SLURM_ARRAY_TASK_ID": str(index), "PATH": f".:{os.environ['PATH']}"}
        return subprocess.Popen(["bash", "train.sbatch", *arguments], env=os.environ | variables)

    jobs = [job(3, DIE_BY=f"{signal.SIGKILL:d}"), job(4, DIE_BY=f"{signal.SIGTERM:d}")]
    assert [process.wait() for process in jobs] == [-signal.SIGKILL, 130]
    assert [len(record(f"shared/hand3/seed-{seed}")["curve"]) for seed in (1, 2)] == [1, 1]
    assert job(3).wait() == 0
    assert record("shared/hand3/seed-2")["status"] == "running"
    p13agents.train(None, "shared", method="mine.py", resume=True, workers=0)
    for run in train("unbroken", seeds=[1, 2]):
        assert weights(run.path) == weights(Path("shared/hand3", run.path.name))


def test_a_job_starts_while_another_is_between_its_first_files(monkeypatch):
    def start_second_job(plan, folder):
        monkeypatch.setattr(MethodPlan, "keep_code", keep_code)
        train("shared", seeds=[2], resume=True)
        keep_code(plan, folder)

    keep_code = MethodPlan.keep_code
    monkeypatch.setattr(MethodPlan, "keep_code", start_second_job)
    train("shared", seeds=[1], resume=True)
    assert [record(f"shared/hand3/seed-{seed}")["status"] for seed in (1, 2)] == ["finished"] * 2


def test_every_kind_of_setting_is_a_flag_and_comes_back_on_resuming(p13, capfd):
    given = "--shift -1e-3 --offset=-2 --limit None --sizes 3 1e3 --mode b --no-my-flag"
    assert (
        p13("train", "--method", "mine.py", "--out", "a", *flags(SMALL), *given.split()).code == 0
    )
    expected = {"shift": -0.001, "offset": -2, "limit": None, "sizes": [3, 1000], "mode": "b"}
    expected |= {"my_flag": False, "method": "mine.py"}
    resume = ["train", "--method", "mine.py", "--out", "a", "--resume", "--workers", 0]
    assert p13(*resume, "--seeds", 1, 2).code == 0
    copy = ["--config", "a/hand3/seed-2/config.toml", "--out", "b", "--limit", "inf"]
    assert p13("train", "--method", "mine.py", *copy).code == 0
    assert expected.items() <= record("a/hand3/seed-2")["settings"].items()
    assert (expected | {"limit": "inf"}).items() <= record("b/hand3/seed-2")["settings"].items()

    with pytest.raises(SystemExit):
        p13("train", "--method", "mine.py", "--help")
    help_text = capfd.readouterr().out
    assert all(words in help_text for words in ("--no-my-flag", "turns the idea on", "--sweep"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--mode c", "one of 'a', 'b'"),
        ("--offset 1.5", "a whole number"),
        ("--no-shift", "unknown setting"),
        ("--players 2", "solo games"),
        ("--method ppo --device cuda:99 --seeds 1 2", "try cpu"),
        ("--sweep shift", "NAME=A,B"),
        ("--sweep shfit=1,2", "did you mean 'shift'"),
        ("--sweep shift=1,1.0", "share the folder shift-1.0"),
        ("--sweep seed=1,2", "--seeds"),
        ("--sweep hand_size=2,3", "same games"),
        ("--sweep steps=8,0", "steps must be"),
    ],
)
def test_a_slip_gets_one_line_and_makes_no_folder(refused, arguments, words):
    assert words in refused("train", "--method", "mine.py", *arguments.split())
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("offset: int", "workers: int", "cannot be named workers"),
        ("offset: int", "start: int", "cannot be named start"),
        ("Settings(RunSettings)", "Settings", "on RunSettings"),
        ("run.after_update(update + 1)", "pass", "returned before the run's end"),
        ("optimizer=optimizer", "file=sys.stdin", "file: a .* cannot be stored"),
        ("loss=loss", "errors=errors", "log its mean"),
        (
            "    optimizer = ",
            "    network.score = torch.nn.Linear(16, 1)\n    optimizer = ",
            "built by",
        ),
    ],
)
def test_a_slip_in_a_method_is_named_before_anything_is_saved(old, new, words):
    Path("mine.py").write_text("import sys\n" + MINE.replace(old, new))
    with pytest.raises(InputError, match=words):
        train("run")
    assert not list(Path().rglob("*.safetensors"))
    Path("mine.py").write_text(MINE)
    train("run")  # the failed attempt is not in the way


def test_a_released_copy_with_a_changed_network_is_refused_at_its_first_update():
    copy = (DATA / "0.2.0/baselines/ppo.py").read_text("utf-8")
    changed = "    network.extra = torch.nn.Linear(1, 1)\n    optimizer = "
    names = {}
    exec(copy.replace("    optimizer = ", changed), names)
    with pytest.raises(InputError, match="make_network"):
        names["train"](names["Settings"](n_envs=2, steps=10**9))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_failed_run_does_not_stop_the_others_and_resumes(workers, capfd):
    with pytest.raises(ZeroDivisionError, match="1 of 2 runs failed"):
        train("group", seeds=[13, 14], workers=workers)
    assert "seed-13 has failed" in capfd.readouterr().err
    assert record("group/hand3/seed-14")["status"] == "finished"
    Path("mended").touch()
    seen = []
    train("group", seen.append, resume=True)
    assert [(point.seed, point.steps) for point in seen] == [(13, 64)]
    unbroken = train("unbroken", settings={"seed": 13}).path
    assert weights("group/hand3/seed-13") == weights(unbroken)
    assert logged("group/hand3/seed-13") == logged(unbroken) and len(logged(unbroken)) == 8


def test_the_last_line_names_a_run_whose_workers_keep_dying(monkeypatch, p13):
    def train_on_worker(executor, pickled_plan, folder, report):
        raise ChildProcessError("3 workers in a row died")

    monkeypatch.setattr("p13agents.training.launcher.train_on_worker", train_on_worker)
    outcome = p13("train", "--method", "mine.py", "--seeds", 1, 2, "--workers", 1, "--out", "a")
    assert outcome.code == 1 and "error: 2 of 2 runs failed, the first in a" in outcome.err


def test_a_run_goes_on_only_with_its_own_settings_and_code():
    run = train("run", lambda point: False).path
    with pytest.raises(InputError, match=r"shift is 1\.0 but was 0\.0"):
        train("run", settings={"shift": 1}, resume=True)
    with pytest.raises(InputError, match=r"method is 'pqn' but was 'mine\.py'"):
        train("run", method="pqn", resume=True)
    Path("hooks.py").write_text("def hook(settings, update): 1 / 0")
    for seeds in ([1], [2]):
        with pytest.raises(InputError, match=r"differs from .*hooks\.py"):
            train("run", seeds=seeds, resume=True)
    train("run", method=run / "code/mine.py", resume=True)
    assert record(run)["status"] == "finished"


def test_a_method_that_names_no_state_starts_again(capfd):
    Path("mine.py").write_text(MINE.replace("run.keep(", "dict("))
    train("run", lambda point: False)
    run = train("run", resume=True).path
    assert "starts from the beginning" in capfd.readouterr().err
    unbroken = train("unbroken").path
    assert weights(run) == weights(unbroken) and logged(run) == logged(unbroken)


def test_a_sweep_starts_and_grows_by_one_command():
    seen = []
    train("grid", sweep={"shift": [-1]}, settings={"task": "hand2", "offset": 3}, resume=True)
    options = {"method": "mine.py", "resume": True, "workers": 0}
    result = p13agents.train(None, "grid", seen.append, sweep={"shift": [-1, 2]}, **options)
    assert {point.point for point in seen} == {"shift-2.0"}
    assert result["shift--1.0"].path == Path("grid/shift--1.0/hand2/seed-1")
    assert record(result["shift-2.0"].path)["settings"]["offset"] == 3
    with pytest.raises(InputError, match="other use of"):
        train("grid")


def test_seeds_of_a_task_in_mid_game_share_their_settings():
    train("run", settings={"task": "endgame"})
    with pytest.raises(InputError, match="one more seed"):
        train("run", settings={"task": "endgame", "shift": 1, "seed": 2})


def test_the_environments_options_and_the_deals_reach_the_games():
    checks = """
    assert len({bytes(row) for row in observations}) == 2 and games.rules.hand_size == 4
    assert not games.step(info["action_mask"].argmax(1))[1].any()
    for update in run.updates():"""
    Path("mine.py").write_text(MINE.replace("\n    for update in run.updates():", checks))
    run = train("run", settings={"hand_size": 4, "reward": "win", "deals": [3, 5]})
    assert run.path == Path("run/seed-1") and "chosen_win_rate" in record(run.path)["best"]


def test_a_run_that_was_started_alone_is_overwritten_and_resumed(monkeypatch, capfd):
    Path("mine.py").write_text(MINE + "\nif __name__ == '__main__': main(Settings, train, '')")
    monkeypatch.syspath_prepend(".")
    monkeypatch.delitem(sys.modules, "hooks", raising=False)

    def run_alone(*more):
        monkeypatch.setattr(sys, "argv", ["mine.py", *flags(SMALL), "--seed", "13", *more])
        runpy.run_path("mine.py", {"main": main}, "__main__")

    with pytest.raises(ZeroDivisionError):
        run_alone()
    with pytest.raises(SystemExit, match="go on with --resume"):
        run_alone()
    Path("mended").touch()
    monkeypatch.setenv("DIE_BY", f"{signal.SIGTERM:d}")
    with pytest.raises(SystemExit, match="130"):
        run_alone("--resume")
    monkeypatch.delenv("DIE_BY")
    run_alone("--resume")
    assert "To score it: p13 evaluate --task hand3 runs/mine" in capfd.readouterr().out
    resumed = weights("runs/mine/hand3/seed-13")
    run_alone("--overwrite", "--learning-rate", "0.1")
    assert weights("runs/mine/hand3/seed-13") != resumed
    assert resumed == weights(train("unbroken", settings={"seed": 13}).path)
    del sys.modules["hooks"]
