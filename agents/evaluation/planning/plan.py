"""The plan of an evaluation: everything that decides its games.

Agents are loaded and arguments are checked while the plan is made, so a mistake is refused before
any game is played.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from p13agents.core.about import Curve
from p13agents.evaluation.analysis.ceiling import merge_verdicts
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.planning.declarations import (
    read_declared_curves,
    read_declared_training,
    with_declared_training,
)
from p13agents.evaluation.planning.entries import enter_agents
from p13agents.evaluation.planning.joining import StoredResult, shareable_match
from p13agents.evaluation.planning.lineups import PlannedMatch, schedule_tournament
from p13agents.evaluation.planning.naming import AgentArgument, parse_agents
from p13agents.evaluation.planning.row_versions import with_versions_apart
from p13agents.evaluation.planning.selection import select_games
from p13agents.evaluation.records import Match, Origin, TaskGames
from p13agents.evaluation.storage.folder import BYTES_PER_GAME
from p13agents.support.memory import require_memory
from p13env import InputError, Rules
from p13env.toolkit.game import is_mid_game, is_rung
from p13env.toolkit.support import check_integer


@dataclass(frozen=True)
class TaskPlan:
    """The part of a plan for one task.

    Attributes:
        rules: The task's rules.
        matches: The matches to play, and those that stored results bring, in the result's order.
        verdicts: The deals' verdicts that stored results bring, or None if they bring none.
        curves: By label, the learning curve of each run that has one.
        chances: On a rung, the deals' chances that a stored result brings, if one does.
    """

    rules: Rules
    matches: tuple[PlannedMatch | Match, ...]
    verdicts: np.ndarray | None
    curves: Mapping[str, list[Curve]]
    chances: np.ndarray | None

    @property
    def matches_to_play(self) -> list[PlannedMatch]:
        """The matches that no stored result brings."""
        return [match for match in self.matches if isinstance(match, PlannedMatch)]


@dataclass(frozen=True)
class Plan:
    """Who plays which tasks, on which deals.

    A tournament, or a task in mid-game, is always a plan's only task.

    Attributes:
        tasks: The tasks that at least one agent plays.
        asked: The number of tasks that were asked for, less any rungs that no agent plays.
        deals: The deals, which all the tasks share. `for_start` gives them as one task plays them.
        seed: The seed of the agents' random numbers.
        joined: The origins of the stored results that are taken over.
    """

    tasks: tuple[TaskPlan, ...]
    asked: int
    deals: Deals
    seed: int
    joined: tuple[Origin, ...]

    @property
    def is_suite(self) -> bool:
        """Whether several tasks were asked for."""
        return self.asked > 1

    @property
    def is_tournament(self) -> bool:
        """Whether the agents play at tables with several seats."""
        return self.tasks[0].rules.players > 1

    @property
    def is_mid_game(self) -> bool:
        """Whether the games start from positions in mid-game, and not from whole deals."""
        return is_mid_game(self.tasks[0].rules.start)

    @property
    def has_full_deck(self) -> bool:
        """Whether some task is played from whole deals of 52 cards."""
        return any(task.rules.start is None for task in self.tasks)

    @property
    def games_to_play(self) -> int:
        """The number of games that no stored result brings."""
        matches = sum(len(task.matches_to_play) for task in self.tasks)
        return matches * len(self.deals)


def make_plan(
    agents: Any,
    options: dict[str, object],
    deals: object = None,
    games: int | None = None,
    seed: int = 0,
    allow_pickle: bool = False,
    trained: Any = None,
    curves: Any = None,
    secret: str = "",
) -> Plan:
    """Load the agents, open the stored results, and plan the matches.

    `options` are the `**rules` of `evaluate`, and `secret` is the one from which fresh deals are
    shuffled. The other arguments are those of `evaluate`.

    Raises:
        InputError: If the evaluation cannot be done as it was asked for.
    """
    seed = check_integer("seed", seed, 0)
    arguments = parse_agents(agents)
    selection = select_games(arguments, options, deals, games, secret)
    selection = with_versions_apart(arguments, selection)
    stored_results = list(selection.stored_results.values())
    entries_by_task = enter_agents(arguments, selection, seed, allow_pickle)

    labels = {label for entries in entries_by_task.values() for label in entries.groups}
    declared_training = read_declared_training(trained, labels)
    declared_curves = read_declared_curves(curves, selection.task_rules)

    tasks = []
    for rules, entries in entries_by_task.items():
        matches = []
        for group in entries.groups.values():
            matches += [with_declared_training(match, declared_training) for match in group]
        if not matches:
            continue  # no agent can play this task
        stored_tasks = _stored_tasks(stored_results, rules)

        is_tournament = rules.players > 1
        if is_tournament and stored_tasks:
            _check_tournament_is_alone(stored_results[0], arguments)
            matches = [shareable_match(match) for match in stored_tasks[0].matches]
        elif is_tournament:
            loaded = [match for match in matches if isinstance(match, PlannedMatch)]
            matches = list(schedule_tournament(loaded, rules))

        stored_chances = (stored.chances for stored in stored_tasks if stored.chances is not None)
        task = TaskPlan(
            rules=rules,
            matches=tuple(matches),
            verdicts=merge_verdicts([stored.verdicts for stored in stored_tasks]),
            curves=entries.curves | declared_curves[rules],
            chances=next(stored_chances, None),
        )
        tasks.append(task)

    # A suite score needs every task that was asked for. A ladder score is of the rungs there are.
    played = {task.rules for task in tasks}
    asked = [rules for rules in selection.task_rules if rules in played or not is_rung(rules.start)]
    plan = Plan(
        tasks=tuple(tasks),
        asked=len(asked),
        deals=selection.deals,
        seed=seed,
        joined=_distinct_origins(stored_results),
    )
    game_count = plan.games_to_play
    require_memory(game_count * BYTES_PER_GAME, f"{game_count:,} games", "play fewer at a time")
    return plan


def _stored_tasks(stored_results: list[StoredResult], rules: Rules) -> list[TaskGames]:
    """Return the games under `rules` of each stored result that has any."""
    tasks = [stored.task(rules) for stored in stored_results]
    return [task for task in tasks if task is not None]


def _check_tournament_is_alone(tournament: StoredResult, arguments: list[AgentArgument]) -> None:
    """Refuse to join anything to a stored tournament, whose agents have not met the others."""
    run_count = sum(len(argument.runs) for argument in arguments)
    if run_count > 1:
        raise InputError(f"{tournament.name} is a tournament: name its agents to play a larger one")


def _distinct_origins(stored_results: list[StoredResult]) -> tuple[Origin, ...]:
    """Return the origins of all the stored results, each once, in their order."""
    origins = {}
    for stored in stored_results:
        for origin in stored.origins():
            origins[repr(origin)] = origin  # an origin holds a dict, so it is not hashable
    return tuple(origins.values())
