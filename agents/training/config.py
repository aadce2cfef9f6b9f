"""The settings of a training run."""

import dataclasses
import difflib
import json
import math
import os
import tomllib
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

from p13env.plain.variant import Goal, Rules
from p13env.support.errors import (
    InputError,
    check_choice,
    check_format,
    check_integer,
    errors_at,
    shorten,
)
from p13env.support.files import numbered_lines, read_text
from p13env.support.limits import MAX_BATCH, MAX_SMALL_FILE_BYTES, MAX_WORKERS

FORMAT = 1
MAX_ROLLOUT = 2**22


def _setting(default: Any, meaning: str) -> Any:
    return dataclasses.field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Config:
    steps: int = _setting(1_000_000, "Moves to train on.")
    seed: int = _setting(0, "The same seed repeats a run on the same machine.")
    policy: Literal["rank", "mlp"] = _setting("rank", "The rank network, or a flat MLP.")
    init: str = _setting(
        "",
        "Start from these weights (ppo, best, a run or a file). They also set the network's shape.",
    )

    goal: Goal = _setting("standard", "What wins a game.")
    hand_size: int = _setting(5, "Cards in a hand, 1 to 10.")
    players: int = _setting(1, "1 to 4.")
    cooperative: bool = _setting(False, "At a table, all win together.")
    opponents: tuple[str, ...] = _setting(
        ("greedy", "tips", "careful"),
        "The pool that fills a table's other seats: names, runs or module:attribute.",
    )
    reward: Literal["score", "win"] = _setting(
        "score", "Points removed plus 1 for the win, or the win alone."
    )
    mask: bool = _setting(True, "Train under the action mask.")
    teacher: float = _setting(
        0.0, "Above 0, the weight of a loss on provably losing moves; lost games then end at once."
    )

    n_envs: int = _setting(256, "Games played at once.")
    n_steps: int = _setting(16, "Moves of each game between updates.")
    batch_size: int = _setting(512, "Moves in one gradient step.")
    n_epochs: int = _setting(1, "Passes over each rollout.")
    optimizer: Literal["muon", "adam"] = _setting(
        "muon", "Muon for matrices with Adam for the rest, or Adam alone."
    )
    learning_rate: float = _setting(0.006, "It falls in a straight line to 0.")
    weight_decay: float = _setting(0.05, "Muon: how fast matrices shrink.")
    gamma: float = _setting(0.99, "The discount.")
    gae_lambda: float = _setting(0.7, "Generalised advantage estimation's lambda.")
    clip_range: float = _setting(0.2, "PPO's limit on the change of a move's probability.")
    ent_coef: float = _setting(0.003, "The weight of the entropy bonus.")
    vf_coef: float = _setting(20.0, "The weight of the value loss.")
    max_grad_norm: float = _setting(0.5, "Gradients are clipped to this length.")

    width: int = _setting(48, "Rank network: numbers held for each card.")
    rounds: int = _setting(4, "Rank network: rounds of messages.")
    message_width: int = _setting(8, "Rank network: numbers in a message.")
    derived_inputs: bool = _setting(
        True, "Rank network: give each card counts of its partners and covers."
    )
    messages: bool = _setting(True, "Rank network: pass messages between cards.")
    net_arch: tuple[int, ...] = _setting((64, 64), "MLP: the widths of its hidden layers.")

    validate_every: int = _setting(
        100_000, "Moves between validations. Each also writes a checkpoint."
    )
    validation_games: int = _setting(1000, "Validation deals played each time, up to 10,000.")
    precision: Literal["auto", "float32", "bfloat16"] = _setting(
        "auto", "Rank network: auto trains in bfloat16 where the hardware has it."
    )
    device: str = _setting("auto", "cpu, cuda, cuda:1, ...; auto takes a GPU if there is one.")
    threads: int = _setting(1, "torch's threads. More seldom help a network this small.")

    @property
    def rules(self) -> Rules:
        return Rules(self.goal, self.hand_size, self.players, self.cooperative)

    @property
    def rollout(self) -> int:
        return self.n_envs * self.n_steps


# A resumed run may change these, since they say where it runs rather than what it learns.
MACHINE_SETTINGS = ("device", "threads", "precision")

_TYPES = typing.get_type_hints(Config)
_RANGES: dict[str, tuple[float, float]] = {
    "steps": (1, 10**13), "seed": (0, 2**63 - 1), "n_envs": (1, MAX_BATCH),
    "n_steps": (1, MAX_ROLLOUT), "batch_size": (2, 2**16), "n_epochs": (1, 1000),
    "gamma": (0, 1), "gae_lambda": (0, 1), "width": (1, 1024), "rounds": (0, 32),
    "message_width": (1, 256), "net_arch": (1, 8192), "validate_every": (1, 10**13),
    "validation_games": (1, 10_000), "threads": (1, MAX_WORKERS), "hand_size": (1, 10),
    "players": (1, 4),
}  # fmt: skip
_POSITIVE = ("learning_rate", "clip_range", "max_grad_norm")


def make_config(settings: Mapping[str, Any]) -> Config:
    config = Config(**checked_settings(settings))
    _ = config.rules  # checks the options against each other
    if not 2 <= config.rollout <= MAX_ROLLOUT:
        raise InputError(f"n_envs * n_steps must be from 2 to {MAX_ROLLOUT:,}: change either")
    if config.rollout % config.batch_size == 1:
        raise InputError("this batch_size leaves a last batch of one move: change it")
    if config.players > 1 and not config.opponents:
        raise InputError("a table needs opponents: name at least one")
    if config.teacher and (config.players > 1 or config.policy != "rank" or not config.mask):
        raise InputError("teacher needs a solo game, the rank policy and the mask")
    if len(config.net_arch) > 32:
        raise InputError("net_arch can have at most 32 layers")
    return config


def checked_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    checked = {}
    for typed_name, value in settings.items():
        name = str(typed_name).replace("-", "_")
        if name not in _TYPES:
            close = difflib.get_close_matches(name, _TYPES, 1)
            hint = f"did you mean {close[0]!r}?" if close else "see `p13 train --help`"
            raise InputError(f"unknown setting {shorten(typed_name)}: {hint}")
        checked[name] = _checked_value(name, value, _TYPES[name])
    return checked


def _checked_value(name: str, value: Any, kind: Any) -> Any:
    low, high = _RANGES.get(name, (0, math.inf))
    if typing.get_origin(kind) is Literal:
        check_choice(name, value, typing.get_args(kind))
    elif typing.get_origin(kind) is tuple:
        if not isinstance(value, list | tuple):
            raise InputError(f"{name} must be a list, not {shorten(value)}")
        return tuple(_checked_value(name, item, typing.get_args(kind)[0]) for item in value)
    elif kind is bool:
        check_choice(name, value, (True, False))
    elif kind is int:
        whole = isinstance(value, float) and value.is_integer()  # such as 1e6
        return check_integer(name, int(value) if whole else value, int(low), int(high))
    elif kind is float:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if is_number and not (isinstance(value, Integral) and abs(int(value)) > 2**63):
            number = float(value)
            if (
                math.isfinite(number)
                and low <= number <= high
                and (number or name not in _POSITIVE)
            ):
                return number
        least = "above 0" if name in _POSITIVE else "of at least 0"
        span = least if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be a number {span}, not {shorten(value)}")
    elif not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be text, not {shorten(value)}")
    else:
        return os.fspath(value)
    return value


def parse_settings(text: str) -> dict[str, Any]:
    try:
        typed = dict(numbered_lines(text.replace("\xa0", " ")))
        lines = (typed.get(number, "") for number in range(1, max(typed, default=0) + 1))
        settings = tomllib.loads("\n".join("" if "```" in line else line for line in lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f'this is not TOML ({error}): write lines like policy = "mlp"') from None
    check_format("the file", settings.pop("format", FORMAT), FORMAT)
    return checked_settings(settings)


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    text = read_text(path, MAX_SMALL_FILE_BYTES)
    with errors_at(path):
        return parse_settings(text)


def as_toml(config: Config) -> str:
    """Every setting is written, so that a change of defaults never changes a stored run."""
    settings = {"format": FORMAT, **dataclasses.asdict(config)}
    lines = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()
    ]
    return "\n".join(lines) + "\n"
