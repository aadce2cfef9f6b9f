"""What the baselines share, and is no part of a method: flags, validation and the run's folder.

It imports neither torch nor JAX.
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

from p13agents.support.console import command_line, printable
from p13agents.support.weights import REFERENCE, Weights, write_weights
from p13agents.support.wording import whole_number
from p13env import VALIDATION_DEALS, InputError
from p13env.toolkit.game import find_task, rules_from
from p13env.toolkit.support import check_integer

Policy = Callable[[np.ndarray, np.ndarray], Any]  # observations and masks -> actions

_VALIDATIONS, _VALIDATION_GAMES = 10, 400


@dataclass(frozen=True)
class RunSettings:
    out: str = ""  # the run goes into OUT/TASK/seed-SEED
    task: str = "hand3"
    seed: int = 1
    steps: int = 1_000_000
    n_envs: int = 256
    n_steps: int = 8  # moves of each game between updates

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if isinstance(value, int) and not isinstance(value, bool):
                check_integer(name, value, 0 if name == "seed" else 1)
            elif isinstance(value, float) and not 0 <= value < np.inf:
                raise InputError(f"{name} must be a number from 0 up, not {value}")

    @property
    def updates(self) -> int:
        return -(-self.steps // (self.n_envs * self.n_steps))

    @property
    def stops(self) -> list[int]:
        """The updates, counted from 1, after which a run validates and saves."""
        return sorted({-(-self.updates * n // _VALIDATIONS) for n in range(1, _VALIDATIONS + 1)})


class Run:
    """Call `after_update` at each update. It validates now and then, and keeps the latest weights.

    `module` names a class of `p13agents.nn`, whose `state_dict` the weights must fit.
    """

    def __init__(self, settings: RunSettings, method: str, module: str) -> None:
        self._settings, self._method, self._module = settings, method, module
        self._task, self._began = find_task(settings.task), time.monotonic()
        self.folder = Path(
            settings.out or f"runs/{method}", self._task.name, f"seed-{settings.seed}"
        )
        self.rules = rules_from({"task": self._task.id})
        self.curve: list[dict[str, float]] = []
        self.folder.mkdir(parents=True, exist_ok=True)
        if any(self.folder.iterdir()):
            raise InputError(f"{self.folder} holds a run: give another --seed or --out, or move it")

    def games(self, count: int | None = None) -> gym.vector.VectorEnv:
        """A finished game starts again in the same step, so every step is a real move."""
        mode, count = gym.vector.AutoresetMode.SAME_STEP, count or self._settings.n_envs
        return gym.make_vec(self._task.id, count, dtype="int8", autoreset_mode=mode)

    def after_update(
        self,
        update: int,
        new_policy: Callable[[], Policy],
        weights: Callable[[], Mapping[str, Any]],
        **counts: float,
    ) -> None:
        """`update` counts from 1. `counts` go into the curve, and into the line of progress."""
        settings, updates = self._settings, self._settings.updates
        if update not in settings.stops:
            return
        tensors = {
            name: np.ascontiguousarray(array.cpu() if hasattr(array, "cpu") else array)
            for name, array in weights().items()
        }
        if not all(np.isfinite(array).all() for array in tensors.values()):
            raise InputError("the weights are no longer finite: lower the learning rate")
        steps, rate = update * settings.n_envs * settings.n_steps, self._win_rate(new_policy())
        seconds = round(time.monotonic() - self._began, 1)
        self.curve.append({"steps": steps, "win_rate": rate, "seconds": seconds, **counts})
        training = {name: value for name, value in asdict(settings).items() if name != "out"}
        description = {
            "architecture": REFERENCE,
            "settings": {"module": self._module},
            "rules": self.rules.as_dict(),
            "training": training | {"method": self._method, "task": self._task.id},
            "curve": self.curve,
        }
        write_weights(self.folder / "best.safetensors", Weights(tensors, description))
        more = "".join(f", {count:,} {name}" for name, count in counts.items())
        print(
            f"seed {settings.seed}: {steps:>9,} moves{more}, {seconds:.0f} s: "
            f"won {rate:.1%} of {_VALIDATION_GAMES} validation deals",
            flush=True,
        )
        if update == updates:
            score = ["p13", "evaluate", "--task", self._task.name, self.folder.parent.parent]
            print(f"To score it: {printable(command_line(score))}")

    def _win_rate(self, policy: Policy) -> float:
        games = self.games(_VALIDATION_GAMES)
        observations, info = games.reset(seed=VALIDATION_DEALS[0])
        live, wins = np.ones(_VALIDATION_GAMES, bool), 0
        while live.any():
            actions = np.asarray(policy(observations, info["action_mask"]))
            observations, _, over, cut, info = games.step(actions)
            if (live & over).any():
                wins += int(info["final_info"]["is_success"][live & over].sum())
            live &= ~(over | cut)
        return wins / _VALIDATION_GAMES


Settings = TypeVar("Settings", bound=RunSettings)


def main(kind: type[Settings], train: Callable[[Settings], object], about: str | None) -> None:
    """Train with a flag for each setting."""
    parser = argparse.ArgumentParser(description=about)
    for field in fields(kind):
        default, flag = field.default, f"--{field.name.replace('_', '-')}"
        reader: Any = whole_number if isinstance(default, int) else type(default)
        parser.add_argument(flag, type=reader, default=default, help="default: %(default)r")
    try:
        train(kind(**vars(parser.parse_args())))
    except (InputError, OSError) as error:
        sys.exit(f"error: {printable(error)}")
    except KeyboardInterrupt:
        sys.exit(130)
