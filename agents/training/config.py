"""The settings of a training run."""

import contextlib
import dataclasses
import difflib
import math
import os
import re
import tomllib
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import tomli_w

from p13agents.training.deals import as_setting
from p13env import InputError, Rules
from p13env.toolkit.game import (
    MAX_HAND_SIZE,
    MAX_PLAYERS,
    OPTIONS,
    default_reward,
    find_tasks,
    rules_from,
)
from p13env.toolkit.support import (
    MAX_BATCH,
    MAX_SMALL_FILE_BYTES,
    MAX_WORKERS,
    check_choice,
    check_format,
    check_integer,
    prefix_errors,
    read_text,
    short_repr,
)

FORMAT = 1
MAX_ROLLOUT = 2**22


def _setting(default: Any, meaning: str, elsewhere: Any = None) -> Any:
    """`default` suits the rank network with the pile in sight, and `elsewhere` the others."""
    if elsewhere is not None:
        meaning += f' For recurrent, mlp and the sight "top" the default is {elsewhere}.'
    return dataclasses.field(default=default, metadata={"help": meaning, "elsewhere": elsewhere})


@dataclass(frozen=True)
class Config:
    """Users give the rules as flat settings: `task`, or the rule options."""

    rules: Rules = Rules()
    steps: int = _setting(2_700_000, "Moves to train on.", 3_500_000)
    seed: int = _setting(0, "The same seed repeats a run on the same CPU.")
    policy: Literal["rank", "recurrent", "mlp"] = _setting(
        "rank", 'The rank network; the same with a memory, the default of the sight "top"; an MLP.'
    )
    init: str = _setting(
        "",
        "Start from these weights (ppo, best, a run or a file). They also set the network's shape, "
        "and lower the default learning rate.",
    )
    deals: str = _setting(
        "", "Train on these deals alone: numbers and ranges, as in 0-499,1000, or a file of deals."
    )
    opponents: tuple[str, ...] = _setting(
        ("greedy", "tips", "careful"),
        "The pool that fills a table's other seats: names, runs or module:attribute.",
    )
    reward: Literal["score", "win"] = _setting(
        "score", "Points removed plus 1 for the win; or the win alone, the default in mid-game."
    )
    mask: bool = _setting(True, "Train under the action mask.")
    teacher: float = _setting(
        0.0, "Above 0, the weight of a loss on provably losing moves; lost games then end at once."
    )
    lookahead: float = _setting(
        0.0,
        "With a teacher, the weight of a loss towards the moves whose results the critic "
        "values most.",
    )

    n_envs: int = _setting(256, "Games played at once.")
    n_steps: int = _setting(32, "Moves of each game between updates.", 16)
    batch_size: int = _setting(256, "Moves in one gradient step.", 512)
    n_epochs: int = _setting(1, "Passes over each rollout.")
    learn_from: float = _setting(
        0.375,
        "The share of a rollout's moves that a pass takes, drawn by how much they surprised.",
        1.0,
    )
    overlap: bool = _setting(
        True, "Learn from each rollout in a second thread, while the next is being played."
    )
    optimizer: Literal["muon", "adam"] = _setting(
        "muon", "Muon for matrices with Adam for the rest, or Adam alone."
    )
    learning_rate: float = _setting(0.005, "It falls in a straight line to 0.")
    warmup: float = _setting(
        0.0, "The share of the steps over which the learning rate first rises."
    )
    averaging: float = _setting(
        0.08,
        "Above 0, what is validated and kept is a mean of the weights, over about this share "
        "of the moves so far.",
    )
    weight_decay: float = _setting(0.05, "Muon: how fast matrices shrink.")
    gamma: float = _setting(0.995, "The discount.", 0.99)
    gae_lambda: float = _setting(0.5, "Generalised advantage estimation's lambda.", 0.75)
    value_lambda: float = _setting(
        0.95, "Above 0, the lambda of the critic's targets, in gae_lambda's place.", 0.0
    )
    clip_range: float = _setting(0.2, "PPO's limit on the change of a move's probability.")
    ent_coef: float = _setting(0.006, "The weight of the entropy bonus.", 0.003)
    vf_coef: float = _setting(20.0, "The weight of the value loss.")
    max_grad_norm: float = _setting(0.5, "Gradients are clipped to this length.")

    width: int = _setting(48, "Rank network: numbers held for each card.")
    rounds: int = _setting(6, "Rank network: rounds of messages.", 4)
    message_width: int = _setting(8, "Rank network: numbers in a message.")
    derived_inputs: bool = _setting(
        True, "Rank network: give each card counts of its partners and covers."
    )
    pair_inputs: bool = _setting(
        True,
        "Rank network: add to those counts the pairs that can still be made.",
        False,
    )
    messages: bool = _setting(True, "Rank network: pass messages between cards.")
    memory_width: int = _setting(32, "Recurrent network: numbers remembered for each rank.")
    net_arch: tuple[int, ...] = _setting((64, 64), "MLP: the widths of its hidden layers.")

    validate_every: int = _setting(
        250_000,
        "Moves between validations, each with a checkpoint; a tenth of a shorter run's steps.",
    )
    validation_games: int = _setting(1000, "Validation deals played each time, up to 10,000.")
    precision: Literal["auto", "float32", "bfloat16"] = _setting(
        "auto", "Rank network: auto trains in bfloat16 where that is faster."
    )
    device: str = _setting("auto", "cpu, cuda, cuda:1, ...; auto takes a GPU if there is one.")
    threads: int = _setting(1, "torch's threads. More seldom help a network this small.")

    def as_settings(self) -> dict[str, Any]:
        settings = dict(vars(self))
        return settings.pop("rules").as_dict() | settings

    @property
    def rollout(self) -> int:
        return self.n_envs * self.n_steps


# A resumed run may change these, since they say where it runs rather than what it learns.
MACHINE_SETTINGS = ("device", "threads", "precision")

RULE_SETTINGS = ("task", *OPTIONS)
# The defaults that depend on other settings.
_FINE_TUNING = {"learning_rate": 0.001}
_ELSEWHERE = {
    field.name: field.metadata["elsewhere"]
    for field in dataclasses.fields(Config)
    if field.metadata.get("elsewhere") is not None
}
_FEWEST_VALIDATIONS = 10  # so that a run of any length has a curve

_TYPES = typing.get_type_hints(Rules) | typing.get_type_hints(Config) | {"task": Any}
del _TYPES["rules"]
_LARGEST_FACTOR = 1e18  # the product of two must fit in a float32
_RANGES: dict[str, tuple[float, float]] = {
    "steps": (1, 10**13), "seed": (0, 2**63 - 1), "n_envs": (1, MAX_BATCH),
    "n_steps": (1, MAX_ROLLOUT), "batch_size": (2, 2**16), "n_epochs": (1, 1000),
    "gamma": (0, 1), "gae_lambda": (0, 1), "width": (1, 1024), "rounds": (0, 32),
    "message_width": (1, 256), "memory_width": (1, 1024), "net_arch": (1, 8192),
    "validate_every": (1, 10**13), "validation_games": (1, 10_000), "threads": (1, MAX_WORKERS),
    "learn_from": (0, 1), "warmup": (0, 1), "averaging": (0, 1), "value_lambda": (0, 1),
    "clip_range": (0, _LARGEST_FACTOR**2),
    "learning_rate": (0, _LARGEST_FACTOR), "weight_decay": (0, _LARGEST_FACTOR),
    "hand_size": (1, MAX_HAND_SIZE), "players": (1, MAX_PLAYERS),
}  # fmt: skip
_POSITIVE = ("learning_rate", "clip_range", "max_grad_norm", "learn_from")


def make_config(settings: Mapping[str, Any]) -> Config:
    given = checked_settings(settings)
    rules = rules_from({name: given.pop(name) for name in RULE_SETTINGS if name in given})
    given.setdefault("policy", "recurrent" if rules.sight == "top" else "rank")
    defaults: dict[str, Any] = dict(_FINE_TUNING) if given.get("init") else {}
    defaults |= {} if given["policy"] == "rank" and rules.sight != "top" else _ELSEWHERE
    defaults["reward"] = default_reward(rules)
    tenth = math.ceil(given.get("steps", Config.steps) / _FEWEST_VALIDATIONS)
    defaults["validate_every"] = min(Config.validate_every, tenth)
    config = Config(rules, **defaults | given)
    _check_together(config)
    return config


def _check_together(config: Config) -> None:
    if not 2 <= config.rollout <= MAX_ROLLOUT:
        raise InputError(f"n_envs * n_steps must be from 2 to {MAX_ROLLOUT:,}: change either")
    if config.rollout % config.batch_size == 1:
        raise InputError("this batch_size leaves a last batch of one move: change it")
    if config.rules.players > 1 and not config.opponents:
        raise InputError("a table needs opponents: name at least one")
    sees_all = config.rules.players == 1 and config.rules.sight != "top"
    if config.teacher and not (sees_all and config.policy == "rank" and config.mask):
        raise InputError(
            "teacher needs a solo game with the whole pile in sight, the rank policy and the mask"
        )
    if config.lookahead and not config.teacher:
        raise InputError("lookahead is a lesson of the teacher: set teacher above 0 as well")
    if config.policy == "recurrent" and (config.learn_from < 1 or config.n_steps < 2):
        raise InputError(
            "the recurrent policy learns from unbroken runs of moves: leave learn_from at 1, "
            "and give n_steps at least 2"
        )
    if config.policy == "recurrent" and config.value_lambda:
        raise InputError("the recurrent policy has only gae_lambda: leave value_lambda at 0")
    if len(config.net_arch) > 32:
        raise InputError("net_arch can have at most 32 layers")


def checked_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    checked = {}
    for typed_name, value in settings.items():
        name = str(typed_name).replace("-", "_")
        if name not in _TYPES:
            close = difflib.get_close_matches(name, _TYPES, 1)
            hint = f"did you mean {close[0]!r}?" if close else "see `p13 train --help`"
            raise InputError(f"unknown setting {short_repr(typed_name)}: {hint}")
        if name in RULE_SETTINGS and value is None:  # "not given", as everywhere else
            continue
        if name == "task":
            checked[name] = ",".join(task.name for task in find_tasks(value))
        elif name == "deals":
            checked[name] = as_setting(value)
        else:
            checked[name] = _checked_value(name, value, _TYPES[name])
    return checked


def _checked_value(name: str, value: Any, kind: Any) -> Any:
    low, high = _RANGES.get(name, (0, math.inf))
    if typing.get_origin(kind) is Literal:
        check_choice(name, value, typing.get_args(kind))
    elif typing.get_origin(kind) is tuple:
        if not isinstance(value, list | tuple):
            raise InputError(f"{name} must be a list, not {short_repr(value)}")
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
        span = least if high == math.inf else f"{least} and at most {high:g}"
        raise InputError(f"{name} must be a number {span}, not {short_repr(value)}")
    elif not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be text, not {short_repr(value)}")
    else:
        return os.fspath(value)
    return value


def parse_settings(text: str) -> dict[str, Any]:
    try:
        settings = _read_toml(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f'this is not TOML ({error}): write lines like policy = "mlp"') from None
    check_format("the file", settings.pop("format", FORMAT), FORMAT)
    return checked_settings(settings)


def _read_toml(text: str) -> dict[str, Any]:
    with contextlib.suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)
    pasted = re.split(r"\r\n?|\n", text.replace("\xa0", " "))  # as from a web page
    return tomllib.loads("\n".join("" if "```" in line else line.lstrip() for line in pasted))


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    text = read_text(path, MAX_SMALL_FILE_BYTES)
    with prefix_errors(path):
        return parse_settings(text)


def as_toml(config: Config) -> str:
    """Every setting is written, so that a change of defaults never changes a stored run."""
    return tomli_w.dumps({"format": FORMAT, **config.as_settings()})


def differences(now: Mapping[str, Any], before: Config) -> str:
    """The settings that would make another run of it, in words. Empty if there are none."""
    was = before.as_settings()
    return "; ".join(
        f"{name} is {short_repr(value, 80)} but was {short_repr(was[name], 80)}"
        for name, value in now.items()
        if name in was and name not in MACHINE_SETTINGS and value != was[name]
    )
