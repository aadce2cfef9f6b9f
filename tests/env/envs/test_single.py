import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from helpers import POSITION, ones, pick

import p13env
from p13env import Deal, InputError
from p13env.wrappers import MaskInObservation, TopOnly


def make(**options):
    return gym.make("Pyramid13-v0", **options)


def masked(info):
    return int(info["action_mask"].argmin())


@pytest.mark.parametrize("options", [{}, {"dtype": np.int8, "illegal": "terminate", "goal": "all"}])
def test_gymnasiums_checker_has_no_warning(options):
    with warnings.catch_warnings(action="error"):
        check_env(make(**options).unwrapped)


def test_calls_before_a_reset_are_refused():
    env = make(render_mode="ansi")
    for call in (lambda: env.step(0), env.render):
        with pytest.raises(ResetNeeded):
            call()


def test_a_masked_action_is_ignored_and_truncation_keeps_the_mask():
    env = make()
    first, info = env.reset(seed=1)
    with pytest.warns(UserWarning, match="mask is not being used") as caught:
        steps = [env.step(masked(info)) for _ in range(200)]
    observation, reward, terminated, truncated, last = steps[-1]
    assert len(caught) == 1
    assert (reward, terminated, truncated, last["illegal_action"]) == (0, False, True, True)
    assert (ones(observation), ones(last["action_mask"])) == (
        ones(first),
        ones(info["action_mask"]),
    )


def test_a_masked_action_can_end_the_game_or_raise():
    env = make(illegal="terminate")
    _, reward, terminated, _, info = env.step(masked(env.reset(seed=1)[1]))
    assert (reward, terminated, info["is_success"]) == (-1, True, False)
    assert not info["action_mask"].any() and copy.deepcopy(env).unwrapped.get_state().over
    with pytest.raises(ResetNeeded):
        env.step(0)
    env = make(illegal="raise")
    with pytest.raises(InputError, match="legal actions are"):
        env.step(masked(env.reset(seed=1)[1]))


@pytest.mark.parametrize("action", [45, np.uint8(45), np.int64(45), np.array(45), np.array([45])])
def test_integer_actions(action):
    env = make()
    env.reset(seed=1)
    assert p13env.decode(env.step(action)[0]).pile[-1] == 1


@pytest.mark.parametrize(
    "action", [-1, 58, 2**70, 4.0, "4", None, True, [4], np.array([1, 2]), np.float32(4), np.True_]
)
def test_anything_else_raises(action):
    env = make().unwrapped
    env.reset(seed=1)
    with pytest.raises(InputError, match="one integer from 0 to 57"):
        env.step(action)


@pytest.mark.parametrize(
    "options",
    [{"goal": "win"}, {"hand_size": 0}, {"hand_size": 11}, {"hand_size": 2.5}, {"hand_size": True},
     {"reward": "wins"}, {"illegal": "skip"}, {"dtype": np.float64}, {"dtype": "nonsense"},
     {"deals": []}, {"deals": 7}, {"deals": "test"}, {"deals": range(10**30)}],
)  # fmt: skip
def test_a_wrong_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        make(**options)


def test_seeds_number_the_deals_and_later_resets_repeat():
    def stream(seed):
        env = make()
        return [env.reset(seed=s) and env.unwrapped.deal for s in (seed, None, None)]

    assert stream(7) == stream(np.int64(7))
    assert stream(7)[0] == Deal.from_seed(7)
    assert len({*stream(7), *stream(8), *stream(None), *stream(None), *stream(2**100)}) == 15


def test_a_deal_can_be_given_in_four_forms():
    env, deal = make(), Deal.from_seed(3)
    for form in (deal, 3, str(deal), deal.ranks, np.array(deal.ranks)):
        env.reset(options={"deal": form})
        assert env.unwrapped.deal == deal
    for options in ({"deals": 3}, {"deal": -1}, {"deal": [1] * 52}, {"deal": 1.5}):
        with pytest.raises(InputError):
            env.reset(options=options)
    assert env.unwrapped.deal == deal


def test_every_reset_draws_evenly_from_given_deals():
    env = make(deals=[1, Deal.from_seed(2), 3])
    seen = [env.reset(seed=None if i else 0) and env.unwrapped.deal for i in range(600)]
    assert all(160 < seen.count(Deal.from_seed(number)) < 240 for number in (1, 2, 3))


def test_shuffles_are_even():
    ranks = np.array([Deal.from_seed(number).ranks for number in range(13_000)])
    counts = np.array([np.bincount(place)[1:] for place in ranks.T])
    assert abs(counts - 1000).max() < 135  # 4.4 standard deviations


def test_the_stocks_order_does_not_show():
    ranks = list(Deal.from_seed(5).ranks)
    a, b = (make().reset(options={"deal": ranks[:34] + ranks[34:][::way]}) for way in (1, -1))
    assert ones(a[0]) == ones(b[0]) and repr(a[1]) == repr(b[1])


def test_a_position_has_its_stock_shuffled_by_the_seed():
    def stock(seed):
        env = make()
        observation, info = env.reset(seed=seed, options={"position": POSITION})
        assert p13env.decode(observation).hand == (3, 4, 5, 10, 11)
        assert info["cards_left"] == 26 and env.unwrapped.deal is None
        return copy.deepcopy(env).unwrapped.get_state().stock

    assert stock(1) == stock(1) != stock(2)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("deals", [None, [4, 5, 6]])
def test_a_copy_goes_on_alike_and_alone(clone, deals):
    env, rng = make(hand_size=4, deals=deals), np.random.default_rng(0)
    info = env.step(pick(env.reset(seed=2)[1]["action_mask"], rng))[4]
    twin = clone(env)
    for _ in range(100):
        action = pick(info["action_mask"], rng)
        mine, theirs = env.step(action), twin.step(action)
        if mine[2]:
            mine, theirs = env.reset(), twin.reset()
        assert ones(mine[0]) == ones(theirs[0])
        info = mine[-1]


def test_states_move_between_environments():
    env, other = make(), make().unwrapped
    env.reset(seed=1)
    state = env.unwrapped.get_state()
    expected = env.step(45)[0]
    other.set_state(state)
    assert ones(other.step(45)[0]) == ones(expected) != ones(state.observation())
    with pytest.raises(InputError, match="rules"):
        make(goal="all").unwrapped.set_state(state)


def test_every_call_returns_fresh_arrays():
    env = make()
    observation, info = env.reset(seed=1)
    legal = ones(info["action_mask"])
    observation[:] = info["action_mask"][:] = env.unwrapped.action_masks()[:] = 0
    assert ones(env.unwrapped.action_masks()) == legal
    assert env.step(legal[-1])[0].any() and not observation.any()


def test_mask_in_observation():
    env = MaskInObservation(make(), "obs", "mask")
    seen, info = env.reset(seed=1)
    assert seen in env.observation_space and ones(seen["mask"]) == ones(info["action_mask"])
    assert set(gym.make(env.spec).reset()[0]) == {"obs", "mask"}


def test_top_only_hides_what_needs_memory():
    env = TopOnly(make())
    env.reset(seed=1)
    observation = env.step(45)[0]
    view = p13env.decode(observation)
    assert (view.pile, view.unseen, len(view.hand)) == ((1,), (), 5)
    with pytest.raises(InputError, match="TopOnly"):
        p13env.sample_state(observation, np.random.default_rng(0))
