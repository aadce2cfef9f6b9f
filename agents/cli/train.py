"""Train agents: SB3's MaskablePPO, or with --method a baseline or a file of your own.

Flags win over --config, which wins over the defaults.
"""

# The docstring above is the description that `p13 train --help` shows.

import argparse
import typing
from pathlib import Path
from typing import Any

from p13agents.cli.flags import add_allow_pickle, add_rules, add_workers, rule_options
from p13agents.methods.method import BASELINES
from p13agents.runs.best_weights import read_network_design
from p13agents.runs.flags import HELP_FLAGS, parse_flags, parse_value, rule_flags, standard_name
from p13agents.runs.record import read_record
from p13agents.support.console import command_line, printable
from p13agents.training.config import RULE_SETTINGS, without_rules
from p13agents.training.interfaces import Planner
from p13agents.training.launcher import launch
from p13agents.training.plan import PlannedRun, choose_planner, plan_runs, resumed_out_folder
from p13agents.training.stored import settings_in_file
from p13env import TASKS, InputError
from p13env.toolkit.game import find_task
from p13env.toolkit.support import short_repr


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's own flags to its parser. Those of the settings depend on --method."""
    parser.add_argument(
        "--method", metavar="NAME|FILE.py", help=f"{', '.join(BASELINES)}, or a file of your own"
    )
    parser.add_argument("--out", type=Path, help="the output folder (default: a new one in runs/)")
    parser.add_argument("--config", metavar="FILE.toml", help="settings, named as the flags are")
    existing_run = parser.add_mutually_exclusive_group()
    existing_run.add_argument(
        "--resume", action="store_true", help="go on with the runs in --out, and start missing ones"
    )
    existing_run.add_argument("--overwrite", action="store_true", help="replace the runs in --out")
    parser.add_argument(
        "--seeds", type=int, nargs="+", metavar="S", help="train one run a seed, into seed-S"
    )
    parser.add_argument(
        "--sweep",
        action="append",
        default=[],
        metavar="NAME=A,B",
        help="train with each of these values of a setting; repeat it for a grid",
    )
    add_workers(parser)
    add_allow_pickle(parser)
    add_rules(parser, tables=True, several=True)


def parse_arguments(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Parse the command's own flags, and leave the other words in `setting_flags`."""
    arguments, setting_flags = parser.parse_known_args(
        [word for word in words if word not in HELP_FLAGS]
    )
    arguments.setting_flags = setting_flags
    if any(word in HELP_FLAGS for word in words):
        planner = choose_planner(arguments.method, resumed_out=None, allow_pickle=False)
        print(parser.format_help())
        print(planner.describe_flags())
        parser.exit()
    return arguments


def run(arguments: argparse.Namespace) -> None:
    """Train, and then print each run's win rate and the command that evaluates the runs."""
    rules = {name: value for name, value in rule_options(arguments).items() if value is not None}
    requests = (arguments.method, arguments.config, arguments.seeds, arguments.sweep)
    says_what_to_train = any((*requests, rules, arguments.setting_flags))
    resumed_out = resumed_out_folder(arguments.out, arguments.resume, says_what_to_train)
    planner = choose_planner(arguments.method, resumed_out, arguments.allow_pickle)

    file_settings = settings_in_file(arguments.config) if arguments.config else {}
    settings = planner.checked_settings(file_settings)
    if "task" in rules:  # --task replaces all of the file's rules
        settings = without_rules(settings)
    settings |= rules | parse_flags(planner.types, arguments.setting_flags)
    sweep = _parse_sweep(planner, arguments.sweep)

    settings = planner.checked_settings(settings)
    runs = plan_runs(planner, settings, arguments.seeds, sweep, resumed_out)
    out = launch(
        runs,
        arguments.out,
        callback=None,
        workers=arguments.workers,
        ray=arguments.ray,
        overwrite=arguments.overwrite,
        progress=True,
    )
    for planned_run in runs:
        _print_outcome(out / planned_run.place.path)
    # The built-in agent `greedy` gives the report something to compare with.
    command = command_line(["p13", "evaluate", "greedy", *_evaluate_arguments(out, runs)])
    print(printable(f"Evaluate it with: {command}"))


def _parse_sweep(planner: Planner, texts: list[str]) -> dict[str, list[Any]]:
    """Return each swept setting's values, from texts such as "gamma=0.9,0.99"."""
    types = dict.fromkeys(RULE_SETTINGS, str) | planner.types  # planning refuses to sweep the rules
    sweep: dict[str, list[Any]] = {}
    for text in texts:
        typed_name, _, values = text.partition("=")
        if not values.strip(", "):
            raise InputError(
                f"--sweep takes NAME=A,B, as in gamma=0.9,0.99, not {short_repr(text)}"
            )
        name = standard_name(typed_name.strip(), types)
        if name in sweep:
            raise InputError(f"{name} is swept twice: give all its values in one --sweep")
        sweep[name] = []
        for value in values.strip(", ").split(","):
            # A tuple's items have spaces between them, as they have after its flag.
            has_items = bool(typing.get_args(types[name]))
            words = value.split() if has_items else [value.strip()]
            sweep[name].append(parse_value(name, types[name], words))
    return sweep


def _print_outcome(folder: Path) -> None:
    """Print the win rates of the checkpoint that a run keeps."""
    best = read_record(folder).best
    line = f"{folder}: its checkpoint won {best.win_rate:.1%} of its validation games"
    # This is None unless the run trained on the chosen set that --deals gives.
    if best.chosen_win_rate is not None:
        line += f", and {best.chosen_win_rate:.1%} of the deals that it trained on"
    print(printable(line))


def _evaluate_arguments(out: Path, runs: list[PlannedRun]) -> list[str]:
    """Return the arguments with which `p13 evaluate` scores these runs."""
    words = [str(out)]
    task_ids = dict.fromkeys(planned_run.plan.rules.task for planned_run in runs)
    if set(task_ids) == set(TASKS):
        words += ["--task", "all"]
    elif len(task_ids) > 1:
        words += ["--task", ",".join(find_task(task_id).name for task_id in task_ids)]
    else:
        words += rule_flags(runs[0].plan.rules)

    if runs[0].place.point is not None:  # settings are chosen on these, and not on the test deals
        words += ["--deals", "validation"]
    if any(_needs_consent(out / planned_run.place.path) for planned_run in runs):
        words.append("--allow-pickle")
    return words


def _needs_consent(folder: Path) -> bool:
    """Return whether playing a run takes `--allow-pickle`, since it runs a user's code."""
    return read_network_design(folder)["code"] is not None
