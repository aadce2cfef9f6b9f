"""Turning recorded games into Minari episodes.

A recorded game is only a deal and its *line*, the list of its actions. Playing the line again gives
everything that the environment showed and paid. An episode of T moves has T + 1 positions: the one
before each move, and the last.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from minari.data_collector import EpisodeBuffer

from p13agents.evaluation.records import TaskGames
from p13agents.runner import FunctionJob, Runner
from p13env import Deal, Rules, State, winning_actions
from p13env.toolkit.game import Tables, as_decks, as_uint64_seed, default_reward
from p13env.toolkit.layout import ACTIONS

# This takes a quarter of float32's room. It is not int8, which TorchRL's loader does not take.
OBSERVATION_DTYPE = "uint8"
_GAMES_PER_BATCH = 50

# For each position of a game, the actions after which it can still be won. The list ends at the
# position in which the win was thrown away, if it was.
WinningActions: TypeAlias = list[list[int]]


class _RecordedGames(NamedTuple):
    """A batch of games: each one's deal, or that deal's number, and its actions."""

    rules: Rules
    deals: list[int | Deal]
    lines: list[list[int]]


class _ReplayedGames(NamedTuple):
    """What a batch of games showed and paid. Each game is padded to the length T of the longest.

    Attributes:
        observations: An array of shape (games, T + 1, 780).
        masks: An array of shape (games, T + 1, 58).
        rewards: An array of shape (games, T).
        tables: The games as they stand after their last moves.
    """

    observations: np.ndarray
    masks: np.ndarray
    rewards: np.ndarray
    tables: Tables


def episode_batches(
    task_games: TaskGames, solver_runner: Runner | None
) -> Iterator[list[EpisodeBuffer]]:
    """Yield the games as episodes, in order, and only a few at a time so as to bound the memory.

    Args:
        task_games: The games of one task.
        solver_runner: The runner on which to solve each position for its winning actions. With
            None, the episodes do not hold those.
    """
    if solver_runner is None:
        for games in _split_into_batches(task_games):
            yield _make_episodes(games, winning_by_game=None)
        return

    jobs = (
        FunctionJob(_solve_games, (games.rules, games.deals, games.lines))
        for games in _split_into_batches(task_games)
    )
    solutions = solver_runner.map(jobs)
    for games, winning_by_game in zip(_split_into_batches(task_games), solutions, strict=True):
        yield _make_episodes(games, winning_by_game)


def _split_into_batches(task_games: TaskGames) -> Iterator[_RecordedGames]:
    """Yield the games in batches. One with no move is left out, since Minari cannot hold it."""
    for match in task_games.matches:
        games_with_moves = np.flatnonzero(match.records["steps"]).tolist()
        for start in range(0, len(games_with_moves), _GAMES_PER_BATCH):
            games = games_with_moves[start : start + _GAMES_PER_BATCH]
            yield _RecordedGames(
                rules=task_games.rules,
                deals=[task_games.deals.items[game] for game in games],
                lines=[match.actions(game) for game in games],
            )


def _solve_games(
    rules: Rules, deals: list[int | Deal], lines: list[list[int]]
) -> list[WinningActions]:
    """Return the winning actions along each game's line. This runs in a worker."""
    return [
        _winning_actions_along(State(deal, **rules.as_dict()), line)
        for deal, line in zip(deals, lines, strict=True)
    ]


def _winning_actions_along(state: State, line: list[int]) -> WinningActions:
    """Play a line on `state`, and solve each position until a move loses the game."""
    winning_now = winning_actions(state)
    winning_by_position = [winning_now]
    for action in line:
        if action not in winning_now:
            break
        state.step(action)
        winning_now = winning_actions(state)
        winning_by_position.append(winning_now)
    return winning_by_position


def _make_episodes(
    games: _RecordedGames, winning_by_game: list[WinningActions] | None
) -> list[EpisodeBuffer]:
    """Return an episode for each game of a batch."""
    replayed = _replay(games)
    episodes = []
    for game, deal in enumerate(games.deals):
        line = games.lines[game]
        moves = len(line)
        positions = moves + 1
        final_state = replayed.tables.state(game)

        infos = {
            "action_mask": replayed.masks[game, :positions],
            "is_success": _flags_ending_in(final_state.won, positions),
        }
        if winning_by_game is not None:
            infos["winning_actions"] = _as_masks(winning_by_game[game], positions)

        episode = EpisodeBuffer(
            **_reset_arguments(deal),
            observations=replayed.observations[game, :positions].astype(OBSERVATION_DTYPE),
            actions=np.array(line, np.int64),
            rewards=replayed.rewards[game, :moves],
            terminations=_flags_ending_in(final_state.over, moves),
            truncations=_flags_ending_in(not final_state.over, moves),
            infos=infos,
        )
        episodes.append(episode)
    return episodes


def _replay(games: _RecordedGames) -> _ReplayedGames:
    """Play a batch's lines side by side, and collect all that they show and pay."""
    game_count = len(games.lines)
    all_games = np.arange(game_count)
    lengths = np.array([len(line) for line in games.lines])
    longest = lengths.max()
    pays_points = default_reward(games.rules) == "score"

    tables = Tables(games.rules, game_count)
    tables.deal(all_games, as_decks(games.deals, games.rules.start))
    observations, masks = tables.observe(all_games, np.int8)
    observations_by_position = [observations]
    masks_by_position = [masks]
    rewards = np.zeros((game_count, longest))

    for move in range(longest):
        unfinished = np.flatnonzero(lengths > move)
        actions = np.array([games.lines[game][move] for game in unfinished])
        rewards[unfinished, move] = tables.play(unfinished, actions, pays_points)
        observations, masks = tables.observe(all_games, np.int8)
        observations_by_position.append(observations)
        masks_by_position.append(masks)

    return _ReplayedGames(
        observations=np.stack(observations_by_position, axis=1),
        masks=np.stack(masks_by_position, axis=1),
        rewards=rewards,
        tables=tables,
    )


def _flags_ending_in(last_flag: bool, length: int) -> np.ndarray:
    """Return an array of bools that are all False, except that the last is `last_flag`."""
    flags = np.zeros(length, bool)
    flags[-1] = last_flag
    return flags


def _as_masks(winning_by_position: WinningActions, positions: int) -> np.ndarray:
    """Return a game's winning actions as a mask for each position. After a loss they are all 0."""
    masks = np.zeros((positions, ACTIONS), np.int8)
    for position, actions in enumerate(winning_by_position):
        masks[position, actions] = 1
    return masks


def _reset_arguments(deal: int | Deal) -> dict[str, Any]:
    """Return the arguments with which the environment's `reset` deals this game again."""
    if isinstance(deal, int):
        return {"seed": as_uint64_seed(deal)}
    return {"options": {"deal": str(deal)}}
