"""Playing all the matches of a plan, one after the other."""

from typing import Literal, TypeAlias

from p13agents.evaluation.planning.lineups import PlannedMatch
from p13agents.evaluation.planning.plan import Plan
from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.running.fault_notices import ErrorLog
from p13agents.evaluation.running.language_models import LanguageModelMatchPlayer
from p13agents.evaluation.running.match_player import MatchPlayer
from p13agents.evaluation.running.spending import Spending
from p13agents.runner import Runner
from p13agents.runner.executors import InProcess
from p13agents.support.console import progress_bar
from p13env import Rules

# The seconds that one call of an agent may take, None for no limit, or "auto" for those below.
TimeLimit: TypeAlias = float | Literal["auto"] | None
TIME_LIMIT = 60.0
LANGUAGE_MODEL_TIME_LIMIT = 600.0  # a reasoning model may think for minutes


def play_plan(
    plan: Plan,
    runner: Runner,
    time_limit: TimeLimit,
    spending: Spending,
    progress: bool,
    error_log: ErrorLog | None = None,
) -> list[TaskGames]:
    """Play the matches that a plan does not have from stored results.

    Args:
        plan: What to play.
        runner: The workers, and the journal of the games that are finished.
        time_limit: The seconds that an agent may take over one call, or None for no limit. "auto"
            is the default for each kind of agent, and no limit if the runner has no workers.
        spending: The limit on calls to language models, and the record of those calls.
        progress: Whether to show a progress bar.
        error_log: Where the whole text of the agents' errors goes. By default it is not written.

    Returns:
        The games of each of the plan's tasks, both new and stored.

    Raises:
        UnfinishedError: If a language model can be called no more.
    """
    error_log = error_log or ErrorLog()

    def seconds_allowed(default: float) -> float | None:
        if time_limit != "auto":
            return time_limit
        may_wait_in_debugger = isinstance(runner.executor, InProcess)
        return None if may_wait_in_debugger else default

    def player_for(match: PlannedMatch, rules: Rules) -> MatchPlayer:
        if any(agent.is_language_model for agent in match.agents):
            seconds = seconds_allowed(LANGUAGE_MODEL_TIME_LIMIT)
            return LanguageModelMatchPlayer(
                match, rules, plan, runner, seconds, error_log, spending
            )
        return MatchPlayer(match, rules, plan, runner, seconds_allowed(TIME_LIMIT), error_log)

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
                deals=plan.deals.for_start(task.rules.start),
                matches=tuple(matches),
                verdicts=task.verdicts,
                curves=task.curves,
                chances=task.chances,
            )
            tasks.append(games)
    return tasks
