import re

import pytest
from helpers import ROOT


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{p.name}" for p in sorted(ROOT.glob("docs/*.md")))]
)
def test_links_in_the_docs_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https:)([^)"]+)', (ROOT / page).read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readmes_python_runs():
    assert run_python_of("README.md")["result"].summary["agents"]["greedy"]["wins"] > 0


def test_the_manuals_python_runs():
    assert run_python_of("docs/environment.md")["whole"].sum() > 28
    assert len(run_python_of("docs/search.md")["alive"]) > 1024
    assert run_python_of("docs/fair-play.md")["regret"] > 0
    assert 0 < run_python_of("docs/ladder.md")["best_chance"] < 1


def test_a_users_own_loop_gives_a_row_on_the_reference_network(no_charts):
    shorter = {"1_000_000": "500", ', "scoreboard": "scoreboard"': "", 'out="report"': "games=4"}
    mine = run_python_of("docs/own-algorithm.md", shorter)["result"].statistics.standing("mine")
    assert mine.reference_network == 1
    assert mine.outside_tracks == ["it played other deals than the 10,000 test deals"]


def run_python_of(page, changes=()):
    """TorchRL's lines are left to the ecosystem tests."""
    text = (ROOT / page).read_text("utf-8")
    for old in changes:
        text = text.replace(old, changes[old])
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    names = {}
    exec("\n".join(block for block in blocks if "torchrl" not in block), names)
    return names
