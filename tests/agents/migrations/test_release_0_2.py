"""What release 0.2.0 stored, or gave users to copy. `tests/data/0.2.0` is never made again."""

import json
import lzma
import os
import pickle
import runpy

import numpy as np
import pytest
from helpers import DATA

import p13agents
import p13env

RELEASED = DATA / "0.2.0"
# By name, a pickle and then what that release gave for it.
PICKLES = pickle.loads(lzma.decompress((RELEASED / "pickles.xz").read_bytes()))


def each(kind):
    return pytest.mark.parametrize("name", [name for name in PICKLES if name.startswith(kind)])


@pytest.fixture(autouse=True)
def _users_code_can_be_imported(monkeypatch):
    monkeypatch.syspath_prepend(DATA / "agents")


@each("agent")
def test_a_pickled_agent_plays_as_it_did(name):
    data, options, actions = PICKLES[name]
    stored = pickle.loads(data)
    loaded_again = p13agents.load(pickle.loads(data), **options)
    for agent in (stored, loaded_again) if hasattr(stored, "about") else (loaded_again,):
        state = p13env.State(1, **options)
        policy = agent.new_game(np.random.default_rng(0))
        for action in actions:
            assert policy(state.seat_observation(), state.mask()) == action
            state.step(action)


@each("result")
def test_a_pickled_result_opens_whole_and_joins_another(name):
    data, summary, rows = PICKLES[name]
    result = pickle.loads(data)
    assert result.summary == summary
    assert list(result.games) == rows
    assert "<table" in result._repr_html_()
    assert len(p13agents.evaluate([result], workers=0).games) == len(rows)


@each("env")
def test_a_pickled_environment_goes_on(name):
    data, action, reward, legal_actions = PICKLES[name]
    env = pickle.loads(data)
    assert np.asarray(env.step(action)[1]).tolist() == reward
    assert np.asarray(env.unwrapped.action_masks()).nonzero()[-1].tolist() == legal_actions


@each("other")
def test_any_other_pickle_opens_and_can_be_stored_again(name):
    if b"PosixPath" in PICKLES[name][0] and os.name != "posix":
        pytest.skip("Python unpickles a path only on its own kind of system")
    stored = pickle.loads(PICKLES[name][0])
    assert type(pickle.loads(pickle.dumps(stored))) is type(stored)


@pytest.mark.parametrize("name", ["fresh", "mid-game"])
def test_a_stored_result_opens(name):
    result = p13agents.open_result(RELEASED / name)
    summary = json.loads((RELEASED / name / "summary.json").read_text("utf-8"))
    assert result.summary == summary
    joined = p13agents.evaluate([RELEASED / name], workers=0)
    assert joined.summary["agents"]["greedy"]["wins"] == summary["agents"]["greedy"]["wins"]


@pytest.mark.parametrize("name", ["ppo", "pqn", "recurrent_ppo", "afterstates"])
def test_a_copy_of_a_baseline_still_trains(name):
    method = runpy.run_path(RELEASED / f"baselines/{name}.py")
    method["train"](method["Settings"](out="mine", task="hand3", steps=16, n_envs=2, n_steps=8))
    assert p13agents.load("mine/hand3/seed-1", task="hand3").about.training.steps == 16


def test_a_copy_of_the_jax_baseline_finds_its_imports():
    method = runpy.run_path(RELEASED / "baselines/ppo_jax.py")
    assert method["Settings"]().updates == 489
