"""How each of the scoreboard's trained rows is made, and the command that makes it again."""

from collections.abc import Sequence
from typing import NamedTuple

from p13env import TASKS
from p13env.toolkit.game import LADDER, find_task

SEEDS = ("1", "2", "3")
SUITE = tuple(find_task(task_id).name for task_id in TASKS)
WITHOUT_MEMORY = tuple(task for task in SUITE if task != "memory")
RUNGS = tuple(rung.name for rung in LADDER)


class Recipe(NamedTuple):
    """The flags of `p13 train` that train a row's runs of some tasks."""

    flags: str
    tasks: tuple[str, ...]

    def command(self, tasks: Sequence[str], out: str, seeds: Sequence[str] = SEEDS) -> str:
        """Return the command that trains some of its tasks."""
        tasks_and_seeds = f"--task {','.join(tasks)} --seeds {' '.join(seeds)}"
        return f"p13 train {self.flags} {tasks_and_seeds} --out {out}"


class Borrowed(NamedTuple):
    """A row that plays another row's runs of one task."""

    owner: str
    trained_on: str
    plays: tuple[str, ...]


RECIPES = {
    "ref-ppo": [
        Recipe("--method ppo", (*WITHOUT_MEMORY, *RUNGS)),
        Recipe("--method ppo", ("endgame",)),
        Recipe("--method recurrent_ppo", ("memory",)),
    ],
    "ref-ppo-no-memory": [Recipe("--method ppo", ("memory",))],
    "ref-pqn": [Recipe("--method pqn", SUITE), Recipe("--method pqn", ("endgame",))],
    "ref-dqn": [Recipe("--method dqn", SUITE)],
    "raw-transformer": [Recipe("--method transformer_ppo", SUITE)],
    "default-short": [Recipe("--steps 1e6", SUITE)],
    "mlp-short": [Recipe("--steps 1e6 --policy mlp", SUITE)],
    "ref-afterstates": [
        Recipe("--method afterstates", WITHOUT_MEMORY),
        Recipe("--method afterstates", ("endgame",)),
    ],
    "ref-alphazero": [Recipe("--method alphazero", WITHOUT_MEMORY)],
    "ref-ppo-long": [
        Recipe("--method ppo --steps 1e7", WITHOUT_MEMORY),
        Recipe("--method recurrent_ppo --steps 1e7", ("memory",)),
    ],
    "default-long": [Recipe("--steps 1e7", SUITE)],
}
BORROWED = {
    "ref-recurrent": Borrowed("ref-ppo", "memory", plays=("memory",)),
    **{
        f"ref-ppo-{task}": Borrowed("ref-ppo", task, plays=(*RUNGS, "hand2"))
        for task in (*RUNGS, "hand2")
    },
}


def recipe_of(label: str, task: str) -> Recipe:
    """Return the recipe of a row's own runs of a task."""
    return next(recipe for recipe in RECIPES[label] if task in recipe.tasks)


def remake_command(label: str, tasks: Sequence[str]) -> str | None:
    """Return a line for a shell that trains a row and plays these tasks, if it has a recipe."""
    out = f"runs/{label}"
    if label in BORROWED:
        owner, trained_on, _ = BORROWED[label]
        commands = [recipe_of(owner, trained_on).command([trained_on], out)]
        agent = f"{out}/{trained_on}"
    elif label in RECIPES:
        commands = []
        for recipe in RECIPES[label]:
            its_tasks = [task for task in tasks if task in recipe.tasks]
            if its_tasks:
                commands.append(recipe.command(its_tasks, out))
        agent = out
    else:
        return None
    return " && ".join([*commands, f"p13 evaluate {label}={agent} --task {','.join(tasks)}"])
