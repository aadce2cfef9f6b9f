"""From the games of the ladder's rungs to the statistics across them.

An agent's ladder score is its mean share of the optimum over the rungs of a result.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.optimum import ShareOfOptimum
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.samples import clusters_of
from p13agents.evaluation.statistics.types import AcrossRungs, LadderDifference, LadderScore
from p13env.toolkit.game import LADDER


def across_rungs(rungs: Sequence[TaskGames]) -> AcrossRungs:
    """Return the ladder scores of the agents that played every rung, and their differences.

    There are none unless every rung has an optimum above 0.
    """
    is_partial = len(rungs) < len(LADDER)
    chances = [rung.chances for rung in rungs if rung.chances is not None and rung.chances.any()]
    if len(chances) < len(rungs):
        return AcrossRungs(is_partial, scores={}, differences=[])

    clusters = clusters_of(rungs[0])
    runs_by_rung = [rung.by_label() for rung in rungs]
    shares = {}
    for label in runs_by_rung[0]:
        if all(label in runs for runs in runs_by_rung):
            wins = [np.array([run.won() for run in runs[label]]) for runs in runs_by_rung]
            shares[label] = ShareOfOptimum.of(wins, chances, clusters)

    scores = {
        label: LadderScore(share.estimate(), standing(rungs, label))
        for label, share in shares.items()
    }
    differences = [
        LadderDifference(first, second, shares[first].lead_over(shares[second]))
        for first, second in combinations(shares, 2)
    ]
    return AcrossRungs(is_partial, scores, differences)
