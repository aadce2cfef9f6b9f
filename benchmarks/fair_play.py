"""The figures of docs/fair-play.md.

python benchmarks/fair_play.py reach     # how far `fair_values` goes
python benchmarks/fair_play.py models    # tiny and small
python benchmarks/fair_play.py bias      # the share of the optimum, against its exact value
python benchmarks/fair_play.py cost      # what regrets add to an evaluation
python benchmarks/fair_play.py endgame   # the rows of the built-in agents and of the kept runs
"""

import argparse
import math
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from pages import as_code, publish, table
from scoreboard_weights import all_weights
from starts import late_positions
from timing import machine

import p13agents
from p13agents import cli
from p13agents.evaluation import evaluate as evaluate_module
from p13agents.evaluation.report import replays
from p13agents.evaluation.statistics.intervals import Estimate
from p13agents.evaluation.statistics.regret import share_kept
from p13agents.evaluation.statistics.tables import share_cell
from p13env import VALIDATION_DEALS, InputError, fair_values, tabular

PAGE = "docs/fair-play.md"
# By task and then by the size of the stock, the number of positions to solve.
REACH = {
    "hand2": {4: 200, 6: 500, 8: 200, 10: 10},
    "hand3": {4: 200, 6: 500, 8: 200},
    "classic": {6: 100},
    "deck24": {7: 200},
    "deck32": {8: 200},
    "deck40": {9: 100},
}
ENDGAME_AGENTS = ["fair", "search", "best", "ppo", "careful", "tips", "greedy", "random"]
TRIALS = 100
GAMES_A_TRIAL = 100


def reach() -> None:
    """Time `fair_values` at each size of the stock."""
    fair_values(tabular.model("tiny").observations[0], task="tiny")  # loads the compiled code
    rows = []
    for task, counts in REACH.items():
        for stock, n_positions in counts.items():
            rows.append(reach_row(task, stock, n_positions))
    header = ["task", "stock", "positions", "refused", "mean, ms", "95th percentile", "slowest"]
    publish(PAGE, "reach", f"{table(header, rows)}\n\n{machine()}.")


def reach_row(task: str, stock: int, n_positions: int) -> list[object]:
    """Solve so many positions with this stock, and return their row of the table."""
    milliseconds = []
    n_refused = 0
    for _, observation in late_positions(VALIDATION_DEALS[:n_positions], task, stock):
        began = time.process_time()
        try:
            fair_values(observation, task=task)
        except InputError:
            n_refused += 1
        milliseconds.append(1000 * (time.process_time() - began))
    times = [np.mean(milliseconds), np.quantile(milliseconds, 0.95), max(milliseconds)]
    return [f"`{task}`", stock, n_positions, n_refused, *(f"{taken:,.1f}" for taken in times)]


def exact_chance(agent: str, task: str) -> float:
    """Return a built-in agent's chance to win, from the task's whole model."""
    mdp = tabular.model(task)
    if agent == "random":
        n_legal = mdp.masks.sum(axis=1, keepdims=True).clip(min=1)
        return mdp.value_of(mdp.masks / n_legal)
    actions = p13agents.load(agent, task=task).act(mdp.observations, mdp.masks)
    return mdp.value_of(actions)


def models() -> None:
    """Give the size of each tabular model, and the exact chances in it."""
    agents = ["greedy", "random"]
    rows = []
    for task in ("tiny", "small"):
        mdp = tabular.model(task)
        chances = [mdp.optimal_values[mdp.start]]
        chances += [exact_chance(agent, task) for agent in agents]
        rows.append([f"`{task}`", f"{len(mdp.masks):,}", *(f"{chance:.4f}" for chance in chances)])
    publish(PAGE, "models", table(["task", "states", "optimal policy", *as_code(agents)], rows))


class GradedGames(NamedTuple):
    """An agent's games. Each array has the shape (runs, deals)."""

    best_chances: np.ndarray
    regrets: np.ndarray
    wins: np.ndarray


def graded_games(result: p13agents.Result, label: str) -> GradedGames:
    """Take an agent's games from a result of one task."""
    runs = result.tasks[0].by_label()[label]
    grades = np.array([run.grades for run in runs])
    best_chances, regrets, *_ = np.moveaxis(grades, -1, 0)  # a `Grade` begins with these
    return GradedGames(best_chances, regrets, wins=np.array([run.won() for run in runs]))


def variance_ratio(games: GradedGames) -> str:
    """Say how many games the wins need, to tell the share as well as one game's regrets do."""
    if not games.regrets.any():
        return "it has no regrets"

    def variance_of_share(outcomes: np.ndarray) -> float:
        share = outcomes.sum() / games.best_chances.sum()
        return float(np.var(outcomes - share * games.best_chances))

    by_wins = variance_of_share(games.wins)
    by_regrets = variance_of_share(games.best_chances - games.regrets)
    return f"{by_wins / by_regrets:.1f}"


def bias() -> None:
    """Estimate the share of the optimum many times over, where its exact value is known."""
    agents = ["careful", "greedy", "random"]
    mdp = tabular.model("small")
    n_games = TRIALS * GAMES_A_TRIAL
    result = p13agents.evaluate(agents, games=n_games, deals=0, task="small", workers=0)
    each_deal_alone = np.arange(GAMES_A_TRIAL)
    rows = []
    for agent in agents:
        exact = exact_chance(agent, "small") / mdp.optimal_values[mdp.start]
        games = graded_games(result, agent)
        estimates = []
        for trial in np.arange(n_games).reshape(TRIALS, GAMES_A_TRIAL):
            chances = games.best_chances[:, trial]
            estimates.append(share_kept(chances, games.regrets[:, trial], each_deal_alone))
        values = np.array([estimate.value for estimate in estimates])
        standard_error = values.std(ddof=1) / math.sqrt(TRIALS)
        n_covered = sum(estimate.low <= exact <= estimate.high for estimate in estimates)
        rows.append(
            [
                f"`{agent}`",
                f"{exact:.1%}",
                f"{values.mean():.1%} ± {100 * standard_error:.1f}",
                f"{n_covered} of {TRIALS}",
                variance_ratio(games),
            ]
        )
    header = ["agent", "exact share", "mean estimate", "coverage", "variance ratio"]
    publish(PAGE, "bias", table(header, rows))


def cost() -> None:
    """Time the grading in an evaluation. A default one grades as many games, and plays more."""
    grading_seconds = 0.0

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            nonlocal grading_seconds
            began = time.process_time()
            returned = function(*arguments, **keywords)
            grading_seconds += time.process_time() - began
            return returned

        return call

    with tempfile.TemporaryDirectory() as out:
        cli.main(["evaluate", "--games", "2", "--workers", "0", "--out", f"{out}/warm-up"])
        with (
            mock.patch.object(evaluate_module, "with_grades", timed(evaluate_module.with_grades)),
            mock.patch.object(replays, "add_chances", timed(replays.add_chances)),
        ):
            began = time.process_time()
            cli.main(["evaluate", "--games", "200", "--workers", "0", "--out", f"{out}/timed"])
            other_seconds = time.process_time() - began - grading_seconds
    sentence = (
        f"Regrets add {grading_seconds:.1f} s to the {other_seconds:.0f} s of "
        f"`p13 evaluate --games 200`: **{grading_seconds / other_seconds:.1%}**, in CPU time."
    )
    publish(PAGE, "cost", sentence)


def with_interval(estimate: Estimate | None) -> str:
    """Write a share, and its interval in brackets."""
    cell = share_cell(estimate)
    return f"{cell.text} ({cell.interval})"


def endgame() -> None:
    """Score the built-in agents, and each row that has kept runs of `endgame`, on that task."""
    agents = {name: name for name in ENDGAME_AGENTS}
    for folder in sorted(all_weights().glob("*/endgame")):
        agents[folder.parent.name] = str(folder)
    result = p13agents.evaluate(agents, task="endgame", workers=0, progress=True)
    (task,) = result.statistics.tasks

    rows_by_share = []
    for label, agent in task.agents.items():
        assert agent.share_of_optimum
        row = [
            f"`{label}`",
            with_interval(agent.share_of_optimum),
            with_interval(agent.win_rate),
            f"{agent.games:,}",
            variance_ratio(graded_games(result, label)),
        ]
        rows_by_share.append((agent.share_of_optimum.value, row))
    ranked = [row for _, row in sorted(rows_by_share, reverse=True)]
    header = ["agent", "share of the optimum", "win rate", "games", "variance ratio"]
    assert task.optimum
    optimum = f"The optimum is a win rate of {task.optimum.rate:.2%}."
    publish(PAGE, "endgame", f"{table(header, ranked)}\n\n{optimum}")


PARTS: dict[str, Callable[[], None]] = {
    "reach": reach,
    "models": models,
    "bias": bias,
    "cost": cost,
    "endgame": endgame,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    PARTS[parser.parse_args().part]()
