"""Playing all the matches of a plan, one after the other."""

from p13agents.evaluation.planning.lineups import PlannedMatch
from p13agents.evaluation.planning.plan import Plan
from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.running.language_models import LanguageModelMatchPlayer
from p13agents.evaluation.running.match_player import MatchPlayer
from p13agents.evaluation.running.spending import Spending
from p13agents.runner import Runner
from p13agents.support.console import progress_bar
from p13env import Rules

TIME_LIMIT = 60.0  # the default of the seconds that an agent may take over one call


def play_plan(
    plan: Plan, runner: Runner, time_limit: float | None, spending: Spending, progress: bool
) -> list[TaskGames]:
    """Play the matches that a plan does not have from stored results.

    Args:
        plan: What to play.
        runner: The workers, and the journal of the games that are finished.
        time_limit: The seconds that an agent may take over one call, or None for no limit.
        spending: The limit on calls to language models, and the record of those calls.
        progress: Whether to show a progress bar.

    Returns:
        The games of each of the plan's tasks, both new and stored.

    Raises:
        UnfinishedError: If a language model can be called no more.
    """

    def player_for(match: PlannedMatch, rules: Rules) -> MatchPlayer:
        if any(agent.is_language_model for agent in match.agents):
            return LanguageModelMatchPlayer(match, rules, plan, runner, time_limit, spending)
        return MatchPlayer(match, rules, plan, runner, time_limit)

    game_count = plan.games_to_play
    tasks = []
    with progress_bar("playing", game_count, progress and game_count > 0) as bar:
        for task in plan.tasks:
            matches = []
            for match in task.matches:
                if isinstance(match, PlannedMatch):
                    matches.append(player_for(match, task.rules).play(bar))
                else:
                    matches.append(match)
            games = TaskGames(
                rules=task.rules,
                deals=plan.deals,
                matches=tuple(matches),
                verdicts=task.verdicts,
                curves=task.curves,
            )
            tasks.append(games)
    return tasks
