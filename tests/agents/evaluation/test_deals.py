"""Fresh deals."""

from pathlib import Path

import pytest
from helpers import interrupt

import p13agents
from p13agents.evaluation.deals import choose_deals
from p13agents.evaluation.running import match_player
from p13env import Deal

pytestmark = pytest.mark.usefixtures("no_charts")


def evaluate(agents, games=4, **options):
    return p13agents.evaluate(agents, games, **{"workers": 0, "losing_moves": 0} | options)


def test_fresh_deals_are_new_each_time_and_are_kept_like_any_other(monkeypatch):
    monkeypatch.setattr(match_player, "GAMES_PER_CHUNK", 3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("p13agents.evaluation.evaluate.write_files", interrupt)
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
