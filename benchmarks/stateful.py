"""What a move of a user's recurrent network costs, beside the same network with no state.

Writes a table in docs/agents.md. Run it on an idle machine.
"""

from collections.abc import Callable

import numpy as np
import torch
from pages import publish, table
from timing import Workload, compare, machine

import p13agents
from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE

WIDTH = 128

Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]


class GruNetwork(torch.nn.Module):
    """A small recurrent policy, as a user might write it."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = torch.nn.Linear(OBSERVATION_SIZE, WIDTH)
        self.cell = torch.nn.GRUCell(WIDTH, WIDTH)
        self.actor = torch.nn.Linear(WIDTH, ACTIONS)

    @torch.no_grad()
    def forward(
        self, observations: np.ndarray, masks: np.ndarray, state: torch.Tensor | None
    ) -> tuple[np.ndarray, torch.Tensor]:
        """Return the best legal actions, and the next state."""
        features = self.encoder(torch.from_numpy(observations)).relu()
        next_state = self.cell(features, state)
        logits = self.actor(next_state).numpy()
        return np.where(masks, logits, -np.inf).argmax(axis=1), next_state


class WithoutState:
    """The peer: the same network, asked through `act`."""

    def __init__(self, network: GruNetwork) -> None:
        self.network = network

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose from a blank state."""
        actions, _ = self.network(observations, masks, None)
        return actions


class InBatches:
    """The network, asked through `new_games`."""

    def __init__(self, network: GruNetwork) -> None:
        self.network = network

    def new_games(self, count: int, rng: np.random.Generator) -> Policy:
        """Return a policy that carries the state of a batch of games."""
        state = None

        def policy(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            nonlocal state
            actions, state = self.network(observations, masks, state)
            return actions

        return policy


class OneByOne:
    """The network, asked through `new_game`."""

    def __init__(self, network: GruNetwork) -> None:
        self.in_batches = InBatches(network)

    def new_game(self, rng: np.random.Generator) -> Policy:
        """Return a policy that plays one game as a batch of one."""
        policy = self.in_batches.new_games(1, rng)
        return lambda observation, mask: policy(observation[None], mask[None])[0]


def evaluation(agent: object, games: int) -> Workload:
    """Evaluate an agent on one core. The steps are its moves."""

    def run() -> p13agents.Result:
        return p13agents.evaluate({"agent": agent}, games, deals=0, ceiling=False, workers=0)

    return Workload(run, steps=sum(row["steps"] for row in run().games))


def timed_row(method: str, agent: object, peer: WithoutState, games: int) -> list[str]:
    """Return the row of one way to ask. Its ratio is of times, so it is the peer's rate to ours."""
    comparison = compare(evaluation(peer, games), evaluation(agent, games))
    without_state, with_state, ratio = comparison
    return [f"`{method}`", f"{1e6 / with_state:.1f} µs", f"{1e6 / without_state:.1f} µs", ratio]


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = GruNetwork()
    rows = [
        timed_row("new_games", InBatches(network), WithoutState(network), games=2000),
        timed_row("new_game", OneByOne(network), WithoutState(network), games=250),
    ]
    text = table(["asked through", "a move", "with no state, through `act`", "ratio"], rows)
    publish("docs/agents.md", "stateful", f"{text}\n\nMachine: {machine()}.")
