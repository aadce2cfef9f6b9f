"""Which track of the protocol a result belongs to, and what keeps it out of one."""

from collections.abc import Mapping
from typing import Any

from p13env import TEST_DEALS, InputError
from p13env.plain.tasks import find_task
from p13env.support.errors import check_choice, check_integer, errors_at

from .deals import Deals
from .results import Contestant, Result

TRACKS = {"short": 1_000_000, "long": 10_000_000}  # the most training moves a task
FEWEST_SEEDS = 3
AIDS = {
    "teacher": "it had a teacher",
    "init": "it started from trained weights",
    "tracker": "it is given the tracker",
    "deals": "it trained on chosen deals",
}
_TEST = Deals("test", TEST_DEALS)


def recorded_training(description: dict[str, Any]) -> dict[str, Any]:
    """What the protocol asks, from the description beside a run's weights."""
    settings = description["training"]
    rollout = int(settings["n_envs"]) * int(settings["n_steps"])
    aids = {name: bool(settings.get(name)) for name in AIDS}
    return {"steps": description["curve"][-1]["steps"], "rollout": rollout, **aids}


def declared_training(label: str, declared: Any) -> dict[str, Any]:
    """The same from a user's word: a number of moves, or a dict with `steps` and any of `AIDS`."""
    given = dict(declared) if isinstance(declared, Mapping) else {"steps": declared}
    steps = given.pop("steps", None)
    with errors_at(f"what is declared of {label}"):
        steps = int(steps) if isinstance(steps, float) and steps.is_integer() else steps
        training = {"steps": check_integer("steps", steps, 0), "rollout": 1, "declared": True}
        for name in given:
            check_choice("an aid", name, AIDS)
    return training | {name: bool(given.get(name)) for name in AIDS}


def declare(results: list[Result], trained: Mapping[str, Any]) -> None:
    """A run's own record outweighs what is declared of it."""
    contestants = [one for result in results for match in result.matches for one in match.lineup]
    for label, declared in trained.items():
        named = [one for one in contestants if one.label == label]
        if not named:
            raise InputError(f"training is declared for {label!r}, and no agent has that label")
        training = declared_training(label, declared)
        for one in named:
            if one.about.get("training", training).get("declared"):
                one.about["training"] = training


def standing(results: list[Result], label: str) -> dict[str, Any]:
    """`track`, which is None unless `outside_tracks`, the reasons against it, is empty."""
    tasks_by_reason: dict[str, list[str]] = {}
    moves = 0
    for result in results:
        runs = [match.lineup[0] for match in result.by_label()[label]]
        moves = max(moves, *map(_moves, runs))
        for reason in _reasons(result, runs):
            tasks_by_reason.setdefault(reason, []).append(find_task(result.rules.task).name)
    reasons = [
        reason + f" ({', '.join(tasks)})" * (len(tasks) < len(results))
        for reason, tasks in tasks_by_reason.items()
    ]
    track = None if reasons else next(name for name, most in TRACKS.items() if moves <= most)
    return {"track": track, "outside_tracks": reasons}


def _moves(run: Contestant) -> int:
    """Those that count: a run may finish its last rollout."""
    training = run.about.get("training")
    return int(training["steps"] - training["rollout"] + 1) if training else 0


def _reasons(result: Result, runs: list[Contestant]) -> list[str]:
    reasons = []
    if len(result.deals) != len(_TEST) or result.deals.sha256 != _TEST.sha256:
        reasons.append(f"it played other deals than the {len(_TEST):,} test deals")
    apart = [f"listed apart: {run.about['apart']}" for run in runs if "apart" in run.about]
    if apart:
        return [apart[0], *reasons]
    if len({run.about.get("weights_sha256", run.run) for run in runs}) < FEWEST_SEEDS:
        reasons.append("it has fewer than three seeds")
    for run in runs:
        training = run.about.get("training", {})
        if not training:
            reasons.append("its training is neither recorded nor declared")
        if _moves(run) > TRACKS["long"]:
            reasons.append(f"too many moves: it trained on over {TRACKS['long']:,}")
        reasons += [words for name, words in AIDS.items() if training.get(name)]
        if run.about.get("trained_on", result.rules.as_dict()) != result.rules.as_dict():
            reasons.append("it was trained on another task")
    return list(dict.fromkeys(reasons))
