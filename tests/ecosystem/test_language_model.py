"""The example downloads a model of 270 MB from Hugging Face."""

import json
import re
from pathlib import Path

import pytest
from helpers import ROOT, python

pytestmark = pytest.mark.ecosystem


def test_a_small_model_plays_and_its_calls_are_kept(monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")  # so that the model is downloaded only once
    out = python(ROOT / "examples/language_model.py", "--games", 1, "--out", "report")
    calls = list(map(json.loads, Path("report/transcripts.jsonl").read_text("utf-8").splitlines()))
    assert re.search(r"model: won [01] of 1", out) and f"{len(calls)} replies" in out
    assert any(call["accepted"] for call in calls)
    assert all("Stock, next draw first" in call["prompt"] for call in calls if call["move"] == 1)
