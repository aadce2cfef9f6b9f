"""The share of the optimum on the ladder, from an agent's wins and the deals' exact chances.

The share is the games won, over the games that the best play would be expected to win on the same
deals. Most of a win rate's noise comes from which deals were drawn. The two sums have that noise in
common, so it drops out of their ratio: a deal's chance is a control variate.

The luck of the stock's order stays in, so the best play itself scores a little above or below 1.
The share is not cut off there, since that would bias it. `benchmarks/ladder.py` tests it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.regret import share_margin
from p13agents.evaluation.statistics.samples import Sample


@dataclass(frozen=True)
class ShareOfOptimum:
    """One agent's share of the optimum on a rung, or its mean share over several.

    Make one with `ShareOfOptimum.of`.

    Attributes:
        value: The share.
        residuals: How far each game's result is from that share of its deal's chance.
        optimum: The mean chance, which is the unit of the residuals.
    """

    value: float
    residuals: Sample
    optimum: float

    @classmethod
    def of(
        cls, wins: Sequence[np.ndarray], chances: Sequence[np.ndarray], clusters: np.ndarray
    ) -> "ShareOfOptimum":
        """Return an agent's share, in which each rung weighs the same.

        Args:
            wins: For each rung, whether each game was won, of shape (runs, deals).
            chances: For each rung, each deal's chance, of shape (deals,). Not all may be 0.
            clusters: The number of each deal's cluster, of shape (deals,).
        """
        optimum = float(np.mean(chances))
        shares = []
        residuals = []
        for won, rung_chances in zip(wins, chances, strict=True):
            share = won.mean() / rung_chances.mean()
            weight = optimum / rung_chances.mean() / len(chances)
            shares.append(share)
            residuals.append(weight * (won - share * rung_chances))
        return cls(float(np.mean(shares)), Sample.of(*residuals, clusters=clusters), optimum)

    def estimate(self) -> Estimate:
        """Return the share with its interval."""
        margin = share_margin(self.residuals, self.optimum)
        # With a single deal the margin is infinite, and no share is above that of winning them all.
        most = max(1 / self.optimum, self.value)
        return Estimate(self.value, self.value - margin, self.value + margin).clipped(high=most)

    def lead_over(self, other: "ShareOfOptimum") -> Estimate:
        """Return this share less another agent's on the same rungs, paired by deal."""
        lead = self.value - other.value
        margin = share_margin(self.residuals - other.residuals, self.optimum)
        most = max(1 / self.optimum, abs(lead))
        return Estimate(lead, lead - margin, lead + margin).clipped(-most, most)
