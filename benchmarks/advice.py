"""Check `p13 advise`'s chances against games that are played out, for docs/playing.md.

The games are played by the named agent, through the public `States`, on stocks shuffled anew.
"""

from typing import NamedTuple

import numpy as np
from pages import publish, table

import p13agents
from p13agents.playing.advice import SAMPLES, rank_moves
from p13env import VALIDATION_DEALS, State, States
from p13env.plain.tasks import SUITE, Task

POSITIONS = 12  # of each task
MAX_OPENING_MOVES = 12
GAMES = 3000  # from each position


class Claim(NamedTuple):
    """The advice's word that `agent` wins with `win_chance`, after `action` in `state`."""

    state: State
    action: int
    agent: str
    win_chance: float


def sample_claims(task: str, rng: np.random.Generator) -> list[Claim]:
    """Take positions from `careful`'s games, and in each one move of the advice at random."""
    claims: list[Claim] = []
    for deal in VALIDATION_DEALS:
        state = State(deal, task=task)
        policy = p13agents.load("careful", task=task).new_game(rng)
        for _ in range(rng.integers(MAX_OPENING_MOVES)):
            state.step(policy(state.observation(), state.mask()))

        moves, agent = rank_moves(state, SAMPLES, budget=0)  # exact chances need no check
        if moves[0]["provably_lost"]:
            continue  # every chance is 0, which would flatter the mean
        if agent != "solver":
            moves = [move for move in moves if not move["provably_lost"]]
        move = moves[rng.integers(len(moves))]
        claims.append(Claim(state, move["action"], agent, move["win_chance"]))
        if len(claims) == POSITIONS:
            break
    return claims


def measure_win_rate(claim: Claim, task: str, rng: np.random.Generator) -> float:
    """Make the claim's move, and let its agent play on."""
    agent = p13agents.load(claim.agent, task=task)
    stock_is_open = claim.state.rules.sight == "open"
    sight = "open" if stock_is_open else "standard"
    n_games = 1 if stock_is_open else GAMES
    games = States.sample(claim.state.observation(sight=sight), n_games, rng, task=task)
    actions = np.full(n_games, claim.action)
    games.step(actions)

    policies = [agent.new_game(rng) for _ in range(n_games)]
    observations = games.observations(sight=sight)  # a tracker has to start from all the cards
    while not games.over.all():
        masks = games.masks()
        for game in np.flatnonzero(~games.over):
            actions[game] = policies[game](observations[game], masks[game])
        games.step(actions)
        observations = games.observations()
    return float(games.won.mean())


def task_row(task: Task) -> list[str]:
    """Return a task's row of the table."""
    rng = np.random.default_rng(0)
    claims = sample_claims(task.id, rng)
    claimed = np.array([claim.win_chance for claim in claims])
    measured = np.array([measure_win_rate(claim, task.id, rng) for claim in claims])
    gaps_in_points = 100 * abs(claimed - measured)
    return [
        f"`{task.name}`",
        f"`{claims[0].agent}`",
        f"{claimed.mean():.1%}",
        f"{measured.mean():.1%}",
        f"{gaps_in_points.mean():.1f}",
        f"{gaps_in_points.max():.1f}",
    ]


if __name__ == "__main__":
    header = ["task", "agent", "predicted", "observed", "mean error, in points", "largest error"]
    publish("docs/playing.md", "advice", table(header, [task_row(task) for task in SUITE]))
