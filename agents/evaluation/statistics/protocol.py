"""Which track of the suite's protocol an agent belongs to, and what keeps it out of one.

A track is a budget of training moves for each task, real or imagined. To be in one, an agent must
have learned with no aid, such as a teacher, have at least three seeds, and have played the test
deals. A declaration is what a user tells us of an agent's training. docs/suite.md describes the
protocol.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from p13agents.core.about import About, AgentKind, TrainingRecord
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, TaskGames
from p13agents.evaluation.statistics.types import Inputs, Standing
from p13env import TEST_DEALS, Rules
from p13env.toolkit.game import find_task
from p13env.toolkit.support import check_choice, check_integer

# The most training moves a task that each track allows, from the smallest budget up.
TRACKS = {"short": 1_000_000, "long": 10_000_000}
FEWEST_SEEDS = 3
# Each aid, by its field of `TrainingRecord`, with the reason that it gives for having no track.
AIDS = {
    "teacher": "it had a teacher",
    "init": "it started from trained weights",
    "tracker": "it is given the tracker",
    "deals": "it trained on chosen deals",
}
# All that a user may declare, by its word, with its field of `TrainingRecord`.
_DECLARABLE = {name: name for name in AIDS} | {
    "raw": "raw_observation",
    "privileged-critic": "privileged_critic",
}
# Why there is no track for each kind of agent.
_REASONS_BY_KIND = {
    "scripted": "it is scripted",
    "search": "it searches, and does not state its positions_per_move",
    "solver": "it is the solver",
    "tracker": AIDS["tracker"],
    "person": "a person played it",
}
_TEST = Deals("test", TEST_DEALS)

_Value = TypeVar("_Value")


def read_declaration(declared: Any) -> TrainingRecord:
    """Return what a user declares of an agent's training, as a record.

    Args:
        declared: A number of training moves, or a dict with `steps` and any of `_DECLARABLE`.

    Raises:
        InputError: If a word is unknown, or the moves are not a whole number of 0 or more.
    """
    fields = dict(declared) if isinstance(declared, Mapping) else {"steps": declared}
    steps = fields.pop("steps", None)
    if isinstance(steps, float) and steps.is_integer():
        steps = int(steps)
    facts: dict[str, Any] = {}
    for word, value in fields.items():
        check_choice("a fact about its training", word, _DECLARABLE)
        facts[_DECLARABLE[word]] = bool(value)
    return TrainingRecord(check_integer("steps", steps, 0), basis="declaration", **facts)


def with_declaration(about: About, declared: TrainingRecord) -> About:
    """Return what is known of an agent, with a user's declaration added.

    A declaration can add moves and aids, and never takes any away. The moves in the record of one
    of our own runs are exact, so there it can add only aids.
    """
    known = about.training or declared
    facts: dict[str, Any] = {
        name: getattr(known, name) or getattr(declared, name) for name in _DECLARABLE.values()
    }
    if known.basis == "record":
        training = replace(known, **facts)
    else:
        longer = declared if declared.steps > known.steps else known
        training = replace(longer, basis="declaration", run=known.run, **facts)
    return replace(about, training=training)


def standing(tasks: Sequence[TaskGames], label: str) -> Standing:
    """Return the track of the agent with this label, or else all that keeps it out of one.

    Args:
        tasks: The games of one task or several. The agent must have played them all.
        label: The agent's label.
    """
    abouts: list[About] = []
    task_names_by_reason: dict[str, list[str]] = {}
    for task in tasks:
        runs = [match.entrant for match in task.by_label()[label]]
        abouts += [run.about for run in runs]
        for reason in _reasons_for_no_track(task, runs):
            task_names_by_reason.setdefault(reason, []).append(find_task(task.rules.task).name)

    reasons = []
    for reason, task_names in task_names_by_reason.items():
        holds_on_every_task = len(task_names) == len(tasks)
        reasons.append(reason if holds_on_every_task else f"{reason} ({', '.join(task_names)})")

    return Standing(
        track=None if reasons else fitting_track(abouts),
        outside_tracks=reasons,
        listed_as=_only_value({_kind_with_no_track(about) for about in abouts}),
        reference_network=reference_network_of(abouts),
        reference_encoder=reference_encoder_of(abouts),
        inputs=_inputs_of(abouts) if all(about.training for about in abouts) else None,
        positions_per_move=positions_per_move_of(abouts),
    )


def positions_per_move_of(abouts: Sequence[About]) -> int | None:
    """Return the most positions a move that any of these runs states, if one does."""
    return max(about.positions_per_move or 0 for about in abouts) or None


def has_privileged_critic(abouts: Sequence[About]) -> bool:
    """Return whether any of these runs declares a critic that saw hidden cards."""
    return any(about.training and about.training.privileged_critic for about in abouts)


def _inputs_of(abouts: Sequence[About]) -> Inputs:
    """Return what these runs' networks are given. The reference encoder's inputs are never raw."""
    if reference_encoder_of(abouts):
        return "reference"
    for about in abouts:
        is_declared_raw = about.training and about.training.raw_observation
        if not is_declared_raw or reference_encoder_of([about]):
            return "other"
    return "raw"


def _kind_with_no_track(about: About) -> AgentKind | None:
    """Return a run's kind, unless it has none, or is a search that the tracks are open to."""
    is_stated_search = about.kind == "search" and about.positions_per_move
    return None if is_stated_search else about.kind


def reference_network_of(abouts: Sequence[About]) -> int | None:
    """Return the reference network's version, if all these runs are that network unchanged."""
    return _only_value({about.reference_network for about in abouts})


def reference_encoder_of(abouts: Sequence[About]) -> int | None:
    """Return the reference network's version, if all these runs have its encoder unchanged."""
    return _only_value({about.reference_encoder or about.reference_network for about in abouts})


def fitting_track(abouts: Sequence[About]) -> str | None:
    """Return the smallest track that has room for these runs' training moves.

    Seeds and deals are not looked at. The result is None if a run did not learn, had an aid, or
    trained for too long.
    """
    for about in abouts:
        if _kind_with_no_track(about) or not about.training or _aids_of(about):
            return None
    moves = max(_counted_moves(about) for about in abouts)
    for track, most_moves in TRACKS.items():
        if moves <= most_moves:
            return track
    return None


def _only_value(values: set[_Value | None]) -> _Value | None:
    """Return the set's value if it has just one."""
    return values.pop() if len(values) == 1 else None


def _aids_of(about: About) -> list[str]:
    """Return the names of the aids that a run trained with."""
    if not about.training:
        return []
    return [name for name in AIDS if getattr(about.training, name)]


def _counted_moves(about: About) -> int:
    """Return the real and imagined moves that count. A run may finish its last rollout."""
    if not about.training:
        return 0
    return about.training.steps + about.training.imagined_steps - about.training.rollout + 1


def _count_seeds(runs: list[Entrant]) -> int:
    """Count the seeds. Runs are one seed if they share a training, weights, or code and data."""
    contents = set()
    trainings = set()
    for entrant in runs:
        about = entrant.about
        training_id = about.training.run if about.training else None
        # Where nothing is known, a run's number in its group stands in, so it counts as distinct.
        contents.add(about.weights_sha256 or about.contents_sha256 or entrant.run)
        trainings.add(training_id or entrant.run)
    return min(len(contents), len(trainings))


def _reasons_for_no_track(task: TaskGames, runs: list[Entrant]) -> list[str]:
    """Return each reason, once, that keeps an agent's runs on one task out of the tracks."""
    reasons = []
    played_test_deals = len(task.deals) == len(_TEST) and task.deals.sha256 == _TEST.sha256
    if not played_test_deals:
        reasons.append(f"it played other deals than the {len(_TEST):,} test deals")

    kinds = [kind for run in runs if (kind := _kind_with_no_track(run.about))]
    if kinds:  # The tracks are not for such an agent, so its training does not matter.
        return [_REASONS_BY_KIND[kinds[0]], *reasons]

    if _count_seeds(runs) < FEWEST_SEEDS:
        reasons.append("it has fewer than three seeds")
    for run in runs:
        reasons += _reasons_in_training(run.about, task.rules)
    return list(dict.fromkeys(reasons))


def _reasons_in_training(about: About, rules: Rules) -> list[str]:
    """Return what in one run's training keeps it out of the tracks, when it plays these rules."""
    reasons = []
    if not about.training or about.training.basis == "count":
        reasons.append("its training is neither recorded nor declared")
    elif not about.training.finished:
        reasons.append("its training did not finish: it was stopped early, or diverged")
    if _counted_moves(about) > TRACKS["long"]:
        reasons.append(f"too many moves: it trained on over {TRACKS['long']:,}")
    reasons += [AIDS[name] for name in _aids_of(about)]
    if about.trained_on not in (None, rules):
        reasons.append("it was trained on another task")
    return reasons
