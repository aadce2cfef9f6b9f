"""What keeps a run's folder safe, and its runs one experiment."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import DATA, TINY, flags

import p13agents
from p13agents.runs.checkpoint import read_checkpoint
from p13agents.runs.layout import BEST_WEIGHTS
from p13agents.support.weights import digest, read_tensors, read_weights

SHORT = TINY | {"steps": 256, "validate_every": 128, "n_envs": 8, "validation_games": 4}


def record(run):
    return json.loads(Path(run, "run.json").read_text("utf-8"))


def weights(run):
    return digest(read_tensors(Path(run, "checkpoint.safetensors"))[0])


def contents(folder):
    files = (path for path in Path(folder).iterdir() if path.is_file() and path.name != ".lock")
    return {path.name: path.read_bytes() for path in files}


def interrupt(point):
    raise KeyboardInterrupt


def test_an_overwritten_run_stays_until_the_new_one_has_ended(tiny_run):
    shutil.copytree(tiny_run, "run")
    settings = SHORT | {"init": "run"}
    with pytest.raises(KeyboardInterrupt):
        p13agents.train(settings, "run", interrupt, overwrite=True)
    assert contents("run") == contents(tiny_run)
    unbroken = p13agents.train(settings)
    p13agents.train(None, "run", resume=True)
    assert weights("run") == weights(unbroken.path) and not Path("run/.replacement").exists()
    assert contents("run/tensorboard").keys() == contents(unbroken.path / "tensorboard").keys()


@pytest.mark.parametrize("names", [["run.json"], ["run.json", "config.toml"], ["tensorboard"]])
@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
def test_a_users_own_files_are_never_written_over(refused, names, overwrite):
    Path("mine/seed-2").mkdir(parents=True)
    for name in names:
        Path("mine/seed-2", name).write_text("{}")
    assert names[0] in refused("train", "--out", "mine", "--seeds", 1, 2, *overwrite)
    assert contents("mine/seed-2") == dict.fromkeys(names, b"{}")
    assert not Path("mine/seed-1").exists()


@pytest.mark.parametrize("released", [False, True])
def test_a_resume_names_what_has_changed_in_the_folder(refused, tiny_run, released):
    shutil.copytree(DATA / "format1/run" if released else tiny_run, "run")
    config, resume = Path("run/config.toml"), ["train", "--out", "run", "--resume"]
    text = config.read_text("utf-8")
    for edited, named in [
        ("", "steps is"),
        (text[: text.index("\nwidth")], "width is"),
        (text.replace("vf_coef = 20", "vf_coef = 5"), "vf_coef is 5.0 but was 20.0"),
    ]:
        config.write_text(edited)
        assert named in refused(*resume)
    config.write_text(text)
    shutil.copy((tiny_run if released else DATA / "format1/run") / "checkpoint.safetensors", "run")
    assert "comes from another run" in refused(*resume)


LAYOUTS = {
    "": [], "seed-1": ["--seeds", 1], "hand2": ["--task", "hand2,hand3"],
    "hand2/seed-1": ["--task", "hand2,hand3", "--seeds", 1],
}  # fmt: skip


@pytest.mark.parametrize("place", LAYOUTS)
def test_a_trial_and_a_later_group_never_share_a_folder(refused, tiny_run, place):
    shutil.copytree(tiny_run, Path("mine", place))
    before = sorted(Path().rglob("*"))
    for other in LAYOUTS.keys() - {place}:
        for overwrite in ([], ["--overwrite"]):
            line = refused("train", "--out", "mine", *LAYOUTS[other], *flags(TINY), *overwrite)
            assert f"{Path('mine', place)} holds a run" in line
    assert sorted(Path().rglob("*")) == before


def test_a_folders_seeds_share_their_settings(p13, refused, tiny_run):
    for seed in (0, 1):
        shutil.copytree(tiny_run, f"mine/seed-{seed}")
    train = ["train", "--out", "mine", "--workers", 0, *flags(TINY)]
    for seeds in (["--seeds", 1, "--overwrite"], ["--seeds", 2]):
        line = refused(*train, *seeds, "--gamma", 0.5)
        assert "seed-0" in line and "gamma is 0.5 but was 0.99" in line
    assert "hand_size is 3 but was 5" in refused(*train, "--seeds", 2, "--task", "hand3")
    assert p13(*train, "--seeds", 2, "--device", "cpu").code == 0
    assert p13(*train, "--seeds", 0, 1, 2, "--steps", 1, "--overwrite").code == 0


@pytest.mark.parametrize("seeds", [None, [0, 1]])
def test_no_file_ever_tells_of_weights_that_are_not_there(monkeypatch, tiny_run, seeds):
    """Looked at after every write, as a kill would leave it. One run replaces an older one."""
    folders = [Path("run/seed-0"), Path("run/seed-1")] if seeds else [Path("run")]
    shutil.copytree(tiny_run, folders[0])
    told = {folder: {} for folder in folders}

    def look():
        for folder in folders:
            for name in ("run.json", "best.json"):
                path = folder / name
                if path.exists() and (best := json.loads(path.read_text("utf-8"))["best"]):
                    stored = read_checkpoint(folder)
                    assert best in [point.as_stored() for point in stored.curve]
                    if best == stored.best.as_stored():
                        assert digest(read_tensors(folder / BEST_WEIGHTS)[0]) == digest(
                            stored.best_policy
                        )
                    assert name == "best.json" or (folder / "model.zip").exists()
                    told[folder][name] = best

    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda path, new: (replace(path, new), look()))
    p13agents.train(SHORT, "run", seeds=seeds, workers=1, overwrite=True)
    assert all(found["run.json"] == found["best.json"] for found in told.values())


def test_a_run_resumes_however_long_its_files_have_grown(p13, monkeypatch):
    monkeypatch.setattr("p13agents.support.weights._MAX_NOTES_IN_HEADER", 1000)
    p13agents.train(SHORT | {"deals": list(range(0, 10_000, 2))}, "run", lambda point: False)
    assert b'"p13env":"{}"' in Path("run/checkpoint.safetensors").read_bytes()
    for name in ("run.json", "best.json", "config.toml"):
        with Path("run", name).open("a") as file:
            file.write(" " * 2**24)
    assert len(read_weights(Path("run", BEST_WEIGHTS)).description["curve"]) == 2
    assert p13("train", "--out", "run", "--resume").code == 0
    assert record("run")["status"] == "finished"
