"""Ctrl-C while a command is still loading its libraries."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from p13agents.support.interrupts import no_traceback_in_our_programs

INTERRUPTED_AT_AN_IMPORT = """
import runpy, signal, sys
library = sys.argv.pop(1)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == library:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
runpy.run_module("p13agents", run_name="__main__")
"""
ENDED_BY_CTRL_C = 0xC000013A if sys.platform == "win32" else -signal.SIGINT  # a shell says 130


@pytest.mark.parametrize("library", ["gymnasium", "rich.console"])
def test_it_ends_in_one_line(library):
    command = [sys.executable, "-c", INTERRUPTED_AT_AN_IMPORT, library, "solve", "7"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr == "\nStopped.\n"
    assert done.returncode == ENDED_BY_CTRL_C


def test_a_baseline_ends_in_one_line_while_it_imports_torch():
    # `python -m` searches the working folder first, so this stands in for the library.
    Path("torch.py").write_text("raise KeyboardInterrupt")
    command = [sys.executable, "-m", "p13agents.baselines.ppo", "--steps", "1"]
    assert subprocess.run(command, capture_output=True, text=True).stderr == "\nStopped.\n"


def test_a_users_program_keeps_its_tracebacks(monkeypatch):
    hook = sys.excepthook
    monkeypatch.setattr(sys, "excepthook", hook)
    monkeypatch.setattr(sys, "argv", ["-m", "p13agents.baselines.ppo"])
    monkeypatch.setattr(sys, "orig_argv", ["python", "-m", "mine.main", "p13agents.baselines.ppo"])
    no_traceback_in_our_programs()
    assert sys.excepthook is hook
