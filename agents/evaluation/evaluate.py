"""`evaluate`: plan the games, play them, analyse them, and write the result."""

import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from p13agents.core.agent import Agent
from p13agents.evaluation.analysis.ceiling import compile_solver, with_verdicts
from p13agents.evaluation.analysis.losing_moves import with_losing_moves
from p13agents.evaluation.analysis.optimum import with_chances
from p13agents.evaluation.analysis.regrets import default_sample_size, with_grades
from p13agents.evaluation.planning.fresh_secret import choose_secret, journal_secret
from p13agents.evaluation.planning.origin import describe_call, make_origin
from p13agents.evaluation.planning.plan import Plan, make_plan
from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.result import Result
from p13agents.evaluation.running.fault_notices import ErrorLog, report_faults
from p13agents.evaluation.running.matches import TimeLimit, play_plan
from p13agents.evaluation.running.spending import open_spending
from p13agents.evaluation.writing import write_files
from p13agents.runner import Runner, open_runner
from p13agents.runner.journal import open_journal
from p13agents.support.console import notice
from p13env import InputError
from p13env.toolkit.game import is_rung
from p13env.toolkit.support import check_integer, short_repr

# The default of `losing_moves`: for a single task, and for each task of several.
LOSING_MOVES = 200
LOSING_MOVES_IN_A_SUITE = 50


def evaluate(
    agents: Any,
    games: int | None = None,
    deals: Any = None,
    seed: int = 0,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    time_limit: TimeLimit = "auto",
    max_calls: int | None = None,
    ceiling: bool = True,
    solver_budget: int | None = None,
    losing_moves: int | None = None,
    trained: Mapping[str, Any] | None = None,
    curves: Mapping[str, Any] | None = None,
    baseline: str | None = None,
    resume: bool = True,
    allow_pickle: bool = False,
    progress: bool = False,
    command: str | None = None,
    **rules: Any,
) -> Result:
    """Play every agent on the same deals, and compare them.

    An agent that raises, hangs or plays an illegal move loses that game. The other games go on.

    Example:
        >>> result = evaluate({"greedy": "greedy", "mine": ["runs/a", "runs/b"]}, games=2000)
        >>> result.summary["agents"]["mine"]["win_rate"]

    Args:
        agents: `{label: agent}`, or a list of agents. A list under a label is a group of seeds,
            and a dict under a label has an agent or a group for each task. A stored result, or
            "scoreboard", brings its agents without playing them. A sweep's folder gives an agent
            for each of its points.
        games: Play only the first so many deals.
        deals: "test", "validation", "fresh", a first deal number, a file, or a list of deals or
            numbers. The default is the stored results' deals, or else the test deals.
        seed: The seed of the agents' random numbers. It does not change the deals.
        out: A folder for `report.html`, `summary.json`, `games.csv` and the files for a paper.
            Without it, nothing is written.
        workers: The number of worker processes. By default every core is used, and this process
            takes a share of all work but a user's own agents' moves. 0 does all the work here.
        ray: The address of a Ray cluster to use in place of `workers`, or "local".
        time_limit: The seconds that an agent may take over one call, or None for no limit. "auto"
            is 60, or 600 for a language model, and no limit with `workers=0`. There, only a
            language model can be given one.
        max_calls: Stop after so many calls to language models. With `out`, calling `evaluate`
            again with the same arguments goes on from there.
        ceiling: Whether to find out which deals can be won, the regrets of late moves, and on a
            solved task the share of the optimum.
        solver_budget: The number of positions that the solver may visit before it leaves a deal
            as unknown. By default there is no limit.
        losing_moves: For each agent, how many lost but winnable games are searched for their
            losing move, and how many games have their late moves graded. The default is 200, or
            50 for each of several tasks. On a rung it depends on the deck: see docs/ladder.md.
        trained: By label, how an agent with no record of its own was trained, which decides its
            track in the protocol. Give its training moves for each task, real and imagined, or
            `{"steps": moves, "teacher": True}`, with any of the keys "teacher", "init", "tracker",
            "deals", "privileged-critic" and "raw".
        curves: By label, learning curves to draw: CSV files, or (steps, win rate) pairs.
        baseline: The label of the agent that the report compares all the others with, in
            `differences.tex` and in its charts. By default, it compares the best agent of the
            user's own with each of the others.
        resume: Whether to go on from the games and replies of a stopped evaluation in `out`.
        allow_pickle: Whether to run the code that is stored in an SB3 file, or in a run of a
            user's own network.
        progress: Whether to show progress bars.
        command: The text that the result gives as the command that made it. The default is a
            description of this call.
        **rules: Which game is played: `task` (one, several, "all" or "ladder"), or any of
            `goal`, `hand_size`, `sight`, `players` and `cooperative`.

    Returns:
        The games of every agent, with their statistics.

    Raises:
        InputError: If an argument is wrong, an agent cannot play, or stored results do not fit
            together. It is also raised when a language model reaches `max_calls` or its service
            fails, since its games are then neither won nor lost.
    """
    # Check the arguments that the plan does not.
    if solver_budget is not None:
        solver_budget = check_integer("solver_budget", solver_budget, 0)
    if losing_moves is not None:
        losing_moves = check_integer("losing_moves", losing_moves, 0)
    uses_workers = workers != 0
    _check_time_limit(time_limit)
    folder = None if out is None else Path(out)

    # Plan who plays which deals, and record what was asked for.
    secret = choose_secret(deals, folder, resume)
    plan = make_plan(
        agents,
        rules,
        deals=deals,
        games=games,
        seed=seed,
        allow_pickle=allow_pickle,
        trained=trained,
        curves=curves,
        secret=secret,
    )
    if baseline is not None:
        _check_baseline(baseline, plan)
    if not uses_workers and time_limit not in ("auto", None):
        _check_limit_without_workers(plan)
    if not command:
        command = describe_call(
            agents, games=games, deals=deals, seed=seed, solver_budget=solver_budget, rules=rules
        )
    origin = make_origin(command, solver_budget)

    # Finished work goes into the journal, which is removed only when the files are written.
    with (
        open_journal(folder, resume) as journal,
        open_spending(plan, max_calls, folder, resume) as spending,
    ):
        error_log = ErrorLog(folder, is_going_on=len(journal.unused) > 0)
        journal_secret(journal, secret)

        # Play the games, and analyse them.
        with open_runner(workers, ray, journal) as runner:
            is_analysed = ceiling and not plan.is_tournament
            if is_analysed and plan.has_full_deck:
                runner.compile_ahead(compile_solver)
            tasks = play_plan(plan, runner, time_limit, spending, progress, error_log)
            if is_analysed:
                tasks = _analyse(tasks, plan, losing_moves, solver_budget, runner, progress)
            else:
                tasks = [task.without_analysis() for task in tasks]
        result = Result(tuple(tasks), plan.asked, origin, plan.joined)

        # Tell the user of agents that failed, and write the files.
        report_faults(tasks, name_tasks=plan.is_suite, error_log=error_log)
        if folder is not None:
            write_files(folder, result, baseline)
    return result


def _check_time_limit(time_limit: TimeLimit) -> None:
    """Refuse a time limit that is not one."""
    is_positive_number = isinstance(time_limit, Real) and time_limit > 0
    is_auto = isinstance(time_limit, str) and time_limit == "auto"
    if not (is_positive_number or is_auto or time_limit is None):
        raise InputError(f"time_limit must be seconds above 0, not {short_repr(time_limit)}")


def _check_baseline(baseline: object, plan: Plan) -> None:
    """Refuse a baseline that is no agent's label, or that does not play every task."""
    labels_by_task = [
        {entrant.label for match in task.matches for entrant in match.lineup} for task in plan.tasks
    ]
    labels = sorted(set().union(*labels_by_task))
    if baseline not in labels:
        raise InputError(
            f"the baseline must be the label of one of the agents, not {short_repr(baseline)}: "
            f"they are {', '.join(labels)}"
        )

    # A ladder score needs only the rungs, and a suite score every task.
    is_ladder = any(is_rung(task.rules.start) for task in plan.tasks)
    kind = "ladder" if is_ladder else "suite"
    for task, labels_of_task in zip(plan.tasks, labels_by_task, strict=True):
        is_needed = is_rung(task.rules.start) or not is_ladder
        if is_needed and baseline not in labels_of_task:
            raise InputError(
                f"the baseline {short_repr(baseline)} does not play every task, so it has no "
                f"{kind} score to compare with: choose another, or only the tasks that it plays"
            )


def _check_limit_without_workers(plan: Plan) -> None:
    """Refuse a time limit that is meant for a user's code, which cannot be stopped in this process.

    If the plan also has a language model, the limit is taken to be meant for that.
    """
    users_agents: list[Agent] = []
    for task in plan.tasks:
        for match in task.matches_to_play:
            users_agents += [agent for agent in match.agents if agent.runs_users_code]
    if all(agent.is_language_model for agent in users_agents):
        return
    if not any(agent.is_language_model for agent in users_agents):
        raise InputError(
            "a time limit cannot stop an agent that plays in this process: "
            "use 1 worker or more, or leave the time limit out"
        )
    notice("with no workers, the time limit holds only for the language models")


def _analyse(
    tasks: list[TaskGames],
    plan: Plan,
    sample_size: int | None,
    solver_budget: int | None,
    runner: Runner,
    progress: bool,
) -> list[TaskGames]:
    """Add the deals' verdicts and chances, the losing moves and the grades to solo games."""
    is_size_given = sample_size is not None
    if sample_size is None:
        sample_size = LOSING_MOVES_IN_A_SUITE if plan.is_suite else LOSING_MOVES
    # A task in mid-game needs no verdicts: its grades compare each game with the fair optimum.
    if not plan.is_mid_game:
        tasks = with_verdicts(tasks, solver_budget, runner, progress)
        if is_size_given:  # otherwise stored results keep the samples that they brought
            tasks = [task.fitted_to_sample(sample_size) for task in tasks]
    # The grades go first, since from cold a worker is still compiling the losing moves' solver.
    for index, task in enumerate(tasks):
        n_graded = sample_size if is_size_given else default_sample_size(task, sample_size)
        with_optimum = with_chances(task, runner, progress)
        tasks[index] = with_grades(with_optimum, n_graded, runner, progress)
    if plan.is_mid_game:
        return tasks
    return with_losing_moves(tasks, sample_size, solver_budget, runner, progress)
