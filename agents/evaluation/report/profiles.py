"""The two charts that sum up all the runs of a suite, as Agarwal et al.'s rliable draws them.

`statistics/run_scores.py` defines the performance profile and the probability of improvement.
"""

from p13agents.evaluation.report.bars import BarChart, BarPanel, ReferenceLine, rows_of, share_bar
from p13agents.evaluation.report.findings import ranked_labels
from p13agents.evaluation.report.lines import (
    Line,
    LineChart,
    LinePanel,
    ShareAxis,
    Tick,
)
from p13agents.evaluation.report.roster import Roster
from p13agents.evaluation.statistics.kinds.suite import SuiteStatistics

_MOST_PROFILES = 8  # More bands than these hide each other.
_TICK_SCORES = (0, 0.25, 0.5, 0.75, 1)
_POINTS_BETWEEN_MARKERS = 20
_MARKER_SHIFT = 2  # in points of the line, from one agent to the next
_EVEN_CHANCE = ReferenceLine(0.5, "an even chance")


def profile_chart(statistics: SuiteStatistics, roster: Roster) -> dict[str, LineChart]:
    """Return the chart of performance profiles, or nothing if no agent has a suite score."""
    ranked = ranked_labels(statistics)
    if not ranked:
        return {}
    labels = roster.charted(ranked, _MOST_PROFILES)

    y_axis = ShareAxis(0, 1)
    legend = roster.legend(labels)
    lines = []
    for index, label in enumerate(labels):
        profile = statistics.across_tasks.suite[label].profile
        points = y_axis.points(profile.thresholds, profile.shares)
        # Profiles often coincide, so each has its markers at other scores.
        first_marker = _MARKER_SHIFT * (index + 1)
        markers = points[first_marker::_POINTS_BETWEEN_MARKERS]
        band = y_axis.band(profile.thresholds, profile.lows, profile.highs)
        lines.append(Line(index, points, markers, band))
    lines.reverse()  # The legend's first agent is drawn last, on top of the others.

    caption = (
        "Performance profiles: the share of an agent's runs, over all the tasks, that score above "
        "each threshold, in a band of its interval. Higher is better."
    )
    if len(labels) < len(ranked):
        caption += f" It shows {len(labels)} of the {len(ranked)} agents."
    x_ticks = [Tick(score, f"{score:.0%}") for score in _TICK_SCORES]
    panel = LinePanel("", lines, x_ticks, y_axis.ticks())
    x_label = "threshold, in winnable deals won"
    return {"profiles": LineChart(caption, x_label, "runs above the threshold", legend, [panel])}


def improvement_chart(statistics: SuiteStatistics, roster: Roster) -> dict[str, BarChart]:
    """Return the chart of probabilities of improvement, if two agents have a suite score.

    It has each agent over the baseline. With no baseline, it has the user's best agent, or else the
    leader, over each of the others.
    """
    ranked = roster.users_first(ranked_labels(statistics))
    if len(ranked) < 2:
        return {}
    has_baseline = roster.baseline in ranked
    reference = roster.baseline if roster.baseline and has_baseline else ranked[0]
    name = roster.short_names[reference]
    rows = rows_of(statistics, roster, among=set(ranked) - {reference})

    if has_baseline:
        chances = [statistics.probability_of_improvement(label, reference) for label in rows]
        comparison = f"a run of each agent scores above a run of {name}"
        axis_label = f"P(agent > {name}), in percent"
    else:
        chances = [statistics.probability_of_improvement(reference, label) for label in rows]
        comparison = f"a run of {name} scores above a run of each other agent"
        axis_label = f"P({name} > agent), in percent"
    caption = (
        f"The probability of improvement: the chance that {comparison}, on a task drawn at random, "
        "with intervals. A tie counts as a half."
    )
    panel = BarPanel([share_bar(chance) for chance in chances], line=_EVEN_CHANCE)
    return {"improvement": BarChart(caption, axis_label, list(rows.values()), [panel])}
