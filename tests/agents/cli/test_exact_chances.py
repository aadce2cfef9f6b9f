"""`p13 advise` and `p13 play` give exact chances in the tasks in mid-game."""

import io
import json
from pathlib import Path

from p13env import State, fair_values, tabular
from p13env.game.starts import TYPED_STARTS


def test_advice_is_exact_where_that_is_in_reach(p13):
    Path("position.txt").write_text(TYPED_STARTS["small"])
    advice = json.loads(p13("advise", "position.txt", "--hand-size", 1, "--json").out)
    exact = fair_values(State(0, task="small").observation(), task="small")
    assert advice["chance_of"] == "fair"
    assert all(move["win_chance"] == exact[move["action"]] for move in advice["moves"])
    assert "exact" in p13("advise", "position.txt", "--task", "small").out


def test_a_hint_gives_the_exact_chance(p13, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\n"))
    mdp = tabular.model("tiny")
    out = " ".join(p13("play", "--task", "tiny").out.split())
    assert f"exact chance to win is {mdp.optimal_values[mdp.start]:.1%}" in out
