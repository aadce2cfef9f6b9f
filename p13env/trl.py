"""Data sets, a reward function and an environment, as TRL's `GRPOTrainer` takes them."""

import random
from typing import TYPE_CHECKING, Any

from p13env.game.state import State
from p13env.game.states import States
from p13env.notation.dialogue import RETRIES, as_chat
from p13env.notation.prompts import BY_TOOL, moves_in_words, position_text, rules_text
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
    """`p13env.puzzles` as chat prompts, with the columns that `puzzle_reward` reads."""
    from datasets import Dataset

    return Dataset.from_list(
        [
            {
                "prompt": as_chat(puzzle.instructions, puzzle.question),
                "moves": list(puzzle.moves.values()),
                "keeps_the_win": [action in puzzle.winning_actions for action in puzzle.moves],
                "task": puzzle.task,
                "level": puzzle.level,
            }
            for puzzle in puzzles(split, count, seed, task=task, level=level)
        ]
    )


def puzzle_reward(
    completions: list[Any], moves: list[list[str]], keeps_the_win: list[list[bool]], **_: Any
) -> list[float]:
    """Each completion's `Puzzle.grade`. A completion is text, or a list of chat messages."""
    rewards = []
    for completion, listed, grades in zip(completions, moves, keeps_the_win, strict=True):
        reply = completion if isinstance(completion, str) else completion[-1].get("content")
        try:
            rewards.append(float(grades[read_reply(reply or "", dict(enumerate(listed)))]))
        except InputError:
            rewards.append(0.0)
    return rewards


def game_dataset(count: int, seed: int = 0, *, task: str = "open3") -> "Dataset":
    """Deals for `Game`, none of them a test or validation deal. A row's rollouts share its deal."""
    from datasets import Dataset

    name, rng = find_task(task).name, random.Random(f"games {check_integer('seed', seed, 0)}")
    prompt = as_chat(rules_text(rules_from({"task": name}), BY_TOOL), "")  # `reset` adds the table
    deals = (rng.choice(TRAINING_DEALS) for _ in range(check_integer("count", count, 1)))
    return Dataset.from_list([{"prompt": prompt, "task": name, "deal": deal} for deal in deals])


class Game:
    """An `environment_factory` for the rows of `game_dataset`. The model plays through `play`."""

    # TRL makes a tool of each public method but `reset` and `get_reward`, and shows its docstring.

    def reset(self, deal: int | None = None, task: str = "open3", **_: Any) -> str:
        if deal is None:
            raise InputError(
                "rollouts can be compared only on one deal, which their row must name: "
                "pass train_dataset=p13env.trl.game_dataset(count)"
            )
        self._games, self._return, self._rejected = States([State(deal, task=task)]), 0.0, 0
        return self._table()

    def play(self, move: str) -> str:
        """Make one move, and get the table after it.

        Args:
            move: One move, exactly as it is listed.
        """
        state = self._games[0]
        if state.over or self._rejected > RETRIES:
            return "The game is over."
        try:
            action = read_reply(str(move), moves_in_words(state.observation(), state.mask()))
        except InputError:
            self._rejected += 1
            then = "The game is lost." if self._rejected > RETRIES else "Copy one from the list."
            return f"That was not one legal move. {then}"
        self._return, self._rejected = self._return + float(self._games.step([action])[0]), 0
        return self._table()

    def get_reward(self) -> float:
        """The environment's return so far. No move pays less than 0, so stopping never gains."""
        return self._return

    def _table(self) -> str:
        state = self._games[0]
        if state.over:
            return f"The game is {'won' if state.won else 'lost'}."
        return position_text(state.observation(), state.mask(), state.rules)
