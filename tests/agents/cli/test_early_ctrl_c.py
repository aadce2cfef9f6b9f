"""Ctrl-C while a command is still loading its libraries."""

import signal
import subprocess
import sys

import pytest

INTERRUPTED_AT_AN_IMPORT = """
import runpy, signal, sys
library = sys.argv.pop(1)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == library:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
runpy.run_module("p13agents", run_name="__main__")
"""


@pytest.mark.parametrize("library", ["gymnasium", "rich.console"])
def test_it_ends_in_one_line(library):
    command = [sys.executable, "-c", INTERRUPTED_AT_AN_IMPORT, library, "solve", "7"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr == "\nStopped.\n"
    assert done.returncode == -signal.SIGINT  # which a shell reports as 130
