"""Prove that a change alters nothing that users see, by a fingerprint from before and after it.

    python benchmarks/fingerprint.py record before     # in a checkout of the old code
    python benchmarks/fingerprint.py record after
    python benchmarks/fingerprint.py compare before after

A fingerprint is a folder. It holds the games of every built-in agent on each task, the figures and
words of each kind of report, and each trainer's weights after one update. The script uses public
names alone, so that it also runs against an earlier release.
"""

import argparse
import importlib
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

import p13agents
import p13env

TASKS = ["classic", "hand3", "hand2", "open3", "open2", "memory", "tiny", "small", "endgame"]
TABLES: dict[str, dict[str, Any]] = {
    "duel": {"players": 2},
    "team": {"players": 3, "cooperative": True},
}
# The number of deals that each built-in agent plays. Those that search are slow, so they get few.
DEALS_BY_AGENT = {
    "random": 40,
    "greedy": 40,
    "tips": 40,
    "careful": 40,
    "quick": 40,
    "ppo": 40,
    "best": 40,
    "duel": 40,
    "search": 4,
    "guided": 4,
    "solver": 4,
    "fair": 4,
}
# The arguments of `evaluate`, for each kind of report.
REPORTS: dict[str, dict[str, Any]] = {
    "solo": {"agents": {"greedy": "greedy", "group": ["ppo", "best"], "random": "random"}},
    "mid-game": {"agents": ["greedy", "careful", "fair"], "task": "small"},
    "suite": {"agents": ["careful", "scoreboard[track=short]"], "task": "all", "losing_moves": 3},
    "tournament": {"agents": ["greedy", "careful", "duel"], "players": 2},
    "teams": {"agents": ["greedy", "tips"], "players": 3, "cooperative": True},
}
REPORT_DEALS = 30
# The settings of `p13agents.train`, for each of its networks.
SB3_RUNS: dict[str, dict[str, Any]] = {
    "rank": {},
    "teacher": {"teacher": 1.0},
    "recurrent": {"task": "memory"},
    "mlp": {"policy": "mlp"},
    "table": {"players": 2},
}
BASELINE_TASKS = {
    "ppo": "hand3",
    "pqn": "hand3",
    "afterstates": "hand3",
    "recurrent_ppo": "memory",
    "ppo_jax": "hand3",
}
WEIGHT_TOLERANCE = 1e-5  # a sum in another order rounds differently
VARYING_KEYS = {"seconds_per_move", "package_version", "versions"}
DURATION = re.compile(r"\b\d[\d.]* (µs|\$\\mu\$s|ms|s)\b")
COLUMN_WIDTH = re.compile(r"(?<=parbox\[b\]\{)[\d.]+pt")  # in LaTeX, it follows a time's digits


def record_games(folder: Path) -> None:
    """Write the actions of every built-in agent, on each task and table that it can play."""
    options_by_game: dict[str, Any] = {task: {"task": task} for task in TASKS} | TABLES
    for game, options in options_by_game.items():
        lines = []
        for name, n_deals in DEALS_BY_AGENT.items():
            try:
                agent = p13agents.load(name, **options)
            except p13env.InputError as refusal:
                lines.append(f"{name}: {refusal}")
                continue
            for deal in p13env.VALIDATION_DEALS[:n_deals]:
                actions = play_game(agent, p13env.State(deal, **options))
                lines.append(f"{name} {deal}: {actions}")
        (folder / f"{game}.txt").write_text("\n".join(lines), "utf-8")


def play_game(agent: Any, state: p13env.State) -> list[int]:
    """Play a game to its end with the agent in every seat, and return its actions."""
    policies = [agent.new_game(np.random.default_rng(seat)) for seat in range(state.rules.players)]
    actions = []
    while not state.over:
        action = policies[state.seat](state.seat_observation(), state.mask())
        state.step(action)
        actions.append(action)
    return actions


def record_reports(folder: Path) -> None:
    """Write each kind of report, without what varies from one run to the next."""
    for kind, arguments in REPORTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            report = Path(scratch)
            p13agents.evaluate(**arguments, games=REPORT_DEALS, out=report, workers=0)
            for path in report.rglob("*"):
                if path.suffix in (".json", ".html", ".csv", ".tex", ".md", ".svg"):
                    copy = folder / kind / path.relative_to(report)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_text(stable_text(path), "utf-8")


def stable_text(path: Path) -> str:
    """Return a report's file without its timings. Of a page, keep the words and the replays."""
    text = path.read_text("utf-8")
    if path.suffix == ".json":
        return json.dumps(json.loads(text, object_hook=without_varying_keys), indent=1)
    text = DURATION.sub("(time)", text)
    text = COLUMN_WIDTH.sub("(width)", text)
    if path.suffix == ".html":
        text = re.sub(r"<(script|style)>.*?</\1>", "", text, flags=re.DOTALL)
        text = "\n".join(re.sub(r"<[^>]*>", " ", text).split())
    return text


def without_varying_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a JSON object without its timings and versions."""
    return {key: value for key, value in fields.items() if key not in VARYING_KEYS}


def record_weights(folder: Path) -> None:
    """Write each trainer's weights after one update."""
    one_update = {"n_envs": 32, "n_steps": 8, "steps": 256, "batch_size": 128}
    with tempfile.TemporaryDirectory() as scratch:
        for name, settings in SB3_RUNS.items():
            config = one_update | settings | {"validation_games": 4, "precision": "float32"}
            run = p13agents.train(config, Path(scratch, f"sb3-{name}"))
            shutil.copy(run.path / "checkpoint.safetensors", folder / f"sb3-{name}.safetensors")
        for name, task in BASELINE_TASKS.items():
            method = importlib.import_module(f"p13agents.baselines.{name}")
            out = Path(scratch, name)
            method.train(method.Settings(out=str(out), task=task, **one_update))
            shutil.copy(out / task / "seed-1" / "best.safetensors", folder / f"{name}.safetensors")


PARTS = {"games": record_games, "reports": record_reports, "weights": record_weights}


def difference(before: Path, after: Path) -> str | None:
    """Say how two files of a fingerprint differ, or return None if they agree."""
    if not (before.exists() and after.exists()):
        return "only one fingerprint has it"
    if before.suffix != ".safetensors":
        return None if before.read_bytes() == after.read_bytes() else "its text differs"
    old_tensors = safetensors.numpy.load_file(before)
    new_tensors = safetensors.numpy.load_file(after)
    if old_tensors.keys() != new_tensors.keys():
        return "its tensors have other names"
    for name, old in old_tensors.items():
        new = new_tensors[name]
        if old.shape != new.shape or not np.allclose(old, new, rtol=0, atol=WEIGHT_TOLERANCE):
            return f"the tensor {name} differs"
    return None


def compare(before: Path, after: Path, parts: list[str]) -> bool:
    """Print each file in which two fingerprints differ, and return whether they agree."""
    names = {
        path.relative_to(root)
        for root in (before, after)
        for part in parts
        for path in (root / part).rglob("*.*")
    }
    n_different = 0
    for name in sorted(names):
        if reason := difference(before / name, after / name):
            print(f"{name}: {reason}")
            n_different += 1
    print(f"{n_different} of {len(names)} files differ")
    return bool(names) and n_different == 0


def main() -> None:
    """Record a fingerprint, or compare two."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--part", action="append", choices=PARTS, help="by default, all of them")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("record").add_argument("folder", type=Path)
    commands.add_parser("compare").add_argument("folders", type=Path, nargs=2)
    arguments = parser.parse_args()
    parts = arguments.part or list(PARTS)

    if arguments.command == "compare":
        before, after = arguments.folders
        sys.exit(0 if compare(before, after, parts) else 1)
    for part in parts:
        folder = arguments.folder / part
        folder.mkdir(parents=True)
        PARTS[part](folder)


if __name__ == "__main__":
    main()
