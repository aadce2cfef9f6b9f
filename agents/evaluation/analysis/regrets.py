"""The chance that late moves gave away: in every game of a task in mid-game, or in a sample."""

from dataclasses import replace

from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.statistics.regret import NO_CHANCE, graded_stock
from p13agents.runner import FunctionJob, Runner
from p13agents.support.console import progress_bar
from p13env import Deal, Rules, State
from p13env.toolkit.game import TYPED, endgame_chance
from p13env.toolkit.solver import FairPlay, Grade, OutOfReachError

_DEALS_A_JOB = 25
_BUDGET = 1_000_000  # positions, for a move of a whole game


def new_grader(rules: Rules) -> FairPlay:
    return FairPlay() if rules.start else FairPlay(_BUDGET)


def with_grades(task: TaskGames, sample: int, runner: Runner, progress: bool) -> TaskGames:
    """The sample is the first games, won or lost. A group's runs share its size."""
    if graded_stock(task.rules) is None:
        return task
    groups, missing = task.by_label(), dict[int, list[int]]()  # by game, the matches that lack it
    for place, match in enumerate(task.matches):
        share = -(-sample // len(groups[match.entrant.label]))
        count = len(task.deals) if task.rules.start else min(share, len(task.deals))
        for game in range(len(match.grades), count):
            missing.setdefault(game, []).append(place)
    # All the lines played on a deal stand together, since they share the search's work.
    games = sorted(missing)
    asked = [(task.deals.items[g], [task.matches[m].actions(g) for m in missing[g]]) for g in games]
    parts = (asked[first : first + _DEALS_A_JOB] for first in range(0, len(asked), _DEALS_A_JOB))
    jobs = runner.map(FunctionJob(_grade, (task.rules, part)) for part in parts)
    grades = [list(match.grades) for match in task.matches]
    with progress_bar("regrets", len(games), progress and bool(games)) as bar:
        for game, found in zip(games, (one for job in jobs for one in job), strict=True):
            for place, grade in zip(missing[game], found, strict=True):
                grades[place].append(grade and Grade(*grade))
            bar.advance(1)
    matches = (replace(m, grades=tuple(own)) for m, own in zip(task.matches, grades, strict=True))
    return replace(task, matches=tuple(matches))


def _grade(
    rules: Rules, deals: list[tuple[int | Deal, list[list[int]]]]
) -> list[list[Grade | None]]:
    stock = graded_stock(rules) or 0

    def of_line(grader: FairPlay, deal: int | Deal, line: list[int]) -> Grade | None:
        state, actions = State(deal, **rules.as_dict()), iter(line)
        while len(state.stock) > stock:
            if (action := next(actions, None)) is None:
                return NO_CHANCE
            state.step(action)
        chance = endgame_chance(deal) if rules.start == "endgame" else None
        try:
            return grader.grade(state, list(actions), chance)
        except OutOfReachError:
            return None

    found, grader = [], new_grader(rules)
    for deal, lines in deals:
        found.append([of_line(grader, deal, line) for line in lines])
        grader = grader if rules.start in TYPED else new_grader(rules)  # for another pyramid
    return found
