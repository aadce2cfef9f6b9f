"""Networks as agents: they play their most likely legal action."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.support.errors import InputError, shorten

from ..support.protocol import as_batch
from ..support.weights import Weights, digest
from .architectures import build_policy, tensors_of

Transform = Callable[[np.ndarray], Any]

_BATCH = 512  # larger ones leave the cache, and gain nothing


def from_sb3(model: Any, transform: Transform | None = None) -> "PolicyAgent":
    """An agent that plays a live SB3 or sb3-contrib model, under the mask.

    `transform` turns a batch of observations into what the model was trained on, for example
    `VecNormalize.normalize_obs`.
    """
    policy = getattr(model, "policy", model)
    if getattr(policy, "action_space", None) != spaces.Discrete(ACTIONS):
        raise InputError(f"expected an SB3 model trained on Pyramid13, not {shorten(model)}")
    if hasattr(policy, "lstm_actor"):
        raise InputError("a recurrent model needs its state: wrap it in an agent with new_game")
    if transform is None and getattr(model, "get_vec_normalize_env", lambda: None)() is not None:
        transform = model.get_vec_normalize_env().normalize_obs
    return PolicyAgent(policy, transform)


class PolicyAgent:
    def __init__(self, policy: Any, transform: Transform | None = None) -> None:
        self.policy = policy
        self.transform = transform
        space = policy.observation_space
        parts = list(space.values()) if isinstance(space, spaces.Dict) else [space]
        sizes = [part.shape for part in parts if part.shape != (ACTIONS,)]
        self.sees_table = sizes == [(TABLE_OBSERVATION_SIZE,)]
        if transform is None and not self.sees_table and sizes != [(OBSERVATION_SIZE,)]:
            raise InputError(f"the model observes {space}: give from_sb3 a transform that makes it")

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, allowed = as_batch(observations, masks)
        if not self.sees_table:
            observations = observations[:, :OBSERVATION_SIZE]
        elif observations.shape[1] != TABLE_OBSERVATION_SIZE:
            raise InputError("this agent was trained at a table: give it a table's observations")
        actions = np.zeros(len(allowed), np.int64)
        live = np.flatnonzero(allowed.any(1))
        for start in range(0, len(live), _BATCH):
            rows = live[start : start + _BATCH]
            scores = self._scores(observations[rows], allowed[rows])
            if np.isnan(scores).any():
                raise InputError("the network's output is NaN: its training diverged")
            actions[rows] = np.where(allowed[rows], scores, -np.inf).argmax(1)
        return actions

    @torch.no_grad()
    def _scores(self, observations: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        seen: Any = observations
        space = self.policy.observation_space
        if self.transform is not None:
            seen = self.transform(observations.astype(np.float32))
        elif isinstance(space, spaces.Dict):
            masks = allowed.astype(np.int8)
            seen = {key: masks if part.shape == (ACTIONS,) else seen for key, part in space.items()}
        self.policy.set_training_mode(False)
        tensor, _ = self.policy.obs_to_tensor(seen)
        if hasattr(self.policy, "q_net"):
            return np.asarray(self.policy.q_net(tensor).cpu())
        return np.asarray(self.policy.get_distribution(tensor).distribution.logits.cpu())

    def weights_digest(self) -> str:
        return digest(tensors_of(self.policy))

    def __getstate__(self) -> dict[str, Any]:
        # After training, the policy's last distribution holds a graph that cannot be pickled.
        if hasattr(getattr(self.policy, "action_dist", None), "distribution"):
            self.policy.action_dist.distribution = None
        return vars(self)


class NetworkAgent(PolicyAgent):
    """A stored network."""

    def __init__(self, weights: Weights) -> None:
        self.stored_weights = weights
        super().__init__(build_policy(weights))

    def __reduce__(self) -> tuple[Any, ...]:
        return NetworkAgent, (self.stored_weights,)
