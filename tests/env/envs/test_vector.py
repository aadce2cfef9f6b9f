import copy
import pickle
import warnings
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from helpers import pick

from p13env import VALIDATION_DEALS, Deal, InputError


def make(count, **options):
    return gym.make_vec("Pyramid13-v0", count, **options)


def assert_same_info(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key in (key for key in theirs if key[0] != "_"):
        rows = theirs[f"_{key}"]
        np.testing.assert_array_equal(ours[f"_{key}"], rows, strict=True)
        if key == "final_info":
            assert_same_info(ours[key], theirs[key])
        else:
            assert ours[key].dtype == theirs[key].dtype
            np.testing.assert_array_equal(
                *(np.stack(i[key][rows]) for i in (ours, theirs)), strict=True
            )


def assert_same(ours, theirs):
    for mine, expected in zip(ours[:-1], theirs[:-1], strict=True):
        np.testing.assert_array_equal(mine, expected, strict=True)
    assert_same_info(ours[-1], theirs[-1])


@pytest.mark.filterwarnings("ignore:The masked action")
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [{}, {"dtype": np.int8, "illegal": "terminate", "reward": "win", "max_episode_steps": -1},
     {"max_episode_steps": 21, "deals": [1, 2, 3], "hand_size": 3, "goal": "pyramid"},
     {"dtype": np.uint8, "sight": "open"}],
)  # fmt: skip
def test_it_gives_what_sync_gives(mode, options):
    ours = make(6, autoreset_mode=mode, **options)
    theirs = make(6, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options)
    rng, kept = np.random.default_rng(0), []
    result = ours.reset(seed=list(range(11, 17)))
    assert_same(result, theirs.reset(seed=11))
    for step in range(150):
        actions = pick(ours.action_masks() | (rng.random((6, 1)) < 0.05), rng)
        result = ours.step(actions)
        kept.append((result, theirs.step(actions)))
        finished = result[2] | result[3]
        if mode is AutoresetMode.DISABLED and finished.any():
            assert_same(*(env.reset(options={"reset_mask": finished}) for env in (ours, theirs)))
        if step == 90:
            assert_same(*(env.reset(seed=[None, 1] * 3) for env in (ours, theirs)))
    for pair in kept:  # only now, so that a buffer that was used again would show
        assert_same(*pair)


def test_neighbouring_seeds_share_only_their_first_deals():
    def deals(seed):
        env = make(8, max_episode_steps=1)
        env.reset(seed=seed)
        found = list(env.get_attr("deal"))
        for _ in range(3):
            for _ in range(2):  # a move, and the reset after it
                env.step(env.action_masks().argmax(1))
            found += env.get_attr("deal")
        return found

    runs = [deals(seed) for seed in (1, 2, 3)]
    assert runs[1] == deals(2) and runs[1][:8] == [Deal.from_seed(2 + i) for i in range(8)]
    assert len({deal for run in runs for deal in run[8:]}) == 3 * 24


def test_a_seed_leaves_the_games_that_it_does_not_reset():
    env, twin = make(2), make(2)
    for each in (env, twin):
        each.reset(seed=1)
    env.reset(seed=9, options={"reset_mask": np.array([True, False])})
    assert (env.reset()[0] == twin.reset()[0]).all(1).tolist() == [False, True]


def test_a_masked_action_that_repeats_warns_once_as_in_one_game():
    env = make(3)
    env.reset(seed=0)
    first, second = np.flatnonzero(~env.action_masks().any(0))[:2]
    with warnings.catch_warnings(action="error"):
        for actions in [[first, second, first], [second, first, second]] * 6:
            env.step(actions)
        for step in range(8):
            env.step([(first, second)[step % 2], first, (first, second)[step % 2]])
    with pytest.warns(UserWarning, match=f"masked action {first} came 10 times") as caught:
        env.step([first, first, first])
        assert len(caught) == 1 and caught[0].filename == __file__
        for _ in range(20):
            env.step([first, first, first])
    assert len(caught) == 1


def test_its_spaces_are_gymnasiums():
    env = make(3, dtype=np.int8)
    assert env.observation_space == batch_space(env.single_observation_space, 3)
    assert env.reset()[0] in env.observation_space and env.observation_space.sample().shape == (
        3,
        780,
    )


def test_a_large_batch_reuses_no_memory_that_anything_still_views():
    env, kept = make(6000), []
    info = env.reset(seed=0)[1]
    for step in range(12):
        observations, *_, info = env.step(info["action_mask"].argmax(1))
        if step % 3 == 0:
            kept.append((observations[5:][2], observations[7].copy()))
    for view, copied in kept:
        np.testing.assert_array_equal(view, copied)


def test_threads_change_nothing():
    one, three = (make(6200, dtype=np.int8, num_threads=threads) for threads in (1, 3))
    rng, info = np.random.default_rng(0), one.reset(seed=0)[1]
    three.reset(seed=0)
    for _ in range(35):
        actions = pick(info["action_mask"], rng)
        result = one.step(actions)
        assert_same(three.step(actions), result)
        info = result[-1]
    three.close()


@pytest.mark.parametrize("last", [58, -1, "masked"])
def test_a_bad_batch_changes_no_game(last):
    env = make(3, illegal="raise")
    masks = env.reset(seed=0)[1]["action_mask"]
    actions = masks.argmax(1)
    actions[2] = masks[2].argmin() if last == "masked" else last
    before = pickle.dumps(env)
    with pytest.raises(InputError, match="game 2"):
        env.step(actions)
    assert pickle.dumps(env) == before


def test_wrong_calls():
    env = make(2, autoreset_mode="Disabled", max_episode_steps=1)
    with pytest.raises(ResetNeeded):
        env.step([0, 0])
    env.reset(seed=0)
    for actions in ([0], [0.0, 1.0], [[0, 1]], None, [True, False], [0, [1]]):
        with pytest.raises(InputError, match="2 integer actions"):
            env.step(actions)
    env.step([0, 0])
    with pytest.raises(ResetNeeded, match="reset_mask"):
        env.step([0, 0])
    with pytest.raises(InputError, match="num_envs"):
        make(10**9)


def test_the_action_of_a_game_about_to_reset_is_ignored():
    env = make(1, max_episode_steps=1, illegal="raise")
    env.step(env.reset(seed=0)[1]["action_mask"].argmax(1))
    assert env.step([999])[4]["cards_left"] == [28]


def test_a_copy_goes_on_alike():
    env, rng = make(4, num_threads=2), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(60):
        twin, actions = copy.deepcopy(env), pick(env.action_masks(), rng)
        assert_same(twin.step(actions), env.step(actions))


def test_call_and_get_attr_give_what_sync_gives():
    ours, theirs = (
        make(3, vectorization_mode=mode, render_mode="ansi")
        for mode in ("vector_entry_point", "sync")
    )
    for env in (ours, theirs):
        assert env.get_attr("deal") == (None,) * 3
        env.reset(seed=5)
        env.set_attr("label", ["a", "b", "c"])
        env.set_attr("double", lambda number: 2 * number)
        with pytest.raises(AttributeError):
            env.get_attr("nothing")
    assert ours.autoreset_mode == theirs.autoreset_mode
    for name in ("deal", "rules", "render", "render_mode", "observation_space", "label"):
        assert copy.deepcopy(ours).get_attr(name) == theirs.get_attr(name)
    assert ours.call("double", 4) == theirs.call("double", 4)
    np.testing.assert_array_equal(
        *(env.call("action_masks") for env in (ours, theirs)), strict=True
    )
    for env in (ours, theirs):
        env.call("set_state", env.call("get_state")[1])
    actions = ours.action_masks().argmax(1)
    assert_same(ours.step(actions), theirs.step(actions))


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("name", ["hand_size", "sight", "rules", "reward", "deals"])
def test_an_option_cannot_be_set_afterwards(mode, name):
    with pytest.raises(InputError, match=f"{name} is fixed"):
        make(2, vectorization_mode=mode).set_attr(name, 3)


def test_a_spec_goes_through_json():
    options = {"dtype": "int8", "deals": list(VALIDATION_DEALS), "sight": "open"}
    batched = partial(gym.make_vec, num_envs=2, autoreset_mode="SameStep")
    for maker in (gym.make, batched):
        env = maker("Pyramid13-Hand3-v0", **options)
        again = getattr(maker, "func", maker)(EnvSpec.from_json(env.spec.to_json()))
        np.testing.assert_array_equal(again.reset(seed=1)[0], env.reset(seed=1)[0], strict=True)
