"""Regrets in results and reports, and the tasks in mid-game as agents meet them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import p13agents
from p13agents.evaluation.report.replays import choose_replays
from p13env import TEST_DEALS, InputError, State, fair_values, tabular
from p13env.game.state import replay_states


def test_the_share_of_the_optimum_is_the_models():
    mdp = tabular.model("tiny")
    result = p13agents.evaluate(["random", "greedy", "fair"], 300, task="tiny", workers=0)
    assert result.statistics.ranking[0] == "fair"
    for name in ("greedy", "fair"):
        policy = p13agents.load(name, task="tiny").act(mdp.observations, mdp.masks)
        exact = mdp.value_of(policy) / mdp.optimal_values[mdp.start]
        low, high = result.summary["agents"][name]["share_of_optimum_interval"]
        assert low <= round(exact, 12) <= high < low + 0.2
    assert result.summary["agents"]["fair"]["share_of_optimum"] == 1
    gap = result.statistics.tasks[0].difference("fair", "greedy").share_of_optimum_difference
    assert gap.low > 0
    assert gap.value == pytest.approx(1 - result.summary["agents"]["greedy"]["share_of_optimum"])


def test_an_agent_that_fails_gives_away_all_that_was_left():
    agent = p13agents.evaluate({"a": lambda o, m: 99}, 5, task="tiny", workers=0).summary["agents"]
    assert agent["a"]["share_of_optimum"] == 0


@pytest.mark.usefixtures("no_charts")
def test_an_endgame_result_is_stored_and_joined(p13, monkeypatch):
    out = p13("evaluate", "fair", "careful", "--task", "endgame", "--games", 4, "--workers", 0).out
    assert "of optimum" in out and "100.0%" in out
    assert "of the exact optimum" in Path("report/report.html").read_text("utf-8")
    stored = json.loads(Path("report/summary.json").read_text("utf-8"))
    best = [
        np.nanmax(fair_values(State(n, task="endgame").observation(), task="endgame"))
        for n in TEST_DEALS[:4]
    ]
    assert [grade[0] for grade in stored["agents"]["careful"]["regret"]["grades"][0]] == best
    monkeypatch.setattr(
        "p13agents.evaluation.analysis.regrets._grade_deals", None
    )  # nothing is graded again
    assert p13agents.evaluate(["report"], workers=0).summary["agents"] == stored["agents"]
    part = p13agents.evaluate(["report"], 2, workers=0).summary["agents"]["fair"]["regret"]
    assert part["best_chance"] == pytest.approx(np.mean(best[:2]))


def test_endgame_plays_each_test_position_once_and_refuses_what_it_has_not():
    result = p13agents.evaluate(["random"], task="endgame", workers=0, ceiling=False)
    assert (
        len(result.games) == 2000 and "share_of_optimum" not in result.summary["agents"]["random"]
    )
    for options, words in [
        ({"task": "endgame", "deals": "fresh"}, "no deals of cards"),
        ({"task": "endgame,hand2"}, "only task"),
        ({"task": "hand2"}, "fair plays exactly"),
    ]:
        with pytest.raises(InputError, match=words):
            p13agents.evaluate(["fair"], 5, **options)


def test_late_moves_are_graded_and_a_best_move_is_never_called_losing():
    result = p13agents.evaluate(["ppo"], 120, "validation", task="hand2", workers=0)
    (task,), regret = result.tasks, result.summary["agents"]["ppo"]["regret"]
    (match,) = task.matches
    assert regret["lost_by_bad_luck"] and regret["lost_after_a_blunder"] and regret["kept"] > 0.7
    lost = regret["lost_by_bad_luck"] + regret["lost_after_a_blunder"]
    assert regret["games"] - lost == match.won().sum()

    seen = set()
    for game, found in match.findings.items():
        start = State(task.deals.items[game], task="hand2")
        before = replay_states(start, match.actions(game))[found.move - 1]
        if len(before.stock) <= 6:
            values = fair_values(before.observation(), task="hand2")
            seen.add(was_best := bool(values[found.action] == np.nanmax(values)))
            alone = replace(task, matches=(replace(match, findings={game: found}),))
            games = choose_replays(alone, ["ppo"])["agents"][0]["games"]
            replay = next(one for one in games if one["game"] == game + 1)
            frame = replay["frames"][found.move - 1]
            assert ("losing" in json.dumps([frame, replay["turn"]]).lower()) != was_best
            assert ("bad luck" in frame["note"]) == was_best
            assert ("no late blunder" in replay["title"]) == (match.grades[game].blunders == 0)
            assert len(frame["chances"]) == before.mask().sum()
    assert seen == {True, False}
