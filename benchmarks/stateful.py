"""What a move of a user's recurrent network costs, beside the same network with no state.

Writes a table in docs/agents.md. Run it on an idle machine.
"""

from collections.abc import Callable

import numpy as np
import torch
from pages import publish, table
from timing import Work, compare, machine

import p13agents

GAMES, WIDTH = 2000, 128


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read, self.cell = torch.nn.Linear(780, WIDTH), torch.nn.GRUCell(WIDTH, WIDTH)
        self.score = torch.nn.Linear(WIDTH, 58)

    @torch.no_grad()
    def forward(
        self, observations: np.ndarray, masks: np.ndarray, state: torch.Tensor | None
    ) -> tuple:
        state = self.cell(self.read(torch.from_numpy(observations)).relu(), state)
        return np.where(masks, self.score(state).numpy(), -np.inf).argmax(1), state


class WithoutState:
    def __init__(self, network: Network) -> None:
        self.network = network

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.network(observations, masks, None)[0]


class InBatches:
    def __init__(self, network: Network) -> None:
        self.network = network

    def new_games(self, count: int, rng: np.random.Generator) -> Callable:
        state = None

        def policy(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            nonlocal state
            actions, state = self.network(observations, masks, state)
            return actions

        return policy


class OneByOne:
    def __init__(self, network: Network) -> None:
        self.batches = InBatches(network)

    def new_game(self, rng: np.random.Generator) -> Callable:
        policy = self.batches.new_games(1, rng)
        return lambda observation, mask: policy(observation[None], mask[None])[0]


def evaluation(agent: object, games: int) -> Work:
    def run() -> object:
        return p13agents.evaluate({"it": agent}, games, 0, ceiling=False, workers=0)

    return Work(run, sum(row["steps"] for row in run().games))


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network, rows = Network(), []
    for name, kind, games in (("new_games", InBatches, GAMES), ("new_game", OneByOne, GAMES // 8)):
        result = compare(evaluation(WithoutState(network), games), evaluation(kind(network), games))
        times = (f"{1e6 / rate:.1f} µs" for rate in (result.theirs, result.ours))
        rows.append([f"`{name}`", *times, result.ratio])
    text = table(["asked through", "a move", "with no state, through `act`", "ratio"], rows)
    publish("docs/agents.md", "stateful", f"{text}\n\nMachine: {machine()}.")
