"""From deals to games, stored results and statistics."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Evaluation:
    summary: dict[str, Any] = field(repr=False)  # as in summary.json
    games: Sequence[dict[str, Any]]  # the rows of games.csv
