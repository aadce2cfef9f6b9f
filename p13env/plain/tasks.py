"""The tasks: the named choices of rules that are registered with Gymnasium.

The *suite* is the six tasks that are played from whole deals. Three more start in mid-game, where
the best play is known. They are no part of the suite.
"""

from typing import Any, NamedTuple

from p13env.support.errors import InputError, short_repr


class Task(NamedTuple):
    """One registered task.

    Attributes:
        id: its Gymnasium id, such as "Pyramid13-Hand3-v0".
        name: its short name, such as "hand3".
        options: the rule options that differ from their defaults.
        tests: a few words on the ability that it tests.
    """

    id: str
    name: str
    options: dict[str, Any]
    tests: str


SUITE = (
    Task(
        id="Pyramid13-v0",
        name="classic",
        options={},
        tests="learning quickly",
    ),
    Task(
        id="Pyramid13-Hand3-v0",
        name="hand3",
        options={"hand_size": 3},
        tests="weighing risks",
    ),
    Task(
        id="Pyramid13-Hand2-v0",
        name="hand2",
        options={"hand_size": 2},
        tests="weighing risks, harder",
    ),
    Task(
        id="Pyramid13-Open3-v0",
        name="open3",
        options={"hand_size": 3, "sight": "open"},
        tests="planning ahead",
    ),
    Task(
        id="Pyramid13-Open2-v0",
        name="open2",
        options={"hand_size": 2, "sight": "open"},
        tests="planning, harder",
    ),
    Task(
        id="Pyramid13-Memory-v0",
        name="memory",
        options={"hand_size": 3, "sight": "top"},
        tests="remembering",
    ),
)
MID_GAME_TASKS = (
    Task(
        id="Pyramid13-Tiny-v0",
        name="tiny",
        options={"hand_size": 1, "start": "tiny"},
        tests="tabular methods",
    ),
    Task(
        id="Pyramid13-Small-v0",
        name="small",
        options={"hand_size": 1, "start": "small"},
        tests="tabular methods",
    ),
    Task(
        id="Pyramid13-Endgame-v0",
        name="endgame",
        options={"hand_size": 2, "start": "endgame"},
        tests="exact risks",
    ),
)
EVERY_TASK = SUITE + MID_GAME_TASKS

TASKS = tuple(task.id for task in SUITE)
"""The Gymnasium ids of the suite's six tasks."""


def find_task(name: Any) -> Task:
    """Look up one task.

    Args:
        name: its id or its short name, in upper or lower case.

    Returns:
        The task.

    Raises:
        InputError: if no task has this name, or it names several.
    """
    if isinstance(name, str):
        normalised = name.strip().lower()
        for task in EVERY_TASK:
            if normalised in (task.id.lower(), task.name):
                return task
        names_several = normalised == "all" or "," in normalised
    else:
        names_several = isinstance(name, list | tuple)

    choices = ", ".join(f"{task.name} ({task.id})" for task in EVERY_TASK)
    if names_several:
        raise InputError(f"this takes one task, not {short_repr(name)}: use one of {choices}")
    raise InputError(f"unknown task {short_repr(name)}: use one of {choices}")


def find_tasks(names: Any) -> list[Task]:
    """Look up one task or several.

    Args:
        names: a name, names with commas between them ("open2,open3"), or a list of either. The
            name "all" stands for the suite.

    Returns:
        The tasks, each once, in the suite's order.

    Raises:
        InputError: if a name is unknown, or a task in mid-game is named with another task.
    """
    named_tasks: list[Task] = []
    for name in _split_names(names):
        if str(name).strip().lower() == "all":
            named_tasks.extend(SUITE)
        else:
            named_tasks.append(find_task(name))

    tasks = [task for task in EVERY_TASK if task in named_tasks]
    last_task = tasks[-1]  # the tasks in mid-game come last
    if len(tasks) > 1 and last_task in MID_GAME_TASKS:
        raise InputError(f"{last_task.name} is no part of the suite: name it as the only task")
    return tasks


def _split_names(names: Any) -> list[Any]:
    """List the single names. What is not text is passed on, for `find_task` to refuse."""
    is_list_of_names = isinstance(names, list | tuple) and len(names) > 0
    items = names if is_list_of_names else [names]
    single_names: list[Any] = []
    for item in items:
        if isinstance(item, str):
            single_names.extend(item.strip(", ").split(","))
        else:
            single_names.append(item)
    return single_names
