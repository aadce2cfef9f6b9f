"""Puzzles: their answers are proved, their sets are apart, and no cheap trick scores."""

import functools
import pickle
from collections import Counter

import numpy as np
import pytest
from helpers import ones

import p13agents
import p13env
from p13env import InputError, State, States
from p13env.notation.prompts import table_text
from p13env.puzzle.making import fewest_moves
from p13env.puzzle.puzzle import LEVELS
from p13env.trl import Game, puzzle_reward

shipped = functools.cache(p13env.puzzles)
SPLITS = {"test": p13env.TEST_DEALS, "validation": p13env.VALIDATION_DEALS}


def state_of(puzzle):
    return State.parse(puzzle.position, task=puzzle.task)


def assert_sound(puzzle):
    state = state_of(puzzle)
    assert sorted(puzzle.moves) == ones(state.mask())
    assert puzzle.winning_actions == p13env.winning_actions(state)
    assert 0 < 2 * len(puzzle.winning_actions) <= len(puzzle.moves)
    assert fewest_moves(state) in LEVELS[puzzle.level]
    assert table_text(state.observation(), state.rules) in puzzle.prompt


@pytest.mark.parametrize("split", SPLITS)
def test_a_shipped_set_has_a_thousand_deals_of_its_own_in_even_shares(split):
    puzzles = shipped(split)
    assert len({puzzle.deal for puzzle in puzzles if puzzle.deal in SPLITS[split]}) == 1000
    assert list(Counter((p.task, p.level) for p in puzzles).values()) == [100] * 10
    assert [puzzle.level for puzzle in puzzles[:5]] == [1, 2, 3, 4, 5]
    assert all(0 < 2 * len(puzzle.winning_actions) <= len(puzzle.moves) for puzzle in puzzles)
    for puzzle in puzzles[::27]:
        assert_sound(puzzle)


def test_no_position_is_shipped_twice():
    assert len({puzzle.position for split in SPLITS for puzzle in shipped(split)}) == 2000


def shortest_win(state):
    """Breadth first, with no solver and no counting."""
    games, moves = States([state]), 0
    while not games.won.any():
        parents, actions = games.masks().nonzero()
        games, moves = games[parents], moves + 1
        games.step(actions)
        games = games[list({key: place for place, key in enumerate(games.keys())}.values())]
    return moves


@pytest.mark.parametrize("level", [1, 2])
def test_a_level_bounds_the_shortest_win(level):
    for state in map(state_of, p13env.puzzles("test", 25, level=level)):
        assert fewest_moves(state) <= shortest_win(state) in LEVELS[level]


def lead(puzzles, picks):
    """Over chance, in puzzles, of one who picks at random among these actions of each."""
    return sum(
        np.isin(own, puzzle.winning_actions).mean()
        - len(puzzle.winning_actions) / len(puzzle.moves)
        for puzzle, own in zip(puzzles, picks, strict=True)
    )


def assert_no_trick_scores(puzzles, level):
    tricks = [[list(puzzle.moves)[:1] for puzzle in puzzles]]
    if level > 1:
        removals = ([a for a, words in p.moves.items() if "discard" not in words] for p in puzzles)
        tricks.append([own or list(p.moves) for own, p in zip(removals, puzzles, strict=True)])
    states = States(map(state_of, puzzles))
    for name in ["greedy"] * (level > 1) + ["careful"] * (level == 5):
        agent = p13agents.load(name, task=puzzles[0].task)
        tricks.append(agent.act(states.observations(), states.masks())[:, None])
    for picks in tricks:
        assert -2.001 < lead(puzzles, picks) < 0.001


@pytest.mark.parametrize("level", LEVELS)
def test_no_trick_beats_chance(level):
    for split in SPLITS:
        for task in ("open3", "open2"):
            own = [p for p in shipped(split) if (p.task, p.level) == (task, level)]
            assert_no_trick_scores(own, level)


def test_training_puzzles_follow_from_their_seed_and_are_as_sound():
    puzzles = p13env.puzzles("train", 10, 1, task="open2")
    assert [puzzle.level for puzzle in puzzles] == [2, 4, 1, 3, 5] * 2
    assert p13env.puzzles("train", 2, 1, task="open2", level=1) == puzzles[2::5]
    assert p13env.puzzles("train", 1, 2, task="open2")[0].deal != puzzles[0].deal
    for puzzle in puzzles:
        assert_sound(puzzle)
        assert all(puzzle.deal not in deals for deals in SPLITS.values())
    for level in LEVELS:
        assert_no_trick_scores([puzzle for puzzle in puzzles if puzzle.level == level], level)


def test_a_position_that_is_shipped_is_never_trained_on(monkeypatch):
    (first,) = p13env.puzzles("train", 1, task="open2", level=1)
    monkeypatch.setattr("p13env.puzzle._read_shipped", lambda split: [{"position": first.position}])
    assert p13env.puzzles("train", 1, task="open2", level=1)[0].position != first.position


def test_a_reply_is_graded_by_the_shuffled_list_and_by_trls_reward_alike():
    for puzzle in pickle.loads(pickle.dumps(shipped("validation")[:40])):
        grades = [float(action in puzzle.winning_actions) for action in puzzle.moves]
        replies = [None, "no idea", f"Move: {len(grades) + 1}", "Move: 1 or 2", "<think>Move: 1"]
        assert [puzzle.read(reply) for reply in replies] == [None] * 5
        for number, words in enumerate(puzzle.moves.values(), 1):
            assert f"\n{number}. {words}\n" in puzzle.prompt + "\n"
            replies += [str(number), f"Let me see.\nMove: {words}"]
        expected = [0.0] * 5 + np.repeat(grades, 2).tolist()
        assert list(map(puzzle.grade, replies)) == expected
        chats = [[{"role": "assistant", "content": reply}] for reply in replies]
        columns = [list(puzzle.moves.values())] * len(chats), [grades] * len(chats)
        assert puzzle_reward(chats, *columns, prompts=None) == expected


def test_trls_game_pays_the_environments_return_and_ends_after_three_wrong_calls():
    game, state = Game(), State(1, task="open3")
    env = p13env.Pyramid13Env(task="open3")
    env.reset(seed=1)
    game.reset(deal=1, task="open3", prompt=[])
    paid = 0.0
    for action in p13env.solve(state).actions:
        assert "Copy one" in game.play("resign")
        table = game.play(ones(state.mask()).index(action) + 1)
        state.step(action)
        paid += env.step(action)[1]
    assert table == "The game is won." and game.get_reward() == pytest.approx(paid) and paid > 1
    game.reset(deal=1)
    assert ["lost" in game.play("resign") for _ in range(3)] == [False, False, True]
    assert game.play("1") == "The game is over." and game.get_reward() == 0


def test_mistakes_are_named():
    for arguments, options, cause in [
        (["dev"], {}, "split"),
        (["train"], {}, "give a count"),
        (["test", 0], {}, "count"),
        (["test", 201], {"level": 1}, "there are 200"),
        (["test"], {"level": 6}, "level"),
        (["test"], {"task": "hand3"}, "open3"),
        (["train", 1, -1], {}, "seed"),
    ]:
        with pytest.raises(InputError, match=cause):
            p13env.puzzles(*arguments, **options)
    with pytest.raises(InputError, match="text"):
        shipped("test")[0].grade(1)
    with pytest.raises(InputError, match="game_dataset"):
        Game().reset()
