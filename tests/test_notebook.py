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


def test_the_lesson_learns_without_torch():
    text = (ROOT / "examples/lesson.ipynb").read_text("utf-8")
    for whole, brief in (("SEEDS = 6", "SEEDS = 1"), ("100_000, 22", "30_000, 5")):
        assert whole in text
        text = text.replace(whole, brief)
    notebook = nbformat.reads(text, 4)
    checks = """
        import sys
        assert "torch" not in sys.modules
        assert abs(sweeps[-1]) < 1e-12 < sweeps[0]
        assert all(runs[0, -1, 0] < sweeps[0] / 4 for runs in curves.values())
    """
    notebook.cells.append(nbformat.v4.new_code_cell(checks))
    cells = NotebookClient(notebook, timeout=250).execute().cells
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 2  # the position and the curves
