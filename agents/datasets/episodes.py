"""Stored games, played again to give all that the environment showed and paid."""

import functools
from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from minari.data_collector import EpisodeBuffer

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.storage.scoreboard import read_scoreboard
from p13agents.runner import FunctionJob, Runner
from p13env import TASKS, Deal, Rules, State, winning_actions
from p13env.toolkit.game import Tables, as_decks, default_reward, seed_word
from p13env.toolkit.layout import ACTIONS

DTYPE = "uint8"  # of observations: a quarter of float32's size. TorchRL's loader takes no int8
_GAMES_A_BATCH = 50

Grades = list[list[int]]  # the winning actions of each position, for as long as there are any


class _Batch(NamedTuple):
    rules: Rules
    deals: list[int | Deal]
    lines: list[list[int]]


def _grades(rules: Rules, deals: list[int | Deal], lines: list[list[int]]) -> list[Grades]:
    return list(map(_grade, (State(deal, **rules.as_dict()) for deal in deals), lines))


def _grade(state: State, line: list[int]) -> Grades:
    grades = [winning_actions(state)]
    for action in line:
        if action not in grades[-1]:
            break
        state.step(action)
        grades.append(winning_actions(state))
    return grades


def batches_of(task: TaskGames, grader: Runner | None) -> Iterator[list[EpisodeBuffer]]:
    """A few episodes at a time, in the games' order. With a `grader` they hold winning actions."""
    grades = (
        grader.map(FunctionJob(_grades, batch) for batch in _batches(task))
        if grader
        else repeat(None)
    )
    return map(_episodes, _batches(task), grades)


def _batches(task: TaskGames) -> Iterator[_Batch]:
    for match in task.matches:
        played = np.flatnonzero(match.records["steps"])  # Minari holds no empty episode
        for start in range(0, len(played), _GAMES_A_BATCH):
            games = played[start : start + _GAMES_A_BATCH].tolist()
            deals = [task.deals.items[game] for game in games]
            yield _Batch(task.rules, deals, [match.actions(game) for game in games])


def _episodes(batch: _Batch, grades: list[Grades] | None) -> list[EpisodeBuffer]:
    steps, every = np.array([len(line) for line in batch.lines]), np.arange(len(batch.lines))
    tables = Tables(batch.rules, len(every))
    tables.deal(every, as_decks(batch.deals, batch.rules.start))
    seen, rewards = [tables.observe(every, np.int8)], np.zeros((len(every), steps.max()))
    for move in range(steps.max()):
        games = np.flatnonzero(steps > move)
        actions = np.array([batch.lines[game][move] for game in games])
        rewards[games, move] = tables.play(games, actions, default_reward(batch.rules) == "score")
        seen.append(tables.observe(every, np.int8))
    observations, masks = (np.stack(part, 1) for part in zip(*seen, strict=True))

    episodes = []
    for game, (deal, moves) in enumerate(zip(batch.deals, steps, strict=True)):
        end, is_last = tables.state(game), np.arange(moves + 1) == moves
        infos = {"action_mask": masks[game, : moves + 1], "is_success": is_last & end.won}
        if grades is not None:
            infos["winning_actions"] = np.zeros((moves + 1, ACTIONS), np.int8)
            for flags, winning in zip(infos["winning_actions"], grades[game], strict=False):
                flags[winning] = 1
        arrays: dict[str, Any] = {
            "observations": observations[game, : moves + 1].astype(DTYPE),
            "actions": np.array(batch.lines[game], np.int64),
            "rewards": rewards[game, :moves],
            "terminations": is_last[1:] & end.over,
            "truncations": is_last[1:] & (not end.over),
        }
        episodes.append(EpisodeBuffer(**_reset_arguments(deal), **arrays, infos=infos))
    return episodes


@functools.cache
def reference_scores(rules: Rules) -> dict[str, float]:
    """On a task, the mean returns of `random` and `search` in their rows of the scoreboard."""
    if rules.task not in TASKS:
        return {}
    (task,) = read_scoreboard({"track": ["scripted", "search"]}, [rules]).tasks
    scores: dict[str, float] = {"num_episodes_average_score": len(task.deals)}
    for name, label in (("ref_min_score", "random"), ("ref_max_score", "search")):
        records, tables = task.by_label()[label][0].records, Tables(rules, len(task.deals))
        tables.deal(np.arange(len(records)), as_decks(task.deals.items))
        moves = (np.flatnonzero(records["steps"] > move) for move in range(records["steps"].max()))
        paid = (tables.play(games, records["actions"][games, n]) for n, games in enumerate(moves))
        scores[name] = float(sum(map(np.sum, paid))) / len(records)
    return scores


def _reset_arguments(deal: int | Deal) -> dict[str, Any]:
    return {"seed": seed_word(deal)} if isinstance(deal, int) else {"options": {"deal": str(deal)}}
