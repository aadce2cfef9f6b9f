"""Places agree with the paired figures, and tables say what sets agents apart."""

from dataclasses import replace

import numpy as np
import pytest

from p13agents.cli.summary import print_summary
from p13agents.core.about import About, TrainingRecord
from p13agents.core.game_records import GAME_RECORD
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.records import Entrant, Match, TaskGames
from p13agents.evaluation.statistics import protocol
from p13agents.evaluation.statistics.kinds import statistics_of
from p13agents.evaluation.statistics.settings import differing_settings
from p13agents.evaluation.statistics.standings import standings
from p13env import TEST_DEALS, Rules

DEALS = Deals("test", TEST_DEALS[:100])
TRAINED = About(None, training=TrainingRecord(steps=1000))


def match_of(lineup, winners):
    records = np.zeros(len(DEALS), GAME_RECORD)
    records["winners"] = winners
    return Match(tuple(lineup), records)


def places_of(statistics):
    return {label: place.place for label, place in standings(statistics).items()}


def tournament(**games_by_pair):
    """`ab=(30, 50)` means that a alone wins 30 games against b, and both win 50."""
    matches = []
    for pair, (n_alone, n_shared) in games_by_pair.items():
        for seat, labels in enumerate([pair, pair[::-1]]):
            winners = np.repeat([1 << seat, 3, 0], [n_alone, n_shared, 100 - n_alone - n_shared])
            matches.append(match_of((Entrant(label, 0, About(None)) for label in labels), winners))
    return statistics_of([TaskGames(Rules(players=2), DEALS, tuple(matches))], 1)


def test_who_beats_all_is_first_even_with_fewer_wins():
    statistics = tournament(ab=(20, 0), ac=(20, 0), bc=(0, 90))
    assert statistics.performance("a").value < statistics.performance("b").value
    assert places_of(statistics) == {"a": "1", "b": "2=", "c": "2="}


def test_no_agent_shares_a_place_with_one_that_it_beats():
    assert places_of(tournament(ab=(0, 90), ac=(0, 50), bc=(20, 0)))["c"] == "3"


def test_a_circle_of_wins_shares_a_place():
    circle = tournament(ab=(20, 0), bc=(30, 0), ca=(40, 0), ad=(20, 0), bd=(0, 0), cd=(0, 0))
    assert places_of(circle) == {"a": "1=", "b": "1=", "c": "1=", "d": "4"}


def test_teams_are_compared_deal_by_deal():
    """The deals decide most games, and b adds wins to each team that it is in."""
    a, b = (Entrant(label, 0, About(None)) for label in "ab")
    n_wins_by_lineup = {(a, a): 40, (a, b): 50, (b, a): 50, (b, b): 60}
    matches = [match_of(lineup, 3 * (np.arange(100) < n)) for lineup, n in n_wins_by_lineup.items()]
    games = TaskGames(Rules(players=2, cooperative=True), DEALS, tuple(matches))
    statistics = statistics_of([games], 1)
    assert statistics.performance("b").low < statistics.performance("a").high
    assert places_of(statistics) == {"b": "1", "a": "2"}
    lead = statistics.team_lead(("b", "b"), ("a", "b"))
    assert lead.value == pytest.approx(0.1) and lead.low > 0


def solo(**agents):
    """Each label has its number of wins, and what is known of each of its runs."""
    matches = []
    for label, (n_wins, abouts) in agents.items():
        for run, about in enumerate(abouts):
            matches.append(match_of([Entrant(label, run, about)], np.arange(100) < n_wins))
    return statistics_of([TaskGames(Rules(), DEALS, tuple(matches))], 1)


def test_the_winner_has_a_place_though_it_is_alone_in_its_group():
    scripted = [About(None, kind="scripted")]
    statistics = solo(a=(90, [About(None, kind="search")]), b=(60, scripted), c=(10, scripted))
    places = [row[0] for row in statistics.headline().rows if len(row) > 1]
    assert places == ["1 of 1", "1 of 2", "2 of 2"]
    assert places_of(solo(a=(90, scripted))) == {"a": ""}


def test_own_heads_stand_with_the_reference_network_and_both_are_marked(monkeypatch, capsys):
    monkeypatch.setattr(protocol, "_TEST", DEALS)
    reference = replace(TRAINED, reference_network=1)
    statistics = solo(
        ref=(50, [reference] * 3),
        heads=(80, [replace(TRAINED, reference_encoder=1)] * 3),
        other=(60, [TRAINED] * 3),
        lone=(50, [reference]),
    )
    groups = {label: place.group for label, place in standings(statistics).items()}
    assert groups["heads"] == groups["ref"] == "Short track, reference network v1"
    assert groups["other"] == "Short track, other inputs"
    table = statistics.headline().as_markdown()
    assert [name for name in ("heads†", "ref‡", "lone‡", "other ") if name not in table] == [], (
        table
    )
    heads = statistics.json_summary({})["agents"]["heads"]
    assert heads["reference_encoder"] == 1 and "reference_network" not in heads
    print_summary(statistics)
    assert "lone, ref: Every run is the reference network" in capsys.readouterr().out


def test_the_settings_in_which_agents_differ():
    def runs(seeds, **settings):
        return [replace(TRAINED, settings={"seed": n, "gamma": 0.9, **settings}) for n in seeds]

    statistics = solo(
        slow=(50, runs([1, 2], rate=0.1, clip=0.2)),
        fast=(60, runs([3], rate=0.5)),
        faster=(60, runs([4], rate=0.7)),
        unknown=(10, [About(None)]),
    )
    differing = differing_settings(statistics.settings_of(statistics.ranking))
    assert differing == {"rate": {"slow": 0.1, "fast": 0.5, "faster": 0.7}}
    agents = statistics.json_summary({})["agents"]
    assert agents["slow"]["settings"] == {"gamma": 0.9, "rate": 0.1, "clip": 0.2}
    assert "settings" not in agents["unknown"]
