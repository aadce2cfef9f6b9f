"""What a run of SB3's PPO is made from, once its settings have been checked and loaded."""

from dataclasses import dataclass

import numpy as np

from p13agents.core.agent import Agent
from p13agents.support.weights import Weights
from p13agents.training.config import Config


@dataclass(frozen=True)
class PPORecipe:
    """A run's settings, and what they name.

    Attributes:
        config: the run's settings.
        starting_weights: the weights of the setting `init`, unless a checkpoint supersedes them.
        opponents: the agents of the setting `opponents`. There are none in a solo game.
        decks: the cards of the setting `deals`, of shape (deals, 52). It has no rows without it.
    """

    config: Config
    starting_weights: Weights | None
    opponents: list[Agent]
    decks: np.ndarray
