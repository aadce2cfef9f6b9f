"""The two reference scores by which Minari normalises a data set's returns.

`minari.get_normalized_score` maps the low score to 0 and the high one to 1. Here they are the mean
returns of the agents `random` and `search` on the test deals. They are worked out from the games
that the shipped scoreboard holds, so no agent has to play.
"""

import functools

import numpy as np

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.storage.scoreboard import read_scoreboard
from p13env import TASKS, Rules
from p13env.toolkit.game import Tables, as_decks


@functools.cache
def reference_scores(rules: Rules) -> dict[str, float]:
    """Return the scores under Minari's metadata keys, or nothing if the rules are not a task's."""
    if rules.task not in TASKS:
        return {}
    scoreboard = read_scoreboard({"track": ["scripted", "search"]}, [rules])
    (task_games,) = scoreboard.tasks
    return {
        "num_episodes_average_score": len(task_games.deals),
        "ref_min_score": _mean_return(task_games, "random", rules),
        "ref_max_score": _mean_return(task_games, "search", rules),
    }


def _mean_return(task_games: TaskGames, label: str, rules: Rules) -> float:
    """Play one agent's recorded games again, and return the mean of their summed rewards."""
    matches = task_games.by_label()[label]
    records = matches[0].records
    tables = Tables(rules, len(records))
    tables.deal(np.arange(len(records)), as_decks(task_games.deals.items))

    total_reward = 0.0
    for move in range(records["steps"].max()):
        unfinished = np.flatnonzero(records["steps"] > move)
        rewards = tables.play(unfinished, records["actions"][unfinished, move])
        total_reward += float(rewards.sum())
    return total_reward / len(records)
