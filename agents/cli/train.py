"""Train a masked PPO agent. Flags win over --config, which wins over the defaults."""

import argparse
import dataclasses
import typing
from pathlib import Path
from typing import Any

from p13agents.cli.flags import add_allow_pickle, add_rules, add_workers, rule_options, whole_number
from p13agents.runs.folder import read_record, settings_in, stored_settings
from p13agents.support.console import command_line, printable
from p13agents.training import TrainedRun, train
from p13agents.training.config import RULE_SETTINGS, Config, make_config
from p13env import TASKS, Rules
from p13env.toolkit.game import find_task

_SETTINGS = {field.name: field for field in dataclasses.fields(Config) if field.metadata}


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
    add_rules(parser, tables=True, several=True)
    group, kinds = parser.add_argument_group("settings"), typing.get_type_hints(Config)
    for name, field in _SETTINGS.items():
        kind = kinds[name]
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
    settings = settings_in(arguments.config) if arguments.config else {}
    if arguments.task is not None:  # the flag wins over the file's rules
        settings = {name: value for name, value in settings.items() if name not in RULE_SETTINGS}
    settings |= {
        name: value for name, value in rule_options(arguments).items() if value is not None
    }
    settings |= {name: value for name, value in vars(arguments).items() if name in _SETTINGS}
    names = ("seeds", "workers", "ray", "resume", "overwrite", "allow_pickle")
    options = {name: getattr(arguments, name) for name in names}
    found = train(settings, arguments.out, progress=True, **options)
    by_task = found.values() if isinstance(found, dict) else [found]
    runs = [run for group in by_task for run in (group if arguments.seeds else [group])]
    for path, win_rate in runs:
        chosen = read_record(path)["best"].get("chosen_win_rate")
        beside = "" if chosen is None else f", and {chosen:.1%} of the deals that it trained on"
        won = f"its best checkpoint won {win_rate:.1%} of its validation games{beside}"
        print(printable(f"{path}: {won}"))
    if isinstance(found, dict):
        tasks = "all" if len(found) == len(TASKS) else ",".join(find_task(t).name for t in found)
        rest = [str(runs[0].path.parents[bool(arguments.seeds)]), "--task", tasks]
    else:
        rest = _agent_and_rules(runs)
    print(printable(f"Evaluate it with: p13 evaluate greedy {command_line(rest)}"))


def _agent_and_rules(runs: list[TrainedRun]) -> list[str]:
    agent = "mine=" * (len(runs) > 1) + ",".join(str(run.path) for run in runs)
    rules = make_config(stored_settings(runs[0].path)).rules
    if rules.task and rules != Rules():
        return [agent, "--task", find_task(rules.task).name]
    words = [agent]
    for name, value in rules.as_dict().items():
        if value != getattr(Rules(), name):
            words += [f"--{name.replace('_', '-')}", *[str(value)] * (value is not True)]
    return words
