"""A function from a prompt to a reply as an agent."""

import asyncio
import functools
import re
import secrets
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import ask, play_out

import p13agents
from p13agents import from_text
from p13env import TASKS, InputError, State, decode
from p13env.notation.prompts import position_text, rules_text
from p13env.plain.cards import RANK_NAMES


def last_listed(prompt):
    words = re.findall(r"^\d+\. (.*)", prompt, re.M)[-1]
    return f"Let me think: move 1 looks weak.\n\n**Move:** {words.upper()}"


def highest(observation, mask):
    return np.flatnonzero(mask)[-1]


def evaluate(agent, games, **options):
    options = {"workers": 0, "ceiling": False} | options
    return p13agents.evaluate({"m": agent}, games, 0, **options)


@pytest.mark.parametrize("rules", [*({"task": task} for task in TASKS), {"players": 2}])
def test_it_is_told_its_own_game_and_plays_what_it_replies(rules):
    prompts, start = [], State(4, **rules)
    told = from_text(lambda prompt: prompts.append(prompt) or last_listed(prompt))
    seats = start.rules.players
    games = [play_out(start, [p13agents.load(agent, **rules)] * seats) for agent in (told, highest)]
    assert [str(state) for state in games[0]] == [str(state) for state in games[1]]
    for prompt, state in zip(prompts, games[0][:-1], strict=True):
        assert prompt.endswith(position_text(state.seat_observation(), state.mask(), state.rules))
        assert f"refills to {state.rules.hand_size} " in prompt


@pytest.mark.parametrize("task", TASKS)
def test_unloaded_it_goes_by_what_the_observation_shows(task):
    prompts, state = [], State(4, task=task)
    agent = from_text(lambda prompt: prompts.append(prompt) or "1")
    for it in (agent, p13agents.load(agent, task=task)):
        assert it.new_game()(state.observation(), state.mask()) == state.mask().argmax()
    assert prompts[0] == prompts[1]


def test_with_the_tracker_it_is_told_on_memory_what_it_is_told_on_hand3():
    def prompts_on(task):
        prompts = []
        agent = from_text(lambda prompt: prompts.append(prompt) or last_listed(prompt))
        tracked = p13agents.load(p13agents.load(agent, task=task, tracker=True), task=task)
        play_out(State(4, task=task), [tracked])
        return prompts

    assert prompts_on("memory") == prompts_on("hand3")


def test_a_reply_that_is_no_move_is_asked_for_again_and_every_call_is_kept():
    replies = iter([None, "Move: 1 or 2", "2"])
    result = evaluate(from_text(lambda prompt: next(replies, "1")), 1)
    assert result.games[0]["actions"].split()[0] == str(np.flatnonzero(State(0).mask())[1])
    calls = result.transcripts[:3]
    kept = [(call["move"], call["reply"], call["accepted"]) for call in calls]
    assert kept == [(1, "", False), (1, "Move: 1 or 2", False), (1, "2", True)]
    assert calls[2]["prompt"].startswith(calls[0]["prompt"])
    assert "Your reply 2 of 3 was no move" in calls[2]["prompt"]


@pytest.mark.parametrize("retries", [0, 3])
def test_after_its_retries_the_game_is_lost_and_no_move_is_made_for_it(retries):
    agent = from_text(lambda prompt: "Hard to say.", retries=retries)
    result = evaluate(agent, 1)
    assert f"gave no move in {retries + 1} repl" in result.games[0]["fault"]
    assert len(result.transcripts) == retries + 1 and result.games[0]["steps"] == 0


@pytest.mark.parametrize("at_once", [1, 4])
def test_so_many_games_are_asked_side_by_side(at_once):
    meeting, inside, most = threading.Barrier(at_once, timeout=20), [], []

    def slow(prompt):
        inside.append(prompt)
        most.append(len(inside))
        meeting.wait()
        inside.pop()
        return last_listed(prompt)

    states = [State(seed) for seed in range(8)]
    seen = np.array([s.observation() for s in states]), np.array([s.mask() for s in states])
    actions = p13agents.load(from_text(slow, games_at_once=at_once)).act(*seen)
    assert max(most) == at_once and actions.tolist() == [highest(None, mask) for mask in seen[1]]


def test_by_default_only_an_async_function_has_several_calls_at_once():
    async def client(prompt, model=None):
        return await asyncio.sleep(0, "1")

    class Client:
        async def __call__(self, prompt):
            return "1"

    functions = [last_listed, client, functools.partial(client, model="m"), Client()]
    assert [from_text(function).games_at_once for function in functions] == [1, 8, 8, 8]


def test_on_memory_a_prompt_has_the_game_so_far():
    result = evaluate(from_text(last_listed), 1, task="memory")
    turns = re.findall(
        r"^Turn \d+: with (\w+) on top .*: discard (\w+)", result.transcripts[5]["prompt"], re.M
    )
    state = State(0, task="hand3")
    for action in result.games[0]["actions"].split()[:5]:
        state.step(int(action))
    pile = [RANK_NAMES[rank] for rank in decode(state.observation()).pile]
    assert [turns[0][0], *(card for _, card in turns)] == pile and len(pile) == 6
    assert "Turn 1" not in evaluate(from_text(last_listed), 1).transcripts[5]["prompt"]


@pytest.mark.parametrize(("version", "games_again"), [("a", 4), ("b", 12)])
def test_a_stopped_evaluation_keeps_the_games_of_the_same_version(version, games_again):
    def evaluate(version, stop_at):
        def sampling(prompt):
            if stop_at is None:
                Path(f"call-{secrets.token_hex()}").touch()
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
    kept = 3 * (version == "a")  # the calls that were made beside the one that stopped it
    assert len(list(Path().glob("call-*"))) == sum(steps[-games_again:]) - kept
    assert len(result.transcripts) == result.summary["agents"]["m"]["replies"] == sum(steps)


def test_a_function_of_messages_gets_the_rules_as_one_unchanging_system_message():
    chats, replies = [], iter(["no idea"])
    talking = from_text(lambda chat: chats.append(chat) or next(replies, "1"), chat=True)
    result = evaluate(talking, 1, task="memory")
    assert {tuple(message["role"] for message in chat) for chat in chats} == {("system", "user")}
    assert {chat[0]["content"] for chat in chats} == {rules_text(result.tasks[0].rules)}
    replies = iter(["no idea"])
    plain = evaluate(from_text(lambda prompt: next(replies, "1")), 1, task="memory").transcripts
    assert result.transcripts == plain
    joined = ["\n\n".join(message["content"] for message in chat) for chat in chats]
    assert joined == [line["prompt"] for line in plain]


def test_mistakes_are_named():
    for arguments, options, cause in [
        (["gpt"], {}, "takes a function"),
        ([str, 1.5], {}, "version"),
        ([str], {"chat": "no"}, "chat"),
        ([str], {"retries": -1}, "retries"),
        ([str], {"games_at_once": 0}, "games_at_once"),
    ]:
        with pytest.raises(InputError, match=cause):
            from_text(*arguments, **options)
    with pytest.raises(InputError, match="must be text"):
        ask(from_text(lambda prompt: {"content": "1"}), State(0))
