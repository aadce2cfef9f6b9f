"""Train what some of the scoreboard's rows lack, play them, and put them on the scoreboard.

    python benchmarks/scoreboard_train.py                  # list the runs that are missing
    python benchmarks/scoreboard_train.py LABEL ... [--task TASKS] [--no-play | --no-train]

Each run's weights are kept as soon as it ends, and a run whose weights are kept is not trained
again: delete them to have it trained. A run that was stopped goes on from its checkpoint. One call
uses one core, so start one for each core, on different rows or tasks.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from pages import ROOT
from scoreboard import write_docs
from scoreboard_recipes import BORROWED, RECIPES, SEEDS, SUITE, recipe_of
from scoreboard_rows import ROW_VALIDATION_DEALS, add_rows, parts_replaced_by
from scoreboard_weights import all_weights, copy_run, kept_run

import p13agents
from p13agents.evaluation.evaluate import LOSING_MOVES_IN_A_SUITE
from p13agents.evaluation.storage.scoreboard import list_parts
from p13agents.runs import layout
from p13agents.support.weights import digest, read_weights
from p13env import InputError
from p13env.toolkit.game import find_task

WORK = Path("build/scoreboard")
DEAL_FLAGS = {
    "test": "--deals test",
    "validation": f"--deals validation --games {len(ROW_VALIDATION_DEALS)}",
}


def call(command: str) -> None:
    """Run a `p13` command on one core, in the repository's root."""
    print(command, flush=True)
    _, *words = shlex.split(command)
    arguments = [sys.executable, "-m", "p13agents", *words, "--workers", "0"]
    subprocess.run(arguments, cwd=ROOT, check=True)


def kept_runs(label: str, task: str) -> dict[str, Path]:
    """Return by seed the folders of the runs with which a row plays a task."""
    if label in BORROWED:
        borrowed = BORROWED[label]
        return {seed: kept_run(borrowed.owner, borrowed.trained_on, seed) for seed in SEEDS}
    return {seed: kept_run(label, task, seed) for seed in SEEDS}


def missing_seeds(label: str, task: str) -> list[str]:
    """Return the seeds of a row's task whose weights are not kept."""
    runs = kept_runs(label, task)
    return [seed for seed, run in runs.items() if not (run / layout.DESCRIPTION).exists()]


def tasks_of(label: str) -> list[str]:
    """Return the tasks that a row is to have."""
    if label in BORROWED:
        return list(BORROWED[label].plays)
    return [task for recipe in RECIPES[label] for task in recipe.tasks]


def train(label: str, task: str) -> None:
    """Train a row's missing runs of a task, and keep their weights."""
    for seed in missing_seeds(label, task):
        out = WORK / label / task
        call(f"{recipe_of(label, task).command([task], out.as_posix(), [seed])} --resume")
        (weights,) = (ROOT / out).glob(f"**/seed-{seed}/{layout.BEST_WEIGHTS}")
        copy_run(weights.parent, kept_run(label, task, seed))


def needs_playing(label: str, task: str) -> bool:
    """Return whether a row has all its runs of a task, and the scoreboard shows other runs."""
    if missing_seeds(label, task):
        return False
    files = [run / layout.BEST_WEIGHTS for run in kept_runs(label, task).values()]
    kept = [digest(read_weights(file).tensors) for file in files]
    parts = [part for part in list_parts("test") if part.label == label]
    runs = [run for part in parts for run in part.record["runs"]]
    return kept != [run["weights_sha256"] for run in runs if run["task"] == find_task(task).id]


def play(label: str, tasks: list[str]) -> None:
    """Play a row's kept runs on the test and the validation deals, and add their games."""
    # Tasks that cannot be added are refused before they are played.
    parts_replaced_by(label, [find_task(task).id for task in tasks])

    runs = all_weights() / label
    if label in BORROWED:
        runs = all_weights() / BORROWED[label].owner / BORROWED[label].trained_on
    agent = runs.relative_to(ROOT).as_posix()  # as the row's record will name it
    command = f"p13 evaluate {label}={agent} --task {','.join(tasks)}"
    if set(tasks) <= set(SUITE):
        command += f" --losing-moves {LOSING_MOVES_IN_A_SUITE}"  # also for a single task

    results = []
    for deal_set, flags in DEAL_FLAGS.items():
        out = WORK / f"{label}.{tasks[0]}.{deal_set}"
        call(f"{command} {flags} --out {out.as_posix()}")
        results.append(p13agents.open_result(ROOT / out))
    add_rows(results, is_ours=True)
    write_docs()


def list_missing_runs() -> None:
    """Print the runs that each row lacks."""
    for label in RECIPES:
        for task in tasks_of(label):
            if seeds := missing_seeds(label, task):
                print(f"{label} on {task}: seeds {', '.join(seeds)}")


def main(arguments: list[str]) -> None:
    """Train and play the rows that are named, or list what is missing."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("labels", nargs="*", metavar="LABEL")
    parser.add_argument("--task", help="some of the row's tasks, with commas between them")
    parser.add_argument("--no-play", action="store_true", help="train, and add no games")
    parser.add_argument("--no-train", action="store_true", help="play what is trained")
    options = parser.parse_args(arguments)
    if not options.labels:
        list_missing_runs()

    for label in options.labels:
        if label not in RECIPES | BORROWED:
            parser.error(f"{label} has no recipe: name one of {', '.join(RECIPES | BORROWED)}")
        tasks = options.task.split(",") if options.task else tasks_of(label)
        if not set(tasks) <= set(tasks_of(label)):
            parser.error(f"the tasks of {label} are {', '.join(tasks_of(label))}")

        if label in RECIPES and not options.no_train:
            for task in tasks:
                train(label, task)
        # `fair_play.py endgame` plays that task, whose table is not part of the scoreboard.
        to_play = [task for task in tasks if task != "endgame" and needs_playing(label, task)]
        if to_play and not options.no_play:
            play(label, to_play)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (InputError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
