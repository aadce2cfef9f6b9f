"""A result that was edited gives the figures that it gave before, or is refused with the cause."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA

import p13agents
from p13agents.evaluation.deals import choose_deals
from p13agents.evaluation.storage.folder import write_result
from p13env import Deal, InputError

GAMES = Path("r/games.csv")
SUMMARY = Path("r/summary.json")


def evaluate(agents, games=None, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0} | options)


@pytest.fixture(scope="module")
def results():
    def forfeits(observation, mask):
        return 99

    shuffled = evaluate({"Renée": "tips"}, deals=choose_deals("fresh", 12, secret="a").items)
    fresh_tasks = [
        replace(task, deals=replace(task.deals, name="fresh")) for task in shuffled.tasks
    ]
    return {
        "fresh": replace(shuffled, tasks=tuple(fresh_tasks)),
        "test": evaluate(["tips", "greedy"], 8),
        "tiny": evaluate(["random"], 8, task="tiny"),
        "table": evaluate(["greedy", "tips", forfeits], 3, players=2),
        "team": evaluate(["greedy", forfeits], 3, players=3, cooperative=True),
    }


@pytest.fixture
def stored(results):
    def store(name):
        GAMES.parent.mkdir()
        write_result(GAMES.parent, results[name])
        return results[name]

    return store


def read_rows():
    return list(csv.DictReader(GAMES.read_text("utf-8").splitlines()))


def write_rows(rows):
    with GAMES.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def where_lost(**cells):
    return lambda rows: [row | cells if row["won"] == "0" else row for row in rows]


def cut_lost_games(rows):
    for row in rows:
        if row["won"] == "0":
            row["actions"] = " ".join(row["actions"].split()[:3])
    return rows


def refusal():
    with pytest.raises(InputError) as error:
        p13agents.open_result("r")
    return str(error.value)


@pytest.mark.parametrize("name", ["fresh", "test", "tiny", "table", "team"])
def test_a_result_that_was_only_saved_again_opens(stored, name):
    result = stored(name)
    write_rows(read_rows())
    assert p13agents.open_result("r").games == result.games


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("fresh", lambda rows: sorted(rows, key=lambda row: row["won"], reverse=True), "sorted"),
        ("fresh", lambda rows: [max(rows, key=lambda row: row["won"])] * len(rows), "replaced"),
        ("fresh", where_lost(verdict="unwinnable"), "lost, winnable games"),
        ("fresh", where_lost(verdict="winnable"), "but its games give"),
        ("fresh", lambda rows: [row | {"verdict": ""} for row in rows], "but its games give"),
        ("test", lambda rows: [row | {"verdict": "unwinnable"} for row in rows], "wrong verdict"),
        ("test", lambda rows: [*rows[:-1], rows[-1] | {"verdict": "unknown"}], "two different"),
        ("test", cut_lost_games, "does not end as"),
        ("tiny", cut_lost_games, "does not end as"),
        (
            "fresh",
            lambda rows: where_lost(fault="move 4: Renée raised OSError")(cut_lost_games(rows)),
            "losing move",
        ),
        ("test", where_lost(deal="1E+09"), "'1E+09' in its column 'deal'"),
        ("test", where_lost(won="FALSE"), "'FALSE' in its column 'won'"),
        ("table", lambda rows: rows[:-3], "games = 12, but its games give 9"),
        ("table", lambda rows: [row | {"winners": "0 1"} for row in rows[-3:]], "does not end as"),
        ("team", lambda rows: [row | {"winners": "1"} for row in rows[:3]], "does not end as"),
    ],
)
def test_edited_rows_are_refused(stored, name, edit, cause):
    stored(name)
    write_rows(edit(read_rows()))
    assert cause in refusal()


@pytest.mark.parametrize(
    ("name", "keys", "value", "cause"),
    [
        ("tiny", "agents random regret grades 0", [[0, 0, 0, 0]] * 8, "but its games give"),
        ("test", "deals name", "fresh", "calls its deals 'fresh'"),
        ("test", "deals name", "validation", "calls its deals 'validation'"),
        ("fresh", "deals name", "test", "calls its deals 'test'"),
        ("test", "agents greedy win_rate", 1.0, "agents.greedy.win_rate = 1.0"),
        ("test", "differences 0 win_rate_difference", 0.99, "differences.0.win_rate_difference"),
        ("test", "agents greedy losing_moves moves 0 move", 60, "losing move"),
        ("test", "agents greedy losing_moves moves 0 winning_actions", list(range(58)), "kept"),
        ("test", "agents greedy losing_moves moves 0 kind", "spent king", "losing_moves.kinds"),
        ("test", "agents greedy losing_moves moves", [], "losing_moves.kinds"),
    ],
)
def test_an_edited_summary_is_refused(stored, name, keys, value, cause):
    stored(name)
    part = summary = json.loads(SUMMARY.read_text("utf-8"))
    *path, last_key = (int(key) if key.isdecimal() else key for key in keys.split())
    for key in path:
        part = part[key]
    part[last_key] = value
    SUMMARY.write_text(json.dumps(summary))
    assert cause in refusal()


def store_with(result, **changes):
    """Write files that agree with each other."""
    GAMES.parent.mkdir()
    (task,) = result.tasks
    write_result(GAMES.parent, replace(result, tasks=(replace(task, **changes),)))


def test_test_deals_do_not_pass_for_fresh_ones_as_cards(results):
    deals = results["test"].deals
    cards = [Deal.from_seed(number) for number in deals.items]
    store_with(results["test"], deals=replace(deals, name="fresh", items=cards))
    assert "calls its deals 'fresh'" in refusal()


def test_the_shipped_verdicts_overrule_files_that_agree(results):
    greedy = replace(results["test"].tasks[0].matches[1], findings={})
    store_with(results["test"], matches=(greedy,), verdicts=np.where(greedy.won(), "W", "-"))
    assert "wrong verdict" in refusal()


def test_verdicts_that_a_new_win_disproves_are_worked_out_again(results, capsys):
    random = evaluate(["random"], deals=results["fresh"].deals.items, losing_moves=0)
    store_with(random, verdicts=np.full(len(random.deals), "-"))
    joined = evaluate(["r", "tips"], losing_moves=0)
    assert joined.summary["ceiling"] == results["fresh"].summary["ceiling"]
    assert "solved again" in capsys.readouterr().err


def test_the_first_release_may_have_named_a_file_of_deals_as_a_set():
    shutil.copytree(DATA / "format1/result", "r")
    summary = json.loads(SUMMARY.read_text("utf-8"))
    summary["deals"] |= {"name": "test", "first_number": None}
    SUMMARY.write_text(json.dumps(summary))
    assert p13agents.open_result("r").deals.name == "./test"


def test_a_share_below_zero_of_an_earlier_release_is_no_edit(stored):
    stored("tiny")
    summary = json.loads(SUMMARY.read_text("utf-8"))
    agent = summary["agents"]["random"]
    agent["share_of_optimum"] = agent["regret"]["kept"] = -0.1
    agent["regret"]["given_away"] = 1.1 * agent["regret"]["best_chance"]
    SUMMARY.write_text(json.dumps(summary))
    assert p13agents.open_result("r").summary == summary


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("above", ["", "sep=,\r\n", "My games, 2027\r\n\r\n"])
def test_games_open_in_any_form_of_unicode_and_under_a_title(stored, encoding, above):
    result = stored("fresh")
    GAMES.write_bytes((above + GAMES.read_text("utf-8")).encode(encoding))
    assert p13agents.open_result("r").games == result.games


def test_a_code_page_and_a_missing_column_are_named(stored):
    stored("fresh")
    text = GAMES.read_text("utf-8")
    GAMES.write_text(text, "cp1252")
    assert "games.csv is not in UTF-8" in refusal()
    GAMES.write_text(text.replace("actions", "moves"), "utf-8")
    assert "games.csv has no column 'actions'" in refusal()


@pytest.mark.parametrize("sample_size", [0, 1, 4])
def test_a_stored_result_gets_the_sample_that_is_asked_for(sample_size):
    agents = {"greedy": "greedy", "group": ["random", "greedy"]}
    stored_result = evaluate(agents, 8, losing_moves=2)
    joined = evaluate([stored_result], losing_moves=sample_size)
    played = evaluate(agents, 8, losing_moves=sample_size)
    for label in agents:
        for key in ("losing_moves", "regret"):
            expected = played.summary["agents"][label].get(key)
            assert joined.summary["agents"][label].get(key) == expected
