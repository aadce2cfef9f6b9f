"""Data sets, a reward function and an environment, as TRL's `GRPOTrainer` takes them.

Example:
    # Single moves, graded by whether they keep the win.
    GRPOTrainer(model, reward_funcs=puzzle_reward, train_dataset=puzzle_dataset("train", 2000))

    # Whole games, which the model plays by calling a tool.
    GRPOTrainer(model, train_dataset=game_dataset(2000), environment_factory=Game)
"""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from p13env.game.state import State
from p13env.game.states import States
from p13env.notation.dialogue import RETRIES, as_chat
from p13env.notation.prompts import ANSWER_BY_TOOL, moves_in_words, position_text, rules_text
from p13env.notation.replies import read_reply
from p13env.plain.tasks import find_task
from p13env.plain.variant import rules_from
from p13env.puzzle import TRAINING_DEALS, puzzles
from p13env.support.errors import InputError, check_integer

if TYPE_CHECKING:
    from datasets import Dataset

__all__ = ["Game", "game_dataset", "puzzle_dataset", "puzzle_reward"]


def puzzle_dataset(
    split: str,
    count: int | None = None,
    seed: int = 0,
    *,
    task: str | None = None,
    level: int | None = None,
) -> "Dataset":
    """Make a data set of `p13env.puzzles`, with the columns that `puzzle_reward` reads.

    Args:
        split: "train", "validation" or "test".
        count: How many puzzles. The default is all of a validation or test set.
        seed: The seed of the training puzzles.
        task: "open3" or "open2", to get only the puzzles of that task.
        level: From 1 to 5, to get only the puzzles of that level.

    Returns:
        A row for each puzzle: its `prompt` as a chat, the listed `moves` in words, whether each
        of those `keeps_the_win`, its `task` and its `level`.

    Raises:
        InputError: If `p13env.puzzles` refuses the arguments.
    """
    from datasets import Dataset

    rows = []
    for puzzle in puzzles(split, count, seed, task=task, level=level):
        row = {
            "prompt": as_chat(puzzle.instructions, puzzle.question),
            "moves": list(puzzle.moves.values()),
            "keeps_the_win": [action in puzzle.winning_actions for action in puzzle.moves],
            "task": puzzle.task,
            "level": puzzle.level,
        }
        rows.append(row)
    return Dataset.from_list(rows)


def puzzle_reward(
    completions: list[Any],
    moves: Sequence[list[str] | None],
    keeps_the_win: Sequence[list[bool] | None],
    **_: Any,
) -> list[float | None]:
    """Grade completions as `Puzzle.grade` does. Pass this to TRL as `reward_funcs`.

    Args:
        completions: The model's replies. Each is text, or a list of chat messages.
        moves: That column of `puzzle_dataset`, with a row for each completion.
        keeps_the_win: That column, likewise.
        **_: The other columns and whatever else TRL passes, which are ignored.

    Returns:
        For each completion, 1.0 if it chooses a move that keeps the win, and otherwise 0.0.
        In a mixed data set, other tasks' rows have None in these columns. They get None, which
        tells TRL that this reward does not apply.
    """
    rewards: list[float | None] = []
    for completion, listed_moves, grades in zip(completions, moves, keeps_the_win, strict=True):
        if listed_moves is None or grades is None:
            rewards.append(None)
            continue
        try:
            index = read_reply(_text_of(completion), dict(enumerate(listed_moves)))
        except InputError:
            rewards.append(0.0)
        else:
            rewards.append(float(grades[index]))
    return rewards


def _text_of(completion: Any) -> str:
    """Get a completion's text. A chat's last message may have none, as when it calls a tool."""
    if isinstance(completion, str):
        return completion
    return completion[-1].get("content") or ""


def game_dataset(count: int, seed: int = 0, *, task: str = "open3") -> "Dataset":
    """Make a data set of deals for `Game`. None of them is a test or validation deal.

    Args:
        count: How many deals.
        seed: The seed from which they are drawn.
        task: The task's short name or id.

    Returns:
        A row for each deal: the rules as a chat `prompt`, the `task`, and the number of the `deal`.
        All the rollouts of a row play that deal.

    Raises:
        InputError: If the task is unknown, or a number is out of range.
    """
    from datasets import Dataset

    task_name = find_task(task).name
    seed = check_integer("seed", seed, 0)
    count = check_integer("count", count, 1)

    instructions = rules_text(rules_from({"task": task_name}), ANSWER_BY_TOOL)
    prompt = as_chat(instructions, question="")  # TRL adds the table that `Game.reset` returns
    rng = random.Random(f"games {seed}")
    deals = [rng.choice(TRAINING_DEALS) for _ in range(count)]
    rows = [{"prompt": prompt, "task": task_name, "deal": deal} for deal in deals]
    return Dataset.from_list(rows)


class Game:
    """A game that a model plays by calling the tool `play`.

    Pass this class to TRL as `environment_factory`, with the rows of `game_dataset`. The third call
    in a row that is no legal move ends the game.
    """

    # TRL makes a tool of each public method but `reset` and `get_reward`, and shows its docstring
    # to the model. So the docstring of `play` is part of the prompt.

    def reset(self, deal: int | None = None, task: str = "open3", **_: Any) -> str:
        """Start a game. TRL calls this with the columns of a row.

        Args:
            deal: The number of the deal.
            task: The task's short name or id.
            **_: The row's other columns, which are ignored.

        Returns:
            The table and the legal moves, as text.

        Raises:
            InputError: If no deal is given.
        """
        if deal is None:
            raise InputError(
                "rollouts can be compared only on one deal, which their row must name: "
                "pass train_dataset=p13env.trl.game_dataset(count)"
            )
        # A batch of one game, since the `step` of a batch returns the environment's rewards.
        self._games = States([State(deal, task=task)])
        self._return = 0.0
        self._n_rejected_in_a_row = 0
        return self._describe_position()

    def play(self, move: str) -> str:
        """Make one move, and get the table after it.

        Args:
            move: One move, exactly as it is listed.
        """
        state = self._games[0]
        if state.over or self._is_out_of_retries():
            return "The game is over."
        try:
            action = read_reply(str(move), moves_in_words(state.observation(), state.mask()))
        except InputError:
            self._n_rejected_in_a_row += 1
            if self._is_out_of_retries():
                return "That was not one legal move. The game is lost."
            return "That was not one legal move. Copy one from the list."

        (reward,) = self._games.step([action])
        self._return += float(reward)
        self._n_rejected_in_a_row = 0
        return self._describe_position()

    def get_reward(self) -> float:
        """Get the reward of the rollout.

        Returns:
            The environment's return so far. No move pays less than 0, so stopping never gains.
        """
        return self._return

    def _is_out_of_retries(self) -> bool:
        """Tell whether too many calls in a row were no legal move."""
        return self._n_rejected_in_a_row > RETRIES

    def _describe_position(self) -> str:
        """Write the table and the legal moves, or how the game ended."""
        state = self._games[0]
        if state.over:
            return "The game is won." if state.won else "The game is lost."
        return position_text(state.observation(), state.mask(), state.rules)
