"""Agents that crash, hang, change or leave processes behind."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, P13, interrupt, wait_until

import p13agents
from p13agents.evaluation.running import chunks, match_player
from p13agents.heuristics import greedy
from p13env import TEST_DEALS, State


@pytest.fixture(autouse=True)
def _agents_at_hand():
    shutil.copytree(DATA / "agents", ".", dirs_exist_ok=True)
    yield
    for name in ("unruly", "file_weights"):
        sys.modules.pop(name, None)


def evaluate(agents, games, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "ceiling": False} | options)


def processes_in(folder):
    def works_there(process):
        try:
            return (process / "cwd").readlink() == folder and process.name != str(os.getpid())
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if works_there(process)]


def test_any_exception_loses_one_game_and_shows_where(capsys):
    agents = evaluate(["unruly:mute", "unruly:cancelled"], 3, workers=1).summary["agents"]
    for name, figures in agents.items():
        assert figures["faults"] == 3
        assert f"in {name.partition(':')[2]}" in figures["first_faults"][0]["traceback"]
    assert "unruly.py, line" in capsys.readouterr().err


def test_an_agent_that_keeps_crashing_is_given_up_on_by_name(monkeypatch, capsys):
    monkeypatch.setattr(chunks, "MOST_STOPS", 1)
    games = evaluate(["unruly:flaky"], 250, workers=1).games
    assert "was not asked" in games[-1]["fault"]
    assert "unruly:flaky failed in" in capsys.readouterr().err


def test_hangs_cost_the_same_games_with_any_number_of_workers(monkeypatch):
    monkeypatch.setattr(match_player, "GAMES_PER_CHUNK", 10)
    monkeypatch.setattr(chunks, "MOST_STOPS_IN_A_ROW", 2)
    start = State(0).observation()

    def hangs_once(observation, mask):
        while (observation == start).all():
            time.sleep(9)
        return greedy(observation, mask)

    deals = [0, 0, *range(1, 29)]
    one, two = (evaluate([hangs_once], None, deals=deals, workers=n, time_limit=1) for n in (1, 2))
    assert one.games == two.games
    assert [bool(row["fault"]) for row in one.games] == [deal == 0 for deal in deals]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_process_outlives_the_command():
    command = [*P13, "evaluate", "--games", "2", "--no-ceiling", "--workers", "1"]
    subprocess.run([*command, "unruly:pooled"], capture_output=True, check=True, timeout=200)
    wait_until(lambda: not processes_in(Path.cwd()), 10)
    Path("told.py").write_text(
        "import unruly\ndef stuck(*seen):\n    open('stuck', 'w')\n    unruly.stuck(*seen)"
    )
    process = subprocess.Popen([*command, "told:stuck"])
    wait_until(Path("stuck").exists)
    process.send_signal(signal.SIGKILL)
    process.wait()
    wait_until(lambda: not processes_in(Path.cwd()), 10)


@pytest.mark.parametrize("changes", [True, False])
def test_a_changed_agents_games_are_played_again(monkeypatch, capsys, changes):
    np.save("w.npy", np.arange(58.0))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("p13agents.evaluation.evaluate.write_files", interrupt)
        evaluate(["file_weights:agent"], 30, out="r")
    np.save("w.npy", -np.arange(58.0) if changes else np.arange(58.0))
    del sys.modules["file_weights"]
    monkeypatch.setattr(
        "p13agents.evaluation.evaluate.write_files", lambda *arguments, **options: None
    )
    assert (
        evaluate(["file_weights:agent"], 30, out="r").games
        == evaluate(["file_weights:agent"], 30).games
    )
    assert ("has changed" in capsys.readouterr().err) == changes


@pytest.mark.parametrize("cooperative", [False, True])
def test_at_a_table_the_offender_alone_is_charged(cooperative):
    agents = {"fair": "greedy", "cheat": lambda observation, mask: mask.argmin()}
    summary = evaluate(agents, 20, players=2, cooperative=cooperative).summary
    fair, cheat = summary["agents"].values()
    alone = evaluate(["greedy"], 20, players=2, cooperative=True).summary["agents"]["greedy"]
    assert (fair["faults"], cheat["wins"]) == (0, 0) and cheat["faults"] >= 40
    assert fair["win_rate"] == (alone["win_rate"] if cooperative else 1)


def test_too_many_games_get_one_line_under_a_cap_on_memory():
    resource = pytest.importorskip("resource")
    done = subprocess.run(
        [*P13, "evaluate", "greedy", "--deals", "0", "--games", "1e9"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.stderr.startswith("error: 1,000,000,000 games") and done.stderr.count("\n") == 1


def test_a_first_deal_is_read_as_a_number_of_games_is():
    assert evaluate(["greedy"], 1, deals="1e9").games[0]["deal"] == TEST_DEALS[0]
