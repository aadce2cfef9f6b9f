import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import pick

import p13env
from p13env.game.state import scene_of


def test_text_marks_the_cards_in_play():
    env = gym.make("Pyramid13-v0", render_mode="ansi")
    env.reset(seed=1)
    env.step(45)
    text = env.render()
    assert "[3♦]  [Q♣]" in text and "pile    Q♥ [A♠]" in text and "last    discard A" in text


@pytest.mark.parametrize("players", [1, 3])
def test_a_card_keeps_its_suit_and_the_last_move_is_the_one_made(players):
    for seed in range(20):
        state, rng = p13env.State(seed, players=players), np.random.default_rng(seed)
        while not state.over:
            before = scene_of(state)
            move = p13env.Move.from_action(pick(state.mask(), rng), state.observation())
            state.step(move.action)
            after = scene_of(state)
            was, now = (
                {*s.slots, *s.pile, *(c for h in s.hands for c in h)} for s in (before, after)
            )
            taken = set() if move.kind == "discard" else set(before.cards_of(move))
            assert was - now == taken and after.last_move.endswith(str(move))
            assert max(map(len, str(state).splitlines())) <= 80


def test_record_video():
    env = gym.wrappers.RecordVideo(gym.make("Pyramid13-v0", render_mode="rgb_array"), "video")
    env.reset(seed=1)
    first = env.render()
    env.step(45)
    assert (
        first.shape == (528, 640, 3) and first.dtype == np.uint8 and (first != env.render()).any()
    )
    env.close()
    assert [path.stat().st_size > 1000 for path in Path("video").glob("*.mp4")] == [True]


def test_the_window_shows_the_picture():
    import pygame

    shown, drawn = (gym.make("Pyramid13-v0", render_mode=mode) for mode in ("human", "rgb_array"))
    shown.reset(seed=1)
    drawn.reset(seed=1)
    screen = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert (screen == drawn.render()).all()
    shown.close()


def test_the_checker_passes_without_pygame_and_people_get_text(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pygame", None)
    monkeypatch.delitem(sys.modules, "p13env.render.window", raising=False)
    with warnings.catch_warnings(action="error"):
        check_env(gym.make("Pyramid13-v0").unwrapped)
    gym.make("Pyramid13-v0", render_mode="human").reset(seed=1)
    assert f"{p13env.State(1)}\n(For a window: pip install" in capsys.readouterr().out


def test_a_render_mode_that_is_set_later_is_used():
    env = gym.make("Pyramid13-v0", render_mode="rgb_array")
    env.reset(seed=1)
    env.unwrapped.render_mode = "ansi"
    assert env.render() == str(p13env.State(1))
