"""How the agents that a user names are read."""

from pathlib import Path

from p13agents.evaluation.planning.naming import parse_agents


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
