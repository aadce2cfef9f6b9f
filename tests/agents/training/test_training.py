"""Training one run: it learns, repeats, and resumes to the same end."""

import contextlib
import json
import random
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import DATA, P13, STOPS, TINY, flags, limit_file_size, posix_only, wait_until
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import set_random_seed
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import p13agents
from p13agents.runs.settings import settings_from_toml
from p13agents.support.weights import digest, read_tensors
from p13agents.training.config import Config, as_toml, checked_settings, make_config
from p13agents.training.games import ResumableGames, make_env
from p13agents.training.model import describe_network, make_model
from p13agents.training.stored import settings_in_file
from p13env import InputError

LONGER = TINY | {"steps": 8192}


def record(run):
    return json.loads(Path(run, "run.json").read_text("utf-8"))


def outcome(run):
    """All of a run but its clock."""
    curve = [point | {"seconds": 0, "cpu_seconds": 0} for point in record(run)["curve"]]
    events = EventAccumulator(str(Path(run, "tensorboard"))).Reload()
    logged = [(event.step, event.value) for event in events.Scalars("train/learning_rate")]
    return digest(read_tensors(Path(run, "checkpoint.safetensors"))[0]), curve, logged


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return outcome(p13agents.train(LONGER, tmp_path_factory.mktemp("unbroken")).path)


def test_training_learns():
    settings = {"steps": 200_000, "width": 32, "rounds": 2, "n_envs": 128, "validation_games": 300}
    run = p13agents.train(settings)
    assert record(run.path)["curve"][0]["win_rate"] < 0.1 and run.win_rate > 0.3
    assert run.path == Path("runs/run-1")


def test_the_seed_decides_the_run(tiny_run):
    assert outcome(p13agents.train(TINY).path) == outcome(tiny_run)
    assert outcome(p13agents.train(TINY | {"seed": 1}).path)[0] != outcome(tiny_run)[0]


def test_the_best_checkpoint_is_what_the_folder_plays(tiny_run):
    figures = p13agents.evaluate({"run": tiny_run}, 20, "validation", workers=0, ceiling=False)
    best = record(tiny_run)["best"]
    assert best["wins"] == max(point["wins"] for point in record(tiny_run)["curve"])
    assert figures.summary["agents"]["run"]["mean_score"] == best["mean_score"]


@pytest.mark.parametrize("policy", ["rank", "mlp"])
def test_stock_maskable_ppo_opens_the_model_and_trains_on(policy):
    run = p13agents.train(TINY | {"policy": policy}).path
    model = MaskablePPO.load(run / "model.zip", env=gym.make("Pyramid13-v0", illegal="raise"))
    before = p13agents.from_sb3(model).weights_digest()
    assert before == p13agents.load(run).weights_digest()
    assert p13agents.from_sb3(model.learn(1)).weights_digest() != before


@pytest.mark.parametrize(
    "changes",
    [
        {"teacher": 1.0},
        {"teacher": 1.0, "lookahead": 1.0, "reward": "win"},
        {"overlap": False},
        {"learn_from": 1.0},
        {"value_lambda": 0.0},
        {"pair_inputs": False},
        {"mask": False},
        {"optimizer": "adam"},
        {"precision": "float32", "messages": False},
        {"players": 3, "opponents": ["random", "greedy"]},
        {"players": 2, "cooperative": True},
    ],
)
def test_other_recipes_change_the_result(tiny_run, changes):
    assert outcome(p13agents.train(TINY | changes).path)[0] != outcome(tiny_run)[0]


@pytest.mark.parametrize(
    ("changes", "is_native", "is_low"),
    [
        ({}, True, False),
        ({"precision": "bfloat16"}, False, True),
        ({"width": 64}, True, True),
        ({"width": 64}, False, False),
        ({"width": 64, "precision": "float32"}, True, False),
        ({"width": 20}, True, True),  # too odd to be compiled
        ({"rounds": 0}, True, True),
    ],
)
def test_bfloat16_is_used_where_it_is_asked_for_or_faster(monkeypatch, changes, is_native, is_low):
    features = {"avx512bf16": is_native}
    monkeypatch.setattr("p13agents.support.precision.get_host_cpu_features", lambda: features)
    config = make_config({"device": "cpu", "n_envs": 16} | changes)
    model = make_model(config, describe_network(config), make_env(config, []))
    assert model.policy.network.low_precision is is_low


def test_starting_from_shipped_weights_and_playing_an_earlier_run():
    quick = {name: TINY[name] for name in TINY.keys() - {"width", "rounds"}} | {"steps": 256}
    solo = p13agents.train(quick | {"init": "ppo"})
    assert record(solo.path)["curve"][0]["win_rate"] > 0.4
    table = p13agents.train(quick | {"init": solo.path, "players": 2, "opponents": ["duel"]})
    assert p13agents.load(table.path, players=2).sees_table
    with pytest.raises(InputError, match="leave width out"):
        p13agents.train(TINY | {"init": "ppo"})


@pytest.mark.parametrize("policy", ["rank", "mlp"])
def test_a_diverged_run_stops_and_keeps_its_best(refused, policy):
    assert "diverged" in refused(
        "train", "--out", "run", "--learning-rate", 1e9, "--policy", policy, *flags(TINY)
    )
    assert record("run")["status"] == "diverged" and p13agents.load("run")


def test_a_callback_can_stop_a_run_that_then_resumes(unbroken):
    seen = []
    p13agents.train(LONGER, "run", lambda point: seen.append(point.steps) or point.steps < 1024)
    assert seen == [512, 1024] and record("run")["status"] == "stopped"
    p13agents.train(None, "run", resume=True)
    assert outcome("run") == unbroken


@posix_only
@pytest.mark.parametrize("stop", STOPS)
def test_a_killed_run_resumes_to_the_same_end(p13, refused, unbroken, stop):
    process = subprocess.Popen(
        [*P13, "train", "--out", "run", *flags(LONGER)], stderr=subprocess.PIPE
    )
    wait_until(lambda: len(list(Path("run").glob("tensorboard/events*"))) >= 2)
    process.send_signal(signal.SIGSTOP)
    assert "another process is writing" in refused("train", "--out", "run", "--resume")
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    assert b"Traceback" not in process.communicate()[1] and record("run")["status"] == "running"
    assert p13("train", "--out", "run", "--resume").code == 0
    assert outcome("run") == unbroken


def test_a_full_disk_loses_nothing(p13, unbroken):
    p13agents.train(LONGER, "run", lambda point: False)
    room = Path("run/checkpoint.safetensors").stat().st_size + 1500  # for a few more points
    done = subprocess.run(
        [*P13, "train", "--out", "run", "--resume"], capture_output=True, text=True,
        preexec_fn=limit_file_size(room),
    )  # fmt: skip
    assert done.returncode == 1 and "--resume" in done.stderr and "Traceback" not in done.stderr
    assert not list(Path("run").glob(".*partial"))
    assert p13("train", "--out", "run", "--resume").code == 0
    assert outcome("run") == unbroken


def test_runs_are_guarded(p13, refused):
    Path("settings.toml").write_text(
        "\ufeffseed = 3\r\nlearning-rate = 1e-3\r\nsteps = 1e9", "utf-8"
    )
    command = ["train", "--out", "run", "--config", "settings.toml", *flags(TINY)]
    assert p13(*command).code == 0
    assert parse_settings(Path("run/config.toml").read_text("utf-8"))["seed"] == 3
    assert "--overwrite" in refused(*command)
    assert "seed is 4 but was 3" in refused(*command, "--resume", "--seed", 4)
    assert p13(*command, "--overwrite").code == 0
    Path("run/checkpoint.safetensors").write_bytes(b"junk")
    assert "damaged" in refused(*command, "--resume")
    assert "nothing to resume" in refused("train", "--out", "other", "--resume")
    assert "hand_size" in refused("train", "--out", "other", "--hand-size", 0)
    assert "device" in refused("train", "--out", "other", "--device", "abacus")
    assert not Path("other").exists()


def test_resuming_imports_nothing_that_only_the_folder_names(refused, p13):
    Path("rival.py").write_text("open('ran', 'w')\ndef agent(o, mask): return mask.argmax()")
    p13agents.train(TINY | {"players": 2, "opponents": ["rival:agent"]}, "run", lambda point: False)
    del sys.modules["rival"]
    Path("ran").unlink()
    assert "repeat --opponents rival:agent" in refused("train", "--out", "run", "--resume")
    assert not Path("ran").exists()
    assert p13("train", "--out", "run", "--resume", "--opponents", "rival:agent").code == 0
    Path("run/run.json").write_text('{"format": 2}')
    assert "upgrade" in refused("train", "--out", "run", "--resume")


def test_seeds_on_workers_equal_single_runs(p13, tiny_run):
    assert p13("train", "--out", "group", "--seeds", 0, 1, "--workers", 1, *flags(TINY)).code == 0
    assert outcome("group/seed-0") == outcome(tiny_run) != outcome("group/seed-1")


def test_a_run_on_workers_is_running_until_it_is_stopped():
    seen = []

    def goes_on(point):
        seen.append(record(f"group/seed-{point.seed}")["status"])
        return point.steps < 1024

    p13agents.train(LONGER, "group", goes_on, seeds=[0, 1], workers=1)
    assert seen == ["running"] * 4
    assert [record(f"group/seed-{seed}")["status"] for seed in (0, 1)] == ["stopped"] * 2


def parse_settings(text):
    return checked_settings(settings_from_toml(text))


def test_settings_round_trip_and_slips_are_named():
    config = Config(opponents=('a "b"', "C:\\牌"), learning_rate=1e-7)
    assert make_config(parse_settings(as_toml(config))) == config
    for text, cause in [
        ("stpes = 5", "did you mean 'steps'"),
        ("gamma = 2", "gamma"),
        ("a b", "not TOML"),
        ("format = 2", "upgrade"),
        ("mask = 1", "mask"),
        ("vf_coef = nan", "vf_coef"),
    ]:
        with pytest.raises(InputError, match=cause):
            parse_settings(text)


@settings(max_examples=400)
@given(
    st.sampled_from([*Config().as_settings(), "task"]) | st.text(max_size=5),
    st.one_of(st.integers(), st.floats(), st.text(max_size=6), st.lists(st.integers(), max_size=2),
              st.sampled_from(["true", '"mlp"', "{a=1}", "1979-05-27", "[[1]]", '["a"]'])),
)  # fmt: skip
def test_no_settings_file_gives_anything_but_settings_or_a_message(name, value):
    with contextlib.suppress(InputError):
        config = make_config(parse_settings(f"{name} = {value}"))
        assert np.isfinite(config.learning_rate) and config.rollout >= 2


def test_a_settings_file_may_be_pasted_and_its_strings_stay_as_they_are():
    assert parse_settings("```toml\r\u3000steps\xa0=\xa0100\r```") == {"steps": 100}
    assert parse_settings('init = "a\xa0```"') == {"init": "a\xa0```"}


def test_only_a_stored_runs_file_gets_older_defaults():
    for name in ("settings.toml", "config.toml"):
        Path(name).write_text("format = 1\n")
        assert make_config(settings_in_file(name)) == Config()
    assert settings_in_file(DATA / "format1/run/config.toml")["learn_from"] == 1


def test_the_seed_decides_the_run_whoever_else_draws_from_numpy(tiny_run, monkeypatch):
    step = ResumableGames.step_wait
    monkeypatch.setattr(
        ResumableGames, "step_wait", lambda games: (np.random.random(), step(games))[1]
    )
    run = p13agents.train(TINY, callback=lambda point: np.random.random() < 2)
    assert outcome(run.path) == outcome(tiny_run)


def test_the_callers_random_numbers_go_on_as_if_nothing_had_trained():
    def draws():
        return random.random(), np.random.random(), torch.rand(1).item()

    set_random_seed(5)
    expected, drawn = [draws() for _ in range(3)], []
    set_random_seed(5)
    p13agents.train(TINY, callback=lambda point: drawn.append(draws()))
    assert [*drawn, draws()] == expected
