"""Adding rows to the shipped scoreboard, after checking them on fresh deals.

The test deals are public, so an agent could have learned them by heart. A row from elsewhere is
taken only if its agent does as well on fresh deals, which nobody can have seen.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scoreboard_packing import PackedPart, delete_part, pack_part, part_name
from scoreboard_weights import find_weights, keep_weights

from p13agents.core.about import About
from p13agents.evaluation.deals import FRESH
from p13agents.evaluation.records import TaskGames
from p13agents.evaluation.result import Result
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.protocol import standing
from p13agents.evaluation.statistics.tables import share_cell, task_name
from p13agents.evaluation.statistics.types import AgentStatistics, TaskStatistics
from p13agents.evaluation.storage.scoreboard import Part, list_parts
from p13env import TEST_DEALS, VALIDATION_DEALS, InputError
from p13env.toolkit.game import HELD_OUT, HELD_OUT_POSITIONS, is_mid_game

FEWEST_FRESH_DEALS = 1000  # with fewer, the intervals are so wide that anything agrees
ROW_VALIDATION_DEALS = VALIDATION_DEALS[:2000]
# The keys of a run's record in which its games on two sets of deals must agree.
_RUN_IDENTITY = ("task", "version", "options", "weights_sha256")


def add_rows(results: Sequence[Result], is_ours: bool = False) -> None:
    """Add each label of some results to its row, or make one. If one is refused, none is added.

    Args:
        results: Results of the same agents and tasks: on the test deals, on the validation deals,
            and on fresh deals. One on the validation deals may also come alone, for rows that
            have their test deals already.
        is_ours: Whether the rows are the project's own, which need no result on fresh deals.

    Raises:
        InputError: If the results are not those, or their scores disagree.
    """
    by_deals = {result.deals.name: result for result in results}
    if len(by_deals) < len(results) or by_deals.keys() - {"test", "validation", FRESH}:
        raise InputError("give one result for each of --deals test, validation and fresh")
    tested = by_deals.get("test")
    validated = by_deals.get("validation")
    fresh = by_deals.get(FRESH)
    if any(result.joined for result in results):
        raise InputError("a result joins others: evaluate the new rows' agents alone")
    if validated is None or validated.deals.items != ROW_VALIDATION_DEALS:
        raise InputError(
            "a row needs its games on the validation deals: evaluate the same agents with "
            f"--deals validation --games {len(ROW_VALIDATION_DEALS)}"
        )
    if tested is None:
        for packed in _pack_validation_games(validated, list_parts("test")):
            packed.write()
        return

    _check_test_deals(tested)
    if fresh is not None or not is_ours:
        _check_on_fresh_deals(tested, fresh)
    _add_tested_rows(tested, validated, fresh_deals=None if fresh is None else len(fresh.deals))


def _add_tested_rows(tested: Result, validated: Result, fresh_deals: int | None) -> None:
    """Write the parts of each label, in place of those that it has for the same tasks."""
    test_parts = []
    run_folders: dict[Path, Path] = {}
    for label, tasks in _tasks_by_label(tested).items():
        part_name(label, tasks)  # refuses rules that are no task's, which have no track
        track = str(standing(tasks, label))
        test_parts.append(pack_part(label, tasks, track, tested.origin, fresh_deals))
        run_folders |= find_weights(label, tasks)
    new_parts = [packed.part for packed in test_parts]
    validation_parts = _pack_validation_games(validated, new_parts)
    if len(validation_parts) < len(test_parts):
        raise InputError("some agents did not play the validation deals: evaluate them all on both")
    replaced_parts = [
        old for new in new_parts for old in parts_replaced_by(new.label, new.task_ids)
    ]

    keep_weights(run_folders)
    for part in replaced_parts:
        delete_part(part)
    for packed in test_parts + validation_parts:
        packed.write()


def _tasks_by_label(result: Result) -> dict[str, list[TaskGames]]:
    """Return the tasks that each label played."""
    tasks_by_label: dict[str, list[TaskGames]] = {}
    for task in result.tasks:
        for label in task.by_label():
            tasks_by_label.setdefault(label, []).append(task)
    return tasks_by_label


def _pack_validation_games(validated: Result, test_parts: list[Part]) -> list[PackedPart]:
    """Pack each label's validation games. One of `test_parts` must have the same runs."""
    test_parts_by_name = {part.name: part for part in test_parts}
    packed_parts = []
    for label, tasks in _tasks_by_label(validated).items():
        test_part = test_parts_by_name.get(part_name(label, tasks))
        if test_part is None:
            raise InputError(f"{label} has no games of these tasks on the test deals: add both")
        track = test_part.record["track"]
        packed = pack_part(label, tasks, track, validated.origin, fresh_deals=None)
        if _runs_of(packed.part) != _runs_of(test_part):
            raise InputError(
                f"{label} has other runs or tasks on the validation deals than on the test deals"
            )
        packed_parts.append(packed)
    return packed_parts


def _runs_of(part: Part) -> list[list[object]]:
    """Return the task and the identity of each of a part's runs."""
    return [[run.get(key) for key in _RUN_IDENTITY] for run in part.record["runs"]]


def parts_replaced_by(label: str, task_ids: Sequence[str]) -> list[Part]:
    """Return the parts of a row that new games of these tasks would replace.

    Raises:
        InputError: If a part has some of those tasks, and others too.
    """
    new_tasks = set(task_ids)
    replaced = []
    for deal_set in HELD_OUT:
        for old in list_parts(deal_set):
            if old.label != label or new_tasks.isdisjoint(old.task_ids):
                continue
            if not new_tasks.issuperset(old.task_ids):
                raise InputError(
                    f"{old.label} has its games of {', '.join(old.task_ids)} from one command: "
                    "play all of those tasks again, or none of them"
                )
            replaced.append(old)
    return replaced


def _check_test_deals(tested: Result) -> None:
    """Refuse a result that is not of all the test deals, or in mid-game of all the positions."""
    all_deals = TEST_DEALS[:HELD_OUT_POSITIONS] if is_mid_game(tested.deals.start) else TEST_DEALS
    if tested.deals.items != all_deals:
        raise InputError(f"a row is of all the test deals, and the result has {tested.deals}")


def _check_on_fresh_deals(tested: Result, fresh: Result | None) -> None:
    """Refuse the agents of `tested` unless they did as well on enough fresh deals."""
    if fresh is None or len(fresh.deals) < FEWEST_FRESH_DEALS:
        raise InputError(
            "a row is checked on fresh deals: evaluate the same agents again, with "
            f"--deals fresh --games {FEWEST_FRESH_DEALS} or more"
        )
    fresh_tasks = {task.rules: task for task in fresh.statistics.tasks}
    for task in tested.statistics.tasks:
        _check_task(task, fresh_tasks.get(task.rules))
    _check_suite_scores(tested, fresh)


def _check_task(tested: TaskStatistics, fresh: TaskStatistics | None) -> None:
    """Refuse a task unless each of its agents played the fresh deals too, and did as well."""
    name = task_name(tested)
    if fresh is None or not _is_fully_solved(tested) or not _is_fully_solved(fresh):
        raise InputError(f"both results need {name}, with every deal solved")

    for label, agent in tested.agents.items():
        subject = f"{label} on {name}"
        fresh_agent = fresh.agents.get(label)
        if fresh_agent is None or _identity_of(agent) != _identity_of(fresh_agent):
            raise InputError(f"{subject} did not play the fresh deals, or has changed since")
        _check_scores_agree(subject, agent.share_of_winnable, fresh_agent.share_of_winnable)


def _check_suite_scores(tested: Result, fresh: Result) -> None:
    """Refuse suite scores that disagree, if both results have them for as many tasks."""
    tested_suite = tested.statistics.across_tasks
    fresh_suite = fresh.statistics.across_tasks
    if tested_suite is None or fresh_suite is None or tested.asked != fresh.asked:
        return
    for label, agent in tested_suite.suite.items():
        _check_scores_agree(f"{label} on the suite", agent.score, fresh_suite.suite[label].score)


def _is_fully_solved(task: TaskStatistics) -> bool:
    """Return whether every deal of a task is proved winnable or unwinnable."""
    return task.ceiling is not None and task.ceiling.unknown == 0


def _identity_of(agent: AgentStatistics) -> list[About | None]:
    """Return each run's record, without the parts that may differ between two evaluations."""
    abouts = [run.about for run in agent.runs] if agent.runs else [agent.about]
    return [
        None if about is None else replace(about, source=None, training=None, seed=None)
        for about in abouts
    ]


def _check_scores_agree(subject: str, tested: Estimate | None, fresh: Estimate | None) -> None:
    """Refuse two shares of the winnable deals unless their intervals overlap."""
    if tested is not None and fresh is not None:
        are_apart = tested.low > fresh.high or fresh.low > tested.high
        if not are_apart:
            return
    raise InputError(
        f"{subject} won {_describe_share(tested)} of the winnable test deals, "
        f"but {_describe_share(fresh)} of fresh ones"
    )


def _describe_share(share: Estimate | None) -> str:
    """Return a share with its interval, for a message."""
    cell = share_cell(share)
    return f"{cell.text} ({cell.interval})"
