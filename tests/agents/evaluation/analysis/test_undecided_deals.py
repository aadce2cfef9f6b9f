"""What a result claims when the solver's budget leaves deals undecided."""

import re
from pathlib import Path

import pytest

import p13agents

pytestmark = pytest.mark.usefixtures("no_charts")


def evaluate(agents, games=4, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 0} | options)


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
    assert "lower bound" in Path("r/report_files/suite.tex").read_text("utf-8")
