"""What users rely on. Add to this file; nothing in it may be changed or taken out."""

import csv
import importlib
import inspect
import json
import pickle
import shutil

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import DATA, ones
from sb3_contrib import MaskablePPO

import p13agents
import p13env
from p13env import Deal

FORMAT_1 = DATA / "format1"
PUBLIC = {
    "p13env": "Deal InputError Move Pyramid13Env Pyramid13VectorEnv Rules State TASKS TEST_DEALS "
    "States Tracker VALIDATION_DEALS __version__ decode legal_moves sample_state solve "
    "winning_actions wrappers Puzzle puzzles fair_values tabular PlayerView Solution",
    "p13env.wrappers": "AsText GradeMoves MaskInObservation TopOnly",
    "p13env.tabular": "Model Numbered model",
    "p13env.jax": "Env Params State make",
    "p13agents.nn_jax": "apply encode init",
    "p13env.trl": "Game game_dataset puzzle_dataset puzzle_reward",
    "p13env.multiplayer": "TableEnv env",
    "p13agents": "evaluate export from_sb3 from_text load open_result seat_env train "
    "Agent Result TrainedRun Validation",
    "p13agents.heuristics": "Careful Random Tips greedy",
    "p13agents.nn": "ActorCritic Encoder QNetwork RecurrentActorCritic RecurrentEncoder "
    "RecurrentQNetwork ValueNetwork",
    "p13agents.ppo": "RankPolicy RecurrentMaskablePPO RecurrentRankPolicy make_vec_env",
    "p13agents.search": "Search",
}
GOLDEN_DEALS = {
    0: "Q 6 A K 3 6 4 J 5 K 7 J 9 9 J 2 9 J 7 Q Q 2 2 4 K 4 10 5 "
    "5 A 8 9 A 7 3 6 7 3 Q 8 5 8 3 10 8 K 2 6 10 4 A 10",
    1_000_000_000: "Q 10 10 4 9 2 Q 9 9 A Q J K 8 A 6 J 10 K 3 8 9 7 K 6 K 3 8 "
    "2 5 5 4 5 A 2 5 7 7 10 6 3 2 J 3 4 J 7 8 4 Q A 6",
}
SECOND_DEAL_OF_SEED_1 = (
    "3 4 9 7 8 2 5 A 6 K 7 J 3 J 10 9 J K 6 8 5 4 7 5 2 Q J 8 "
    "2 4 Q 9 K 10 A A K 3 Q 9 8 3 6 6 2 10 4 A 5 10 7 Q"
)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted(PUBLIC[name].split())
    for value in (getattr(module, public) for public in module.__all__):
        assert not inspect.isclass(value) or value.__module__ == name  # what a pickle stores


def test_numbered_deals():
    assert {number: str(Deal.from_seed(number)) for number in GOLDEN_DEALS} == GOLDEN_DEALS
    assert tuple(range(first, first + 10_000) for first in (1_000_000_000, 2_000_000_000)) == (
        p13env.TEST_DEALS,
        p13env.VALIDATION_DEALS,
    )


def test_stored_games_open_and_go_on():
    stored = pickle.loads((FORMAT_1 / "games.pickle").read_bytes())
    expected = p13env.State(1, hand_size=4)
    expected.step(expected.mask().argmax())
    assert stored["deal"] == Deal.from_seed(1)
    assert str(stored["state"]) == str(stored["env"].get_state()) == str(expected)
    stored["env"].reset()
    assert str(stored["env"].deal) == SECOND_DEAL_OF_SEED_1

    fresh = gym.make_vec("Pyramid13-v0", 2)
    fresh.step(fresh.reset(seed=1)[1]["action_mask"].argmax(1))
    actions = fresh.action_masks().argmax(1)
    assert ones(stored["vector"].step(actions)[0]) == ones(fresh.step(actions)[0])
    assert p13env.decode(stored["table"].last()[0]["observation"]).pile == (12, 1)


def test_pickled_agents_and_answers_open():
    stored = pickle.loads((FORMAT_1 / "objects.pickle").read_bytes())
    state = p13env.State(1)
    assert stored["view"] == p13env.decode(state.observation())
    assert stored["solution"].verdict == "winnable" and stored["run"].win_rate == 0.5
    for agent, action in stored["agents"]:
        assert agent.act(state.observation()[None], state.mask()[None]).tolist() == [action]


def test_stored_weights_play_the_stored_result(monkeypatch):
    monkeypatch.chdir(FORMAT_1)
    result = p13agents.evaluate(["greedy", "run", "mlp.safetensors"], 6, 0, workers=0)
    rows = list(csv.DictReader((FORMAT_1 / "result/games.csv").read_text("utf-8").splitlines()))
    for old, new in zip(rows, result.games, strict=True):
        assert old == {column: str(new[column]) for column in old} | {"format": "1"}
    summary = json.loads((FORMAT_1 / "result/summary.json").read_text("utf-8"))
    assert summary.keys() <= result.summary.keys()
    for label, figures in summary["agents"].items():
        assert figures.keys() <= result.summary["agents"][label].keys()


def test_version_1_of_the_reference_network_computes_what_it_did():
    agent = p13agents.load(DATA / "0.2.0/reference", task="memory")
    game, state = p13env.State(3, task="open3"), None  # a sight that fills every input
    for _ in range(12):
        logits, value, state = agent.network.policy(torch.tensor(game.observation())[None], state)
        game.step(game.mask().argmax())
    wanted = [3.6678, -3.8124, 13.0348, 3.6268, 11.7775, -4.7693, -1.4934, -2.2150, 0.3237]
    assert [*logits[0, ::8].tolist(), value.item()] == pytest.approx(wanted, abs=1e-3)
    assert agent.about.reference_network == 1 and len(agent.curve) == 10


def test_a_stored_run_resumes_and_its_model_opens():
    shutil.copytree(FORMAT_1 / "run", "run")
    model = MaskablePPO.load("run/model.zip", env=gym.make("Pyramid13-v0"))
    assert p13agents.from_sb3(model).weights_digest() == p13agents.load("run").weights_digest()
    steps = []
    p13agents.train(None, "run", lambda point: steps.append(point.steps), resume=True)
    assert steps == [1024]


RELEASED = DATA / "0.1.0"


@pytest.mark.parametrize("name", ["suite", "joined", "transcripts", "tournament"])
def test_a_released_result_opens_whole_and_gives_its_figures_again(name):
    folder = RELEASED / name
    result, summary = (
        p13agents.open_result(folder),
        json.loads((folder / "summary.json").read_text("utf-8")),
    )
    rows = list(csv.DictReader((folder / "games.csv").read_text("utf-8").splitlines()))
    assert result.summary == summary
    assert [{column: str(cell) for column, cell in row.items()} for row in result.games] == rows
    lines = [
        json.loads(line)
        for path in folder.glob("*.jsonl")
        for line in path.read_text("utf-8").splitlines()
    ]
    assert result.transcripts == lines and bool(lines) == (name == "transcripts")
    assert_same_figures(summary, p13agents.evaluate([folder], workers=0).summary)


def assert_same_figures(old, new):
    """But for prose, times, the record of its making, and a share that is no longer given."""
    left = {
        "choices",
        "format",
        "made",
        "package_version",
        "seed",
        "seconds_per_move",
        "apart",
        "declared",
        "outside_tracks",
        "first_faults",
    }
    if isinstance(old, dict):
        for key in old.keys() - left:
            assert_same_figures(old[key], new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_same_figures(*pair)
    else:
        assert new == pytest.approx(old)


def test_released_pickles_of_results_and_agents_open():
    stored = pickle.loads((RELEASED / "objects.pickle").read_bytes())
    assert stored["view"] == p13env.decode(p13env.State(1, task="open3").observation())
    for result, rows in zip(stored["results"], stored["rows"], strict=True):
        assert list(result.games) == rows and result.summary["package_version"] == "0.1.0"
    for agent, task, line in stored["agents"]:
        state, policy = p13env.State(1, task=task), agent.new_game(np.random.default_rng(0))
        for action in line:
            assert policy(state.observation(), state.mask()) == action
            state.step(action)


def test_a_released_recurrent_run_resumes_and_its_model_opens():
    shutil.copytree(RELEASED / "recurrent", "run")
    model = p13agents.ppo.RecurrentMaskablePPO.load("run/model.zip")
    assert p13agents.from_sb3(model).weights_digest() == p13agents.load("run").weights_digest()
    steps = []
    p13agents.train(None, "run", lambda point: steps.append(point.steps), resume=True)
    assert steps == [1024]


def test_a_released_data_set_opens(monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", shutil.copytree(RELEASED / "datasets", "sets"))
    dataset = minari.load_dataset("greedy-v0")
    env, episode = dataset.recover_environment(), dataset[1]
    seen = [env.reset(seed=1)[0], *(env.step(action)[0] for action in episode.actions)]
    assert np.array_equal(seen, episode.observations) and "winning_actions" in episode.infos
