"""The server's answers, with no browser."""

import json
import mimetypes
import re
import shutil
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, HOSTILE, python

import p13agents
from p13agents.heuristics import greedy
from p13agents.playing.coaching import explain_loss
from p13agents.support.wording import move_in_words
from p13agents.web import views
from p13agents.web.api import FreePlayApi, RecordedTestApi
from p13agents.web.games import FreePlay
from p13agents.web.recording import open_test
from p13agents.web.server import create_app
from p13agents.web.watching import Agents
from p13env import TEST_DEALS, InputError, Rules, State, fair_values, sample_state
from p13env.plain.cards import card_name
from p13env.toolkit.game import EVERY_TASK, rules_from, scene_of

HAND3 = rules_from({"task": "hand3"})


class Tab:
    """Asks as a page does: about the game at its address, in the version that it last saw."""

    def __init__(self, api, **address):
        self.client = create_app(api).test_client()
        self.address = address
        self.game = self.client.get("/api/game", query_string=address).json

    def get(self, name, **query):
        query |= self.address | {"version": self.game["version"]}
        return self.client.get(f"/api/{name}", query_string=query)

    def post(self, name, headers=None, **body):
        query = self.address | {"version": self.game["version"]}
        answer = self.client.post(f"/api/{name}", query_string=query, json=body, headers=headers)
        if answer.status_code == 200:
            self.game = answer.json
        return answer

    def play_greedily(self, state, moves=99):
        """Make the same moves on the server and in `state`, and return their actions."""
        actions = []
        while not state.over and len(actions) < moves:
            actions.append(greedy(state.observation(), state.mask()))
            assert self.post("move", move=move_in_words(state, actions[-1])).status_code == 200
            state.step(actions[-1])
        return actions


def free_play(*agents):
    return FreePlayApi(FreePlay(Rules(), 7), Agents(agents, Rules()))


def cards_in(game):
    """Every card that an answer holds, by number or by name."""
    table = game["table"]
    numbers = [*table["slots"], *table["pile"], *table["stock"], *table["hands"][0]]
    return {card_name(card) for card in numbers if card} | named_cards(game)


def named_cards(answer):
    return set(re.findall(r"\w+[♠♥♦♣]", json.dumps(answer, ensure_ascii=False)))


def shown_cards(state):
    scene = scene_of(state)
    cards = [*scene.slots, *scene.pile, *scene.stock, *scene.hands[0]]
    return {card_name(card) for card in cards if card}


@pytest.mark.parametrize("task", [task.name for task in EVERY_TASK])
def test_a_page_is_sent_what_the_sight_shows_and_no_more(task):
    tab, state = Tab(free_play(), task=task, deal=3), State(3, task=task)
    while not state.over:
        assert cards_in(tab.game) == shown_cards(state)
        assert len(tab.game["moves"]) == state.mask().sum()
        assert tab.game["table"]["stock"] == [] or task.startswith("open")
        if task == "memory":
            assert len(tab.game["table"]["pile"]) <= 1 and tab.game["table"]["stockSize"] is None
        tab.play_greedily(state, moves=1)
    assert (tab.game["isWon"], tab.game["score"]) == (state.won, state.score)


def test_the_coach_gives_no_hidden_card_away_during_a_game():
    tab, state = Tab(free_play(), task="memory", deal=4), State(4, task="memory")
    tab.play_greedily(state, moves=4)
    for name in ("hint", "chances"):
        answer = tab.get(name).json
        assert set() < named_cards(answer) <= shown_cards(state)
    assert answer["kind"] == "Estimate"
    assert tab.get("review").status_code == 403
    assert tab.get("agent-result", agent="greedy").status_code == 403

    seen = State(1, task="hand3").observation()
    one, other = (sample_state(seen, np.random.default_rng(n), task="hand3") for n in (1, 2))
    assert one.stock != other.stock and views.hint_view(one) == views.hint_view(other)


@pytest.mark.parametrize("task", ["deck24", "deck32", "deck40"])
def test_on_the_ladder_chances_are_exact_from_the_first_move(task, p13, monkeypatch):
    exact = (fair_values(State(deal, task=task).observation(), task=task) for deal in range(99))
    deal, values = next(each for each in enumerate(exact) if np.nanmax(each[1]) > 0)
    chances = Tab(free_play(), task=task, deal=deal).get("chances").json
    assert chances["kind"] == "Exact"
    assert [move["chance"] for move in chances["moves"]] == sorted(values[values >= 0])[::-1]

    lines = iter(["rules", "hint", "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(lines))
    out = " ".join(p13("play", "--task", task, "--deal", deal).out.split())
    assert f"only the {task[-2:]} cards" in out and "Its exact chance to win is" in out


def test_advice_on_a_typed_position_of_the_ladder_is_exact(p13):
    pyramid = "4\n5 6\n7 8 9\n4 5 6 7\n8 9 4 5 6"
    Path("position.txt").write_text(f"pyramid:\n{pyramid}\npile: 7\nhand: 8\n")
    advice = json.loads(p13("advise", "position.txt", "--task", "deck24", "--json").out)
    assert advice["chance_of"] == "fair" and advice["moves"][0]["win_chance"] > 0


def test_a_review_names_the_losing_move_and_a_game_can_go_back_to_it():
    tab, state = Tab(free_play(), task="deck32", deal=1), State(1, task="deck32")
    actions = tab.play_greedily(state)
    lesson = tab.get("review").json["lessons"][0]
    assert (lesson["move"], lesson["cause"]) == (13, "blunder")
    assert tab.get("agent-result", agent="greedy").json["movesMade"] == len(actions)
    assert tab.get("agent-result", agent="fair").json["isWon"]
    assert tab.get("hint").status_code == 400

    assert tab.post("back", movesMade=12).json["table"] == lesson["table"]
    assert tab.post("undo").json["movesMade"] == 11
    assert tab.post("back", movesMade=0).json["movesMade"] == 0
    assert "nothing to undo" in tab.post("undo").json["error"]


def test_a_review_of_a_deal_that_could_not_be_won_still_lists_its_blunders():
    tab = Tab(free_play(), task="tiny", deal=7)
    tab.play_greedily(State(7, task="tiny"))
    review = tab.get("review").json
    assert "could not be won" in review["summary"] and "safer moves" in review["summary"]
    assert [lesson["move"] for lesson in review["lessons"]] == [4, 1]  # the costliest first
    tab.post("undo")
    assert "can no longer be won" in tab.get("chances").json["meaning"]


def test_the_best_play_loses_only_by_luck():
    fair = p13agents.load("fair", task="deck24")
    causes = set()
    for deal in range(60):
        start = State(deal, task="deck24")
        state, actions, policy = start.copy(), [], fair.new_game(np.random.default_rng(0))
        while not state.over:
            actions.append(policy(state.observation(), state.mask()))
            state.step(actions[-1])
        if not state.won and (lesson := explain_loss(start, actions).lesson):
            causes.add(lesson.cause)
    assert causes == {"bad luck"}


def test_a_watched_agent_plays_the_game_whose_result_is_listed():
    tab = Tab(free_play(), watch="random")
    first_move = tab.get("agent-move").json
    while not tab.game["isOver"]:
        assert tab.post("move", move=tab.get("agent-move").json["text"]).status_code == 200
    assert tab.get("agent-result", agent="random").json["score"] == tab.game["score"]
    tab.post("back", movesMade=0)
    assert tab.get("agent-move").json == first_move


def test_a_watched_game_keeps_to_the_sight():
    tab, state = Tab(free_play(), task="memory", deal=3, watch="greedy"), State(3, task="memory")
    while not state.over:
        assert cards_in(tab.game) | named_cards(tab.get("agent-move").json) == shown_cards(state)
        tab.play_greedily(state, moves=1)


def test_a_page_can_load_no_agent_but_those_on_offer():
    Path("trap.py").write_text("open('imported', 'w').close()\nagent = None")
    Path("moveless.py").write_text("def agent(observation, mask): return 99")
    api = free_play("moveless:agent")
    assert "No agent 'trap:agent' plays here" in Tab(api, watch="trap:agent").game["error"]
    tab = Tab(api)
    tab.play_greedily(State(7))
    assert tab.get("agent-result", agent="trap:agent").status_code == 400
    assert "is not an action" in tab.get("agent-result", agent="moveless:agent").json["error"]
    assert not Path("imported").exists()


def test_slow_advice_does_not_hold_up_a_move(monkeypatch):
    has_begun, may_end = threading.Event(), threading.Event()

    def slow_hint(state):
        has_begun.set()
        return {"was_released": may_end.wait(60)}

    monkeypatch.setattr(views, "hint_view", slow_hint)
    monkeypatch.setattr("p13agents.web.background.MOST_WAITING", 1)
    api, answers = free_play(), []
    asking = threading.Thread(target=lambda: answers.append(Tab(api).get("hint").json))
    asking.start()
    assert has_begun.wait(60)
    Tab(api).play_greedily(State(7), moves=2)
    assert "still busy" in Tab(api).get("chances").json["error"]
    may_end.set()
    asking.join()
    assert answers == [{"was_released": True}]


def test_a_stale_click_and_a_second_tab_change_nothing():
    api = free_play()
    first, second, elsewhere = Tab(api), Tab(api), Tab(api, task="hand2", deal=1)
    first.play_greedily(State(7), moves=1)
    elsewhere.play_greedily(State(1, task="hand2"), moves=3)
    for name in ("move", "undo"):
        answer = second.post(name, move=first.game["moves"][0]["text"])
        assert answer.status_code == 409 and "nothing was changed" in answer.json["error"]
    assert Tab(api).game == first.game


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:1313", "Origin": "http://localhost.other.example:1313"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:8888"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_and_other_host_names_are_refused(headers):
    tab = Tab(free_play())
    assert tab.post("move", headers, move=tab.game["moves"][0]["text"]).status_code == 403
    for address in ("/", "/static/play.js", "/api/game", "/nothing"):
        assert tab.client.get(address, headers=headers).status_code == 403
    assert tab.get("game").json["movesMade"] == 0
    assert tab.post("back", {"Origin": "http://localhost"}, movesMade=0).status_code == 200


def test_a_bad_request_changes_nothing_and_is_answered_in_words():
    tab = Tab(free_play())
    before, move = tab.game, f"/api/move?version={tab.game['version']}"
    bad_addresses = [{"deal": -1}, {"deal": "٣"}, {"deal": "9" * 5000}, {"deal": "yours"}]
    bad_addresses += [{name: text} for name in ("task", "deal", "watch") for text in HOSTILE]
    answers = [
        *(tab.post("move", move=bad) for bad in (None, 5, "", "5 9", "5 " * 99, *HOSTILE)),
        *(tab.post("back", movesMade=bad) for bad in (None, -1, 1, True, "0")),
        *(tab.client.get("/api/game", query_string=bad) for bad in bad_addresses),
        *(tab.client.post(move, data=bad, content_type="application/json") for bad in ("[]", "{")),
        tab.client.post(move, data="[" * 4000, content_type="application/json"),
        tab.client.post(move, data=json.dumps({"move": before["moves"][0]["text"]})),
        tab.client.post("/api/undo", json={}),
        tab.client.put(move),
        tab.get("move"),
        tab.client.get("/static/../server.py"),
    ]
    for answer in answers:
        assert 400 <= answer.status_code < 500 and answer.json["error"].isprintable()
    assert "add up to 14, not 13" in answers[3].json["error"]
    assert tab.get("game").json == before


def test_flags_that_do_not_go_together(refused):
    assert "add --web" in refused("play", "--record", "people/01")
    assert "add --record" in refused("play", "--web", "--games", 3)
    assert "--deal does not go" in refused("play", "--web", "--record", "people/01", "--deal", 1)
    assert "games must be" in refused("play", "--web", "--record", "people/01", "--games", 0)
    assert "solo games only" in refused("play", "--web", "--players", 2)
    assert "--port must be" in refused("play", "--web", "--port", 70000)
    assert "nobody" in refused("play", "--web", "--agent", "nobody")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refused("play", "--web", "--port", taken.getsockname()[1])
    assert not Path("people").exists()


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them():
    mimetypes.add_type("text/plain", ".js")
    with create_app(free_play()).test_client().get("/static/play.js") as answer:
        assert answer.mimetype == "text/javascript"


# Recorded tests.


def record(folder, games, task="hand3"):
    with open_test(Path(folder), rules_from({"task": task}), games, "p13 play") as test:
        tab = Tab(RecordedTestApi(test))
        for deal in TEST_DEALS[:games]:
            tab.play_greedily(State(deal, task=task))
            answer = tab.post("next")
        assert "no deal is played twice" in answer.json["error"]


def test_a_recorded_test_refuses_help_and_survives_a_restart():
    folder, state = Path("people/01"), State(TEST_DEALS[0], task="hand3")
    with open_test(folder, HAND3, 2, "p13 play") as test:
        api = RecordedTestApi(test)
        tab = Tab(api)
        actions = tab.play_greedily(state, moves=5)
        for name in ("hint", "chances", "review", "agent-move", "agent-result"):
            assert tab.get(name).status_code == 403
        for name in ("undo", "back", "next"):
            assert tab.post(name, movesMade=0).status_code == 403
        for address in ({"deal": TEST_DEALS[1]}, {"task": "open3"}, {"watch": "greedy"}):
            assert "no others" in Tab(api, **address).game["error"]
        assert cards_in(tab.game) == shown_cards(state) and "100000000" not in str(tab.game)
        with pytest.raises(InputError, match="another process"), open_test(folder, None, None, ""):
            pass
    with pytest.raises(InputError, match="no finished game yet"):
        p13agents.evaluate("people/01")

    with open_test(folder, None, None, "p13 play") as test:
        restarted = Tab(RecordedTestApi(test))
        assert restarted.game["table"] == tab.game["table"]
        assert restarted.game["version"] != tab.game["version"]
        actions += restarted.play_greedily(state)
        assert restarted.post("undo").status_code == 403
        restarted.post("next")
        restarted.play_greedily(State(TEST_DEALS[1], task="hand3"), moves=2)
        (stored,) = p13agents.open_result(folder).games  # only the finished one
    with pytest.raises(InputError, match="give --games 1"):
        p13agents.evaluate("people/01", games=2)
    assert stored["actions"].split() == [str(action) for action in actions]


def test_a_test_that_was_stored_in_format_1_goes_on():
    shutil.copytree(DATA / "format1/recorded", "me")
    (stored,) = p13agents.open_result("me").games
    with open_test(Path("me"), None, None, "p13 play") as test:
        game = Tab(RecordedTestApi(test)).game
    assert game["test"] == {"game": 2, "games": 3, "outcomes": [False]} and game["movesMade"] == 2
    assert list(p13agents.open_result("me").games) == [stored]


LOADS_BEFORE_AND_AFTER_WARMING_UP = """
import pathlib, sys
from p13agents.web.api import RecordedTestApi
from p13agents.web.recording import open_test

with open_test(pathlib.Path("me"), None, 2, "p13 play") as test:
    api, opened = RecordedTestApi(test), []
    sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
    count_code = lambda: sum(name.endswith((".nbc", ".pyc")) for name in opened)
    api.warm_up()
    print(count_code())
    game = api.answer("game", {})
    while len(test.outcomes) < 2:
        body = {} if game["isOver"] else {"move": game["moves"][0]["text"]}
        game = api.carry_out("move" if body else "next", {"version": game["version"]}, body)
    print(count_code())
"""


def test_no_move_waits_for_code_to_be_loaded():
    before, after = map(int, python("-c", LOADS_BEFORE_AND_AFTER_WARMING_UP).split())
    assert 0 < before == after


def test_a_move_that_cannot_be_stored_is_not_made(monkeypatch):
    def full_disk(path, content):
        raise OSError(28, "No space left on device")

    with open_test(Path("me"), None, 1, "p13 play") as test:
        tab = Tab(RecordedTestApi(test))
        monkeypatch.setattr("p13agents.web.recording.write_json", full_disk)
        assert "No space" in tab.post("move", move=tab.game["moves"][0]["text"]).json["error"]
        assert tab.get("game").json == tab.game


def test_a_folder_with_other_contents_is_left_alone(refused):
    record("people/01", games=2)
    stored = json.loads(Path("people/01/moves.json").read_text("utf-8"))
    web = "play", "--web", "--record"
    assert "holds other files" in refused(*web, "people")
    assert "a test of the task hand3" in refused(*web, "people/01", "--task", "hand2")
    assert "cannot be cut short" in refused(*web, "people/01", "--games", 1)
    for actions in ([], [[57] * 9], [[], []], "text", [*stored["actions"], []]):
        Path("people/01/moves.json").write_text(json.dumps(stored | {"actions": actions}))
        assert "damaged" in refused(*web, "people/01")
    Path("people/01/moves.json").write_text(json.dumps(stored | {"format": 2}))
    assert "upgrade p13env" in refused(*web, "people/01")
    assert len(p13agents.open_result("people/01").games) == 2


def test_people_join_a_report_beside_the_scoreboard(p13):
    record("people/01", games=2)
    record("people/02", games=2)
    agents = "people/01", "pair=people/01,people/02", "people", "scoreboard[track=scripted]"
    code, out, _ = p13("evaluate", *agents, "--games", 2, "--workers", 0, "--out", "report")
    assert code == 0 and "people/01" in out
    result = p13agents.open_result("report")
    rows = result.summary["agents"]
    assert [rows[label]["games"] for label in ("people/01", "pair", "people")] == [2, 4, 4]
    assert rows["people"]["mean_score"] == rows["greedy"]["mean_score"]
    assert rows["people/01"]["regret"] is not None
    standing = result.statistics.standing("people")
    assert (standing.track, standing.listed_as) == (None, "person")
    page = Path("report/report.html").read_text("utf-8")
    assert "person 2 of 2" in page and "cannot tell them from" in page
    assert "of its games" not in page and "cannot tell it from" not in page


@pytest.mark.parametrize("task", ["deck24", "tiny"])
def test_a_test_of_a_solved_task_gets_its_share_of_the_optimum(task):
    record("me", games=3, task=task)
    rows = p13agents.evaluate(["me", "greedy"], workers=0).summary["agents"]
    assert rows["me"]["share_of_optimum"] == rows["greedy"]["share_of_optimum"] is not None
