import numpy as np
import pytest
import torch

from p13agents.baselines import transformer_ppo
from p13agents.baselines.transformer_ppo import NEXT_DRAW, NOWHERE
from p13env import State, decode


def positions(task, count):
    """Positions from all stages of some games."""
    rng = np.random.default_rng(0)
    observations = []
    for deal in range(count):
        state = State(deal, task=task)
        while not state.over:
            observations.append(state.observation())
            state.step(rng.choice(np.flatnonzero(state.mask())))
    return torch.tensor(np.array(observations))


@pytest.mark.parametrize("task", ["classic", "open2"])
def test_each_card_in_sight_is_one_token(task):
    observations = positions(task, 2)
    cards = transformer_ppo.read_cards(observations, has_open_stock=task == "open2")
    for observation, ranks, places in zip(observations, cards.ranks + 1, cards.places, strict=True):
        view = decode(observation.numpy())

        def between(first, last, ranks=ranks, places=places):
            return ranks[(places >= first) & (places < last)].tolist()

        assert between(0, 28) == [rank for row in view.pyramid for rank in row if rank]
        assert between(28, 52) == list(reversed(view.pile))
        assert sorted(between(52, 56)) == sorted(view.hand)
        assert sorted(between(56, NOWHERE)) == sorted(view.unseen)
        assert between(NEXT_DRAW, NOWHERE) == list(view.stock)


@pytest.mark.parametrize("relations", [True, False])
def test_a_games_outputs_do_not_depend_on_the_others_in_its_batch(relations):
    torch.manual_seed(0)
    network = transformer_ppo.make_network(transformer_ppo.Settings(relations=relations))
    observations = positions("hand3", 4)
    assert len(observations) > transformer_ppo.GAMES_AT_ONCE
    logits, values = network(observations)
    for row in range(0, len(observations), 9):
        logits_alone, value_alone = network(observations[row, None])
        assert torch.allclose(logits[row], logits_alone[0], atol=1e-5)
        assert torch.allclose(values[row], value_alone[0], atol=1e-5)
