"""What a user declares of their agents' training: the `trained` and `curves` of `evaluate`.

Both are dicts by label. They are for agents that were trained elsewhere, and so have no record.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from p13agents.core.about import Curve, TrainingRecord
from p13agents.evaluation.curves import read_curves
from p13agents.evaluation.curves.points import ANY_TASK, CurvesByTask
from p13agents.evaluation.planning.lineups import PlannedMatch
from p13agents.evaluation.planning.naming import check_label
from p13agents.evaluation.records import Match
from p13agents.evaluation.statistics.protocol import read_declaration, with_declaration
from p13agents.support.paths import without_home
from p13env import InputError, Rules
from p13env.toolkit.support import prefix_errors, short_repr


def read_declared_training(trained: Any, labels: set[str]) -> dict[str, TrainingRecord]:
    """Return the declared training by label. Each label must be among the agents' `labels`."""
    declarations = {}
    for typed_label, declared in _checked_dict("trained", trained).items():
        # An agent that is labelled by its path has `~` for the home folder.
        label = typed_label if typed_label in labels else without_home(typed_label)
        if label not in labels:
            raise InputError(f"training is declared for {label!r}, and no agent has that label")
        with prefix_errors(f"what is declared of {label}"):
            declarations[label] = read_declaration(declared)
    return declarations


def with_declared_training(
    match: PlannedMatch | Match, declarations: dict[str, TrainingRecord]
) -> PlannedMatch | Match:
    """Return a one-seat match with whatever was declared of its agent added to its record."""
    entrant = match.entrant
    if entrant.label not in declarations:
        return match
    about = with_declaration(entrant.about, declarations[entrant.label])
    return replace(match, lineup=(entrant._replace(about=about),))


def read_declared_curves(
    curves: Any, task_rules: Sequence[Rules]
) -> dict[Rules, dict[str, list[Curve]]]:
    """Return the given learning curves: for each task and label, a curve for each run."""
    declared: dict[Rules, dict[str, list[Curve]]] = {rules: {} for rules in task_rules}
    for label, given in _checked_dict("curves", curves).items():
        curves_by_task = read_curves(given)
        _check_curves_fit(label, curves_by_task, task_rules)
        for rules in task_rules:
            task_curves = curves_by_task.get(rules.task) or curves_by_task.get(ANY_TASK)
            if task_curves:
                declared[rules][label] = task_curves
    return declared


def _check_curves_fit(
    label: str, curves_by_task: CurvesByTask, task_rules: Sequence[Rules]
) -> None:
    """Refuse curves that could belong to several of the evaluation's tasks, or to none."""
    if ANY_TASK in curves_by_task:
        if len(task_rules) > 1:
            raise InputError(
                f'the curves of {label} name no task: give them a "task" column or key'
            )
    elif not any(rules.task in curves_by_task for rules in task_rules):
        their_tasks = ", ".join(str(task) for task in curves_by_task)
        raise InputError(f"the curves of {label} are of other tasks: {their_tasks}")


def _checked_dict(argument_name: str, given: Any) -> Mapping[str, Any]:
    """Return an argument that must be a dict by label. None stands for an empty one."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{argument_name} must be a dict by label, not {short_repr(given)}")
    for label in given:
        check_label(label)
    return given
