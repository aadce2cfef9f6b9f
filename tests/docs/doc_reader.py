"""A reader who follows one page from top to bottom, in this process and with all sizes cut."""

import ast
import io
import re
import runpy
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import pytest
from doc_pages import Example
from helpers import POSITION, ROOT, flags

import p13agents
import p13env
from p13agents import cli
from p13agents.training.launcher import launch
from p13agents.training.plan import plan_runs

GAMES = 2
TWO_TASKS = "hand3,memory"  # in the place of all six
SMALL_RUN = {"steps": 8, "n_envs": 2, "n_steps": 4, "validate_every": 8, "validation_games": 1}
# In Python, a number in this range is taken for a count of steps. Larger ones are deals' numbers.
LONG_TRAINING = range(20_000, 100_000_001)
SHORT_TRAINING = 250

# The files that the pages take a reader to have written.
READERS_FILES = {
    "my_module.py": "my_agent = Mine = lambda observation, mask: mask.argmax()\n",
    "my.py": "seed1 = seed2 = seed3 = clone = lambda observation, mask: mask.argmax()\n",
    "my_ppo.py": (ROOT / "agents/baselines/ppo.py").read_text("utf-8"),
    "settings.toml": "learning_rate = 0.003\n",
    "dqn.csv": "steps,win_rate\n0,0.0\n50000,0.21\n",
    "deals.txt": f"{p13env.Deal.from_seed(7)}\n",
    "position.txt": POSITION,
}
# The variables that stand for a reader's agents.
READERS_AGENTS = ("a1", "a2", "a3", "b1", "b2", "b3")
# The runs that a page may use without training them first.
READERS_RUNS = ("runs/first", "runs/mine", "runs/a", "runs/b")

_P13_BY_ANOTHER_NAME = {"python train.py": "p13 train", "python evaluate.py": "p13 evaluate"}
_FILE_OF_THE_CLONE = re.compile(r"\b(?:agents|examples)/[\w/]+\.\w+")


class Stopped(BaseException):
    """Ends a command whose arguments have been accepted, before it starts its work."""


class Reader:
    """Runs examples in the working folder. Python's names last from one block to the next.

    Args:
        monkeypatch: The test's, which undoes the cuts afterwards.
        trained_run: A run to copy, where a page uses one of `READERS_RUNS`.
    """

    def __init__(self, monkeypatch: pytest.MonkeyPatch, trained_run: Path) -> None:
        self._monkeypatch = monkeypatch
        self._trained_run = trained_run
        module = ModuleType("guide")
        monkeypatch.setitem(sys.modules, "guide", module)
        self.names = vars(module)
        self.names |= dict.fromkeys(READERS_AGENTS, "greedy")

        for name, text in READERS_FILES.items():
            Path(name).write_text(text, "utf-8")
            if name.endswith(".py"):  # an earlier page has imported it from another folder
                sys.modules.pop(name.removesuffix(".py"), None)
        monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("datasets").resolve()))
        monkeypatch.setattr("sys.stdin", io.StringIO("quit\n"))
        monkeypatch.setattr("p13agents.web.server.serve", _play_instead_of_serving)

        for home in ("p13agents.training", "p13agents.cli.train"):
            monkeypatch.setattr(f"{home}.plan_runs", _plan_small_runs)
            monkeypatch.setattr(f"{home}.launch", _launch_here)
        evaluate = _with_few_games(p13agents.evaluate)
        for home in ("p13agents", "p13agents.cli.evaluate"):
            monkeypatch.setattr(f"{home}.evaluate", evaluate)

    def run(self, example: Example) -> None:
        """Run an example in small."""
        self._supply_files(example.text)
        if example.is_python:
            self._run_python(example.text)
        else:
            self._run_command(example.text, method_flags=flags(SMALL_RUN))

    def check_arguments(self, example: Example) -> None:
        """Run a command only until it has accepted its arguments."""
        self._supply_files(example.text)
        program, *words = _words_of(example.text)
        work = f"cli.{words[0]}.run" if program == "p13" else "baselines.runs.Run.__init__"
        with self._monkeypatch.context() as patch, pytest.raises(Stopped):
            patch.setattr(f"p13agents.{work}", _stop)
            self._run_command(example.text, method_flags=[])

    def _supply_files(self, text: str) -> None:
        """Copy in the files of the clone that an example names, and the runs that it only uses."""
        for name in _FILE_OF_THE_CLONE.findall(text):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, name)
        if re.search(r"\btrain\b", text):
            return
        for name in re.findall(r"runs/[\w-]+", text):
            if name in READERS_RUNS and not Path(name).exists():
                shutil.copytree(self._trained_run, name)

    def _run_python(self, block: str) -> None:
        """Run a block, with its long trainings cut short."""
        tree = ast.parse(block)
        for node in ast.walk(tree):
            is_integer = isinstance(node, ast.Constant) and isinstance(node.value, int)
            if is_integer and node.value in LONG_TRAINING:
                node.value = SHORT_TRAINING
        exec(compile(tree, "<guide>", "exec"), self.names)

    def _run_command(self, command: str, method_flags: list[str]) -> None:
        """Run a command of ours, or copy a file. A method's own command also gets these flags."""
        program, *words = _words_of(command)
        if program == "p13":
            assert cli.main(words) == 0
        elif program == "python":
            self._run_method([*words, *method_flags])
        elif program == "cp":
            shutil.copy(*words)
        else:
            pytest.fail(f"nothing runs `{command}`: list it in NOT_RUN, with the reason")

    def _run_method(self, words: list[str]) -> None:
        """Run a method's own command, given the words after `python`."""
        is_module = words[0] == "-m"
        name, *arguments = words[1:] if is_module else words
        with self._monkeypatch.context() as patch:
            patch.setattr("sys.argv", [name, *arguments])
            try:
                if is_module:
                    patch.delitem(sys.modules, name, raising=False)
                    runpy.run_module(name, run_name="__main__", alter_sys=True)
                else:
                    runpy.run_path(name, run_name="__main__")
            except SystemExit as ending:
                assert not ending.code


def _words_of(command: str) -> list[str]:
    """Return a command's words, with fewer games and tasks."""
    for other_name, name in _P13_BY_ANOTHER_NAME.items():
        command = command.replace(other_name, name)
    command = re.sub(r"--games \S+", f"--games {GAMES}", command)
    command = command.replace("--task all", f"--task {TWO_TASKS}")
    return shlex.split(command)


def _stop(*arguments: Any, **keywords: Any) -> NoReturn:
    """Stand in for a command's work."""
    raise Stopped


def _plan_small_runs(planner: Any, settings: Any, seeds: Any, sweep: Any, resumed_out: Any) -> Any:
    """Check the runs as they are written, and then plan small ones, with the first seed alone."""
    if resumed_out is None:  # otherwise they would not fit the small runs in the folder
        plan_runs(planner, settings, seeds, sweep)
    first_seed = seeds and seeds[:1]
    return plan_runs(planner, settings | SMALL_RUN, first_seed, sweep, resumed_out)


def _launch_here(*arguments: Any, **options: Any) -> Path:
    """Train in this process."""
    return launch(*arguments, **options | {"workers": 0, "ray": None})


def _with_few_games(evaluate: Callable[..., Any]) -> Callable[..., Any]:
    """Return an `evaluate` that plays a few games in this process, and allows no agent to fail."""

    def evaluate_few(agents: Any, games: Any = None, *arguments: Any, **options: Any) -> Any:
        options |= {"workers": 0, "ray": None, "losing_moves": 0}
        result = evaluate(agents, GAMES, *arguments, **options)
        assert not any(game["fault"] for game in result.games)
        return result

    return evaluate_few


def _play_instead_of_serving(api: Any, port: int | None, on_ready: Any) -> None:
    """Stand in for the browser. In a recorded test, play each game's first legal moves."""
    test = getattr(api, "_test", None)
    while test and len(test.outcomes) < len(test.deals):
        game = test.game_at({})
        if game.session.state.over:
            test.deal_next_game()
        else:
            test.play(game, int(game.session.state.mask().argmax()))
