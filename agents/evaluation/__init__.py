"""From deals to games, stored results and statistics."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .tables import headline


@dataclass(frozen=True)
class Evaluation:
    summary: dict[str, Any] = field(repr=False)  # as in summary.json
    games: Sequence[dict[str, Any]]  # the rows of games.csv
    transcripts: Sequence[dict[str, Any]] = field(default=(), repr=False)  # of language models

    def _repr_html_(self) -> str:
        return headline(self.summary).as_html(with_caption=True)
