"""A function from a prompt to a reply as an agent."""

import asyncio
import itertools
import re
import secrets
import threading
from pathlib import Path

import numpy as np
import pytest

import p13agents
from p13agents import from_text
from p13agents.playing.one_game import ask, new_player, play_out
from p13env import TASKS, InputError, State
from p13env.notation.prompts import position_text


def last_listed(prompt):
    words = re.findall(r"^\d+\. (.*)", prompt, re.M)[-1]
    return f"Let me think: move 1 looks weak.\n\n**Move:** {words.upper()}"


def highest(observation, mask):
    return np.flatnonzero(mask)[-1]


def first_moves(player, games):
    states = [State(seed) for seed in range(games)]
    seen = np.array([s.observation() for s in states]), np.array([s.mask() for s in states])
    return player.choose(np.arange(games), *seen)


@pytest.mark.parametrize("rules", [*({"task": task} for task in TASKS), {"players": 2}])
def test_it_is_told_its_own_game_and_plays_what_it_replies(rules):
    prompts, start = [], State(4, **rules)
    told = from_text(lambda prompt: prompts.append(prompt) or last_listed(prompt))
    seats = start.rules.players
    games = [
        play_out(start, [p13agents.load(agent, **rules)] * seats, ["it"] * seats)
        for agent in (told, highest)
    ]
    assert [str(state) for state in games[0]] == [str(state) for state in games[1]]
    for prompt, state in zip(prompts, games[0][:-1], strict=True):
        assert prompt.endswith(position_text(state.seat_observation(), state.mask(), state.rules))
        assert f"refills to {state.rules.hand_size} " in prompt


@pytest.mark.parametrize("task", TASKS)
def test_unloaded_it_goes_by_what_the_observation_shows(task):
    prompts, state = [], State(4, task=task)
    agent = from_text(lambda prompt: prompts.append(prompt) or "1")
    for it in (agent, p13agents.load(agent, task=task)):
        assert it.act(state.observation()[None], state.mask()[None]) == [state.mask().argmax()]
    assert prompts[0] == prompts[1]


def test_with_the_tracker_it_is_told_on_memory_what_it_is_told_on_hand3():
    def prompts_on(task):
        prompts = []
        agent = from_text(lambda prompt: prompts.append(prompt) or last_listed(prompt))
        tracked = p13agents.load(p13agents.load(agent, task=task, tracker=True), task=task)
        play_out(State(4, task=task), [tracked], ["it"])
        return prompts

    assert prompts_on("memory") == prompts_on("hand3")


def test_a_reply_that_is_no_move_is_asked_for_again_and_every_call_is_kept():
    replies = iter([None, "Move: 1 or 2", "2"])
    player = new_player(p13agents.load(from_text(lambda prompt: next(replies))))
    actions, faults = first_moves(player, 1)
    assert actions == [np.flatnonzero(State(0).mask())[1]] and not faults
    calls = player.transcripts()[0]
    kept = [(call["move"], call["reply"], call["accepted"]) for call in calls]
    assert kept == [(1, "", False), (1, "Move: 1 or 2", False), (1, "2", True)]
    assert calls[2]["prompt"].startswith(calls[0]["prompt"])
    assert "Your reply 2 of 3 was no move" in calls[2]["prompt"]


@pytest.mark.parametrize("retries", [0, 3])
def test_after_its_retries_the_game_is_lost_and_no_move_is_made_for_it(retries):
    agent = from_text(lambda prompt: "Hard to say.", retries=retries)
    player = new_player(p13agents.load(agent))
    assert first_moves(player, 1)[1][0].startswith(f"gave no move in {retries + 1} repl")
    assert len(player.transcripts()[0]) == retries + 1


@pytest.mark.parametrize("at_once", [1, 4])
def test_so_many_games_are_asked_side_by_side(at_once):
    meeting, inside, most = threading.Barrier(at_once, timeout=20), [], []

    def slow(prompt):
        inside.append(prompt)
        most.append(len(inside))
        meeting.wait()
        inside.pop()
        return last_listed(prompt)

    player = new_player(p13agents.load(from_text(slow, games_at_once=at_once)))
    actions, faults = first_moves(player, 8)
    assert not faults and max(most) == at_once
    assert actions.tolist() == [highest(None, State(seed).mask()) for seed in range(8)]


def test_a_call_that_fails_loses_its_own_game():
    calls = itertools.count()
    player = new_player(p13agents.load(from_text(lambda prompt: "1" if next(calls) else 1 / 0)))
    (reason,) = first_moves(player, 5)[1].values()
    assert "ZeroDivisionError" in reason


@pytest.mark.parametrize(("version", "games_again"), [("a", 4), ("b", 12)])
def test_a_stopped_evaluation_keeps_the_games_of_the_same_version(version, games_again):
    def evaluate(version, stop_at):
        def sampling(prompt):
            if stop_at is None:
                with Path("calls").open("a") as calls:
                    calls.write(".")
            elif stop_at in prompt:
                raise KeyboardInterrupt
            return secrets.choice(["1", "1", "Move: 1", last_listed(prompt)])

        agent = from_text(sampling, version, games_at_once=4)
        return p13agents.evaluate({"m": agent}, 12, 0, out="out", workers=0, ceiling=False)

    ninth = State(8)
    with pytest.raises(KeyboardInterrupt):
        evaluate("a", position_text(ninth.observation(), ninth.mask(), ninth.rules))
    result = evaluate(version, None)
    steps = [row["steps"] for row in result.games]
    assert Path("calls").stat().st_size == sum(steps[-games_again:])
    assert len(result.transcripts) == result.summary["agents"]["m"]["replies"] == sum(steps)


def test_mistakes_are_named():
    async def waiting(prompt):
        return "1"

    for arguments, options, cause in [
        (["gpt"], {}, "takes a function"),
        ([waiting], {}, "asyncio.run"),
        ([str, 1.5], {}, "version"),
        ([str], {"retries": -1}, "retries"),
        ([str], {"games_at_once": 0}, "games_at_once"),
    ]:
        with pytest.raises(InputError, match=cause):
            from_text(*arguments, **options)
    with pytest.raises(InputError, match="must be text"):
        ask(from_text(lambda prompt: {"content": "1"}), "it", State(0))
    as_advised = from_text(lambda prompt: asyncio.run(waiting(prompt)))
    assert ask(as_advised, "it", State(0)) == State(0).mask().argmax()
