"""Train a masked PPO agent. Flags win over --config, which wins over the defaults."""

import argparse
import dataclasses
import shlex
import typing
from pathlib import Path
from typing import Any

from ..support.console import printable
from ..training import train
from ..training.config import Config, make_config, read_settings
from ..training.folder import stored_settings
from ..training.seeds import train_seeds
from .flags import add_allow_pickle, add_workers, whole_number

_SETTINGS = {field.name: field for field in dataclasses.fields(Config)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, help="the run's folder (default: a new one under runs/)"
    )
    parser.add_argument("--config", metavar="FILE.toml", help="settings, named as the flags are")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="go on with the run in --out")
    existing.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    parser.add_argument(
        "--seeds", type=int, nargs="+", metavar="S", help="train one run a seed, into OUT/seed-S"
    )
    add_workers(parser)
    add_allow_pickle(parser)
    group = parser.add_argument_group("settings")
    for name, kind in typing.get_type_hints(Config).items():
        field = _SETTINGS[name]
        shown = (
            " ".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
        )
        words = field.metadata["help"] + (f" (default: {shown})" if shown != "" else "")
        flag = "--" + name.replace("_", "-")
        group.add_argument(flag, default=argparse.SUPPRESS, help=words, **_parsing(kind))


def _parsing(kind: Any) -> dict[str, Any]:
    if typing.get_origin(kind) is typing.Literal:
        return {"choices": typing.get_args(kind)}
    if typing.get_origin(kind) is tuple:
        return {"nargs": "+", **_parsing(typing.get_args(kind)[0])}
    if kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    metavar = {int: "N", float: "X", str: "NAME"}[kind]
    return {"type": whole_number if kind is int else kind, "metavar": metavar}


def run(arguments: argparse.Namespace) -> None:
    settings = read_settings(arguments.config) if arguments.config else {}
    settings |= {name: value for name, value in vars(arguments).items() if name in _SETTINGS}
    options = {name: getattr(arguments, name) for name in ("resume", "overwrite", "allow_pickle")}
    if arguments.seeds or arguments.ray:
        where = {"workers": arguments.workers, "ray": arguments.ray}
        runs = train_seeds(
            settings, arguments.seeds, arguments.out, progress=True, **where, **options
        )
    else:
        runs = [train(settings, arguments.out, progress=True, **options)]
    for path, win_rate in runs:
        print(printable(f"{path}: its best checkpoint won {win_rate:.1%} of its validation games"))
    paths = ",".join(str(path) for path, _ in runs)
    rules = make_config(stored_settings(runs[0].path)).rules.as_dict()
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}")
        for name, value in rules.items()
        if value != _SETTINGS[name].default
    ]
    agent = shlex.quote("mine=" * (len(runs) > 1) + paths)
    print(printable(" ".join(["Evaluate it with: p13 evaluate greedy", agent, *flags])))
