"""Which track of the protocol a result belongs to, and what keeps it out of one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from p13agents.core.about import About, TrainingRecord
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, TaskGames
from p13agents.evaluation.statistics.types import Standing
from p13env import TEST_DEALS
from p13env.toolkit.game import find_task
from p13env.toolkit.support import check_choice, check_integer

TRACKS = {"short": 1_000_000, "long": 10_000_000}  # the most training moves a task
FEWEST_SEEDS = 3
AIDS = {
    "teacher": "it had a teacher",
    "init": "it started from trained weights",
    "tracker": "it is given the tracker",
    "deals": "it trained on chosen deals",
}
KINDS = {
    "scripted": "it is scripted",
    "search": "it searches",
    "solver": "it is the solver",
    "tracker": AIDS["tracker"],
}
_TEST = Deals("test", TEST_DEALS)


def read_declaration(declared: Any) -> TrainingRecord:
    """A number of moves, or a dict with `steps` and any of `AIDS`."""
    given = dict(declared) if isinstance(declared, Mapping) else {"steps": declared}
    steps = given.pop("steps", None)
    steps = int(steps) if isinstance(steps, float) and steps.is_integer() else steps
    for name in given:
        check_choice("an aid", name, AIDS)
    aids: dict[str, Any] = {name: bool(value) for name, value in given.items()}
    return TrainingRecord(check_integer("steps", steps, 0), basis="declaration", **aids)


def with_declaration(about: About, declared: TrainingRecord) -> About:
    """A declaration can add moves and aids to what is known. It never takes any away."""
    known = about.training or declared
    aids: dict[str, Any] = {name: getattr(known, name) or getattr(declared, name) for name in AIDS}
    if known.basis == "record":
        return replace(about, training=replace(known, **aids))
    more = declared if declared.steps > known.steps else known
    return replace(about, training=replace(more, basis="declaration", run=known.run, **aids))


def standing(tasks: Sequence[TaskGames], label: str) -> Standing:
    groups = [[match.entrant for match in task.by_label()[label]] for task in tasks]
    names_by_reason: dict[str, list[str]] = {}
    for task, runs in zip(tasks, groups, strict=True):
        for reason in _reasons(task, runs):
            names_by_reason.setdefault(reason, []).append(find_task(task.rules.task).name)
    reasons = [
        reason + f" ({', '.join(names)})" * (len(names) < len(tasks))
        for reason, names in names_by_reason.items()
    ]
    abouts = [run.about for runs in groups for run in runs]
    track, kinds = None if reasons else budget_of(abouts), {about.kind for about in abouts}
    networks = {about.reference_network for about in abouts}
    return Standing(track, reasons, _only(kinds), _only(networks))


def budget_of(abouts: Sequence[About]) -> str | None:
    """The first track that has room for these runs' moves, if they learned with no aid."""
    for about in abouts:
        if about.kind or not about.training or any(getattr(about.training, aid) for aid in AIDS):
            return None
    moves = max(map(_moves, abouts))
    return next((name for name, most in TRACKS.items() if moves <= most), None)


def _only(values: set[Any]) -> Any:
    return values.pop() if len(values) == 1 else None


def _moves(about: About) -> int:
    """Those that count: a run may finish its last rollout."""
    return about.training.steps - about.training.rollout + 1 if about.training else 0


def _seeds(runs: list[Entrant]) -> int:
    """Runs are one seed if their training, their weights or their code and data are the same."""
    contents = {run.about.weights_sha256 or run.about.contents_sha256 or run.run for run in runs}
    trainings = {(run.about.training and run.about.training.run) or run.run for run in runs}
    return min(len(contents), len(trainings))


def _reasons(task: TaskGames, runs: list[Entrant]) -> list[str]:
    reasons = []
    if len(task.deals) != len(_TEST) or task.deals.sha256 != _TEST.sha256:
        reasons.append(f"it played other deals than the {len(_TEST):,} test deals")
    for kind in (run.about.kind for run in runs if run.about.kind):
        return [KINDS[kind], *reasons]
    if _seeds(runs) < FEWEST_SEEDS:
        reasons.append("it has fewer than three seeds")
    for about in (run.about for run in runs):
        if not about.training or about.training.basis == "count":
            reasons.append("its training is neither recorded nor declared")
        elif not about.training.finished:
            reasons.append("its training did not finish: it was stopped early, or diverged")
        if _moves(about) > TRACKS["long"]:
            reasons.append(f"too many moves: it trained on over {TRACKS['long']:,}")
        reasons += [words for name, words in AIDS.items() if getattr(about.training, name, False)]
        if about.trained_on not in (None, task.rules):
            reasons.append("it was trained on another task")
    return list(dict.fromkeys(reasons))
