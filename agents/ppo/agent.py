"""Networks as agents: they play their most likely legal action."""

import collections
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize

from p13env import State
from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.support.errors import InputError, shorten

from ..support.protocol import ONE_GAME_AT_A_TIME, Policy, as_batch
from ..support.sights import narrowed
from ..support.weights import Weights, digest
from .architectures import RECURRENT, build_policy, tensors_of
from .policy import RankPolicy
from .recurrent_policies import RecurrentPolicy
from .sb3_inputs import Inputs, UnknownInputsError, check_model

Transform = Callable[[np.ndarray], Any]

_BATCH = 512  # larger ones leave the cache, and gain nothing


def from_sb3(model: Any, transform: Transform | None = None) -> "PolicyAgent":
    """An agent that plays a live SB3 or sb3-contrib model, under the mask.

    `transform` turns a batch of observations into what the model was trained on, for example
    `VecNormalize.normalize_obs`.
    """
    try:
        return agent_for(getattr(model, "policy", model), model, transform)
    except UnknownInputsError as error:
        raise InputError(f"the model {error}") from None


def agent_for(policy: Any, model: Any, transform: Transform | None = None) -> "PolicyAgent":
    """`model` holds what is known of the policy's training."""
    if getattr(policy, "action_space", None) != spaces.Discrete(ACTIONS):
        raise InputError(f"expected an SB3 model trained on Pyramid13, not {shorten(model)}")
    space, owner = policy.observation_space, getattr(transform, "__self__", None)
    statistics = owner if isinstance(owner, VecNormalize) else None
    if transform is None or statistics is not None:
        transform, inputs = None, check_model(model, space, statistics)
    else:
        parts = space.values() if isinstance(space, spaces.Dict) else [space]
        at_table = any(part.shape == (TABLE_OBSERVATION_SIZE,) for part in parts)
        inputs = Inputs(TABLE_OBSERVATION_SIZE if at_table else OBSERVATION_SIZE)
    remembers = inputs.frames > 1 or hasattr(policy, "lstm_actor")
    kind = RememberingPolicyAgent if remembers else PolicyAgent
    is_ours = isinstance(policy, RecurrentPolicy)
    agent = (RecurrentAgent if is_ours else kind)(policy, transform, inputs)
    if transform is None:
        _try_one_move(agent)
    return agent


def _try_one_move(agent: "PolicyAgent") -> None:
    """A policy of a kind that we cannot ask is refused now, and not in every game."""
    state = State(0, players=1 + agent.sees_table)
    try:
        agent.new_game(np.random.default_rng(0))(state.seat_observation(), state.mask())
    except InputError:
        raise
    except Exception as error:
        raise UnknownInputsError(
            f"cannot be played under the mask ({shorten(error, 120)}): wrap it in a function "
            "(observation, mask) -> action"
        ) from error


class PolicyAgent:
    acts_in_batches = True
    inputs = Inputs()  # for agents that were pickled without

    def __init__(self, policy: Any, transform: Transform | None, inputs: Inputs) -> None:
        self.policy, self.transform, self.inputs = policy, transform, inputs
        self.sees_table = inputs.size == TABLE_OBSERVATION_SIZE

    @property
    def training_options(self) -> dict[str, Any]:
        """The rule options of its training, as far as they are known."""
        return self.inputs.options

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, allowed = as_batch(observations, masks)
        actions = np.zeros(len(allowed), np.int64)
        for rows, tensor in self._live_batches(observations, allowed):
            actions[rows] = _masked(_scores(self.policy, tensor), allowed[rows]).argmax(1)
        return actions

    def predict(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each action's probability, (n, 58), and each position's value, (n,).

        A masked action has probability 0, and a finished game has nothing but zeros. A model that
        learns action values gives its best action probability 1. One with no critic gives NaN.
        """
        observations, allowed = as_batch(observations, masks)
        probabilities = np.zeros(allowed.shape, np.float32)
        values = np.zeros(len(allowed), np.float32)
        for rows, tensor in self._live_batches(observations, allowed):
            probabilities[rows], values[rows] = _predict(self.policy, tensor, allowed[rows])
        return probabilities, values

    def new_game(self, rng: np.random.Generator) -> Policy:
        return lambda observation, mask: int(self.act(*as_batch([observation], [mask]))[0])

    def _live_batches(
        self, observations: np.ndarray, allowed: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Any]]:
        observations, live = self._as_in_training(observations), np.flatnonzero(allowed.any(1))
        for start in range(0, len(live), _BATCH):
            rows = live[start : start + _BATCH]
            yield rows, self._tensor(self._model_input(observations[rows], allowed[rows]))

    def _as_in_training(self, observations: np.ndarray) -> np.ndarray:
        """No more of the observations than the model has learned to read."""
        if not self.sees_table:
            observations = observations[:, :OBSERVATION_SIZE]
        elif observations.shape[1] != TABLE_OBSERVATION_SIZE:
            raise InputError("this agent was trained at a table: give it a table's observations")
        sight = self.training_options.get("sight", "open")
        return observations if sight == "open" else narrowed(observations, sight)

    def _model_input(self, observations: np.ndarray, allowed: np.ndarray) -> Any:
        if self.transform is not None:
            return self.transform(observations.astype(np.float32))
        space, masks = self.policy.observation_space, allowed.astype(np.int8)
        seen: Any
        if isinstance(space, spaces.Dict):
            seen = {
                key: masks
                if part.shape == (ACTIONS,)
                else observations.reshape(-1, *part.shape or ())
                for key, part in space.items()
            }
        else:
            seen = observations.reshape(-1, *space.shape)
        return self.inputs.normaliser.normalize_obs(seen) if self.inputs.normaliser else seen

    def _tensor(self, seen: Any) -> Any:
        self.policy.set_training_mode(False)
        return self.policy.obs_to_tensor(seen)[0]

    def expect_blanks(self) -> None:
        """It is to play under the sight "top". Otherwise a rank network refuses what that shows."""
        if isinstance(self.policy, RankPolicy):
            self.policy.network.expects_blanks = True

    def weights_digest(self) -> str:
        return digest(tensors_of(self.policy))

    def __getstate__(self) -> dict[str, Any]:
        # After training, the policy's last distribution holds a graph that cannot be pickled.
        if hasattr(getattr(self.policy, "action_dist", None), "distribution"):
            self.policy.action_dist.distribution = None
        return vars(self)


class RememberingPolicyAgent(PolicyAgent):
    """A model that reads stacked frames, or is recurrent."""

    acts_in_batches = False

    def _live_batches(self, observations: np.ndarray, allowed: np.ndarray) -> Any:
        raise InputError(ONE_GAME_AT_A_TIME)

    def new_game(self, rng: np.random.Generator) -> Policy:
        frames: collections.deque[np.ndarray] = collections.deque(maxlen=self.inputs.frames)
        memory = None

        def choose(observation: np.ndarray, mask: np.ndarray) -> int:
            nonlocal memory
            observations, allowed = as_batch([observation], [mask])
            observations = self._as_in_training(observations)
            if self.inputs.frames > 1:
                tensor = self._tensor(self._stacked(frames, observations[0]))
            else:
                tensor = self._tensor(self._model_input(observations, allowed))
            if hasattr(self.policy, "lstm_actor"):
                scores, memory = _recurrent_scores(self.policy, tensor, memory)
            else:
                scores = _scores(self.policy, tensor)
            return int(_masked(scores, allowed).argmax())

        return choose

    def _stacked(self, frames: collections.deque[np.ndarray], frame: Any) -> Any:
        inputs, normaliser = self.inputs, self.inputs.normaliser
        if normaliser and not inputs.normalises_stacks:
            frame = normaliser.normalize_obs(frame)
        if not frames:
            frames.extend([frame if inputs.padding is None else inputs.padding] * inputs.frames)
        frames.append(frame)
        stack = np.array(frames, np.float32).reshape(1, *self.policy.observation_space.shape)
        return normaliser.normalize_obs(stack) if normaliser and inputs.normalises_stacks else stack


class NetworkAgent(PolicyAgent):
    """A stored network."""

    def __init__(self, weights: Weights, expects_blanks: bool = False) -> None:
        self.stored_weights, described = weights, weights.description
        options = described.get("observed", {})  # an SB3 file records no rules
        if "rules" in described:
            options = {"sight": "standard"} | described["rules"]
        super().__init__(build_policy(weights), None, Inputs(described["inputs"], options))
        self._expects_blanks = False
        if expects_blanks:
            self.expect_blanks()

    def expect_blanks(self) -> None:
        super().expect_blanks()
        self._expects_blanks = True

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.stored_weights, self._expects_blanks)


class RecurrentAgent(RememberingPolicyAgent):
    """A policy of `RecurrentMaskablePPO`, which can follow many games at once."""

    def follow_games(self) -> "_Follower":
        return _Follower(self)

    def new_game(self, rng: np.random.Generator) -> Policy:
        follower, only = self.follow_games(), np.zeros(1, np.int64)
        return lambda observation, mask: int(follower.act(only, [observation], [mask])[0])


class _Follower:
    def __init__(self, agent: RecurrentAgent) -> None:
        self._agent = agent
        self._states: dict[int, tuple[Any, ...]] = {}  # a memory and a last action, by game

    def forget(self, game: int) -> None:
        self._states.pop(game, None)

    def act(self, games: np.ndarray, observations: Any, masks: Any) -> np.ndarray:
        agent, (observations, allowed) = self._agent, as_batch(observations, masks)
        observations, actions = agent._as_in_training(observations), np.zeros(len(games), np.int64)
        new = tuple(part[0] for part in agent.policy.new_state(1))
        for start in range(0, len(games), _BATCH):
            rows = slice(start, start + _BATCH)
            numbers = games[rows].tolist()
            states = zip(*(self._states.get(game, new) for game in numbers), strict=True)
            actions[rows], state = agent.policy.predict(
                agent._model_input(observations[rows], allowed[rows]),
                tuple(map(np.array, states)),
                deterministic=True,
                action_masks=allowed[rows],
            )
            self._states.update(zip(numbers, zip(*state, strict=True), strict=True))
        return actions


class RecurrentNetworkAgent(NetworkAgent, RecurrentAgent):
    """A stored network with a memory."""


def network_agent(weights: Weights) -> NetworkAgent:
    remembers = weights.description["architecture"] == RECURRENT
    return (RecurrentNetworkAgent if remembers else NetworkAgent)(weights)


def _learns_action_values(policy: Any) -> bool:
    return hasattr(policy, "q_net") or hasattr(policy, "quantile_net")


@torch.no_grad()
def _scores(policy: Any, tensor: Any) -> torch.Tensor:
    """(n, 58) numbers, of which the model would play the highest."""
    if hasattr(policy, "q_net"):
        scores = policy.q_net(tensor)
    elif hasattr(policy, "quantile_net"):
        scores = policy.quantile_net(tensor).mean(1)
    elif hasattr(policy, "get_distribution"):
        scores = policy.get_distribution(tensor).distribution.logits
    else:  # ARS
        scores = policy.action_net(policy.extract_features(tensor, policy.features_extractor))
    return torch.as_tensor(scores)


@torch.no_grad()
def _recurrent_scores(policy: Any, tensor: Any, memory: Any) -> tuple[torch.Tensor, Any]:
    if memory is None:
        memory = (torch.zeros(policy.lstm_hidden_state_shape, device=policy.device),) * 2
    starts = torch.zeros(1, device=policy.device)
    distribution, memory = policy.get_distribution(tensor, memory, starts)
    return distribution.distribution.logits, memory


@torch.no_grad()
def _predict(policy: Any, tensor: Any, allowed: np.ndarray) -> tuple[np.ndarray, Any]:
    if hasattr(policy, "logits_and_values"):  # one pass gives both
        scores, values = policy.logits_and_values(tensor)
    else:
        scores = _scores(policy, tensor)
        values = policy.predict_values(tensor) if hasattr(policy, "predict_values") else None
    masked = _masked(scores, allowed)
    if _learns_action_values(policy):
        return np.eye(ACTIONS)[masked.argmax(1)], masked.max(1)
    probabilities = torch.from_numpy(masked).softmax(1).numpy()
    return probabilities, np.nan if values is None else values.cpu().numpy()[:, 0]


def _masked(scores: torch.Tensor, allowed: np.ndarray) -> np.ndarray:
    numbers = scores.cpu().numpy()
    if np.isnan(numbers).any():
        raise InputError("the network's output is NaN: its training diverged")
    return np.where(allowed, numbers, -np.inf)
