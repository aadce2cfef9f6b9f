"""The tasks: the named choices of rules that are registered with Gymnasium.

The *suite* is the six tasks that are played with all 52 cards. The *ladder* is three more, its
*rungs*, which are whole games with smaller decks. Another three start in mid-game. The best play is
known on those six, and they are no part of the suite.
"""

from typing import Any, NamedTuple

from p13env.engine.layout import KING, LANES, SUITS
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


class DeckShape(NamedTuple):
    """The cards that a game is dealt, and the size of its pyramid.

    Attributes:
        ranks: the ranks in the deck, which has four cards of each.
        rows: the pyramid's rows. A smaller pyramid is the top of the full one.
    """

    ranks: range
    rows: int

    @property
    def size(self) -> int:
        """The number of cards in the deck."""
        return SUITS * len(self.ranks)

    @property
    def pyramid_size(self) -> int:
        """The number of cards that are dealt to the pyramid."""
        return self.rows * (self.rows + 1) // 2


FULL_DECK = DeckShape(ranks=range(1, KING + 1), rows=LANES)
DECK_BY_RUNG = {
    "deck24": DeckShape(ranks=range(4, 10), rows=5),
    "deck32": DeckShape(ranks=range(3, 11), rows=6),
    "deck40": DeckShape(ranks=range(2, 12), rows=7),
}
DECK_BY_SIZE = {deck.size: deck for deck in (*DECK_BY_RUNG.values(), FULL_DECK)}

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
LADDER = (
    Task(
        id="Pyramid13-Deck24-v0",
        name="deck24",
        options={"hand_size": 1, "start": "deck24"},
        tests="exact risks, 24 cards",
    ),
    Task(
        id="Pyramid13-Deck32-v0",
        name="deck32",
        options={"hand_size": 2, "start": "deck32"},
        tests="exact risks, 32 cards",
    ),
    Task(
        id="Pyramid13-Deck40-v0",
        name="deck40",
        options={"hand_size": 2, "start": "deck40"},
        tests="exact risks, 40 cards",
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
EVERY_TASK = SUITE + LADDER + MID_GAME_TASKS
_TASKS_BY_GROUP_NAME = {"all": SUITE, "ladder": LADDER}

TASKS = tuple(task.id for task in SUITE)
"""The Gymnasium ids of the suite's six tasks."""


def deck_shape(start: str | None) -> DeckShape:
    """Return the deck of the rules that have this `start`. Only a rung's is not the full one."""
    return DECK_BY_RUNG.get(start or "", FULL_DECK)


def is_rung(start: str | None) -> bool:
    """Return whether the rules' `start` names a rung of the ladder."""
    return start in DECK_BY_RUNG


def is_mid_game(start: str | None) -> bool:
    """Return whether the rules' `start` names a task that begins in mid-game."""
    return start is not None and not is_rung(start)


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
        names_several = normalised in _TASKS_BY_GROUP_NAME or "," in normalised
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
            name "all" stands for the suite, and "ladder" for the three rungs.

    Returns:
        The tasks, each once: first the suite's in its order, and then the rungs from the smallest.

    Raises:
        InputError: if a name is unknown, or a task in mid-game is named with another task.
    """
    named_tasks: list[Task] = []
    for name in _split_names(names):
        normalised = str(name).strip().lower()
        if normalised in _TASKS_BY_GROUP_NAME:
            named_tasks.extend(_TASKS_BY_GROUP_NAME[normalised])
        else:
            named_tasks.append(find_task(name))

    tasks = [task for task in EVERY_TASK if task in named_tasks]
    last_task = tasks[-1]  # the tasks in mid-game come last
    if len(tasks) > 1 and last_task in MID_GAME_TASKS:
        raise InputError(
            f"{last_task.name} is no part of the suite or the ladder: name it as the only task"
        )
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
