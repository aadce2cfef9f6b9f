"""The note that a wait is the compiler's."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from helpers import open_terminal

SCRIPT = """
import subprocess, sys
from p13env.engine.jit import entry

@entry
def double(x):
    return 2 * x

if sys.argv[1:]:
    workers = [subprocess.Popen([sys.executable, __file__]) for _ in range(2)]
    assert not any([worker.wait() for worker in workers])
assert double(2) == 4 and double(0.5) == 1
"""


def notes(*arguments):
    """How often a terminal is told, and how many lines it gets."""
    env = os.environ | {"TMPDIR": str(Path.cwd())}
    env.pop("P13ENV_COMPILE_NOTE", None)
    ours, theirs = open_terminal()
    subprocess.run([sys.executable, "script.py", *arguments], stderr=theirs, env=env, check=True)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", 0) as terminal, contextlib.suppress(OSError):
        while part := terminal.read(1000):
            shown += part
    assert not list(Path().glob("p13-*"))
    return shown.count(b"note: compiling"), shown.count(b"\n")


def test_a_terminal_is_told_once_by_all_the_workers_and_never_with_a_warm_cache():
    Path("script.py").write_text(SCRIPT)
    assert notes("with workers") == (1, 1)
    assert notes() == (0, 0)


def test_a_log_is_not_told():
    Path("script.py").write_text(SCRIPT)
    assert not subprocess.run([sys.executable, "script.py"], capture_output=True, check=True).stderr
    assert len(list(Path().rglob("*.nbc"))) == 2
