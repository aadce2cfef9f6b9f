"""Grading the late moves of played games by the chance to win that they gave away.

Once few cards are left in the stock, an exact search gives the chance of the best fair play, which
does not know the stock's order. A move's regret is how much of that chance it loses. A `Grade` sums
up the late moves of one game. On a solved task, every move counts as late. A line is the sequence
of actions that was played in one game.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from p13agents.evaluation.analysis.jobs import map_over_deals
from p13agents.evaluation.records import Blunder, TaskGames
from p13agents.evaluation.statistics.regret import NO_CHANCE, graded_stock
from p13agents.runner import Runner
from p13env import Deal, Rules, State
from p13env.toolkit.game import TYPED_STARTS, endgame_chance, is_mid_game, is_rung, replay_states
from p13env.toolkit.solver import FairPlay, Grade, OutOfReachError

_DEALS_PER_JOB = 25
_DEALS_PER_JOB_ON_A_RUNG = 5  # Its sample is small, and one hard deal can take seconds.
# By default one of this many games is graded, since the search grows much faster than the deck.
_GAMES_PER_GRADED_GAME = {"deck24": 50, "deck32": 100, "deck40": 250}
_FEWEST_GRADED_ON_A_RUNG = 10
_POSITIONS_PER_MOVE = 1_000_000  # the search's budget, in a game from a whole deal


class _PlayedLines(NamedTuple):
    """The lines to grade on one deal. One job gets them all, as they share the search's work."""

    deal: int | Deal
    lines: list[list[int]]
    chance: float | None  # from the deal's first position, if it is known


class _GradedLine(NamedTuple):
    """A line's grade, which is None if it is out of reach, and on a rung its blunders."""

    grade: Grade | None
    blunders: tuple[Blunder, ...] = ()


def new_grader(rules: Rules) -> FairPlay:
    """Return a new exact search. A solved task is small enough to need no budget."""
    return FairPlay() if rules.start else FairPlay(_POSITIONS_PER_MOVE)


def default_sample_size(task: TaskGames, usual_size: int) -> int:
    """Return how many games of each label to grade. Only a rung has a size of its own."""
    if task.rules.start not in _GAMES_PER_GRADED_GAME:
        return usual_size
    size = math.ceil(len(task.deals) / _GAMES_PER_GRADED_GAME[task.rules.start])
    return max(size, _FEWEST_GRADED_ON_A_RUNG)


def with_grades(task: TaskGames, sample_size: int, runner: Runner, progress: bool) -> TaskGames:
    """Return the task with the `grades` that its matches lack, if its rules can be graded.

    Args:
        task: The games of one task. A rung's must have their deals' chances.
        sample_size: How many of each label's first games to grade, won or lost. The runs of a
            group share that number. In a task in mid-game, every game is graded.
        runner: The workers that grade the games.
        progress: Whether to show a progress bar.
    """
    stock_size = graded_stock(task.rules)
    if stock_size is None:
        return task

    ungraded = _ungraded_matches_by_game(task, sample_size)
    games = sorted(ungraded)
    requests = []
    for game in games:
        lines = [task.matches[index].actions(game) for index in ungraded[game]]
        requests.append(_PlayedLines(task.deals.items[game], lines, _known_chance(task, game)))
    on_a_rung = is_rung(task.rules.start)
    answers = map_over_deals(
        _grade_deals,
        requests,
        (task.rules, stock_size),
        deals_per_job=_DEALS_PER_JOB_ON_A_RUNG if on_a_rung else _DEALS_PER_JOB,
        runner=runner,
        title="regrets",
        progress=progress,
    )

    # The games come in order, so each new grade follows those that its match has.
    grades_by_match = [list(match.grades) for match in task.matches]
    blunders_by_match = [list(match.blunders) for match in task.matches]
    for game, graded_lines in zip(games, answers, strict=True):
        for index, (grade, blunders) in zip(ungraded[game], graded_lines, strict=True):
            grades_by_match[index].append(None if grade is None else Grade(*grade))
            if on_a_rung:
                blunders_by_match[index].append(tuple(Blunder(*fields) for fields in blunders))

    matches = [
        replace(
            match, grades=tuple(grades_by_match[index]), blunders=tuple(blunders_by_match[index])
        )
        for index, match in enumerate(task.matches)
    ]
    return replace(task, matches=tuple(matches))


def _known_chance(task: TaskGames, game: int) -> float | None:
    """Return the best chance at the start of a game, if it is known without a search."""
    if task.chances is not None:
        return float(task.chances[game])
    if task.rules.start == "endgame":  # Each of its positions ships with its chance.
        return endgame_chance(task.deals.items[game])
    return None


def _ungraded_matches_by_game(task: TaskGames, sample_size: int) -> dict[int, list[int]]:
    """Return, for each game that needs grading, the indices of the matches that lack its grade."""
    ungraded: dict[int, list[int]] = {}
    for index, match in enumerate(task.matches):
        games_wanted = len(task.deals)
        if not is_mid_game(task.rules.start):
            games_wanted = min(games_wanted, task.share_of_sample(match, sample_size))
        for game in range(len(match.grades), games_wanted):
            ungraded.setdefault(game, []).append(index)
    return ungraded


def _grade_deals(
    requests: list[_PlayedLines], rules: Rules, stock_size: int
) -> list[list[_GradedLine]]:
    """Return the grade of each line of each deal. This runs on a worker."""
    # What a grader has worked out holds for one pyramid. Some tasks have only a single one.
    deals_share_a_pyramid = rules.start in TYPED_STARTS
    grader = new_grader(rules)
    answers = []
    for deal, lines, chance in requests:
        start = State(deal, **rules.as_dict())
        answers.append([_grade_line(grader, start, line, stock_size, chance) for line in lines])
        if not deals_share_a_pyramid:
            grader = new_grader(rules)
    return answers


def _grade_line(
    grader: FairPlay, start: State, line: list[int], stock_size: int, known_chance: float | None
) -> _GradedLine:
    """Grade the moves made once the stock is down to `stock_size`."""
    state = start.copy()
    moves_played = 0
    while len(state.stock) > stock_size:
        if moves_played == len(line):
            return _GradedLine(NO_CHANCE)  # the game ended before any move could be graded
        state.step(line[moves_played])
        moves_played += 1

    try:
        chance = grader.best_chance(state) if known_chance is None else known_chance
        regrets = grader.regrets(state, line[moves_played:], chance)
    except OutOfReachError:
        return _GradedLine(None)
    blunders = _blunders_in(start, line, regrets) if is_rung(start.rules.start) else ()
    return _GradedLine(Grade.of(chance, regrets), blunders)


def _blunders_in(start: State, line: list[int], regrets: list[float]) -> tuple[Blunder, ...]:
    """Return the blunders of a line that was graded from its first move. To stop is no move."""
    moves = zip(replay_states(start, line), line, regrets, strict=False)
    return tuple(
        Blunder(number, action, len(state.stock), regret)
        for number, (state, action, regret) in enumerate(moves, start=1)
        if regret > 0
    )
