"""Grading the late moves of played games by the chance to win that they gave away.

Once few cards are left in the stock, an exact search gives the chance of the best fair play, which
does not know the stock's order. A move's regret is how much of that chance it loses. A `Grade` sums
up the late moves of one game. A line is the sequence of actions that was played in one game.
"""

from dataclasses import replace
from typing import NamedTuple

from p13agents.evaluation.analysis.jobs import map_over_deals
from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.regret import NO_CHANCE, graded_stock
from p13agents.runner import Runner
from p13env import Deal, Rules, State
from p13env.toolkit.game import TYPED_STARTS, endgame_chance
from p13env.toolkit.solver import FairPlay, Grade, OutOfReachError

_DEALS_PER_JOB = 25
_POSITIONS_PER_MOVE = 1_000_000  # the search's budget, in a game from a whole deal


class _PlayedLines(NamedTuple):
    """The lines to grade on one deal. One job gets them all, as they share the search's work."""

    deal: int | Deal
    lines: list[list[int]]


def new_grader(rules: Rules) -> FairPlay:
    """Return a new exact search. A task in mid-game is small enough to need no budget."""
    return FairPlay() if rules.start else FairPlay(_POSITIONS_PER_MOVE)


def with_grades(task: TaskGames, sample_size: int, runner: Runner, progress: bool) -> TaskGames:
    """Return the task with the `grades` that its matches lack, if its rules can be graded.

    Args:
        task: The games of one task.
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
        requests.append(_PlayedLines(task.deals.items[game], lines))
    answers = map_over_deals(
        _grade_deals,
        requests,
        (task.rules, stock_size),
        deals_per_job=_DEALS_PER_JOB,
        runner=runner,
        title="regrets",
        progress=progress,
    )

    # The games come in order, so each new grade follows those that its match has.
    grades_by_match = [list(match.grades) for match in task.matches]
    for game, game_grades in zip(games, answers, strict=True):
        for index, grade in zip(ungraded[game], game_grades, strict=True):
            grades_by_match[index].append(None if grade is None else Grade(*grade))

    matches = [
        replace(match, grades=tuple(grades))
        for match, grades in zip(task.matches, grades_by_match, strict=True)
    ]
    return replace(task, matches=tuple(matches))


def _ungraded_matches_by_game(task: TaskGames, sample_size: int) -> dict[int, list[int]]:
    """Return, for each game that needs grading, the indices of the matches that lack its grade."""
    is_mid_game = bool(task.rules.start)
    ungraded: dict[int, list[int]] = {}
    for index, match in enumerate(task.matches):
        games_wanted = len(task.deals)
        if not is_mid_game:
            games_wanted = min(games_wanted, task.share_of_sample(match, sample_size))
        for game in range(len(match.grades), games_wanted):
            ungraded.setdefault(game, []).append(index)
    return ungraded


def _grade_deals(
    requests: list[_PlayedLines], rules: Rules, stock_size: int
) -> list[list[Grade | None]]:
    """Return the grade of each line of each deal. This runs on a worker."""
    # What a grader has worked out holds for one pyramid. Some tasks have only a single one.
    deals_share_a_pyramid = rules.start in TYPED_STARTS
    grader = new_grader(rules)
    answers = []
    for deal, lines in requests:
        answers.append([_grade_line(grader, rules, deal, line, stock_size) for line in lines])
        if not deals_share_a_pyramid:
            grader = new_grader(rules)
    return answers


def _grade_line(
    grader: FairPlay, rules: Rules, deal: int | Deal, line: list[int], stock_size: int
) -> Grade | None:
    """Grade the moves made once the stock is down to `stock_size`. None means out of reach."""
    state = State(deal, **rules.as_dict())
    moves_played = 0
    while len(state.stock) > stock_size:
        if moves_played == len(line):
            return NO_CHANCE  # the game ended before any move could be graded
        state.step(line[moves_played])
        moves_played += 1

    # The best chance from each of the endgame's starting positions ships with the package.
    known_chance = endgame_chance(deal) if rules.start == "endgame" else None
    try:
        return grader.grade(state, line[moves_played:], known_chance)
    except OutOfReachError:
        return None
