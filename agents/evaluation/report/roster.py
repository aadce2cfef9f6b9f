"""The agents of a report: their short names, their line styles, and which are the user's own.

An agent is the user's own if it is neither built in nor a row of the shipped scoreboard.
"""

import os
from collections import Counter
from collections.abc import Iterable
from itertools import count

from p13agents.evaluation.report.lines import LegendEntry
from p13agents.evaluation.report.styles import line_style
from p13agents.evaluation.result import Result
from p13agents.evaluation.storage.scoreboard import source_of_row
from p13agents.loading.built_in import EVERY_BUILT_IN
from p13agents.support.console import printable

MOST_AGENTS = 24  # in a chart or a table of pairs

# In characters. Some letters outside ASCII are wide, so a name that has any is shorter.
_LONGEST_NAME = 22
_LONGEST_WIDE_NAME = 14
_SHOWN_AFTER_COMMON_PREFIX = 7
_ELLIPSES = 2  # A shortened name has room for one in its middle and one at its end.


class Roster:
    """What all the pages of one report share about their agents.

    Args:
        result: The result that is reported.
        baseline: The label of the agent that the user wants the others compared with, if any.

    Attributes:
        baseline: That label, or None.
        scoreboard_labels: The agents that came from the scoreboard.
        own_labels: The user's own agents, the best first.
        users_labels: Those of them to mark as such: all, or none if there are no other agents.
        short_names: By label, a name that fits a chart.
        line_styles: By label, the style of each agent whose learning curves are drawn.
    """

    def __init__(self, result: Result, baseline: str | None = None) -> None:
        self.baseline = baseline
        statistics = result.statistics
        labels_with_curves: list[str] = []
        for task in statistics.tasks:
            labels_with_curves += task.curves
        # A curve may be given for a label that played no games.
        labels = list(dict.fromkeys(statistics.ranking + labels_with_curves))

        self.short_names = short_names(labels)
        self.scoreboard_labels = _scoreboard_labels(result)

        self.own_labels: list[str] = []
        for label in labels:
            is_built_in = any(about.source in EVERY_BUILT_IN for about in statistics.abouts(label))
            if not is_built_in and label not in self.scoreboard_labels:
                self.own_labels.append(label)
        # A mark on every row would say nothing.
        self.users_labels = self.own_labels if len(self.own_labels) < len(labels) else []

        drawn = self.charted([label for label in labels if label in labels_with_curves])
        self.line_styles = {label: line_style(index) for index, label in enumerate(drawn)}

    def is_users(self, label: str) -> bool:
        """Return whether an agent is marked as the user's own."""
        return label in self.users_labels

    def users_first(self, labels: Iterable[str]) -> list[str]:
        """Return the labels with the user's own first, and otherwise in their order."""
        return sorted(labels, key=lambda label: not self.is_users(label))

    def charted(self, labels: Iterable[str], most: int = MOST_AGENTS) -> list[str]:
        """Return as many of the labels as a chart holds, the user's own first.

        The baseline is never left out.
        """
        in_order = self.users_first(labels)
        if self.baseline and self.baseline in in_order[most:]:
            return [*in_order[: most - 1], self.baseline]
        return in_order[:most]

    def legend(self, labels: Iterable[str]) -> list[LegendEntry]:
        """Return a legend in which an agent has the style of its curves, or else a free one."""
        taken = list(self.line_styles.values())
        free_styles = (style for style in map(line_style, count()) if style not in taken)
        legend = []
        for label in labels:
            style = self.line_styles.get(label) or next(free_styles)
            legend.append(LegendEntry(self.short_names[label], self.is_users(label), style))
        return legend


def _scoreboard_labels(result: Result) -> set[str]:
    """Return the labels of the rows that came from the scoreboard."""
    joined_sources = {origin.source for origin in result.joined}
    labels = set()
    for label in result.statistics.ranking:
        row_name = label.split("/")[-1]
        row_was_joined = source_of_row(row_name) in joined_sources
        # An agent of the user's may have a row's name, but only it has a source.
        has_source = any(about.source for about in result.statistics.abouts(label))
        if row_was_joined and not has_source:
            labels.add(label)
    return labels


def short_names(labels: Iterable[str]) -> dict[str, str]:
    """Return a name of few characters for each label, with no two alike."""
    full_names = {label: printable(label) for label in labels}
    names = {label: _shorten(text, end=len(text)) for label, text in full_names.items()}

    # Where names came out alike, show the part in which they differ.
    for name, n_alike in Counter(names.values()).items():
        if n_alike == 1:
            continue
        alike = {label: full_names[label] for label in names if names[label] == name}
        common_prefix = os.path.commonprefix(list(alike.values()))  # noqa: RUF071
        for label, text in alike.items():
            names[label] = _shorten(text, end=len(common_prefix) + _SHOWN_AFTER_COMMON_PREFIX)

    # Number any that are still alike.
    counts = Counter(names.values())
    return {
        label: f"{name} #{number}" if counts[name] > 1 else name
        for number, (label, name) in enumerate(names.items(), start=1)
    }


def _shorten(text: str, end: int) -> str:
    """Shorten a long text to its start, and the part of it that stands before the index `end`."""
    longest = _LONGEST_NAME if text.isascii() else _LONGEST_WIDE_NAME
    if len(text) <= longest:
        return text
    start_length = longest // 3
    part_length = longest - start_length - _ELLIPSES
    end = min(max(end, longest), len(text))
    name = f"{text[:start_length]}…{text[end - part_length : end]}"
    return f"{name}…" if end < len(text) else name
