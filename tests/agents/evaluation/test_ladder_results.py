"""Evaluating on the ladder: the share of the optimum, graded moves, transfer and stored results."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

import p13agents
from p13agents.evaluation.report.replays import choose_replays
from p13agents.evaluation.report.scale import BEST_ROW_ON_TOP_RUNG, bounds_on_top_rung
from p13agents.evaluation.storage.folder import write_result
from p13agents.support.extras import require_torch
from p13agents.support.wording import move_in_words
from p13env import TEST_DEALS, InputError, State, fair_values
from p13env.game.state import replay_states
from p13env.toolkit.game import shipped_chances

DECK24, DECK32, HAND2 = (f"Pyramid13-{name}-v0" for name in ("Deck24", "Deck32", "Hand2"))
QUICKLY = {"workers": 0, "losing_moves": 0}
KEPT_WEIGHTS = ROOT / "benchmarks/scoreboard_data/weights"


@pytest.fixture(scope="module")
def ladder():
    agents = {"greedy": "greedy", "careful": "careful", "fair": "fair"}
    return p13agents.evaluate(agents, 30, task="deck24,deck32,hand2", workers=0, losing_moves=8)


@pytest.fixture
def stored(ladder):
    Path("stored").mkdir()
    write_result(Path("stored"), ladder)
    return Path("stored")


def test_the_share_is_the_wins_over_the_shipped_chances_with_no_search(monkeypatch):
    monkeypatch.setattr("p13env.solver.fair.start_search", None)
    summary = p13agents.evaluate(["greedy", "tips"], task="deck40", **QUICKLY).summary
    chances = shipped_chances(TEST_DEALS, "deck40")
    assert summary["deals"]["count"] == 10_000
    assert summary["optimum"] == {"rate": pytest.approx(chances.mean())}
    greedy, tips = summary["agents"].values()
    low, high = tips["share_of_optimum_interval"]
    assert tips["share_of_optimum"] == pytest.approx(tips["wins"] / chances.sum())
    assert 0 < high - tips["share_of_optimum"] < 0.03 and 0 < tips["share_of_optimum"] - low < 0.03
    lead = summary["differences"][0]["share_of_optimum_difference"]
    assert lead == pytest.approx(greedy["share_of_optimum"] - tips["share_of_optimum"])


def test_with_a_rung_the_validation_deals_are_those_whose_chances_ship():
    result = p13agents.evaluate("greedy", deals="validation", task="deck24,hand2", **QUICKLY)
    assert len(result.deals) == 2000
    assert "chances" not in result.summary["tasks"][DECK24]["optimum"]


@pytest.mark.parametrize(("n_seeds", "rival_skill"), [(1, None), (3, None), (3, -0.7)])
def test_in_simulation_the_share_is_unbiased_and_its_interval_covers(
    monkeypatch, n_seeds, rival_skill
):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from ladder import Experiment, simulate

    experiment = Experiment("", ["deck24", "deck40"], 500, -0.5, n_seeds, rival_skill)
    outcome = simulate(experiment, n_trials=400)
    assert abs(outcome.mean - outcome.truth) < 3 * outcome.standard_error
    assert 0.92 < outcome.coverage < 0.99


def test_the_ladder_score_is_the_mean_over_the_rungs_alone(ladder):
    summary = ladder.summary
    assert summary["ladder"]["partial"] and summary["suite"] == {}
    for label, entry in summary["ladder"]["scores"].items():
        shares = [summary["tasks"][rung]["agents"][label] for rung in (DECK24, DECK32)]
        assert entry["score"] == pytest.approx(np.mean([one["share_of_optimum"] for one in shares]))
    assert "fair" in summary["ladder"]["scores"] and "fair" not in summary["tasks"][HAND2]["agents"]


def test_each_task_plays_its_own_deck_of_the_same_deals(ladder):
    for task in ("deck32", "hand2"):
        alone = p13agents.evaluate("careful", 30, task=task, **QUICKLY)
        beside = [
            game["actions"]
            for game in ladder.games
            if game["agent"] == "careful" and game["task"] == alone.tasks[0].rules.task
        ]
        assert beside == [game["actions"] for game in alone.games]


def test_rungs_change_nothing_of_a_suite_beside_them(no_charts):
    agents = ["greedy", "tips"]
    suite = p13agents.evaluate(agents, 10, task="all", **QUICKLY).summary
    both = p13agents.evaluate([*agents, "fair"], 10, task="all,deck24", out="r", **QUICKLY).summary
    for key in ("partial", "suite", "twins", "differences"):
        assert both[key] == suite[key]
    assert set(both["ladder"]["scores"]) == {*agents, "fair"}
    assert p13agents.open_result("r").statistics.across_tasks.suite.keys() == set(agents)
    assert Path("r/report_files/suite.tex").exists() and Path("r/report_files/ladder.tex").exists()
    assert 'href="../hand3/report.html"' in Path("r/report_files/suite/report.html").read_text(
        "utf-8"
    )


def test_every_move_of_the_sample_is_graded_and_sorted_by_its_kind(ladder):
    agents = ladder.summary["tasks"][DECK24]["agents"]
    match = ladder.tasks[1].by_label()["greedy"][0]
    given_away = dict.fromkeys(agents["greedy"]["regret"]["given_away_by"], 0.0)
    for game in range(8):
        actions = match.actions(game)
        states = replay_states(State(TEST_DEALS[game], task="deck24"), actions)
        for state, action in zip(states, actions, strict=False):
            values = fair_values(state.observation(), task="deck24")
            when = "early" if len(state.stock) >= 4 else "late"
            kind = "discards" if "discard" in move_in_words(state, action) else "pairs"
            given_away[f"{when} {kind}"] += np.nanmax(values) - values[action]
    total = sum(given_away.values())
    expected = {kind: regret / total for kind, regret in given_away.items()}
    assert agents["greedy"]["regret"]["given_away_by"] == pytest.approx(expected)
    assert agents["fair"]["regret"]["blunders"] == 0 < agents["fair"]["regret"]["moves"]


def test_a_replay_has_exact_chances_from_the_first_move_and_a_verdict(ladder):
    task = ladder.tasks[2]
    for agent in choose_replays(task, ["greedy", "careful", "fair"])["agents"]:
        for replay in agent["games"]:
            assert ("chances" in replay["frames"][0]) == (task.chances[replay["game"] - 1] > 0)
            assert "not analysed" not in replay["title"]
            assert agent["label"] != "fair" or "blunder" not in replay["title"]


def test_chances_that_do_not_ship_are_worked_out_stored_and_joined(no_charts, monkeypatch):
    deals = [State(number, task="deck32").deal for number in range(6)]
    result = p13agents.evaluate("careful", deals=deals, task="deck24,deck32", out="r", **QUICKLY)
    starts = [State(deal, task="deck24").observation() for deal in deals]
    chances = [np.nanmax(fair_values(start, task="deck24")) for start in starts]
    assert result.summary["tasks"][DECK24]["optimum"]["chances"] == pytest.approx(chances)

    monkeypatch.setattr("p13env.solver.fair.start_search", None)
    joined = p13agents.evaluate(["r", "greedy"], **QUICKLY).summary
    assert joined["ladder"]["scores"]["careful"] == result.summary["ladder"]["scores"]["careful"]
    with pytest.raises(InputError, match="32 cards, not 40"):
        p13agents.evaluate("careful", deals=deals, task="ladder", **QUICKLY)


def test_a_stored_ladder_opens_whole_and_gives_any_part(ladder, stored):
    assert p13agents.open_result(stored).statistics.tasks == ladder.statistics.tasks
    part = p13agents.evaluate([stored], 20, task="deck32", workers=0, losing_moves=4).summary
    whole = ladder.summary["tasks"][DECK32]["agents"]["greedy"]["regret"]["blunder_moves"]
    assert part["agents"]["greedy"]["regret"]["blunder_moves"] == [whole[0][:4]]


def first_blunder(task):
    return next(filter(None, task["agents"]["greedy"]["regret"]["blunder_moves"][0]))[0]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda task: task["agents"]["greedy"].update(share_of_optimum=0.9), "share_of_optimum"),
        (lambda task: task["optimum"].update(rate=0.1), "optimum.rate"),
        (lambda task: task["optimum"].update(chances=[0.1] * 30), "wrong chance"),
        (lambda task: task["optimum"].update(chances=[0.1]), "one chance for each"),
        (lambda task: first_blunder(task).__setitem__(3, 0.001), "does not fit game"),
        (lambda task: first_blunder(task).__setitem__(1, 57), "does not fit game"),
    ],
)
def test_edited_figures_are_refused(stored, edit, cause):
    summary = json.loads((stored / "summary.json").read_text("utf-8"))
    edit(summary["tasks"][DECK24])
    (stored / "summary.json").write_text(json.dumps(summary), "utf-8")
    with pytest.raises(InputError, match=cause):
        p13agents.open_result(stored)


def test_transfer_is_marked_and_has_its_table(p13):
    require_torch("playing a kept run")
    shutil.copytree(KEPT_WEIGHTS / "ref-ppo/deck24/seed-1", "small")
    shutil.copytree(KEPT_WEIGHTS / "ref-ppo/hand2/seed-1", "large")
    tasks = ("--task", "deck24,deck32,hand2")
    out = p13("evaluate", "small", "large", "careful", *tasks, "--games", 8, "--workers", 0).out
    assert "small: trained on deck24, and not on deck32, hand2" in out

    def cells(file):
        lines = Path("report/report_files", file).read_text("utf-8").splitlines()
        assert not any("careful" in line and "%‡" in line for line in lines)
        return next(line for line in lines if "small" in line).strip("| ").split(" | ")

    assert [cell.endswith("‡") for cell in cells("ladder.md")[-3:]] == [False, True, True]
    _, trained_on, *played_on = cells("transfer.md")
    assert trained_on == "deck24"
    assert [cell.endswith("†") for cell in played_on] == [True, False, False]
    assert cells("deck32/results.md")[2].endswith("‡")
    assert Path("report/report_files/scale.pdf").exists()
    assert not Path("report/report_files/sweep_hand_size.pdf").exists()


def test_a_network_of_hand2_is_not_taken_to_have_trained_on_a_rung_with_its_hand():
    result = p13agents.evaluate("ppo", 1, task="ladder", ceiling=False, workers=0)
    note = result.statistics.transfer_note("ppo")
    assert note == "trained on hand2, and not on deck24, deck32, deck40"


def test_the_bounds_on_hand2_come_from_the_ceiling_and_the_best_row(ladder):
    rows = p13agents.evaluate("scoreboard", task="hand2", **QUICKLY).statistics.task
    assert rows.ranking[0] == BEST_ROW_ON_TOP_RUNG
    best_share = rows.agents[BEST_ROW_ON_TOP_RUNG].share_of_winnable.value
    share = ladder.summary["tasks"][HAND2]["agents"]["careful"]["share_of_winnable"]
    least, most = bounds_on_top_rung(ladder.statistics)["careful"]
    assert (least.value, most.value) == pytest.approx((share, share / best_share))


def test_the_ladders_rows_join_and_stay_out_of_the_suite():
    def labels(task, **options):
        result = p13agents.evaluate("scoreboard", 2, task=task, ceiling=False, **QUICKLY | options)
        return set(result.statistics.ranking)

    on_ladder = labels("ladder")
    assert on_ladder >= {"fair", "search", "best", "ref-ppo", "ref-ppo-deck24", "ref-ppo-hand2"}
    assert labels("ladder,hand2") == labels("ladder", deals="validation") == on_ladder
    assert not any(label.startswith("ref-ppo-deck") for label in labels("hand2") | labels("all"))
    assert labels("all,ladder") == labels("all") | on_ladder


def test_the_best_play_wins_what_the_shipped_chances_say():
    rows = p13agents.evaluate("scoreboard[track=search]", task="ladder", **QUICKLY)
    for rung in rows.tasks:
        won = rung.by_label()["fair"][0].won()
        standard_deviation = np.sqrt(np.sum(rung.chances * (1 - rung.chances)))
        assert abs(won.sum() - rung.chances.sum()) < 3 * standard_deviation
        assert won[rung.chances == 1].all() and not won[rung.chances == 0].any()
