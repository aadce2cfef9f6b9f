"""A validation, which is one point of a run's learning curve."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from p13agents.migrations.runs import upgrade_pickled_validation

IMAGINED_STEPS = "imagined_steps"  # the key in `Validation.counts`


@dataclass(frozen=True)
class Validation:
    """How a policy played the validation deals at one point in its training.

    The callback of `p13agents.train` is given one after each validation.

    Attributes:
        steps: the moves that the run had trained on.
        seconds: the wall-clock time of the run so far, validations included.
        games: the number of validation deals that were played.
        wins: how many of those games were won.
        win_rate: `wins / games`, from 0 to 1.
        mean_score: the games' mean score: the sum of the ranks left in the pyramid, so lower is
            better.
        losses: training statistics such as "loss" and "value_loss", each as its mean since the
            previous validation. It is empty before any training.
        chosen_win_rate: the win rate on the first `games` deals of the setting `deals`, which the
            run trains on. It is None without that setting.
        cpu_seconds: the processor time of the run so far, summed over its threads. It is None in
            runs that did not record it.
        task: the id of the run's task, or None if its rules are no task's.
        seed: the run's seed. With `task` and `point`, it tells a callback which run is reporting.
        point: the name of the run's point in a sweep, such as "gamma-0.9", or None outside a sweep.
        counts: further totals that a method keeps, such as its "imagined_steps", or None if it
            keeps none.
    """

    __module__ = "p13agents"

    steps: int
    seconds: float
    games: int
    wins: int
    win_rate: float
    mean_score: float
    losses: dict[str, float] = field(default_factory=dict, hash=False)
    chosen_win_rate: float | None = None
    cpu_seconds: float | None = None
    task: str | None = None
    seed: int = 0
    point: str | None = None
    counts: dict[str, float] | None = field(default=None, hash=False)

    __setstate__ = upgrade_pickled_validation

    def as_stored(self) -> dict[str, Any]:
        """Return the fields as a run's files hold them.

        Returns:
            The fields by name, without the empty ones, and without `task`, `seed` and `point`,
            which are the same for a whole run.
        """
        fields = asdict(self)
        del fields["task"]
        del fields["seed"]
        del fields["point"]
        return {name: value for name, value in fields.items() if value not in (None, {})}


def best_validation(curve: Sequence[Validation]) -> Validation:
    """Return the validation with the most wins, and of several such the latest."""
    return max(reversed(curve), key=lambda validation: validation.wins)


def curve_as_stored(curve: Sequence[Validation]) -> list[dict[str, Any]]:
    """Return a learning curve as a run's files hold it."""
    return [validation.as_stored() for validation in curve]
