"""How the command line quotes and encodes what it prints."""

import contextlib
import io
import shlex
import sys

from p13agents.baselines.runs import RunSettings
from p13agents.cli import main
from p13agents.runs.flags import print_help
from p13agents.support.console import command_line


def test_a_printed_command_is_quoted_for_the_systems_shell(monkeypatch):
    words = ["p13", r"runs\a", "my runs\\", "mine=a,b", "R&D", 'a"b', ""]
    monkeypatch.setattr(sys, "platform", "linux")
    assert shlex.split(command_line(words)) == words
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line(words) == r'p13 runs\a "my runs\\" "mine=a,b" "R&D" "a\"b" ""'


def test_piped_output_is_utf_8_and_a_command_may_give_its_status(monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr("p13agents.cli.train.run", lambda arguments: print("K♠ 牌") or 3)
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252")) as pipe:
        assert main(["train"]) == 3
    assert pipe.buffer.getvalue().decode().splitlines() == ["K♠ 牌"]


def test_a_methods_help_can_be_piped_on_windows(monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252")) as pipe:
        print_help(RunSettings, "afterstates.py", "TD(λ)")
    pipe.flush()
    assert "TD(λ)" in pipe.buffer.getvalue().decode()
