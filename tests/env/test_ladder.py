"""The ladder: whole games with smaller decks."""

import hashlib
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ones, pick
from plain_model import RUNGS, Model

import p13env
from p13env import TEST_DEALS, VALIDATION_DEALS, Deal, InputError, State, States
from p13env.game.deal import as_decks, held_out_split_among
from p13env.game.optimum import shipped_chances
from p13env.notation.decks import parse_decks
from p13env.notation.positions import format_position
from p13env.notation.prompts import position_text, rules_text
from p13env.plain.tasks import find_task, find_tasks
from p13env.solver import fair
from p13env.solver.fair import FairPlay

each_rung = pytest.mark.parametrize("rung", RUNGS)
POSITION = """\
pyramid:
    8
   6 6
  8 7 8
 7 5 6 5
. . . . .
pile: 7
hand: 5
removed: 4 9 4 9 4 9 4 9
"""


@each_rung
def test_it_passes_the_checker_with_the_spaces_of_the_suite(rung):
    env = gym.make(f"Pyramid13-{rung.title()}-v0")
    check_env(env.unwrapped)
    assert env.observation_space == gym.make("Pyramid13-v0").observation_space
    assert env.spec.id not in p13env.TASKS and env.unwrapped.rules.task == env.spec.id
    assert gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))


@pytest.mark.parametrize(
    ("rung", "deal_7", "digest"),
    [
        ("deck24", "7 5 9 6 7 9 4 5 6 5 4 6 4 9 6 9 7 7 8 8 8 5 8 4", "7dae37b404a30f8b"),
        (
            "deck32",
            "7 5 9 6 7 9 4 5 6 3 5 10 4 3 6 4 9 10 6 10 9 7 3 10 7 8 8 8 5 3 8 4",
            "17db6e6aa516cbb6",
        ),
        (
            "deck40",
            "7 5 9 6 7 9 J 4 5 2 6 J 3 5 10 4 3 6 4 9 10 6 J 10 9 7 3 10 7 8 2 8 2 8 5 3 8 2 J 4",
            "205ad9bcbb3e21f5",
        ),
    ],
)
def test_the_numbered_deals_never_change(rung, deal_7, digest):
    assert str(State(7, task=rung).deal) == deal_7
    numbers = [*range(100), *TEST_DEALS[:100], *VALIDATION_DEALS[:100], 2**70]
    deals = "\n".join(str(State(number, task=rung).deal) for number in numbers)
    assert hashlib.sha256(deals.encode()).hexdigest()[:16] == digest


@each_rung
def test_games_and_rewards_go_as_in_the_plain_model(rung):
    env, rng, wins = gym.make(find_task(rung).id), np.random.default_rng(0), 0
    for number in [*range(30), TEST_DEALS[0]]:
        model = Model.of_rung(rung, Deal.from_seed(number).ranks)
        observation, info = env.reset(seed=number)
        assert len(model.stock) == {"deck24": 7, "deck32": 8, "deck40": 9}[rung]
        line = list(p13env.solve(number, task=rung).actions)
        while not model.over:
            assert (ones(observation), ones(info["action_mask"])) == (model.ones(0), model.legal())
            action = line.pop(0) if line else pick(info["action_mask"], rng)
            score = model.score
            model.step(action)
            observation, reward, terminated, _, info = env.step(action)
            assert reward == pytest.approx((score - model.score) / 196 + len(model.winners))
            assert terminated == model.over
        wins += info["is_success"]
    assert 0 < wins < 31


@each_rung
@pytest.mark.parametrize("deals", [None, [3, 4]])
def test_a_batch_plays_as_single_games_do(rung, deals):
    task, rng, seeds = find_task(rung).id, np.random.default_rng(0), [0, 1, TEST_DEALS[0]]
    ours, theirs = gym.make_vec(task, 3, deals=deals), gym.make_vec(task, 3, "sync", deals=deals)
    (seen, info), (expected, _) = ours.reset(seed=seeds), theirs.reset(seed=seeds)
    met = set()
    for step in range(100):
        assert ones(seen) == ones(expected)
        met.update(ours.call("deal"))
        actions = pick(info["action_mask"], rng)
        seen, *_, info = ours.step(actions)
        expected = theirs.step(actions)[0]
        if step == 10:
            ours = pickle.loads(pickle.dumps(ours))
    if deals:
        assert met == {State(number, task=rung).deal for number in deals}
    else:
        assert len(met) > 9


@each_rung
def test_a_deal_is_its_own_cards_or_those_of_a_larger_deck(rung):
    state = State(7, task=rung)
    deal = pickle.loads(pickle.dumps(state)).deal
    assert len(deal.ranks) == int(rung[4:]) and deal._repr_png_()
    larger = [Deal.from_seed(7), State(7, task="deck40").deal]
    for same in [pickle.loads(pickle.dumps(deal)), str(deal), deal.ranks, *larger]:
        assert State(same, task=rung).key() == state.key()

    words = str(deal).split()
    in_fours = "\n".join(" ".join(words[first : first + 4]) for first in range(0, len(words), 4))
    decks = parse_decks(f"{deal}\n7: {deal}\n{in_fours}\n{larger[0]}")
    assert [len(deck) for deck in decks] == [len(words)] * 3 + [52]
    with pytest.raises(InputError, match=f"not {len(words)}: one .* is missing"):
        Deal.parse(" ".join(words[1:]))
    with pytest.raises(InputError, match=f"not 52.*on the task {rung}"):
        State(deal, task="hand2")


def test_52_cards_that_begin_with_a_rungs_are_one_deal():
    text = "\n".join(f"{rank} " * 4 for rank in [*"456789", "10", *"32JAQK"])
    assert len(Deal.parse(text).ranks) == 52


def test_held_out_deals_are_known_by_the_rungs_own_cards():
    decks = as_decks([State(VALIDATION_DEALS[5], task="deck24").deal], "deck24")
    assert held_out_split_among(decks, "deck24") == "validation"
    assert held_out_split_among(decks) is None


def test_a_typed_position_needs_only_the_rungs_rows_and_ranks():
    state = State.parse(POSITION, task="deck24")
    assert state.stock == (5, 6, 7, 8)
    in_full = format_position(p13env.decode(state.observation()))
    on_one_line = "pyramid: " + " ".join(POSITION.split()[1:16]) + POSITION.partition(". .\n")[2]
    for text in (in_full, on_one_line.replace("pile", "\npile")):
        assert State.parse(text, task="deck24").key() == state.key()
    with pytest.raises(InputError, match="deck24 has the ranks 4 to 9"):
        State.parse(POSITION.replace("hand: 5", "hand: K"), task="deck24")


def test_games_of_another_deck_are_refused():
    other, rng = State(7, task="deck40"), np.random.default_rng(0)
    for observation in (other.observation(), other.observation()[None]):
        assert len(States.sample(observation, 2, rng, task="deck40")) == 2
        with pytest.raises(InputError, match="deck32 has the ranks 3 to 10 and 6 rows"):
            States.sample(observation, 2, rng, task="deck32")
    for task in ("Pyramid13-Hand2-v0", "Pyramid13-Deck32-v0"):
        with pytest.raises(InputError, match="a deck of 40 cards"):
            gym.make(task).unwrapped.set_state(other)
    with pytest.raises(InputError, match="hand_size"):
        gym.make("Pyramid13-Deck40-v0", hand_size=3)


def test_the_ladder_is_named_as_one_and_may_stand_beside_the_suite():
    assert [task.name for task in find_tasks("ladder,hand2")] == ["hand2", *RUNGS]
    assert len(find_tasks("all")) == 6 and len(find_tasks(["all", "Ladder"])) == 9
    with pytest.raises(InputError, match="one task"):
        State(7, task="ladder")
    with pytest.raises(InputError, match="only task"):
        find_tasks("ladder,tiny")


def test_the_prompt_states_the_deck():
    state = State(7, task="deck24")
    rules = rules_text(state.rules)
    assert "24 cards, four each of 4 5 6 7 8 9" in rules and "5 rows" in rules and "K" not in rules
    assert "J counts 11" in rules_text(State(7, task="deck40").rules)
    table = position_text(state.observation(), state.mask(), state.rules)
    assert "row 5" in table and "row 6" not in table


@pytest.mark.parametrize("rung", ["deck24", "deck32"])
def test_the_shipped_chances_are_complete_and_a_sample_is_solved_again(rung):
    for deals in (TEST_DEALS, VALIDATION_DEALS[:2000]):
        chances = shipped_chances(deals, rung)
        assert ((chances >= 0) & (chances <= 1)).all()
        uncertain = np.flatnonzero((chances > 0) & (chances < 1))
        for index in [0, -1, uncertain[0], uncertain[-1]]:
            assert FairPlay().best_chance(State(deals[index], task=rung)) == chances[index]
    others = [7, VALIDATION_DEALS[2000], Deal.from_seed(TEST_DEALS[0])]
    assert np.isnan(shipped_chances(others, rung)).all()


def test_a_rung_is_in_reach_whatever_its_search_takes(monkeypatch):
    monkeypatch.setattr(fair, "DEFAULT_BUDGET", 10)
    observation = State(0, task="deck24").observation()
    assert np.nanmax(p13env.fair_values(observation, task="deck24")) == 163 / 210
    for options in ({"hand_size": 1}, {"task": "deck24", "budget": 10}):
        with pytest.raises(InputError, match="limit of 10 positions"):
            p13env.fair_values(observation, **options)


def test_only_the_rungs_rows_are_drawn():
    for rung, (_, _, rows, _) in RUNGS.items():
        pyramid = str(State(7, task=rung)).partition("\n\n")[0]
        assert len(pyramid.splitlines()) == rows and "·" not in pyramid
