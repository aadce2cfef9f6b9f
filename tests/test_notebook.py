from pathlib import Path

import nbformat
from helpers import ROOT
from nbclient import NotebookClient


def test_the_tutorial_goes_from_a_game_to_a_suites_report():
    text = (ROOT / "examples/tutorial.ipynb").read_text("utf-8")
    smaller = {
        "100_000": "256",
        "games=200": "games=4",
        ": 100}": ": 4}",
    }
    for long, short in smaller.items():
        assert long in text
        text = text.replace(long, short)
    notebook = NotebookClient(nbformat.reads(text, 4), timeout=250).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert sum("image/png" in data for data in shown) == 2  # the states
    *_, suite = (data["text/html"] for data in shown if "text/html" in data)
    assert all(word in suite for word in ("Suite score", "search", "hasty", "mine"))
    assert len(list(Path("runs/tutorial").glob("*/best.json"))) == 6
    assert Path("report/report.html").exists()
