"""The lines that the docs give for reading an export."""

import re

import minari
import numpy as np
import pytest
from helpers import ROOT

import p13agents

pytestmark = pytest.mark.ecosystem
ID = "pyramid13/careful-v0"


def run_the_docs_lines(library, monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    monkeypatch.setenv("HOME", str(tmp_path))
    p13agents.export("careful", ID, 5, workers=0)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/offline.md").read_text("utf-8"), re.S)
    exec(next(block for block in blocks if library in block), names := {})
    episodes = list(minari.load_dataset(ID))
    seen = np.concatenate([episode.observations[:-1] for episode in episodes])
    return names["buffer"], seen, np.concatenate([episode.actions for episode in episodes])


def test_torchrl_loads_it(monkeypatch, tmp_path):
    buffer, seen, actions = run_the_docs_lines("torchrl", monkeypatch, tmp_path)
    assert np.array_equal(buffer[:]["observation"], seen)
    assert np.array_equal(buffer[:]["action"], actions)
    from torchrl.data.datasets import MinariExperienceReplay

    opened = MinariExperienceReplay(ID, 32, download=False, load_from_local_minari=True)
    assert opened[:]["observation"].shape == seen.shape


def test_d3rlpy_has_each_action_beside_its_observation(monkeypatch, tmp_path):
    buffer, seen, actions = run_the_docs_lines("d3rlpy", monkeypatch, tmp_path)
    assert np.array_equal(np.concatenate([one.observations for one in buffer.episodes]), seen)
    assert np.array_equal(np.concatenate([one.actions[:, 0] for one in buffer.episodes]), actions)
