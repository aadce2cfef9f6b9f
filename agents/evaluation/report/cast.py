"""Who a report's pages show: each agent's short name, its look, and whether it is the reader's."""

import os
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from p13agents.evaluation.result import Result
from p13agents.evaluation.statistics.types import Statistics
from p13agents.loading.built_in import NAMED
from p13agents.support.console import printable

MOST_AGENTS = 24  # in a chart or a table of pairs
_LONGEST_LABEL = 22
# They show on white and on black. The first six stay apart under colour blindness.
COLOURS = (
    "#1f7fc4", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9",
    "#8a63d2", "#808080", "#93a800", "#a9714b", "#e3305c", "#19b5ad",
)  # fmt: skip
_DASHES = ((), (5, 2), (1.5, 1.5), (6, 2, 1.5, 2), (10, 3))
_CIRCLE = [(1, 0), (0.7, 0.7), (0, 1), (-0.7, 0.7), (-1, 0), (-0.7, -0.7), (0, -1), (0.7, -0.7)]
_SHAPES: tuple[list[tuple[float, float]], ...] = (
    _CIRCLE,
    [(0, -1.2), (1.2, 0.9), (-1.2, 0.9)],
    [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    [(0, 1.2), (1.2, -0.9), (-1.2, -0.9)],
    [(0, -1.4), (0.9, 0), (0, 1.4), (-0.9, 0)],
    [(1.3, 0), (-0.9, 1.1), (-0.9, -1.1)],
    [(-1.1, -1), (1.1, -1), (-1.1, 1), (1.1, 1)],
)


class Look(NamedTuple):
    """Two agents with one colour have other shapes and dashes, and no two are alike in grey."""

    colour: str
    dashes: tuple[float, ...]
    shape: list[tuple[float, float]]
    is_hollow: bool


class Cast:
    def __init__(self, result: Result) -> None:
        figures = result.statistics
        trained = dict.fromkeys(label for task in figures.tasks for label in task.curves)
        labels = list(dict.fromkeys([*figures.ranking, *trained]))
        self.stored = _scoreboards(result)
        own = [
            label
            for label in labels
            if label not in self.stored
            and not any(about.source in NAMED for about in figures.abouts(label))
        ]
        self.own = own if len(own) < len(labels) else []  # a mark on every row says nothing
        self.names = short_names(labels)
        drawn = self.foremost([label for label in labels if label in trained])
        self.looks = {label: _look(place) for place, label in enumerate(drawn)}

    def foremost(self, labels: list[str]) -> list[str]:
        """As many as a chart holds, the reader's own first."""
        return sorted(labels, key=lambda label: label not in self.own)[:MOST_AGENTS]

    def shown(self, figures: Statistics) -> list[str]:
        return self.foremost(figures.ranking)


def _scoreboards(result: Result) -> set[str]:
    """The labels of the rows that came from the scoreboard."""
    rows, figures = {origin.source for origin in result.joined}, result.statistics
    return {
        label
        for label in figures.ranking
        if f"scoreboard/{label.rpartition('/')[2]}" in rows
        and not any(about.source for about in figures.abouts(label))
    }


def _look(place: int) -> Look:
    rounds, shape = divmod(place, len(_SHAPES))
    colour, dashes = COLOURS[place % len(COLOURS)], _DASHES[place % len(_DASHES)]
    return Look(colour, dashes, _SHAPES[shape], is_hollow=rounds % 2 == 1)


def short_names(labels: Iterable[str]) -> dict[str, str]:
    """Each label in few characters, and no two alike."""
    whole = {label: printable(label) for label in labels}
    names = {label: _shorten(text, len(text)) for label, text in whole.items()}
    for name, count in Counter(names.values()).items():
        if count > 1:  # show where they differ
            alike = [label for label in names if names[label] == name]
            same = len(os.path.commonprefix([whole[label] for label in alike]))  # noqa: RUF071
            names |= {label: _shorten(whole[label], same + 7) for label in alike}
    counts = Counter(names.values())
    return {
        label: f"{name} #{place}" if counts[name] > 1 else name
        for place, (label, name) in enumerate(names.items(), 1)
    }


def _shorten(text: str, end: int) -> str:
    """The start of the text, and what stands before `end`."""
    most = _LONGEST_LABEL if text.isascii() else _LONGEST_LABEL * 2 // 3  # some letters are wide
    if len(text) <= most:
        return text
    start, end = most // 3, min(max(end, most), len(text))
    return f"{text[:start]}…{text[end - (most - start - 2) : end]}{'…' * (end < len(text))}"
