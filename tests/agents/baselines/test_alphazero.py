import numpy as np
import pytest
import torch
from helpers import DATA

import p13agents
from p13agents import nn
from p13agents.baselines import alphazero
from p13env import InputError, State, States, fair_values, tabular

STORED_RUN = DATA / "0.3.0" / "alphazero"


def search_from(games, simulations, network=None, **settings):
    torch.manual_seed(0)
    settings = alphazero.Settings(task=games.rules.task, **settings)
    search = alphazero.Search(network or nn.ActorCritic(), settings, games.rules)
    numbers = np.arange(len(games))
    return search, search.choose(numbers, games.observations("int8"), games.masks(), simulations, 0)


def test_a_long_search_with_an_untrained_network_finds_the_exact_chances():
    observations = tabular.model("tiny").observations
    exact = np.nan_to_num([fair_values(one, task="tiny") for one in observations])
    best = exact.max(axis=1)
    (risky,) = ((best > 0.1) & (best < 0.9)).nonzero()
    latest = risky[np.argsort(observations[risky].sum(axis=1), kind="stable")[:6]]
    games = States.sample(observations[latest], 1, np.random.default_rng(0), task="tiny")

    optimist = nn.ActorCritic()  # which tries every line until it sees that line lose
    torch.nn.init.zeros_(optimist.value.weight)
    torch.nn.init.ones_(optimist.value.bias)
    _, choice = search_from(games, 150, optimist, gamma=1.0)
    assert choice.values == pytest.approx(best[latest], abs=0.02)
    assert exact[latest, choice.actions] == pytest.approx(best[latest])


@pytest.mark.parametrize("task", ["hand2", "open2"])
def test_the_search_does_not_depend_on_the_stock_that_it_makes_up(task, monkeypatch):
    games = States(State(deal, task=task) for deal in range(8))
    search, first = search_from(games, 12)
    assert search.nodes["is_chance"][: len(search.positions)].any() == (task == "hand2")

    def other_games(observations, rules):
        return States.sample(observations, 1, np.random.default_rng(1), **rules.as_dict())

    monkeypatch.setattr(alphazero, "games_of", other_games)
    _, second = search_from(games, 12)
    assert np.array_equal(first.policies, second.policies)
    assert first.policies.sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_the_agent_looks_at_no_more_positions_than_it_states():
    network = nn.ActorCritic()
    seen = []
    network.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    games = States([State(0, task="hand2")])
    agent = alphazero.make_agent(network, alphazero.Settings(play_positions=5), games.rules)
    policy = agent.new_games(1, np.random.default_rng(0))
    counts = []
    while not games.over.all():
        seen.clear()
        games.step(policy(games.observations(), games.masks()))
        counts.append(sum(seen))
    assert max(counts) == p13agents.load(agent, task="hand2").about.positions_per_move == 5


def test_a_run_records_every_imagined_step(monkeypatch):
    expanded = []
    expand = alphazero.Search.expand

    def counting(search, games, *others):
        if torch.is_grad_enabled():  # and so not in a validation
            expanded.append(len(games))
        expand(search, games, *others)

    monkeypatch.setattr(alphazero.Search, "expand", counting)
    settings = {"steps": 256, "n_envs": 16, "validation_games": 1, "play_positions": 2}
    alphazero.train(alphazero.Settings(out="mine", validate_every=256, **settings))
    agent = p13agents.load("mine/open2/seed-1")
    assert 256 < agent.about.training.imagined_steps == sum(expanded) <= 3 * 256
    assert agent.curve[-1][0] == 256 + sum(expanded)
    assert (agent.about.reference_encoder, agent.about.kind) == (1, "search")


@pytest.mark.parametrize("rules", [{"task": "memory"}, {"players": 2}])
def test_a_game_that_cannot_be_searched_is_refused_before_it_is_played(rules):
    with pytest.raises(InputError, match="too little to look ahead"):
        p13agents.load(STORED_RUN, **rules)


def test_the_tracker_lets_it_search_on_memory():
    agents = {
        "hand3": p13agents.load(STORED_RUN, task="hand3"),
        "memory": p13agents.load(STORED_RUN, task="memory", tracker=True),
    }
    actions = {}
    for task, agent in agents.items():
        result = p13agents.evaluate([agent], task=task, games=2, ceiling=False, workers=0)
        actions[task] = [game["actions"] for game in result.games]
    assert actions["memory"] == actions["hand3"]


def test_the_defaults_fit_the_long_track_and_32_positions():
    settings = alphazero.Settings()
    assert settings.steps * (1 + settings.simulations) <= 10_000_000
    assert settings.play_positions <= 32
