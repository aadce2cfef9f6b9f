"""Check `p13 advise`'s chances against games that are played out, for docs/playing.md.

The games are played by the named agent, through the public `States`, on stocks shuffled anew.
"""

import numpy as np
from pages import publish, table

import p13agents
from p13agents.cli.advice import SAMPLES, rank_moves
from p13env import VALIDATION_DEALS, State, States
from p13env.plain.tasks import SUITE

POSITIONS, GAMES = 12, 3000


def positions(task: str, rng: np.random.Generator) -> list[tuple[State, dict]]:
    """Positions of `careful`'s games, each with one move of the advice, drawn at random."""
    found: list[tuple[State, dict]] = []
    for deal in VALIDATION_DEALS:
        state, policy = State(deal, task=task), p13agents.load("careful", task=task).new_game(rng)
        for _ in range(rng.integers(12)):
            state.step(policy(state.observation(), state.mask()))
        moves, agent = rank_moves(state, SAMPLES, budget=0)  # exact chances need no check
        if not moves[0]["provably_lost"]:  # else every chance is 0, which would flatter the mean
            hopeful = [move for move in moves if not move["provably_lost"]]
            moves = moves if agent == "solver" else hopeful
            found.append((state, moves[rng.integers(len(moves))] | {"agent": agent}))
        if len(found) == POSITIONS:
            break
    return found


def share_won(state: State, move: dict, task: str, rng: np.random.Generator) -> float:
    agent, is_open = p13agents.load(move["agent"], task=task), state.rules.sight == "open"
    sight = "open" if is_open else "standard"
    games = States.sample(state.observation(sight=sight), 1 if is_open else GAMES, rng, task=task)
    actions = np.full(len(games), move["action"])
    games.step(actions)
    policies = [agent.new_game(rng) for _ in actions]
    seen = games.observations(sight=sight)  # a tracker starts whole
    while not games.over.all():
        masks = games.masks()
        for game in np.flatnonzero(~games.over):
            actions[game] = policies[game](seen[game], masks[game])
        games.step(actions)
        seen = games.observations()
    return float(games.won.mean())


if __name__ == "__main__":
    rows = []
    for task in SUITE:
        rng = np.random.default_rng(0)
        chosen = positions(task.id, rng)
        said = np.array([move["win_chance"] for _, move in chosen])
        won = np.array([share_won(state, move, task.id, rng) for state, move in chosen])
        gaps = [f"{100 * gap:.1f}" for gap in (abs(said - won).mean(), abs(said - won).max())]
        agent = chosen[0][1]["agent"]
        rows.append(
            [f"`{task.name}`", f"`{agent}`", f"{said.mean():.1%}", f"{won.mean():.1%}", *gaps]
        )
    head = ["task", "whose chance", "said", "won", "mean gap, in points", "largest gap"]
    publish("docs/playing.md", "advice", table(head, rows))
