"""The figures of docs/fair-play.md.

python benchmarks/fair_play.py reach     # how far `fair_values` goes
python benchmarks/fair_play.py models    # tiny and small
python benchmarks/fair_play.py bias      # the share of the optimum, against its exact value
python benchmarks/fair_play.py cost      # what regrets add to an evaluation
python benchmarks/fair_play.py endgame   # the built-in agents' rows
python benchmarks/fair_play.py endgame label=RUN,RUN,RUN ...   # add or replace these rows
"""

import argparse
import itertools
import re
import tempfile
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
from pages import ROOT, publish, table
from starts import late_positions
from timing import machine

import p13agents
from p13agents.cli import main
from p13agents.evaluation import evaluate as scoring
from p13agents.evaluation.report import replays
from p13agents.evaluation.statistics.regret import share_kept
from p13agents.evaluation.statistics.tables import share_cell
from p13env import VALIDATION_DEALS, InputError, fair_values, tabular

PAGE = "docs/fair-play.md"
REACH = {
    "hand2": {4: 200, 6: 500, 8: 200, 10: 10},  # by stock, the number of positions
    "hand3": {4: 200, 6: 500, 8: 200},
    "classic": {6: 100},
}
BUILT_IN = ["fair", "search", "best", "ppo", "careful", "tips", "greedy", "random"]
TRIALS, GAMES = 100, 100


def reach() -> None:
    rows, first = [], tabular.model("tiny").observations[0]
    fair_values(first, task="tiny")  # loads the compiled code
    for task, counts in REACH.items():
        for stock, count in counts.items():
            seconds, refused = [], 0
            for _, seen in late_positions(VALIDATION_DEALS[:count], task, stock):
                began = time.process_time()
                try:
                    fair_values(seen, task=task)
                except InputError:
                    refused += 1
                seconds.append(time.process_time() - began)
            times = np.mean(seconds), *np.quantile(seconds, [0.95, 1])
            rows.append([f"`{task}`", stock, count, refused, *(f"{1e3 * t:,.1f}" for t in times)])
    head = ["task", "stock", "positions", "refused", "mean, ms", "95th percentile", "slowest"]
    publish(PAGE, "reach", f"{table(head, rows)}\n\n{machine()}.")


def exact_chance(agent: str, task: str) -> float:
    mdp = tabular.model(task)
    if agent == "random":
        return mdp.value_of(mdp.masks / mdp.masks.sum(1, keepdims=True).clip(1))
    return mdp.value_of(p13agents.load(agent, task=task).act(mdp.observations, mdp.masks))


def models() -> None:
    rows, agents = [], ("greedy", "random")
    for task in ("tiny", "small"):
        mdp = tabular.model(task)
        chances = [mdp.optimal_values[mdp.start], *(exact_chance(name, task) for name in agents)]
        rows.append([f"`{task}`", f"{len(mdp.masks):,}", *(f"{one:.4f}" for one in chances)])
    head = ["task", "states", "best chance", *(f"`{name}`" for name in agents)]
    publish(PAGE, "models", table(head, rows))


def games_of(result: Any, label: str) -> np.ndarray:
    """Best chances, regrets and wins, each as (runs, deals)."""
    runs = result.tasks[0].by_label()[label]
    grades = np.array([run.grades for run in runs])
    return np.array([grades[..., 0], grades[..., 1], [run.won() for run in runs]])


def worth(chances: np.ndarray, regrets: np.ndarray, wins: np.ndarray) -> str:
    """How many games the wins need, to tell the share as well as one game's regrets do."""
    by_wins, by_regrets = (
        np.var(kept - chances * kept.sum() / chances.sum()) for kept in (wins, chances - regrets)
    )
    return f"{by_wins / by_regrets:.1f}" if regrets.any() else "it has no regrets"


def bias() -> None:
    agents, mdp, rows = ["careful", "greedy", "random"], tabular.model("small"), []
    result = p13agents.evaluate(agents, TRIALS * GAMES, 0, task="small", workers=0)
    for agent in agents:
        exact = exact_chance(agent, "small") / mdp.optimal_values[mdp.start]
        chances, regrets, _ = games = games_of(result, agent)
        trials = zip(np.hsplit(chances, TRIALS), np.hsplit(regrets, TRIALS), strict=True)
        found = np.array(list(itertools.starmap(share_kept, trials)))
        mean, error = found[:, 0].mean(), found[:, 0].std(ddof=1) / TRIALS**0.5
        covered = np.count_nonzero((found[:, 1] <= exact) & (exact <= found[:, 2]))
        shares = f"{exact:.1%}", f"{mean:.1%} ± {100 * error:.1f}"
        rows.append([f"`{agent}`", *shares, f"{covered} of {TRIALS}", worth(*games)])
    head = ["agent", "exact share", "mean estimate", "intervals that hold it", "a game is worth"]
    publish(PAGE, "bias", table(head, rows))


def cost() -> None:
    """A default evaluation grades these same games, and plays 50 times as many."""
    spent = [0.0]

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            spent[0] -= time.process_time()
            found = function(*arguments)
            spent[0] += time.process_time()
            return found

        return call

    with (
        tempfile.TemporaryDirectory() as out,
        mock.patch.object(scoring, "with_grades", timed(scoring.with_grades)),
        mock.patch.object(replays, "add_chances", timed(replays.add_chances)),
    ):
        main(["evaluate", "--games", "2", "--workers", "0", "--out", f"{out}/first"])
        spent[0], began = 0, time.process_time()
        main(["evaluate", "--games", "200", "--workers", "0", "--out", f"{out}/timed"])
        rest = time.process_time() - began - spent[0]
    words = f"Regrets add {spent[0]:.1f} s to the {rest:.0f} s of `p13 evaluate --games 200`"
    publish(PAGE, "cost", f"{words}: **{spent[0] / rest:.1%}**, in CPU time.")


def endgame(*agents: str) -> None:
    result = p13agents.evaluate(list(agents or BUILT_IN), task="endgame", workers=0, progress=True)
    block = (ROOT / PAGE).read_text("utf-8").partition("<!-- endgame -->")[2].partition("<!--")[0]
    rows = {row[0]: row for row in (r.split(" | ") for r in re.findall(r"\| (`.*) \|\n", block))}
    for label, agent in result.statistics.tasks[0].agents.items():
        shares = (share_cell(one) for one in (agent.share_of_optimum, agent.win_rate))
        cells = [f"{cell.text} ({cell.interval})" for cell in shares]
        name = f"`{label}`"
        rows[name] = [name, *cells, f"{agent.games:,}", worth(*games_of(result, label))]
    ranked = sorted(rows.values(), key=lambda row: -float(row[1].partition("%")[0]))
    head = ["agent", "share of the optimum", "win rate", "games", "a game is worth"]
    optimum = f"The optimum is a win rate of {result.statistics.tasks[0].optimum:.2%}."
    publish(PAGE, "endgame", f"{table(head, ranked)}\n\n{optimum}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reach, models, bias, cost, endgame)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("agents", nargs="*", help="for endgame, as `p13 evaluate` takes them")
    arguments = parser.parse_args()
    parts[arguments.part](*arguments.agents)
