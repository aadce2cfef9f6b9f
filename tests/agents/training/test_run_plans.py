"""Runs over tasks, seeds, starting weights and chosen deals, and those that are refused."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import DATA, TINY, flags, pick
from sb3_contrib import MaskablePPO

import p13agents
from p13agents.loading.built_in import PRETRAINED
from p13agents.ppo import RankPolicy, RecurrentMaskablePPO
from p13agents.runs.checkpoint import read_checkpoint
from p13agents.runs.deals import chosen_decks
from p13agents.runs.flags import parse_flags
from p13agents.support.weights import digest, read_tensors, read_weights
from p13agents.training.config import make_config, read_settings
from p13agents.training.games import make_env
from p13agents.training.plan import plan_runs
from p13agents.training.ppo_plans import PPOPlanner
from p13agents.training.stored import stored_settings
from p13env import TASKS, TEST_DEALS, VALIDATION_DEALS, Deal, InputError, Rules

SHORT = TINY | {"steps": 256, "validate_every": 128, "n_envs": 8, "validation_games": 4}


def record(run):
    return json.loads(Path(run, "run.json").read_text("utf-8"))


def weights(run):
    return digest(read_tensors(Path(run, "checkpoint.safetensors"))[0])


def test_the_suite_trains_and_each_model_opens_onto_its_task():
    seen = []
    runs = p13agents.train(SHORT | {"task": "all", "steps": 128}, "suite", seen.append, workers=0)
    assert list(runs) == [point.task for point in seen] == list(TASKS)
    assert runs["Pyramid13-Open2-v0"].path == Path("suite/open2")
    for task, run in runs.items():
        described = read_weights(run.path / "best.safetensors").description
        assert Rules(**described["rules"]).task == task and described["curve"][-1]["steps"] == 128
        algorithm = RecurrentMaskablePPO if "Memory" in task else MaskablePPO
        model = algorithm.load(run.path / "model.zip", env=gym.make(task))
        observation, info = gym.make(task).reset(seed=0)
        action = model.predict(observation, action_masks=info["action_mask"])[0]
        assert info["action_mask"][action]
        assert model.policy.network.sight == described["rules"]["sight"]


def test_tasks_and_seeds_on_a_worker_stop_resume_and_grow(p13):
    settings, seen = SHORT | {"task": ["memory", "hand2"]}, []
    stop = lambda point: seen.append((point.task, point.seed, point.steps)) or False  # noqa: E731
    runs = p13agents.train(settings, "group", stop, seeds=[1], workers=1)
    assert seen == [(task, 1, 128) for task in runs] and len(seen) == 2
    assert runs["Pyramid13-Memory-v0"][0].path == Path("group/memory/seed-1")
    assert p13("train", "--out", "group", "--resume", "--task", "hand2").code == 0
    statuses = [record(f"group/{task}/seed-1")["status"] for task in ("hand2", "memory")]
    assert statuses == ["finished", "stopped"]
    again = ["--task", "hand2,memory", "--seeds", 1, 2, "--workers", 0]
    assert "group --task hand2,memory" in p13("train", "--out", "group", "--resume", *again).out
    for seed in (1, 2):
        alone = p13agents.train(SHORT | {"task": "memory", "seed": seed})
        assert weights(f"group/memory/seed-{seed}") == weights(alone.path)


def test_memory_joins_an_experiment_whose_settings_it_cannot_all_use(p13):
    small = flags(SHORT | {"steps": 128})
    train = ["train", "--out", "group", "--workers", 0, "--resume"]
    assert p13(*train, "--task", "hand2,hand3", "--learn-from", 0.5, *small).code == 0
    assert p13(*train, "--task", "hand2,hand3,memory").code == 0
    assert p13(*train, "--task", "hand2,hand3,memory", "--learn-from", 0.5, *small).code == 0
    shares = [stored_settings(Path("group", task))["learn_from"] for task in ("hand3", "memory")]
    assert shares == [0.5, 1] and stored_settings(Path("group/memory"))["width"] == 16


def test_the_flags_of_the_default_rows_leave_memory_at_its_defaults():
    planner = PPOPlanner()
    old = "--rounds 4 --no-pair-inputs --n-steps 16 --learn-from 0.5 --gamma 0.99 --gae-lambda 0.75"
    given = parse_flags(planner.types, f"{old} --value-lambda 0 --ent-coef 0.003".split())
    runs = plan_runs(planner, planner.checked_settings(given | {"task": "all"}))
    assert [run.plan.config.learn_from for run in runs] == [0.5] * 5 + [1]
    assert runs[-1].plan.config == make_config({"task": "memory"})


def test_sb3s_ppo_is_swept_too(p13):
    small = flags(SHORT | {"steps": 128, "policy": "mlp"})
    sweep = ["--sweep", "net-arch=8,4 4", "--sweep", "mask=false"]
    printed = p13("train", "--out", "grid", "--workers", 0, *sweep, *small).out
    assert "p13 evaluate greedy grid --deals validation" in printed
    stored = stored_settings(Path("grid/mask-False+net_arch-4x4"))
    assert (stored["net_arch"], stored["mask"]) == ((4, 4), False)
    assert set(p13agents.train(None, "grid", resume=True, workers=0)) == {
        "mask-False+net_arch-4x4",
        "mask-False+net_arch-8",
    }


def test_a_smaller_decks_own_cards_are_chosen_deals_unless_they_are_held_out():
    for name, number in (("mine.txt", 1), ("test.txt", TEST_DEALS[0])):
        ranks = [rank for rank in Deal.from_seed(number).ranks if 4 <= rank <= 9]
        Path(name).write_text(" ".join(map(str, ranks)))
    assert chosen_decks("mine.txt", "deck24").shape == (1, 52)
    with pytest.raises(InputError, match="holds test deals"):
        chosen_decks("test.txt", "deck24")


def test_no_file_of_a_run_names_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("deals.txt").write_text(str(Deal.from_seed(1)))
    settings = SHORT | {"deals": tmp_path / "deals.txt", "policy": "mlp"}
    p13agents.train(settings, "run", lambda point: False)
    p13agents.train(None, "run", resume=True)
    p13agents.train(settings, "run", resume=True)
    assert (
        json.loads(Path("run/best.json").read_text("utf-8"))["training"]["deals"] == "~/deals.txt"
    )
    files = [path for path in Path("run").rglob("*") if path.is_file()]
    assert not [path for path in files if str(tmp_path).encode() in path.read_bytes()]


def test_a_settings_file_is_read_as_unicode_alone(refused):
    Path("settings.toml").write_text('init = "runs/Renée’s"', "cp1252")
    assert "save the file in UTF-8" in refused("train", "--config", "settings.toml")
    Path("settings.toml").write_text('init = "runs/Renée’s"', "utf-16")
    assert read_settings("settings.toml") == {"init": "runs/Renée’s"}


def test_a_task_that_contradicts_an_option_is_refused(refused):
    assert "has hand_size 2" in refused("train", "--task", "open2", "--hand-size", 3)
    assert "memory (Pyramid13-Memory-v0)" in refused("train", "--task", "hand4")
    assert "teacher" in refused("train", "--task", "all", "--teacher", 1)
    assert "set teacher" in refused("train", "--lookahead", 1)
    assert not Path("runs").exists()


@pytest.mark.parametrize(("task", "sight"), [("open2", "open"), ("memory", "top")])
def test_starting_weights_take_on_the_sight_of_the_task(tiny_run, task, sight):
    run = p13agents.train(SHORT | {"task": task, "init": tiny_run, "steps": 128})
    assert p13agents.load(run.path, task=task).network.policy.network.sight == sight
    p13agents.train(SHORT | {"init": run.path, "steps": 128})


def test_a_rank_network_can_gain_a_memory(tiny_run):
    settings = {"task": "memory", "policy": "recurrent", "init": tiny_run, "learning_rate": 1e-9}
    run = p13agents.train(SHORT | settings | {"steps": 128})
    before, after = (read_checkpoint(folder).best_policy for folder in (tiny_run, run.path))
    assert after.keys() > before.keys()
    assert all(np.allclose(after[name], before[name], atol=1e-6) for name in before)


def test_the_mean_of_the_weights_is_kept_and_steers_nothing():
    settings = SHORT | {"steps": 1024, "validate_every": 1024}
    plain, averaged = (
        read_checkpoint(p13agents.train(settings | {"averaging": share}).path) for share in (0, 1)
    )
    assert digest(plain.policy) == digest(averaged.policy) == digest(plain.best_policy)
    assert digest(averaged.best_policy) == digest(averaged.mean_policy) != digest(plain.policy)


@pytest.mark.parametrize("changes", [{}, {"teacher": 1.0}, {"players": 2}])
def test_games_in_progress_come_back_as_they_were(changes):
    config, rng = make_config(SHORT | changes), np.random.default_rng(0)
    opponents = [p13agents.load("random")]
    first, second = make_env(config, opponents), make_env(config, opponents)
    first.reset()
    for _ in range(60):
        observations = first.step(pick(first.action_masks() + (rng.random(58) < 0.02), rng))[0]
    second.load(first.save())
    assert (second.reset() == observations).all() and first.save()["lengths"].max() > 5
    for _ in range(40):
        actions = pick(first.action_masks(), rng)
        assert (first.step(actions)[0] == second.step(actions)[0]).all()


def test_games_finish_though_every_rollout_is_followed_by_a_validation():
    run = p13agents.train(SHORT | {"steps": 512, "policy": "mlp"})
    assert (read_tensors(run.path / "checkpoint.safetensors")[0]["games/resets"] > 1).all()


def test_the_callback_gets_the_losses():
    seen = []
    run = p13agents.train(SHORT, callback=seen.append)
    assert seen[0].losses["value_loss"] > 0 > seen[0].losses["entropy_loss"]
    assert seen[0].losses != seen[1].losses == record(run.path)["curve"][-1]["losses"]


def test_chosen_deals_are_all_that_is_played_and_get_their_own_figure(p13, refused):
    config = make_config(SHORT | {"deals": [3, 5]})
    games = make_env(config, [], chosen_decks(config.deals))
    assert {state.deal for state in games.env_method("get_state")} == set(
        map(Deal.from_seed, [3, 5])
    )

    Path("deals.txt").write_text("\n".join(str(Deal.from_seed(number)) for number in range(30)))
    start = {"init": "ppo", "steps": 2, "n_envs": 1, "n_steps": 2, "validation_games": 30}
    assert "trained on" in p13("train", "--out", "run", "--deals", "deals.txt", *flags(start)).out
    scored = p13agents.evaluate("ppo", 30, 0, workers=0, ceiling=False).summary["agents"]["ppo"]
    first = record("run")["curve"][0]
    assert first["chosen_win_rate"] == scored["win_rate"] != first["win_rate"]
    Path("deals.txt").write_text(str(Deal.from_seed(1)))
    assert "other deals" in refused("train", "--out", "run", "--resume")


@pytest.mark.parametrize(
    ("deals", "cause"),
    [("500", "a range"), ("9-1", "no set"), ("0-1,000", "no set"), ("none.txt", "no file"),
     ("0-99999999999", "10,000,000"), ([TEST_DEALS[5]], "test deals"),
     (VALIDATION_DEALS, "validation deals"), ([], "give deals"), (7, "give deals")],
)  # fmt: skip
def test_deals_that_cannot_be_trained_on_are_named(deals, cause):
    with pytest.raises(InputError, match=cause):
        p13agents.train(SHORT | {"deals": deals})


def test_a_stored_run_keeps_the_released_value_of_each_setting_that_it_lacks():
    Path("config.toml").write_text("steps = 1024\nwidth = 8\nrounds = 1\nn_envs = 16\n")
    lacking = make_config(stored_settings(Path()))
    small = {"batch_size": 512, "validate_every": 100_000, "validation_games": 1000}
    assert lacking == make_config(stored_settings(DATA / "format1/run") | small)
    assert (lacking.learn_from, lacking.warmup) == (1, 0)


def test_a_shipped_networks_settings_leave_nothing_to_todays_defaults():
    files = list(PRETRAINED.glob("*.toml"))
    assert files
    for settings in map(read_settings, files):
        assert settings.keys() == make_config(settings).as_settings().keys()


@pytest.mark.parametrize("arguments", [{}, {"rounds": 1, "pair_inputs": True}])
def test_a_run_from_an_sb3_file_has_its_network_whatever_the_defaults_are(arguments):
    model = MaskablePPO(RankPolicy, gym.make("Pyramid13-v0"), policy_kwargs=dict(arguments))
    model.save("model.zip")
    settings = {"init": "model.zip", "steps": 1, "n_envs": 2, "validation_games": 1}
    stored = stored_settings(p13agents.train(settings).path)
    assert all(stored[name] == model.policy.settings[name] for name in ("rounds", "pair_inputs"))


def test_a_short_run_validates_often_enough_for_a_curve():
    settings = {name: value for name, value in SHORT.items() if name != "validate_every"}
    points = []
    p13agents.train(settings | {"steps": 1280, "policy": "mlp"}, "run", callback=points.append)
    assert [point.steps for point in points] == list(range(128, 1281, 128))
    assert make_config({"steps": 1e7}).validate_every == 250_000


def test_a_run_that_cannot_fit_is_refused_before_it_starts(refused, monkeypatch):
    monkeypatch.setattr("p13agents.support.memory._available_bytes", lambda: 8 * 2**30)
    assert "lower n_envs" in refused("train", "--n-envs", 65536, "--n-steps", 64)
    assert "GiB" in refused("train", "--width", 1024, "--batch-size", 65536, "--n-steps", 256)
    assert not Path("runs").exists()


@pytest.mark.parametrize(("precision", "gib"), [("auto", 1.1), ("bfloat16", 0.6)])
def test_the_memory_that_a_run_needs_follows_its_precision(refused, monkeypatch, precision, gib):
    monkeypatch.setattr("p13agents.support.memory._available_bytes", lambda: 0)
    flags = "--n-envs", 512, "--n-steps", 16, "--batch-size", 8192, "--rounds", 4, "--device", "cpu"
    assert f"about {gib} GiB" in refused("train", *flags, "--precision", precision)


@pytest.mark.parametrize(
    "name", ["clip_range", "learning_rate", "weight_decay", "ent_coef", "vf_coef", "teacher"]
)
def test_a_huge_number_gets_one_line(refused, name):
    line = refused("train", *flags(SHORT | {name: 1e308}))
    assert "at most" in line or "diverged" in line


def test_a_run_starts_from_a_model_that_declared_no_sight():
    size = {"width": 16, "rounds": 1}
    MaskablePPO(RankPolicy, gym.make("Pyramid13-v0"), policy_kwargs=size).save("model.zip")
    run = p13agents.train(SHORT | {"init": "model.zip", "steps": 128})
    assert p13agents.load(run.path).network.policy.network.sight == "standard"
