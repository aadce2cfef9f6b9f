"""Checking that planned runs belong with the runs that are already in the output folder.

Evaluating a folder pools its runs as the seeds of one agent, so they must be one experiment.
`p13agents.runs.experiments` holds that rule. This module gives it PPO's way to compare settings.
"""

from pathlib import Path

from p13agents.runs.experiments import check_new_runs_belong
from p13agents.runs.settings import describe_changes
from p13agents.training.plan import RunPlan
from p13agents.training.stored import stored_config


def check_group(out: Path, plans: dict[Path, RunPlan]) -> None:
    """Refuse new runs that would not form one experiment with the runs that stay in `out`.

    Args:
        out: the output folder.
        plans: each run's plan, by the path of its folder relative to `out`.

    Raises:
        InputError: if a run in `out` has another layout, or is a seed with other settings.
    """

    def describe_changes_but_seed(new_place: Path, existing_folder: Path) -> str:
        new_settings = plans[new_place].config.as_settings()
        del new_settings["seed"]
        return describe_changes(new_settings, stored_config(existing_folder).as_settings())

    new_places = [place for place, plan in plans.items() if not plan.resumes]
    check_new_runs_belong(out, new_places, describe_changes_but_seed)
