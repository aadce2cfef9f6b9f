"""The two reference scores by which Minari normalises a data set's returns.

`minari.get_normalized_score` maps the low score to 0 and the high one to 1. Here they are the mean
returns of the agents `random` and `search` on the test deals. The shipped scoreboard records them,
so no agent has to play.
"""

import functools

from p13agents.evaluation.storage.scoreboard import mean_return
from p13env import TASKS, TEST_DEALS, Rules


@functools.cache
def reference_scores(rules: Rules) -> dict[str, float]:
    """Return the scores under Minari's metadata keys, or nothing if the rules are not a task's."""
    if rules.task not in TASKS:
        return {}
    return {
        "num_episodes_average_score": len(TEST_DEALS),
        "ref_min_score": mean_return("random", rules),
        "ref_max_score": mean_return("search", rules),
    }
