"""`p13 advise`, `play` and `gif` on the tasks."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import POSITION, ones, play_out
from PIL import Image

import p13agents
from p13agents.playing.advice import rank_moves
from p13env import State, decode, sample_state, solve
from p13env.plain.cards import RANK_NAMES

HAND_OF_3 = POSITION.replace("hand: 10 J 5 3 4", "hand: 10 J 5")
HAND_OF_2 = POSITION.replace("hand: 10 J 5 3 4", "hand: 10 J").replace("d: 9", "d: 9 A 3 8")


def advise(p13, text, *flags):
    Path("position.txt").write_text(text)
    return json.loads(p13("advise", "position.txt", "--json", *flags).out)


@pytest.mark.parametrize("task", ["classic", "hand2"])
def test_a_chance_is_the_share_of_games_that_quick_then_wins(task):
    """Each gap has a standard error of at most 1.8 points."""
    quick, rng = p13agents.load("quick", task=task), np.random.default_rng(0)
    chances = (rank_moves(State(seed, task=task), 30).moves[0]["win_chance"] for seed in range(99))
    seed = next(seed for seed, chance in enumerate(chances) if 0.3 < chance < 0.7)
    move = rank_moves(State(seed, task=task), 4000).moves[0]
    wins, policy = [], quick.new_game(rng)
    for _ in range(1000):
        game = sample_state(State(seed, task=task).observation(), rng, task=task)
        game.step(move["action"])
        while not game.over:
            game.step(policy(game.observation(), game.mask()))
        wins.append(game.won)
    assert abs(np.mean(wins) - move["win_chance"]) < 0.05


def test_advice_is_the_same_whatever_the_hidden_order_of_the_stock():
    seen = State(1, task="hand3").observation()
    one, other = (sample_state(seen, np.random.default_rng(n), task="hand3") for n in (1, 2))
    assert one.stock != other.stock and rank_moves(one, 50) == rank_moves(other, 50)


def test_on_memory_the_advice_is_that_of_hand3(p13):
    flags = "--samples", 50, "--agent", "careful", "--task"
    shown, hidden = (advise(p13, HAND_OF_3, *flags, task) for task in ("hand3", "memory"))
    assert shown == hidden and shown["chance_of"] == "quick"
    assert '"quick"' in p13("advise", "position.txt", *flags, "memory").out


def test_on_an_open_task_the_typed_stock_decides(p13, refused):
    unseen = decode(State.parse(HAND_OF_2, task="hand2").observation()).unseen
    chances = set()
    for seed in range(4):
        stock = np.random.default_rng(seed).permutation(unseen)
        text = f"{HAND_OF_2}stock: {' '.join(RANK_NAMES[rank] for rank in stock)}\n"
        advice, state = advise(p13, text, "--task", "open2"), State.parse(text, task="open2")
        assert advice["chance_of"] == "solver"
        assert sorted(move["action"] for move in advice["moves"]) == ones(state.mask())
        for move in advice["moves"]:
            after = state.copy()
            after.step(move["action"])
            assert move["win_chance"] == (solve(after).verdict == "winnable")
            assert move["provably_lost"] == (move["win_chance"] == 0)
            chances.add(move["win_chance"])
    assert chances == {0, 1}
    assert '"stock:" line' in refused("advise", "position.txt", "--task", "hand2")
    Path("position.txt").write_text(HAND_OF_2)
    assert 'add a "stock:" line' in refused("advise", "position.txt", "--task", "open2")


@pytest.mark.parametrize(("agent", "task"), [("solver", "open2"), ("ppo", "memory")])
def test_a_gif_is_of_the_tasks_game_and_agent(p13, agent, task):
    out = p13("gif", agent, "--task", task, "--deal", 7).out
    states = play_out(State(7, task=task), [p13agents.load(agent, task=task)])
    assert Image.open("game.gif").n_frames == len(states)
    assert f"{'won' if states[-1].won else 'lost'} after {len(states) - 1} moves" in out


@pytest.mark.parametrize(
    ("task", "shown", "hidden"),
    [("open2", "draws ", "stock   ?"), ("memory", "stock   ?", "draws ")],
)
def test_a_person_is_shown_what_the_sight_shows(p13, monkeypatch, task, shown, hidden):
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nmoves\n"))
    out = p13("play", "--task", task, "--deal", 7).out
    assert shown in out and hidden not in out and "Hint: " in out
    for screen in out.split("\n> "):
        assert len(screen.strip().splitlines()) < 24 and max(map(len, screen.split("\n"))) <= 80


@pytest.mark.parametrize("command", [["play"], ["gif"], ["advise", "position.txt"]])
def test_a_wrong_task_gets_one_line(refused, command):
    assert "open2" in refused(*command, "--task", "open4")
    assert "one task" in refused(*command, "--task", "all")
    assert "hand_size" in refused(*command, "--task", "hand3", "--hand-size", 4)
