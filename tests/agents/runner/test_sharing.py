"""How this process shares jobs with its workers, when the number of workers is left to it."""

import os
import time
from pathlib import Path

import pytest
from helpers import wait_until

from p13agents.runner import FunctionJob, jobs, open_runner, sharing
from p13agents.runner.worker import Worker


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(jobs, "_count_usable_cores", lambda: 2)


def refuse_workers(monkeypatch):
    monkeypatch.setattr(Worker, "_start_process", lambda self: pytest.fail("a worker started"))


def test_a_small_job_starts_no_worker(monkeypatch):
    monkeypatch.setattr(sharing, "_HEAD_START_SECONDS", 60)
    refuse_workers(monkeypatch)
    with open_runner(None, None) as runner:
        assert list(runner.map(FunctionJob(abs, (-n,)) for n in range(200))) == list(range(200))


def test_no_worker_starts_on_one_core(monkeypatch):
    monkeypatch.setattr(sharing, "_HEAD_START_SECONDS", 0.01)
    monkeypatch.setattr(jobs, "_count_usable_cores", lambda: 1)
    refuse_workers(monkeypatch)
    with open_runner(None, None) as runner:
        assert len(list(runner.map([FunctionJob(time.sleep, (0.05,))] * 3))) == 3


@pytest.mark.parametrize("is_cold", [False, True])
def test_a_worker_takes_the_jobs_that_wait_and_compiles_ahead_if_cold(monkeypatch, is_cold):
    monkeypatch.setattr(sharing, "has_compiled", lambda: is_cold)
    parent, folder = os.getpid(), Path.cwd()

    def job(number):
        (folder / f"job {number}").touch()
        if number == 0:  # the worker may take the other two in either order
            wait_until(lambda: len(list(folder.glob("job *"))) == 3)
        elif number == 2:
            raise ValueError("the third job")
        return number, os.getpid() == parent

    with open_runner(None, None) as runner:
        runner.compile_ahead(Path("compiled").resolve().touch)
        results = runner.map(FunctionJob(job, (number,)) for number in range(3))
        assert [next(results), next(results)] == [(0, True), (1, False)]
        with pytest.raises(ValueError, match="the third job"):
            next(results)
    assert Path("compiled").exists() == is_cold


def test_a_job_that_needs_isolation_never_runs_here():
    with open_runner(None, None) as runner:
        (pid,) = runner.map([FunctionJob(os.getpid, ())], needs_isolation=True)
    assert pid != os.getpid()
