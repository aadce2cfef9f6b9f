"""Each row's record has a command that makes it again."""

import shlex
from itertools import cycle
from pathlib import Path

import pytest
from helpers import ROOT

from p13agents.evaluation.storage import scoreboard
from p13agents.loading.built_in import EVERY_BUILT_IN
from p13agents.runs import layout
from p13agents.runs.best_weights import read_training_settings
from p13agents.runs.settings import MACHINE_SETTINGS, stored_form
from p13env import Rules
from p13env.toolkit.game import find_task, find_tasks


class Stopped(BaseException):
    """Carries what a command was about to work on."""


@pytest.fixture
def dry_run(p13, monkeypatch):
    """Parses and checks a command, and returns the arguments of the work that it would start."""

    def stop(*arguments, **keywords):
        raise Stopped(arguments, keywords)

    monkeypatch.setattr("p13agents.cli.train.launch", stop)
    monkeypatch.setattr("p13agents.cli.evaluate.evaluate", stop)

    def run(command):
        program, *words = shlex.split(command)
        assert program == "p13"
        try:
            refusal = p13(*words).err
        except Stopped as stopped:
            return stopped.args
        pytest.fail(refusal)

    return run


def planned_runs(dry_run, command):
    """The folder and the settings of each run that a command trains, by its task and seed."""
    (runs, out), _ = dry_run(command)
    return {
        (find_task(run.plan.rules.task).name, run.place.seed): (
            out / run.place.path,
            shareable(run.plan.settings),
        )
        for run in runs
    }


def shareable(settings):
    settings = stored_form(settings)
    return {name: value for name, value in settings.items() if name not in MACHINE_SETTINGS}


def test_each_rows_command_trains_its_runs_and_plays_its_tasks(dry_run):
    n_compared = 0
    for part in scoreboard.list_parts("test"):
        *trainings, evaluation = part.record["remake"].split(" && ")
        ((agent,),), options = dry_run(evaluation)
        label, _, folder = agent.partition("=")
        assert label == part.label
        assert [task.id for task in find_tasks(options["task"])] == part.task_ids
        assert bool(trainings) == (label not in EVERY_BUILT_IN)
        if not trainings:
            continue

        planned = {}
        for command in trainings:
            planned |= planned_runs(dry_run, command)
        for run, seed in zip(part.record["runs"], cycle([1, 2, 3])):
            task = find_task(Rules(**run["trained_on"]).task).name
            out, settings = planned[task, seed]
            assert out.is_relative_to(folder)
            assert 0 <= run["training"]["steps"] - settings["steps"] < run["training"]["rollout"]
            assert run.get("settings", settings) == settings, part.name
            n_compared += "settings" in run
    assert n_compared > 0


def test_the_kept_weights_were_trained_by_their_rows_recipes(dry_run, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from scoreboard_recipes import RECIPES

    planned = {}
    for label, recipes in RECIPES.items():
        for recipe in recipes:
            runs = planned_runs(dry_run, recipe.command(recipe.tasks, "out"))
            for (task, seed), (_, settings) in runs.items():
                planned[Path(label, task, f"seed-{seed}")] = settings

    weights = ROOT / "benchmarks/scoreboard_data/weights"
    kept = [description.parent for description in weights.rglob(layout.DESCRIPTION)]
    assert kept
    for run in kept:
        assert shareable(read_training_settings(run)) == planned[run.relative_to(weights)], run
