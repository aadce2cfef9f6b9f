"""What the terminal, the error log and the shared files say of an agent's errors."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import interrupt

import p13agents
from p13agents.evaluation.running import match_player
from p13agents.runner.executors import InProcess
from p13agents.runner.heartbeat import TimedCall
from p13agents.runner.worker import WorkerStoppedError

pytestmark = pytest.mark.usefixtures("no_charts")
KEY = "sk-" + "0123456789"


def evaluate(agents, games=4, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 0} | options)


def test_an_agent_that_fails_in_every_game_fails_the_command(p13):
    assert p13("evaluate", "greedy", "math:hypot", "--games", 2, "--workers", 0).code == 1
    assert p13agents.open_result("report").summary["agents"]["math:hypot"]["faults"] == 2


def shared_text(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return "".join(path.read_text("utf-8", "replace") for path in files)


def test_an_errors_text_goes_to_the_terminal_and_a_log_in_the_cache_alone(capsys):
    def raises(observation, mask):
        raise PermissionError("sk-0123456789 is no key")

    agents = {
        "raises": raises,
        "returns": lambda *seen: KEY,
        "model": p13agents.from_text(lambda p: {KEY}),
    }
    result = evaluate(agents, out="r")
    assert KEY not in shared_text("r") and KEY.encode() not in pickle.dumps(result)
    assert "raised PermissionError" in shared_text("r") and "in raises" in shared_text("r")
    (log,) = Path("cache").resolve().rglob("*.log")
    assert KEY in log.read_text("utf-8")
    assert log.stat().st_mode & 0o077 == 0 or os.name == "nt"  # where the user's folder guards it
    said = capsys.readouterr().err
    assert KEY in said and str(log) in said
    evaluate(["greedy"], out="r")
    assert not log.exists()


@pytest.mark.parametrize("is_mended", [False, True])
def test_a_stopped_evaluation_leaves_no_errors_text_in_its_folder(is_mended, monkeypatch, capsys):
    def raises(observation, mask):
        raise PermissionError(KEY)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("p13agents.evaluation.evaluate.report_faults", interrupt)
        evaluate({"it": raises}, out="r", ceiling=False)
    assert "PermissionError" in shared_text("r") and KEY not in shared_text("r")

    evaluate({"it": "greedy" if is_mended else raises}, out="r", ceiling=False)
    assert KEY not in shared_text("r")
    (log,) = Path("cache").resolve().rglob("*.log")
    said = capsys.readouterr().err
    assert KEY in log.read_text("utf-8") and (str(log) in said) != is_mended
    assert ("going on" in said) != is_mended


def test_a_cache_that_cannot_be_written_costs_no_result(capsys):
    Path("cache").touch()
    result = evaluate({"it": lambda *seen: int(KEY)}, out="r", ceiling=False)
    assert result.summary["agents"]["it"]["faults"] == 4 and KEY in capsys.readouterr().err


def test_an_agent_that_fails_only_in_batches_is_told_so_once(monkeypatch, capsys):
    class NeedsALegalMove:
        def new_games(self, count, rng):
            def policy(observations, masks):
                return [np.flatnonzero(mask)[0] for mask in masks]

            return policy

    monkeypatch.setattr(match_player, "GAMES_PER_CHUNK", 10)
    result = evaluate({"it": NeedsALegalMove()}, 30, ceiling=False)
    (line,) = capsys.readouterr().err.splitlines()
    assert "it raised IndexError" in line and "test_fault_notices.py, line" in line
    assert "one game at a time" in line and result.summary["agents"]["it"]["faults"] == 0


def test_an_agent_that_passes_the_time_limit_only_in_batches_is_told_so(monkeypatch, capsys):
    def too_slow_for_a_batch(worker, play_chunk, *arguments, limit):
        if len(play_chunk.__self__.decks) > 1:
            raise WorkerStoppedError("gave no answer within 1 s", TimedCall(1, 1, 0), killed=False)
        return play_chunk(*arguments)

    monkeypatch.setattr(InProcess, "call", too_slow_for_a_batch)
    assert evaluate(["greedy"], ceiling=False).summary["agents"]["greedy"]["faults"] == 0
    assert "gave no answer within 1 s (move 1 of a batch)" in capsys.readouterr().err


@pytest.mark.parametrize("folder", ["/scratch/ada/", "D:\\ada\\", ""])
def test_an_errors_place_has_no_folder(folder):
    module = {"__name__": "mine"}
    exec(compile("def agent(*seen):\n    1 / 0", f"{folder}mine.py", "exec"), module)
    fault = evaluate({"it": module["agent"]}).summary["agents"]["it"]["first_faults"][0]
    assert fault["traceback"] == 'File "mine.py", line 2, in agent'


def test_the_terminal_names_the_users_line_and_not_a_librarys(capsys):
    def fails_in_numpy(observation, mask):
        return np.stack([])

    evaluate({"it": fails_in_numpy})
    assert "in fails_in_numpy" in capsys.readouterr().err
