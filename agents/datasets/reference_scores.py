"""The two reference scores by which Minari normalises a data set's returns.

`minari.get_normalized_score` maps the low score to 0 and the high one to 1. Here they are the mean
returns of the agents `random` and `search` on the test deals. The shipped scoreboard records them,
so no agent has to play.
"""

import functools

from p13agents.evaluation.storage.scoreboard import mean_return
from p13env import TASKS, TEST_DEALS, Rules
from p13env.toolkit.game import is_rung


@functools.cache
def reference_scores(rules: Rules) -> dict[str, float]:
    """Return the scores under Minari's metadata keys, if the scoreboard has these rules."""
    if rules.task not in TASKS and not is_rung(rules.start):
        return {}
    return {
        "num_episodes_average_score": len(TEST_DEALS),
        "ref_min_score": mean_return("random", rules),
        "ref_max_score": mean_return("search", rules),
    }
