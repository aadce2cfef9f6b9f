"""Checking that planned runs belong with the runs that are already in the output folder.

Evaluating a folder pools the runs of a task as the seeds of one agent, and takes each point of a
sweep as an agent. So the runs must have one layout, and seeds must share their other settings.
"""

from pathlib import Path
from typing import Any

from p13agents.runs.finding import active_folder
from p13agents.runs.settings import describe_changes, read_run_settings
from p13agents.training.places import places_of_begun_runs
from p13agents.training.plan import PlannedRun
from p13agents.training.stored import stored_config
from p13env import InputError

_SB3_PPO = {"method": "SB3's PPO"}  # whose runs have no such setting


def check_group(out: Path, runs: list[PlannedRun]) -> None:
    """Refuse new runs that would not form one experiment with the runs that stay in `out`.

    Raises:
        InputError: if a run in `out` has another layout, or is a seed with other settings.
    """
    new_runs = [run for run in runs if not run.resumes]
    if not new_runs:
        return
    new_places = {run.place for run in new_runs}
    new_run_by_agent = {run.place._replace(seed=None): run for run in new_runs}

    for place in places_of_begun_runs(out):
        folder = out / place.path
        if place.levels != new_runs[0].place.levels:
            raise InputError(
                f"{folder} holds a run that was made with other use of --seeds, --task, --sweep or "
                f"--method, and evaluating {out} could not tell which is meant: move it, or choose "
                "another --out"
            )

        new_seed = new_run_by_agent.get(place._replace(seed=None))
        if new_seed is None or place in new_places:
            continue
        new_settings = _SB3_PPO | new_seed.plan.settings
        del new_settings["seed"]
        changes = describe_changes(new_settings, _settings_of_run(active_folder(folder)))
        if changes:
            raise InputError(
                f"{folder} would count as one more seed of these runs, and has other "
                f"settings: {changes}. Train its seed again too, or choose another --out"
            )
        changed_file = new_seed.plan.changed_code_file(active_folder(folder))
        if changed_file is not None:
            raise InputError(
                f"{folder} would count as one more seed of these runs, and the method differs from "
                f"its {changed_file}. Train with the code that it has kept, or choose another --out"
            )


def _settings_of_run(folder: Path) -> dict[str, Any]:
    """Return all settings of a stored run, of either trainer."""
    settings = read_run_settings(folder)
    if "method" in settings:
        return settings
    return _SB3_PPO | stored_config(folder).as_settings()
