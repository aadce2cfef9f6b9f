"""The tasks, as data."""

from typing import Any, NamedTuple

from p13env.support.errors import InputError, short_repr


class Task(NamedTuple):
    id: str
    name: str
    options: dict[str, Any]  # the rule options that differ from their defaults
    tests: str


SUITE = (
    Task("Pyramid13-v0", "classic", {}, "learning quickly"),
    Task("Pyramid13-Hand3-v0", "hand3", {"hand_size": 3}, "weighing risks"),
    Task("Pyramid13-Hand2-v0", "hand2", {"hand_size": 2}, "weighing risks, harder"),
    Task("Pyramid13-Open3-v0", "open3", {"hand_size": 3, "sight": "open"}, "planning ahead"),
    Task("Pyramid13-Open2-v0", "open2", {"hand_size": 2, "sight": "open"}, "planning, harder"),
    Task("Pyramid13-Memory-v0", "memory", {"hand_size": 3, "sight": "top"}, "remembering"),
)
TASKS = tuple(task.id for task in SUITE)
# These start in mid-game, where the best fair play is known. They are no part of the suite.
LATE_TASKS = (
    Task("Pyramid13-Tiny-v0", "tiny", {"hand_size": 1, "start": "tiny"}, "tabular methods"),
    Task("Pyramid13-Small-v0", "small", {"hand_size": 1, "start": "small"}, "tabular methods"),
    Task("Pyramid13-Endgame-v0", "endgame", {"hand_size": 2, "start": "endgame"}, "exact risks"),
)
EVERY_TASK = SUITE + LATE_TASKS


def find_task(name: Any) -> Task:
    """The task with this id or short name."""
    typed = name.strip().lower() if isinstance(name, str) else None
    for task in EVERY_TASK:
        if typed in (task.id.lower(), task.name):
            return task
    known = ", ".join(f"{task.name} ({task.id})" for task in EVERY_TASK)
    if isinstance(name, list | tuple) or (typed and (typed == "all" or "," in typed)):
        raise InputError(f"this takes one task, not {short_repr(name)}: use one of {known}")
    raise InputError(f"unknown task {short_repr(name)}: use one of {known}")


def find_tasks(names: Any) -> list[Task]:
    """The tasks that "all", "open2,open3" or a list names, each once, in the suite's order."""
    listed = names if isinstance(names, list | tuple) and names else [names]
    found: list[Task] = []
    for item in listed:
        for name in item.strip(", ").split(",") if isinstance(item, str) else [item]:
            found += SUITE if str(name).strip().lower() == "all" else [find_task(name)]
    tasks = [task for task in EVERY_TASK if task in found]
    if len(tasks) > 1 and tasks[-1] in LATE_TASKS:
        raise InputError(f"{tasks[-1].name} is no part of the suite: name it as the only task")
    return tasks
