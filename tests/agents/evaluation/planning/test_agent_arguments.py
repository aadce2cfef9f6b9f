"""How the agents that a user names are read."""

from pathlib import Path

import numpy as np
import pytest

from p13agents.evaluation.planning.naming import parse_agents
from p13agents.runs.best_weights import write_best_weights
from p13agents.runs.record import write_record
from p13agents.runs.settings import write_run_settings
from p13agents.runs.sweeps import write_point
from p13env import InputError, Rules

SETTINGS = {"seed": 1, "steps": 100, "n_envs": 1, "n_steps": 10}


def write_run(folder, status="finished", steps=100, code="one"):
    """Write a run that has no record if `status` is None, and no weights if `steps` is 0."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    if status is not None:
        write_run_settings(folder, SETTINGS)
        write_record(folder, SETTINGS, status)
    if steps:
        write_best_weights(
            folder,
            {"weight": np.zeros(1)},
            network={"architecture": "method-1", "method": {"baseline": None, "code": code}},
            rules=Rules(),
            settings=SETTINGS,
            curve=[{"steps": steps, "win_rate": 0.0}],
        )


def runs_by_label(agents):
    named = parse_agents(agents)
    return {label: [Path(run.spec).as_posix() for run in runs] for label, runs in named}


def test_arguments_are_names_then_paths_then_labels():
    for name in ("greedy", "runs/lr=3e-4,seed=1", "runs/b"):
        Path(name).mkdir(parents=True)
    named = parse_agents(["greedy", "runs/lr=3e-4,seed=1", "g=runs/lr=3e-4,seed=1,runs/b", "m:f"])
    assert {label: [run.spec for run in runs] for label, runs in named} == {
        "greedy": ["greedy"],
        "runs/lr=3e-4,seed=1": ["runs/lr=3e-4,seed=1"],
        "g": ["runs/lr=3e-4,seed=1", "runs/b"],
        "m:f": ["m:f"],
    }


def test_a_label_may_not_look_like_a_path():
    with pytest.raises(InputError, match=r"label may not look like a path.*meta-llama-Llama-3\.1"):
        parse_agents(["meta-llama/Llama-3.1=careful"])
    assert runs_by_label(["runs/lr=0.1"]) == {"runs/lr=0.1": ["runs/lr=0.1"]}


def test_a_sweep_gives_an_agent_for_each_point():
    folders = {}
    for width in (8, 16):
        point = f"width-{width}"
        folders[point] = [f"sweep/{point}/hand3/seed-{seed}" for seed in (1, 2)]
        for folder in folders[point]:
            write_run(folder)
        write_point(Path("sweep", point), {"width": width})
    Path("sweep/summary.json").write_text("{}")  # an evaluation was written into the folder

    assert runs_by_label("sweep") == folders
    labelled = {f"a-{point}": runs for point, runs in folders.items()}
    assert runs_by_label(["a=sweep"]) == runs_by_label({"a": Path("sweep")}) == labelled
    with pytest.raises(InputError, match="'width-8' is used twice"):
        parse_agents(["sweep", "./sweep"])

    Path("sweep/width-32").mkdir()
    write_point(Path("sweep/width-32"), {"width": 32})
    with pytest.raises(InputError, match="width-32 has not trained yet"):
        parse_agents("sweep")
    write_run("sweep/width-32/hand3/seed-1", "running", steps=50)
    with pytest.raises(InputError, match=r"seed-1 has not finished.*--out sweep --resume"):
        parse_agents("sweep")


@pytest.mark.parametrize(
    ("status", "steps", "fix"),
    [
        ("running", 50, "p13 train --out out --resume"),
        ("running", 0, "p13 train --out out --resume"),
        ("diverged", 50, "with other settings"),
        (None, 50, "train it again"),
    ],
)
def test_a_seed_that_has_not_ended_is_not_pooled(status, steps, fix):
    write_run("out/seed-1")
    write_run("out/seed-2", "stopped", steps=50)
    assert len(runs_by_label("out")["out"]) == 2
    write_run("out/seed-3", status, steps)
    with pytest.raises(InputError, match=f"seed-3 has not finished.*{fix}.*leave it out"):
        parse_agents("out")


def test_a_run_that_has_not_ended_plays_alone_with_a_notice(capsys):
    write_run("out/seed-1", "running", steps=50)
    assert runs_by_label("out") == {"out": ["out/seed-1"]}
    assert "seed-1 has not finished" in capsys.readouterr().err


def test_seeds_whose_code_differs_are_not_pooled():
    write_run("out/seed-1")
    write_run("out/seed-2", code="another")
    with pytest.raises(InputError, match="built by different code"):
        parse_agents("out")
