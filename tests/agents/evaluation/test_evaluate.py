"""`evaluate` from end to end: its results, its files and its refusals."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import P13, STOPS, posix_only, wait_until

import p13agents
import p13env
from p13agents.evaluation.statistics.intervals import wilson
from p13env import TEST_DEALS, State

pytestmark = pytest.mark.usefixtures("no_charts")
MARKED = State(TEST_DEALS[3]).observation()


def evaluate(agents, games=20, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 5} | options)


def first_legal(observation, mask):
    return mask.argmax()


def rows_of(folder):
    return list(csv.DictReader(Path(folder, "games.csv").read_text("utf-8").splitlines()))


class Remembers:
    def new_game(self, rng):
        moves = []

        def choose(observation, mask):
            moves.append(rng.choice(np.flatnonzero(mask)) if len(moves) % 2 else mask.argmax())
            return moves[-1]

        return choose


class Scribbles:
    def act(self, observations, masks):
        actions = masks.argmax(1)
        observations[:], masks[:] = 1, 1
        return actions


def test_results_do_not_depend_on_workers():
    def uses_numpys_generator(observation, mask):
        return np.random.choice(np.flatnonzero(mask))

    agents = {"a": "random", "b": Remembers(), "c": uses_numpys_generator, "d": Scribbles()}
    here, spread = (evaluate(agents, 520, workers=workers) for workers in (0, 2))
    assert here.games == spread.games and not any(row["fault"] for row in here.games)
    assert here.summary["differences"] == spread.summary["differences"]
    assert evaluate(agents, 9, seed=1).games[:9] != here.games[:9] == evaluate(agents, 9).games[:9]


def test_the_files_agree_with_each_other_and_with_the_environment(p13):
    code, out, _ = p13("evaluate", "greedy", "c=careful", "--games", 60, "--workers", 0)
    summary, rows = json.loads(Path("report/summary.json").read_text("utf-8")), rows_of("report")
    assert code == 0 and "ceiling" in out and summary["format"] == 2
    assert [int(row["deal"]) for row in rows] == [*TEST_DEALS[:60]] * 2
    for row in rows:
        state = State(int(row["deal"]))
        for action in row["actions"].split():
            state.step(int(action))
        assert (state.over, state.won, state.score) == (True, row["won"] == "1", int(row["score"]))
    winnable = sum(p13env.solve(deal).verdict == "winnable" for deal in TEST_DEALS[:60])
    greedy, careful = (sum(row["won"] == "1" for row in half) for half in (rows[:60], rows[60:]))
    assert summary["ceiling"]["winnable"] == winnable
    assert summary["agents"]["c"]["share_of_winnable"] == careful / winnable
    assert summary["agents"]["greedy"]["losing_moves"]["analysed"] == winnable - greedy
    assert summary["differences"][0]["win_rate_difference"] == pytest.approx(
        (greedy - careful) / 60
    )


def test_unknown_deals_widen_the_intervals_and_a_win_settles_them():
    summary = evaluate(["greedy"], 50, deals=0, solver_budget=0).summary
    ceiling, figures = summary["ceiling"], summary["agents"]["greedy"]
    most = figures["wins"] + ceiling["unknown"]
    assert ceiling["winnable"] == figures["wins"] > 0 and ceiling["unknown"] > 0
    assert ceiling["interval"] == [wilson(figures["wins"], 50).low, wilson(most, 50).high]
    assert figures["share_of_winnable_interval"] == [wilson(figures["wins"], most).low, 1]
    assert figures["share_of_winnable"] == figures["wins"] / most


def fail(how, observation):
    if (observation == MARKED).all():
        actions = {"raise": lambda: 1 / 0, "exit": sys.exit, "die": lambda: os._exit(3),
                   "hang": lambda: time.sleep(999)}  # fmt: skip
        return actions.get(how, lambda: how)()
    return None


class FailsInBatch:
    def __init__(self, how):
        self.how = how

    def act(self, observations, masks):
        return [fail(self.how, o) or m.argmax() for o, m in zip(observations, masks, strict=True)]


@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ("raise", "ZeroDivisionError"),
        ("exit", "exited"),
        ("die", "exit code 3"),
        ("hang", "within 1 s"),
        (int(np.flatnonzero(State(TEST_DEALS[3]).mask() == 0)[-1]), "masked action"),
        ("x", "not an action"),
    ],
)
def test_a_failing_agent_loses_that_game_alone(how, reason, capsys):
    agents = {
        "sound": first_legal,
        "function": lambda observation, mask: fail(how, observation) or mask.argmax(),
        "batch": FailsInBatch(how),
    }
    isolation = {"workers": 1, "time_limit": 1} if how in ("die", "hang") else {"workers": 0}
    games = evaluate(agents, 8, ceiling=False, **isolation).games
    for failed in (games[8:16], games[16:]):
        assert [a["actions"] == b["actions"] for a, b in zip(games[:8], failed, strict=True)] == [
            i != 3 for i in range(8)
        ]
        assert reason in failed[3]["fault"] and failed[3]["won"] == 0
    said = capsys.readouterr().err
    assert f"(deal {TEST_DEALS[3]}, move 1)" in said and "of a batch" not in said


def test_an_agent_that_never_answers_is_given_up_on():
    agents = {"stuck": lambda observation, mask: time.sleep(999), "sound": "greedy"}
    result = evaluate(agents, 600, workers=1, time_limit=0.3, ceiling=False)
    assert [figures["faults"] for figures in result.summary["agents"].values()] == [600, 0]
    assert ["not asked" in row["fault"] for row in result.games[:8]] == [False] * 6 + [True] * 2


@posix_only
def test_a_worker_killed_from_outside_costs_no_game(capsys):
    def killed_once(observation, mask):
        if not Path("killed").exists():
            Path("killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return mask.argmax()

    assert evaluate({"a": killed_once}, workers=1).games == evaluate({"a": first_legal}).games
    assert "a worker process died" in capsys.readouterr().err


def test_an_agent_that_cannot_be_pickled_plays_here(capsys):
    lock = threading.Lock()
    result = evaluate({"a": lambda observation, mask: lock.locked() or mask.argmax()}, workers=2)
    assert result.summary["agents"]["a"]["faults"] == 0 and "pickled" in capsys.readouterr().err


COUNTING_AGENT = """
import os, time
def agent(observation, mask):
    with open("calls", "a") as file:
        file.write(".")
        while file.tell() > 12_000 and os.path.exists("slow"):
            time.sleep(0.1)
    return mask.argmax()
"""


@pytest.mark.parametrize("stop", STOPS)
def test_a_stopped_evaluation_goes_on_from_its_finished_games(stop):
    Path("counting.py").write_text(COUNTING_AGENT)
    Path("slow").touch()
    command = [
        *P13,
        "evaluate",
        "a=counting:agent",
        "--games",
        "500",
        "--workers",
        "1",
        "--no-ceiling",
    ]
    process = subprocess.Popen(command, stderr=subprocess.PIPE)
    wait_until(lambda: Path("calls").exists() and Path("calls").stat().st_size >= 12_000)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate(timeout=60)[1]  # its workers have gone too
    with Path("report/progress.jsonl").open("a") as journal:
        journal.write('\n{"format": 1, "key": "torn')
    Path("slow").unlink()
    Path("calls").unlink()
    subprocess.run(command, check=True, capture_output=True)
    expected = evaluate({"a": first_legal}, 500, ceiling=False).games
    assert [row["actions"] for row in rows_of("report")] == [row["actions"] for row in expected]
    played = expected[:10] + expected[250:]  # a few again, to see that the agent is the same
    assert Path("calls").stat().st_size == sum(row["steps"] for row in played)
    assert not Path("report/progress.jsonl").exists()


def test_a_group_has_an_interval_over_seeds(tiny_run):
    shutil.copytree(tiny_run, "twin")
    summary = evaluate(
        {"mixed": ["greedy", "tips", "careful"], "runs": [tiny_run, "twin"]}, 100, out="r"
    ).summary
    group = summary["agents"]["mixed"]
    rates = [run["win_rate"] for run in group["runs"]]
    assert (group["games"], group["win_rate"]) == (300, pytest.approx(np.mean(rates)))
    assert group["seed_interval"][1] == pytest.approx(
        np.mean(rates) + 4.3027 * np.std(rates, ddof=1) / 3**0.5, abs=1e-4
    )
    assert "Learning curves" in Path("r/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gredy"], "did you mean greedy"),
        (["runs/none"], "no such run"),
        (["tips", "tips"], "used twice"),
        (["tips", "--games", 10001], "10,000 test deals"),
        (["tips", "--games", 0], "games"),
        (["tips", "--deals", "none.txt"], "no such file"),
        (["tips", "--goal", "x"], "--goal"),
        (["nowhere:f"], "neither installed"),
        (["json:nothing"], "no 'nothing'"),
        (["math:pi"], "not an agent"),
        (["."], "training run"),
        (["a="], "no agent"),
        (["duel"], "cannot play solo"),
        (["tips", "--deals", 5, "--games", 10**12], "games"),
        (["tips", "--cooperative"], "players"),
        (["tips", "--time-limit", 0], "time_limit"),
        (["math:hypot", "--time-limit", 60, "--workers", 0], "use 1 worker or more"),
        (["search[depth=2]"], "its option is effort"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(refused, arguments, cause):
    assert cause in refused("evaluate", *arguments)
    assert not Path("report").exists()


@pytest.mark.parametrize("players", [2, 3])
def test_a_tournament_rotates_seats_on_shared_deals(players):
    result = evaluate(["greedy", "tips"], 60, players=players, goal="pyramid", out="r")
    rows = [row for row in result.games if row["agent"] == "greedy"]
    assert sorted((row["seat"], row["deal"]) for row in rows) == [
        (s, d) for s in range(players) for d in TEST_DEALS[:60]
    ]
    meeting = next(m for m in result.summary["head_to_head"] if m["agent"] == "greedy")
    assert meeting["sole_wins"] == pytest.approx(
        np.mean([r["winners"] == str(r["seat"]) for r in rows])
    )
    winners = [row["winners"].split() for row in result.games]
    assert result.summary["nobody_wins"] == pytest.approx(np.mean([not seats for seats in winners]))
    edges = [1 if seats == ["0"] else -1 / (players - 1) if seats else 0 for seats in winners]
    assert result.summary["first_seat_advantage"] == pytest.approx(np.mean(edges))


def test_every_solo_agent_takes_a_seat_and_teams_are_reported():
    agents = ["random", "greedy", "tips", "careful", "search[effort=2]", "ppo"]
    summary = evaluate(agents, 6, players=2, cooperative=True, out="r").summary
    assert len(summary["teams"]) == 36
    assert not any(figures["faults"] for figures in summary["agents"].values())


def test_the_shipped_table_agent_beats_the_heuristics():
    for other in ("greedy", "tips", "careful"):
        summary = evaluate(["duel", other], 250, deals="validation", players=2).summary
        assert summary["head_to_head"][0]["sole_win_lead_interval"][0] > 0
