"""A result claims no more than was shown, and gives nothing private away."""

import json
import pickle
import re
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import DATA, TINY, interrupt
from sb3_contrib import MaskablePPO

import p13agents
from p13agents.core.agent import agent_rng
from p13agents.evaluation.deals import Deals, choose_deals
from p13agents.evaluation.running import matches as running
from p13agents.evaluation.statistics import protocol
from p13env import TEST_DEALS, Deal, InputError
from p13env.wrappers import TopOnly

pytestmark = pytest.mark.usefixtures("no_charts")
KEY = "sk-" + "0123456789"


def evaluate(agents, games=4, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 0} | options)


@pytest.fixture
def standing(monkeypatch):
    monkeypatch.setattr(protocol, "_TEST", Deals("test", TEST_DEALS[:4]))

    def of(runs, trained=None, **options):
        trained = trained and {"it": trained}
        figures = evaluate({"it": runs}, trained=trained, **options).summary["agents"]["it"]
        return figures["track"] or "; ".join(figures["outside_tracks"])

    return of


def test_a_track_takes_three_finished_runs_of_their_own(standing):
    def keep(point):
        shutil.copytree("0", f"at-{point.steps}")

    short = TINY | {"steps": 512, "validate_every": 256, "policy": "mlp"}
    runs = [
        p13agents.train(short | {"seed": n}, str(n), None if n else keep).path for n in range(3)
    ]
    assert standing(runs) == "short"
    assert (
        standing([*runs[1:], "at-256"])
        == "its training did not finish: it was stopped early, or diverged"
    )
    retrained = p13agents.train(short | {"seed": 1, "gamma": 0.5}).path
    assert standing([*runs[:2], retrained]) == "it has fewer than three seeds"
    assert standing(runs, {"steps": 1, "teacher": True}) == "it had a teacher"


def test_one_object_is_one_seed(standing):
    def one(observation, mask):
        return mask.argmax()

    assert standing([one] * 3, 1000) == "it has fewer than three seeds"
    assert (
        standing([p13agents.load(one) for _ in range(3)], 1000) == "it has fewer than three seeds"
    )


def sb3(env, seed=None):
    settings = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "policy_kwargs": {"net_arch": []}}
    return MaskablePPO("MlpPolicy", env, seed=seed, **settings).learn(8)


@pytest.mark.parametrize("saved", [False, True])
def test_an_sb3_models_own_record_outweighs_the_declaration(standing, saved):
    def named(models):
        for number, model in enumerate(models):
            model.save(f"{number}.zip")
        return [f"{number}.zip" for number in range(3)] if saved else models

    models = [sb3(gym.make("Pyramid13-Hand3-v0"), seed) for seed in range(3)]
    assert standing(named(models), 1e6, task="hand3") == "short"
    assert "neither recorded nor declared" in standing(named(models), task="hand3")
    assert standing(named(models), 1e6, task="open3") == "it was trained on another task"
    models[0].num_timesteps = 3_000_000
    assert standing(named(models), 1e6, task="hand3") == "long"
    models[1].seed = models[0].seed
    assert standing(named(models), 1e6, task="hand3") == "it has fewer than three seeds"


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_files_sight_does_not_hang_on_its_last_observation(wrapped):
    env = TopOnly(gym.make("Pyramid13-Hand3-v0")) if wrapped else gym.make("Pyramid13-Memory-v0")
    model = sb3(env, 0)
    for seed in range(40):
        model._last_obs = env.reset(seed=seed)[0][None]
        model.save("model.zip")
        assert (
            p13agents.load("model.zip", task="hand2").about.trained_on.task == "Pyramid13-Memory-v0"
        )


def test_a_generator_does_not_show_its_games_place():
    for game in (0, 1, 9999):
        rng = agent_rng(0, game, 0)
        sequence = rng.bit_generator.seed_seq
        assert sequence.entropy > 2**200 and not sequence.spawn_key
        assert rng.spawn(1)[0].random() != agent_rng(0, game + 1, 0).spawn(1)[0].random()


def test_each_joined_agent_keeps_its_own_seed():
    for seed in (1, 2):
        assert evaluate({f"r{seed}": "random"}, seed=seed, out=str(seed)).summary["seed"] == seed
    summary = evaluate(["1", "2", "random"], out="all").summary
    assert [one["seed"] for one in summary["agents"].values()] == [1, 2, 0] and summary[
        "seed"
    ] is None
    assert "played with the seed 2" in Path("all/report.html").read_text("utf-8")
    with pytest.raises(InputError, match="seed is 1 in one and 5"):
        evaluate(["1", "r1=random"], seed=5)


def test_an_agent_that_fails_in_every_game_fails_the_command(p13):
    assert p13("evaluate", "greedy", "math:hypot", "--games", 2, "--workers", 0).code == 1
    assert p13agents.open_result("report").summary["agents"]["math:hypot"]["faults"] == 2


def test_with_undecided_deals_no_share_is_above_the_truth():
    options = {"deals": 0, "task": "open3,hand3", "losing_moves": 30}
    true = evaluate(["careful"], 30, **options).summary
    cut = evaluate(["careful"], 30, solver_budget=1, out="r", **options).summary
    pairs = [(true["suite"]["careful"], cut["suite"]["careful"], "score")]
    pairs += [
        (*(s["tasks"][task]["agents"]["careful"] for s in (true, cut)), "share_of_winnable")
        for task in true["tasks"]
    ]
    for exact, bounded, name in pairs:
        low, high = bounded[f"{name}_interval"]
        assert low <= bounded[name] <= exact[name] <= high
    lead = re.search(
        r'class="lead".*?</p>', Path("r/report_files/open3/report.html").read_text("utf-8"), re.S
    )[0]
    assert "at least" in lead and "100" not in lead
    assert "lower bound" in Path("r/report_files/suite.tex").read_text()


def test_fresh_deals_are_new_each_time_and_are_kept_like_any_other(monkeypatch):
    monkeypatch.setattr(running, "CHUNK", 3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("p13agents.evaluation.evaluate._write", interrupt)
        evaluate(["greedy"], 6, deals="fresh", out="r")
    with monkeypatch.context() as patch:
        patch.setattr(
            "p13agents.evaluation.running.chunks.play", None
        )  # it goes on, and plays nothing
        first = evaluate(["greedy"], 6, deals="fresh", out="r")
    assert first.summary["ceiling"]["unknown"] == 0 and not Path("r/earlier-1").exists()
    assert (
        p13agents.open_result("r").games == first.games == evaluate(["r", "tips"], None).games[:6]
    )
    second = evaluate(["greedy"], 6, deals="fresh", out="r")
    assert len({row["deal"] for row in [*first.games, *second.games]}) == 12


def test_fresh_deals_are_evenly_shuffled():
    from scipy.stats import chisquare

    deals = choose_deals("fresh", 2600, secret="seeded").items
    counts = [
        [deal.ranks[place] for deal in deals].count(rank)
        for place in (0, 28, 51)
        for rank in range(1, 14)
    ]
    assert chisquare(counts).pvalue > 0.01 and all(Deal(deal.ranks) == deal for deal in deals[:9])


def shared_text(folder):
    files = [
        path for path in Path(folder).rglob("*") if path.is_file() and "private" not in path.name
    ]
    return "".join(path.read_text("utf-8", "replace") for path in files)


def test_an_errors_text_goes_to_the_terminal_and_a_private_log_alone(capsys):
    def raises(observation, mask):
        raise PermissionError("sk-0123456789 is no key")

    agents = {
        "raises": raises,
        "returns": lambda *seen: KEY,
        "model": p13agents.from_text(lambda p: {KEY}),
    }
    result = evaluate(agents, out="r")
    assert KEY not in shared_text("r") and KEY.encode() not in pickle.dumps(result)
    assert "raised PermissionError" in shared_text("r") and "in raises" in shared_text("r")
    log = Path("r/errors.private.log")
    assert log.read_text().startswith("PRIVATE") and log.stat().st_mode & 0o077 == 0
    assert KEY in log.read_text() and KEY in capsys.readouterr().err


def test_what_an_old_result_leaked_is_not_passed_on():
    old = DATA / "0.1.0/suite"
    assert "too few moves" in json.dumps(p13agents.open_result(old).summary)
    evaluate([old], out="r")
    assert "too few moves" not in shared_text("r") and "raised ValueError" in shared_text("r")


@pytest.mark.parametrize("folder", ["/scratch/ada/", "D:\\ada\\", ""])
def test_an_errors_place_has_no_folder(folder):
    module = {"__name__": "mine"}
    exec(compile("def agent(*seen):\n    1 / 0", f"{folder}mine.py", "exec"), module)
    fault = evaluate({"it": module["agent"]}).summary["agents"]["it"]["first_faults"][0]
    assert fault["traceback"] == 'File "mine.py", line 2, in agent'


def test_the_terminal_names_the_users_line_and_not_a_librarys(capsys):
    def fails_in_numpy(observation, mask):
        return np.stack([])

    evaluate({"it": fails_in_numpy})
    assert "in fails_in_numpy" in capsys.readouterr().err


def test_the_home_folder_is_not_named(p13, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    run = shutil.copytree(DATA / "format1/run", tmp_path / "runs/seed-1")
    Path("at_home.py").write_text("def agent(observation, mask):\n    return 1 / 0")
    p13(
        "evaluate",
        run,
        f"all={run.parent}",
        "at_home:agent",
        "--games",
        2,
        "--workers",
        0,
        "--out",
        tmp_path / "a",
    )
    evaluate([tmp_path / "a", run.parent], 2, out="b")
    for text in map(shared_text, "ab"):
        assert str(tmp_path) not in text and "~/runs/seed-1" in text and "at_home.py" in text
    assert list(p13agents.open_result("b").summary["agents"])[-1] == "~/runs"


def test_a_gif_replaces_no_file(p13):
    Path("game.gif").write_text("mine")
    assert "earlier-1" in p13("gif", "greedy", "--deal", 1).err
    assert (
        Path("earlier-1/game.gif").read_text() == "mine" and Path("game.gif").stat().st_size > 999
    )
