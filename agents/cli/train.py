"""Train a masked PPO agent. Flags win over --config, which wins over the defaults."""

# The docstring above is the description that `p13 train --help` shows.

import argparse
import dataclasses
import typing
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from p13agents.cli.flags import add_allow_pickle, add_rules, add_workers, rule_options
from p13agents.runs.layout import out_folder_of
from p13agents.runs.record import read_record
from p13agents.support.console import command_line, printable
from p13agents.support.wording import whole_number
from p13agents.training import TrainedRun, train
from p13agents.training.config import RULE_SETTINGS, Config
from p13agents.training.stored import settings_in_file, stored_config
from p13env import TASKS, Rules
from p13env.toolkit.game import find_task

# Each field of `Config` that has a help text gets a flag. The rules have flags of their own.
_SETTING_FIELDS = {field.name: field for field in dataclasses.fields(Config) if field.metadata}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags to its parser."""
    parser.add_argument(
        "--out", type=Path, help="the run's folder (default: a new one under runs/)"
    )
    parser.add_argument("--config", metavar="FILE.toml", help="settings, named as the flags are")
    existing_run = parser.add_mutually_exclusive_group()
    existing_run.add_argument("--resume", action="store_true", help="go on with the run in --out")
    existing_run.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    parser.add_argument(
        "--seeds", type=int, nargs="+", metavar="S", help="train one run a seed, into OUT/seed-S"
    )
    add_workers(parser)
    add_allow_pickle(parser)
    add_rules(parser, tables=True, several=True)
    _add_setting_flags(parser)


def _add_setting_flags(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each setting of `Config`."""
    group = parser.add_argument_group("settings")
    annotations = typing.get_type_hints(Config)
    for name, field in _SETTING_FIELDS.items():
        group.add_argument(
            _flag_of(name),
            default=argparse.SUPPRESS,  # so that a flag that is left out does not hide --config
            help=_help_of(field),
            **_parsing_options(annotations[name]),
        )


def _flag_of(setting: str) -> str:
    """Return a setting's flag, such as `--n-envs` for `n_envs`."""
    return "--" + setting.replace("_", "-")


def _help_of(field: dataclasses.Field[Any]) -> str:
    """Return a setting's help text, with its default as it would be typed."""
    if isinstance(field.default, tuple):
        default = " ".join(str(item) for item in field.default)
    else:
        default = str(field.default)
    if not default:
        return field.metadata["help"]
    return f"{field.metadata['help']} (default: {default})"


def _parsing_options(annotation: Any) -> dict[str, Any]:
    """Return the keywords with which `add_argument` reads a setting of this type."""
    if typing.get_origin(annotation) is typing.Literal:
        return {"choices": typing.get_args(annotation)}
    if typing.get_origin(annotation) is tuple:
        item_annotation, _ = typing.get_args(annotation)  # tuple[ITEM, ...]
        return {"nargs": "+", **_parsing_options(item_annotation)}
    options_by_type: dict[type, dict[str, Any]] = {
        bool: {"action": argparse.BooleanOptionalAction},
        int: {"type": whole_number, "metavar": "N"},
        float: {"type": float, "metavar": "X"},
        str: {"type": str, "metavar": "NAME"},
    }
    return options_by_type[annotation]


def run(arguments: argparse.Namespace) -> None:
    """Train, and then print each run's win rate and the command that evaluates the runs."""
    result = train(
        _settings_from(arguments),
        arguments.out,
        seeds=arguments.seeds,
        workers=arguments.workers,
        ray=arguments.ray,
        resume=arguments.resume,
        overwrite=arguments.overwrite,
        allow_pickle=arguments.allow_pickle,
        progress=True,
    )
    runs = _flatten(result)
    for trained_run in runs:
        _print_outcome(trained_run)

    has_several_tasks = isinstance(result, dict)
    if has_several_tasks:
        out = out_folder_of(runs[0].path, by_task=True, by_seed=bool(arguments.seeds))
        evaluate_arguments = [str(out), "--task", _tasks_argument(result)]
    else:
        rules = stored_config(runs[0].path).rules
        evaluate_arguments = [_agent_argument(runs), *_rule_arguments(rules)]
    # The built-in agent `greedy` gives the report something to compare with.
    print(printable(f"Evaluate it with: p13 evaluate greedy {command_line(evaluate_arguments)}"))


def _settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings of the --config file, overridden by those of the flags."""
    settings = {}
    if arguments.config:
        settings = settings_in_file(arguments.config)
    if arguments.task is not None:  # --task replaces all of the file's rules
        settings = {name: value for name, value in settings.items() if name not in RULE_SETTINGS}

    for name, value in rule_options(arguments).items():
        if value is not None:
            settings[name] = value
    for name, value in vars(arguments).items():
        if name in _SETTING_FIELDS:
            settings[name] = value
    return settings


def _flatten(result: Any) -> list[TrainedRun]:
    """Return the runs in a result of `train`: one run, a list by seed, or either by task."""
    if isinstance(result, TrainedRun):
        return [result]
    if isinstance(result, list):
        return result
    runs = []
    for result_of_task in result.values():
        runs.extend(_flatten(result_of_task))
    return runs


def _print_outcome(trained_run: TrainedRun) -> None:
    """Print the win rates of a run's best checkpoint."""
    line = (
        f"{trained_run.path}: its best checkpoint won {trained_run.win_rate:.1%} "
        "of its validation games"
    )
    # This is None unless the run trained on the chosen set that --deals gives.
    chosen_win_rate = read_record(trained_run.path).best.chosen_win_rate
    if chosen_win_rate is not None:
        line += f", and {chosen_win_rate:.1%} of the deals that it trained on"
    print(printable(line))


def _tasks_argument(task_ids: Iterable[str]) -> str:
    """Return the value of --task that names these tasks."""
    names = [find_task(task_id).name for task_id in task_ids]
    if len(names) == len(TASKS):
        return "all"
    return ",".join(names)


def _agent_argument(runs: list[TrainedRun]) -> str:
    """Return the argument that names these runs to `p13 evaluate` as one agent."""
    paths = ",".join(str(trained_run.path) for trained_run in runs)
    if len(runs) > 1:
        return f"mine={paths}"  # LABEL=a,b,c makes the runs one group of seeds
    return paths


def _rule_arguments(rules: Rules) -> list[str]:
    """Return the flags that select these rules. The default rules need none."""
    default_rules = Rules()
    if rules.task and rules != default_rules:
        return ["--task", find_task(rules.task).name]

    words = []
    for name, value in rules.as_dict().items():
        if value == getattr(default_rules, name):
            continue
        words.append(_flag_of(name))
        if value is not True:  # a switch, such as --cooperative, takes no value
            words.append(str(value))
    return words
