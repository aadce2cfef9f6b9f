import gc
import os
import signal
import subprocess
import sys
from typing import NamedTuple

import light_install
import pytest
from helpers import ROOT, TINY, python
from hypothesis import HealthCheck, settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
# Each test has a cache folder of its own, in which matplotlib would list the fonts again.
os.environ["MPLCONFIGDIR"] = str(ROOT / ".pytest_cache" / "matplotlib")
gc.set_threshold(50_000)  # with torch loaded, each full collection walks a million objects
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    if light_install.is_installed():
        config.pluginmanager.register(light_install)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", sys.path[:])


@pytest.fixture(autouse=True, scope="session")
def _children_hear_ctrl_c():
    """A job in a shell's background ignores SIGINT, and would hand that on to what it starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _no_process_is_left(monkeypatch):
    """Even by a test that fails half way."""
    started, start = [], subprocess.Popen.__init__

    def recorded(self, *arguments, **options):
        start(self, *arguments, **options)
        started.append(self)

    monkeypatch.setattr(subprocess.Popen, "__init__", recorded)
    yield
    for process in started:
        process.kill()


@pytest.fixture
def run_example():
    """In a fresh process, as a user runs it."""
    as_in_a_terminal = {"env": os.environ | {"PYTHONIOENCODING": "utf-8"}, "encoding": "utf-8"}

    def run(name, *arguments):
        return python(ROOT / f"examples/{name}.py", *arguments, **as_in_a_terminal)

    return run


@pytest.fixture
def p13(capfd):
    """Run the command line in this process."""
    from p13agents.cli import main

    def run(*arguments):
        capfd.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *capfd.readouterr())

    return run


@pytest.fixture
def refused(p13):
    """Run a command that must fail with one line, and return that line."""

    def run(*arguments):
        code, _, err = p13(*arguments)
        assert code != 0 and err.startswith("error: ") and err.count("\n") == 1, err
        return err

    return run


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    import p13agents

    return p13agents.train(TINY, tmp_path_factory.mktemp("runs") / "tiny").path


@pytest.fixture
def no_charts(monkeypatch):
    """Charts take most of a small report's time."""
    monkeypatch.setattr("p13agents.evaluation.report._draw", lambda charts: [{}] * len(charts))
