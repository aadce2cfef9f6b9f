import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import built_in_for, ones, position
from safetensors.numpy import save_file

import p13agents
import p13env
from p13agents.heuristics.tips import ADVICE
from p13agents.loading.built_in import PRETRAINED, SHIPPED
from p13agents.search import Search
from p13agents.search.votes import vote
from p13agents.support.weights import read_weights, write_weights
from p13env import InputError, State
from p13env.plain.position import Position
from p13env.plain.variant import Rules
from p13env.wrappers import TopOnly

SOLO = built_in_for(Rules())


def batch(dtype=np.float32):
    observations, info = gym.make_vec("Pyramid13-v0", 8, dtype=dtype).reset(seed=0)
    return observations, info["action_mask"]


def win_rates(agents, games, **options):
    options = {"ceiling": False, "workers": 0} | options
    summary = p13agents.evaluate(agents, games, "validation", **options).summary
    return [figures["win_rate"] for figures in summary["agents"].values()]


@pytest.mark.parametrize("name", SOLO)
def test_agents_play_legally_from_either_dtype_and_give_zero_when_finished(name):
    (floats, masks), (small, _) = batch(), batch(np.int8)
    masks[3] = 0
    actions = p13agents.load(name).act(floats, masks)
    assert actions.tolist() == p13agents.load(name).act(small, masks != 0).tolist()
    assert actions[3] == 0 and masks[range(8), actions].sum() == 7


def test_the_ladder():
    random, greedy, tips, careful, ppo, best, search = win_rates(
        ["random", "greedy", "tips", "careful", "ppo", "best", "search[effort=16]"], 250
    )
    assert random < 0.02 < 0.17 < greedy < tips - 0.04 < careful - 0.15
    assert careful < min(ppo, best, search)


def test_each_piece_of_advice_can_be_switched_off():
    agents = ["tips", *(f"tips[without={name}]" for name in ADVICE)]
    games = p13agents.evaluate(agents, 40, ceiling=False, workers=0).games
    assert len({tuple(row["actions"] for row in games if row["agent"] == a) for a in agents}) == 7
    with pytest.raises(InputError, match="keep-keys"):
        p13agents.load("tips", without=["keys"])


def test_tips_does_not_feed_an_opponent():
    state = position(hand="2 3", pile="7 6", stock="J J J 2 2 10")
    seen = state.observation()[None], state.mask()[None]
    assert p13agents.load("tips").act(*seen) == [46]  # alone, it hopes to draw a jack
    assert p13agents.load("tips", players=2).act(*seen) == [47]


def test_search_cannot_see_the_stocks_order():
    for seed in range(10):
        ranks = p13env.Deal.from_seed(seed).ranks
        states = State(ranks), State(ranks[:34] + ranks[:33:-1])
        first, second = (
            p13agents.load("search").act(s.observation()[None], s.mask()[None]) for s in states
        )
        assert first == second


@pytest.mark.parametrize("name", ["tips", "careful", "search", "ppo"])
def test_agents_that_count_refuse_top_only(name):
    observation, info = TopOnly(gym.make("Pyramid13-v0")).reset(seed=1)
    with pytest.raises(InputError, match="TopOnly"):
        p13agents.load(name).act(observation[None], info["action_mask"][None])


@pytest.mark.parametrize("name", ["careful", "search", "ppo", "guided[effort=2]"])
def test_made_up_observations_cannot_crash_compiled_code(name):
    agent, rng, mask = p13agents.load(name), np.random.default_rng(0), np.ones((1, 58))
    refusals = 0
    for seed in range(300):
        rows = State(seed).observation().reshape(13, 60)
        for rank in rng.integers(13, size=rng.integers(1, 6)):
            rng.shuffle(rows[rank])
        try:
            assert 0 <= agent.act(rows.reshape(1, -1), mask)[0] < 58
        except InputError:
            refusals += 1
    assert refusals > 200


@pytest.mark.parametrize("name", SOLO)
def test_a_seat_with_no_cards_can_clear_the_pyramid(name):
    """To a solo agent the other hands look like a stock that an empty hand never draws from."""
    rules = Rules(players=2, cooperative=True)
    memory = Position.of_ranks([13] + [0] * 27, [], [[], [6, 7]], []).to_game(rules)
    state = State._of(memory, rules)
    agent = p13agents.load(name, players=2, cooperative=True)
    assert agent.act(state.observation()[None], state.mask()[None]).tolist() == [35]


def test_random_is_independent_of_the_deal():
    observations, masks = batch()
    assert (
        len({tuple(p13agents.load("random", seed=s).act(observations, masks)) for s in range(5)})
        == 5
    )


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_are_small_and_match_their_settings_file(name):
    from p13agents.migrations.runs import FORMAT_1
    from p13agents.training.config import make_config, read_settings

    path = PRETRAINED / f"{name}.safetensors"
    trained = read_weights(path).description["training"]
    assert path.stat().st_size < 5e6
    assert make_config(read_settings(path.with_suffix(".toml"))) == make_config(FORMAT_1 | trained)


def test_other_rules_get_a_notice_and_a_table_agent_refuses_solo(capsys):
    p13agents.load("ppo")
    assert not capsys.readouterr().err
    p13agents.load("ppo", hand_size=4)
    assert "trained on other rules" in capsys.readouterr().err
    with pytest.raises(InputError, match="cannot play solo"):
        p13agents.load("duel")


def edit_description(**changes):
    Path("best.json").write_text(json.dumps(json.loads(Path("best.json").read_text()) | changes))


def with_nan():
    weights = read_weights(Path("best.safetensors"))
    weights.tensors["network.idle_logit"] = np.array([np.nan], np.float32)
    write_weights(Path("best.safetensors"), weights)


def edit_tensors(change):
    Path("best.safetensors").write_bytes(change(Path("best.safetensors").read_bytes()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: edit_tensors(lambda data: data[:999]), "damaged"),
        (
            lambda: edit_tensors(lambda data: data[:-4] + bytes([data[-4] ^ 1]) + data[-3:]),
            "checksum",
        ),
        (lambda: save_file({"a": np.zeros(2)}, "best.safetensors"), "not from p13env"),
        (with_nan, "NaN"),
        (lambda: Path("best.json").unlink(), "needs best.json"),
        (lambda: Path("best.json").write_text("[1"), "damaged"),
        (lambda: edit_description(format=2), "upgrade"),
        (lambda: edit_description(architecture="rank-9"), "upgrade"),
        (lambda: edit_description(settings={"width": 1000}), "damaged"),
        (lambda: edit_description(curve=[3]), "damaged"),
    ],
)
def test_faulty_weights_say_so(tiny_run, damage, message):
    for name in ("best.json", "best.safetensors"):
        shutil.copy(tiny_run / name, name)
    assert ones(p13agents.load("best.safetensors").act(*batch()))
    damage()
    with pytest.raises(InputError, match=message):
        p13agents.load("best.safetensors")


def test_search_does_not_depend_on_the_positions_that_it_met_before(monkeypatch):
    search, states = Search(effort=16), [State(seed, hand_size=3) for seed in range(30)]
    tallies = []
    monkeypatch.setattr(
        "p13agents.search.vote", lambda *given: vote(*given) or tallies.append(given[-1].copy())
    )
    for state in states * 2:
        search(state.observation(), state.mask())
    first, again = np.split(np.array(tallies), 2)
    assert np.array_equal(first, again) and np.any(first)
