import io
import json
import os
import subprocess
from pathlib import Path

import pytest
from helpers import P13, POSITION, open_terminal
from PIL import Image

import p13env
from p13agents.cli import COMMANDS
from p13agents.heuristics.lookahead import safe_masks
from p13agents.playing.advice import rank_moves
from p13agents.support.wording import moves_in_words
from p13env import State


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help(p13, command, capfd):
    with pytest.raises(SystemExit):
        p13(*command, "--help")
    text = capfd.readouterr().out
    assert text.startswith("usage: p13") and text.count("usage:") == 1
    if not command:
        assert "browser" in text


def test_advise(p13, refused):
    Path("position.txt").write_text(POSITION, "utf-16")
    advice = json.loads(
        p13("advise", "position.txt", "--json", "--agent", "greedy", "--samples", 24).out
    )
    mask = p13env.Pyramid13Env().reset(options={"position": POSITION})[1]["action_mask"]
    chances = [move["win_chance"] for move in advice["moves"]]
    assert sorted(move["action"] for move in advice["moves"]) == mask.nonzero()[0].tolist()
    assert chances == sorted(chances, reverse=True) and 1 >= chances[0] >= chances[-1] >= 0
    assert mask[advice["agents"][0]["action"]]
    assert (
        "tips would play: " in p13("advise", "position.txt", "--agent", "tips", "--samples", 8).out
    )
    assert "hand_size" in refused("advise", "position.txt", "--hand-size", 3)


def test_advice_puts_a_provably_losing_move_last():
    state = State(
        next(seed for seed in range(99) if 0 < safe_count(State(seed)) < State(seed).mask().sum())
    )
    best, *_, worst = rank_moves(state, 16).moves
    assert best["win_chance"] > 0 == worst["win_chance"] and worst["provably_lost"]
    state.step(worst["action"])
    assert p13env.solve(state).verdict == "unwinnable"


def safe_count(state):
    return safe_masks(state.observation()[None], state.rules).sum()


def test_gif(p13):
    out = p13("gif", "greedy", "tips", "--deal", 7, "--out", "pictures/game.gif").out
    assert f"after {Image.open('pictures/game.gif').n_frames - 1} moves" in out


@pytest.fixture
def play(p13, monkeypatch):
    def run(lines, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines) + "\n"))
        code, out, _ = p13("play", *arguments)
        for screen in out.split("\n> "):
            rows = screen.split("Pyramid13,")[-1].splitlines()
            assert len(rows) < 24 and all(len(row) <= 80 for row in screen.splitlines())
        assert code == 0
        return " ".join(out.split())

    return run


def test_playing_a_winning_line_with_a_detour(play):
    line = moves_in_words(State(7), p13env.solve(7).actions)
    out = play(["undo", "rules", "hint", "moves", "zz", line[0], "undo", *line], "--deal", 7)
    for words in ("nothing to undo", "add up to 13", "Hint: ", "'zz' is not a card", "Taken back"):
        assert words in out
    assert f"You won, in {len(line)} moves" in out


def test_a_lost_game_says_where(play):
    state, actions = State(7), []
    while not state.over:
        actions.append(int(state.mask().nonzero()[0][-1]))
        state.step(actions[-1])
    assert "could have been won. It was lost at move" in play(
        moves_in_words(State(7), actions), "--deal", 7
    )


def test_at_a_table_other_hands_stay_hidden(play):
    tries = [f"d {rank}" for rank in range(1, 14)] * 3
    out = play(["hint", *tries], "--deal", 7, "--against", "greedy", "tips", "careful")
    assert "seat 3 ## ## ## ## ##" in out and "Seat 2 (tips):" in out


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_no_color(no_color):
    ours, theirs = open_terminal()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(
        [*P13, "play", "--deal", "1"], input=b"quit\n", stdout=theirs, env=environment, check=True
    )
    assert (b"\x1b[31m" in os.read(ours, 10_000)) == (not no_color)
