"""What every baseline needs beside its method: settings, flags, validation and saving.

A baseline subclasses `RunSettings` with its own hyperparameters, and writes a function like this:

    def train(settings):
        run = Run(settings, "my-method", "ActorCritic")
        games = run.games()
        for update in range(1, settings.updates + 1):
            ...  # play a rollout in `games`, and learn from it
            run.after_update(update, lambda: greedy_policy, network.state_dict)

`main(Settings, train, __doc__)` then gives it a command line. A step is one move in one game. An
update is one rollout of `n_envs * n_steps` steps, with the learning from it.

This module imports neither torch nor JAX, so it serves methods in either.
"""

import argparse
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np

from p13agents.runs import layout
from p13agents.runs.best_weights import write_best_weights
from p13agents.runs.folder import make_empty_folder
from p13agents.support.console import command_line, printable
from p13agents.support.weights import REFERENCE, Tensors
from p13agents.support.wording import whole_number
from p13env import VALIDATION_DEALS, InputError
from p13env.toolkit.game import find_task, rules_from
from p13env.toolkit.support import check_integer

Policy = Callable[[np.ndarray, np.ndarray], Any]
"""Takes observations (n, 780) and action masks (n, 58), and returns n actions.

The actions may be anything that `np.asarray` accepts, such as a tensor on the CPU.
"""

_VALIDATIONS = 10  # in a run, evenly spaced
_VALIDATION_GAMES = 400
_INTERRUPTED_STATUS = 130  # the exit status by which shells know Ctrl-C


@dataclass(frozen=True)
class RunSettings:
    """The settings that every baseline has. Subclass it to add a method's hyperparameters.

    Attributes:
        out: the output folder. The run goes into `OUT/TASK/seed-SEED`. If it is empty, the folder
            is `runs/METHOD`.
        task: the short name or the id of the task to train on.
        seed: the run's seed.
        steps: the moves to train on, over all games. It is rounded up to whole rollouts.
        n_envs: the number of games that are played at once.
        n_steps: the moves of each game between updates.

    Raises:
        InputError: if an integer setting is below 1 (the seed: below 0), or a float setting is
            negative or not finite. This holds for the fields of a subclass too.
    """

    out: str = ""
    task: str = "hand3"
    seed: int = 1
    steps: int = 1_000_000
    n_envs: int = 256
    n_steps: int = 8

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            is_integer = isinstance(value, int) and not isinstance(value, bool)
            if is_integer:
                lowest = 0 if name == "seed" else 1
                check_integer(name, value, lowest)
            elif isinstance(value, float) and not 0 <= value < np.inf:
                raise InputError(f"{name} must be a number from 0 up, not {value}")

    @property
    def updates(self) -> int:
        """The number of updates that it takes to reach `steps`."""
        return _divide_rounding_up(self.steps, self.n_envs * self.n_steps)

    @property
    def stops(self) -> list[int]:
        """The updates, counted from 1, after which the run validates and saves, in order."""
        stops = {
            _divide_rounding_up(self.updates * validation, _VALIDATIONS)
            for validation in range(1, _VALIDATIONS + 1)
        }
        return sorted(stops)


def _divide_rounding_up(dividend: int, divisor: int) -> int:
    """Return the ceiling of a quotient, exactly for integers of any size."""
    return (dividend + divisor - 1) // divisor


class Run:
    """One training run of a baseline. It makes the games, validates and saves the weights.

    Call `after_update` after every update. The folder then holds the latest validated weights and
    the learning curve, and can be named as an agent.

    Args:
        settings: the run's settings.
        method: the method's name. It is stored with the weights, and names the default folder.
        module: the name of the class in `p13agents.nn` whose `state_dict` the weights fit, such as
            "ActorCritic".

    Attributes:
        folder: the run's folder, `OUT/TASK/seed-SEED`. It is created at once.
        rules: the rules of the run's task.
        curve: a dictionary for each validation so far, with its "steps", its "win_rate", the
            "seconds" since the run began, and any counts that `after_update` was given.

    Raises:
        InputError: if the task is unknown, or the run's folder is not empty.
    """

    def __init__(self, settings: RunSettings, method: str, module: str) -> None:
        self._settings = settings
        self._method = method
        self._module = module
        self._task = find_task(settings.task)
        self._start_time = time.monotonic()
        self._out = Path(settings.out or layout.default_out_folder(method))

        self.folder = self._out / layout.place_of(self._task.name, settings.seed)
        self.rules = rules_from({"task": self._task.id})
        self.curve: list[dict[str, float]] = []
        make_empty_folder(self.folder)

    def games(self, count: int | None = None) -> gym.vector.VectorEnv:
        """Make a vector environment of the run's task.

        A finished game starts again within the same step, so every step is a real move.

        Args:
            count: the number of games. The default is the setting `n_envs`.

        Returns:
            An environment, not yet reset, whose observations are int8 of shape (count, 780).
        """
        return gym.make_vec(
            self._task.id,
            num_envs=count or self._settings.n_envs,
            dtype="int8",
            autoreset_mode=gym.vector.AutoresetMode.SAME_STEP,
        )

    def after_update(
        self,
        update: int,
        new_policy: Callable[[], Policy],
        weights: Callable[[], Mapping[str, Any]],
        **counts: float,
    ) -> None:
        """Validate, save and print a line of progress, if this update is one of `settings.stops`.

        Args:
            update: the number of updates that are done, so 1 after the first.
            new_policy: returns the policy to validate. It is called once for each validation, so
                a recurrent policy can start with an empty memory.
            weights: returns the network's `state_dict`, of torch tensors or of arrays.
            **counts: further totals to put in the curve and in the line of progress.

        Raises:
            InputError: if the weights hold NaN or infinity.
        """
        settings = self._settings
        if update not in settings.stops:
            return

        tensors = _as_arrays(weights())
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise InputError("the weights are no longer finite: lower the learning rate")

        steps = update * settings.n_envs * settings.n_steps
        win_rate = self._validate(new_policy())
        seconds = round(time.monotonic() - self._start_time, 1)
        self.curve.append({"steps": steps, "win_rate": win_rate, "seconds": seconds, **counts})
        self._save(tensors)

        counts_text = "".join(f", {count:,} {name}" for name, count in counts.items())
        print(
            f"seed {settings.seed}: {steps:>9,} moves{counts_text}, {seconds:.0f} s: "
            f"won {win_rate:.1%} of {_VALIDATION_GAMES} validation deals",
            flush=True,
        )
        if update == settings.updates:
            command = command_line(["p13", "evaluate", "--task", self._task.name, self._out])
            print(f"To score it: {printable(command)}")

    def _validate(self, policy: Policy) -> float:
        """Play the first validation deals, one game of each, and return the win rate."""
        games = self.games(_VALIDATION_GAMES)
        observations, info = games.reset(seed=VALIDATION_DEALS[0])
        # The environment deals a new game when one ends, but only each row's first game counts.
        in_first_game = np.ones(_VALIDATION_GAMES, bool)
        wins = 0
        while in_first_game.any():
            actions = np.asarray(policy(observations, info["action_mask"]))
            observations, _, terminated, truncated, info = games.step(actions)
            just_ended = in_first_game & terminated
            if just_ended.any():
                wins += int(info["final_info"]["is_success"][just_ended].sum())
            in_first_game &= ~(terminated | truncated)
        return wins / _VALIDATION_GAMES

    def _save(self, tensors: Tensors) -> None:
        """Write the weights, with the settings and the curve so far."""
        settings = asdict(self._settings)
        del settings["out"]
        settings["method"] = self._method
        settings["task"] = self._task.id
        write_best_weights(
            self.folder,
            tensors,
            network={"architecture": REFERENCE, "settings": {"module": self._module}},
            rules=self.rules,
            settings=settings,
            curve=self.curve,
        )


def _as_arrays(state_dict: Mapping[str, Any]) -> Tensors:
    """Convert torch's tensors, on any device, or JAX's arrays to NumPy arrays."""
    arrays = {}
    for name, tensor in state_dict.items():
        if hasattr(tensor, "cpu"):
            tensor = tensor.cpu()
        arrays[name] = np.ascontiguousarray(tensor)
    return arrays


Settings = TypeVar("Settings", bound=RunSettings)


def main(kind: type[Settings], train: Callable[[Settings], object], about: str | None) -> None:
    """Run a baseline from the command line, with a flag for each of its settings.

    A setting `n_envs` gets the flag `--n-envs`, whose value is read as the type of its default.

    Args:
        kind: the method's subclass of `RunSettings`.
        train: the function that trains one run, given its settings.
        about: the description that `--help` shows.

    Raises:
        SystemExit: with a one-line message after bad input or a failed write, and with the status
            130 after Ctrl-C.
    """
    parser = argparse.ArgumentParser(description=about)
    for field in fields(kind):
        flag = "--" + field.name.replace("_", "-")
        parse: Any = whole_number if isinstance(field.default, int) else type(field.default)
        parser.add_argument(flag, type=parse, default=field.default, help="default: %(default)r")

    try:
        arguments = parser.parse_args()
        settings = kind(**vars(arguments))
        train(settings)
    except (InputError, OSError) as error:
        sys.exit(f"error: {printable(error)}")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED_STATUS)
