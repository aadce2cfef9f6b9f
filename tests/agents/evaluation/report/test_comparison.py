"""Comparing a sweep with a baseline: the settings, their charts, and a suite's two figures."""

from dataclasses import replace
from pathlib import Path

import pytest

import p13agents
from p13agents.cli import main
from p13agents.evaluation.report.pages import pages_of
from p13agents.evaluation.statistics.tables import difference_cell
from p13env import VALIDATION_DEALS, InputError, State, solve

SCRIPTED = ("random", "greedy", "tips", "careful")


@pytest.fixture(scope="module")
def suite():
    return p13agents.evaluate(list(SCRIPTED), 30, task="classic,hand3", workers=0, losing_moves=0)


def trained(result, curves=None, method="idea", **settings_by_label):
    """The result's first task, with agents that have these settings and scripted agents' games."""
    task = result.tasks[0]
    matches = list(task.matches)
    for index, (label, settings) in enumerate(settings_by_label.items()):
        for seed in (1, 2):
            match = task.matches[(index + seed) % len(SCRIPTED)]
            about = replace(
                match.entrant.about,
                source=f"runs/{label}",
                source_sha256=label.partition("-")[0] if method is None else method,
                settings=settings | {"seed": seed},
            )
            entrant = match.entrant._replace(label=label, run=seed - 1, about=about)
            matches.append(replace(match, lineup=(entrant,)))
    task = replace(task, matches=tuple(matches), curves=curves or {})
    return replace(result, tasks=(task,), asked=1)


def grid(result):
    points = {
        f"p{rate}{head}": {"rate": rate, "head": head, "gamma": 0.9}
        for rate in (1e-4, 1e-3, 1e-2)
        for head in (False, True)
    }
    return trained(result, **points)


def test_a_grid_has_a_table_and_a_chart_of_each_swept_setting(suite):
    result = grid(suite)
    page = pages_of(result, baseline="careful").main
    table = page.contents()["tables"]["settings"]
    assert table.head == ["Agent", "rate", "head", "Win rate"] and len(table.rows) == 6
    assert {row[0].text: row[1:3] for row in table.rows}["p0.001True"] == ["0.001", "True"]

    chart = page.charts()["sweep_rate"]
    assert [entry.name for entry in chart.legend] == ["head=False", "head=True", "careful"]
    (panel,) = chart.panels
    assert [tick.label for tick in panel.x_ticks] == ["0.0001", "0.001", "0.01"]
    assert panel.x_ticks[1].position == pytest.approx(0.5) and "log scale" in chart.x_label

    bottom, top = (float(panel.y_ticks[end].label[:-1]) / 100 for end in (0, -1))
    line = next(line for line in panel.lines if line.legend_index == 1)
    shown = [top - y * (top - bottom) for _, y in (line.mean[2], *line.intervals[2])]
    assert shown == pytest.approx(result.statistics.performance("p0.01True"), abs=1e-3)

    bars = page.charts()["sweep_head"]
    assert [(row.heading, row.name) for row in bars.rows[:3]] == [
        ("rate=0.0001", "head=False"),
        ("", "head=True"),
        ("rate=0.001", "head=False"),
    ]
    assert bars.panels[0].bars[1].parts == [result.statistics.performance("p0.0001True").value]


@pytest.mark.parametrize(
    ("values", "is_logarithmic"),
    [
        ((0, 0.01, 0.1, 1), True),
        ((64, 128, 256), True),
        ((1, 2, 3, 4, 5), False),
        ((0, 1), False),
        ((-1, 0, 1), False),
    ],
)
def test_a_setting_is_on_the_scale_that_spreads_it_evenly(suite, values, is_logarithmic):
    result = trained(suite, **{f"p{value}": {"weight": value} for value in values})
    chart = pages_of(result).main.charts()["sweep_weight"]
    xs = [x for x, _ in chart.panels[0].lines[0].mean]
    assert ("log" in chart.x_label) == is_logarithmic
    assert xs[1] - xs[0] == pytest.approx(xs[-1] - xs[-2], abs=1e-3)


def test_only_one_method_and_one_changed_setting_make_a_series(suite):
    unrelated = trained(suite, a={"rate": 1, "clip": 1}, b={"rate": 2, "clip": 2})
    page = pages_of(unrelated).main
    assert "settings" in page.contents()["tables"]
    assert not any(name.startswith("sweep") for name in page.charts())

    points = {
        f"{method}-steps-{steps}": {"../steps": steps, "validate_every": steps // 10}
        for method in ("ppo", "idea")
        for steps in (1000, 2000)
    }
    chart = pages_of(trained(suite, method=None, **points)).main.charts()["sweep____steps"]
    assert {entry.name for entry in chart.legend} == {"ppo-steps", "idea-steps"}


def test_every_agent_is_compared_with_the_baseline(suite):
    pages = pages_of(suite, baseline="greedy")
    for page in (pages.main, pages.by_task["hand3"]):
        table = page.contents()["tables"]["differences"]
        assert {row[0].text: row[1] for row in table.rows} == {
            label: difference_cell(page.statistics.lead(label, "greedy"))
            for label in ("random", "tips", "careful")
        }


@pytest.mark.usefixtures("no_charts")
def test_the_command_takes_a_baseline():
    flags = "--games 5 --workers 0 --no-ceiling --baseline random"
    assert main(["evaluate", "greedy", "random", *flags.split()]) == 0
    assert "each agent less those of random" in Path(
        "report/report_files/differences.tex"
    ).read_text("utf-8")


def test_a_wrong_baseline_is_refused_before_any_game():
    def never_plays(observation, mask):
        raise AssertionError

    with pytest.raises(InputError, match="not 'gredy': they are greedy, mine"):
        p13agents.evaluate({"mine": never_plays, "greedy": "greedy"}, 2, baseline="gredy")
    agents = {"mine": never_plays, "half": {"hand3": "greedy"}}
    with pytest.raises(InputError, match="'half' does not play every task"):
        p13agents.evaluate(agents, 2, task="classic,hand3", baseline="half")


def test_a_suites_charts_show_its_profiles_and_chances_of_improvement(suite):
    statistics = suite.statistics
    charts = pages_of(suite).main.charts()
    profiles = charts["profiles"]
    assert len({entry.style.colour for entry in profiles.legend}) == len(SCRIPTED)
    for line in profiles.panels[0].lines:
        profile = suite.summary["suite"][profiles.legend[line.legend_index].name]["profile"]
        assert [1 - y for _, y in line.mean] == pytest.approx(profile["shares"])

    def chances(chart):
        bars = zip(chart.rows, chart.panels[0].bars, strict=True)
        return {row.name: bar.parts[0] for row, bar in bars}

    assert statistics.ranking[0] not in chances(charts["improvement"])
    assert chances(charts["improvement"])["random"] == 1
    over_careful = chances(pages_of(suite, baseline="careful").main.charts()["improvement"])
    assert over_careful["random"] == 0 and "careful" not in over_careful


def test_a_curve_is_divided_by_the_ceiling_of_its_own_validation_deals(suite):
    n_winnable = sum(solve(State(deal)).verdict == "winnable" for deal in VALIDATION_DEALS[:5])
    assert n_winnable < 5
    curves = {"mine": [[[0, 0], [100, n_winnable / 5]]]}
    result = trained(suite, curves, mine={"validation_games": 5})
    (panel,) = pages_of(result).main.charts()["curves_of_winnable"].panels
    assert panel.y_ticks[-1].label == "100%" and panel.lines[0].mean[-1] == [1, 0]

    unsolved = p13agents.evaluate(
        ["greedy"], 1, workers=0, ceiling=False, hand_size=4, curves=curves
    )
    assert {"curves", "curves_of_winnable"} & pages_of(unsolved).main.charts().keys() == {"curves"}
