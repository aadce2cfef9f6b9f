"""Networks as agents: they play their most likely legal action."""

import collections
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize

from p13agents.core.about import About, Curve, TrainingRecord
from p13agents.core.agent import Agent, Answers, BatchContext, Policy, Turn, stateless_policy
from p13agents.ppo.architectures import build_policy, tensors_of
from p13agents.ppo.policy import RankPolicy
from p13agents.ppo.recurrent_policies import RecurrentPolicy
from p13agents.ppo.sb3_inputs import Inputs, UnknownInputsError, check_model, counted_training
from p13agents.support.sights import restrict_to_sight
from p13agents.support.weights import Weights, digest
from p13env import InputError, Rules, State
from p13env.toolkit.layout import ACTIONS, OBSERVATION_SIZE, TABLE_OBSERVATION_SIZE
from p13env.toolkit.support import short_repr

Transform = Callable[[np.ndarray], Any]

_BATCH = 512  # larger ones leave the cache, and gain nothing


def from_sb3(model: Any, transform: Transform | None = None) -> Agent:
    """An agent that plays a live SB3 or sb3-contrib model, under the mask.

    `transform` turns a batch of observations into what the model was trained on, for example
    `VecNormalize.normalize_obs`.
    """
    try:
        return live_agent(getattr(model, "policy", model), model, transform)
    except UnknownInputsError as error:
        raise InputError(f"the model {error}") from None


def live_agent(policy: Any, model: Any, transform: Transform | None = None) -> Agent:
    """`model` holds what is known of the policy's training."""
    if getattr(policy, "action_space", None) != spaces.Discrete(ACTIONS):
        raise InputError(f"expected an SB3 model trained on Pyramid13, not {short_repr(model)}")
    space, owner = policy.observation_space, getattr(transform, "__self__", None)
    statistics = owner if isinstance(owner, VecNormalize) else None
    if transform is None or statistics is not None:
        transform, inputs = None, check_model(model, space, statistics)
    else:
        parts = space.values() if isinstance(space, spaces.Dict) else [space]
        at_table = any(part.shape == (TABLE_OBSERVATION_SIZE,) for part in parts)
        inputs = Inputs(TABLE_OBSERVATION_SIZE if at_table else OBSERVATION_SIZE)
    agent = Network(policy, transform, inputs).agent(counted_training(vars(model)))
    if transform is None:  # a policy that we cannot ask is refused now, and not in every game
        state = State(0, players=1 + agent.sees_table)
        try:
            agent.new_game()(state.seat_observation(), state.mask())
        except InputError:
            raise
        except Exception as error:
            raise UnknownInputsError(
                f"cannot be played under the mask ({short_repr(error, 120)}): wrap it in a function "
                "(observation, mask) -> action"
            ) from error
    return agent


def stored_network(weights: Weights, expects_blanks: bool = False) -> "Network":
    described = weights.description
    options = described.get("observed", {})  # an SB3 file records no rules
    if "rules" in described:
        options = Rules(**described["rules"]).as_dict()
    network = Network(build_policy(weights), None, Inputs(described["inputs"], options), weights)
    network.expect_blanks(expects_blanks)
    return network


class Network:
    def __init__(
        self,
        policy: Any,
        transform: Transform | None,
        inputs: Inputs,
        weights: Weights | None = None,
    ) -> None:
        self.policy, self.weights = policy, weights
        self._transform, self._inputs, self._expects_blanks = transform, inputs, False

    def agent(
        self,
        training: TrainingRecord | None = None,
        curve: Curve | None = None,
        rules: Rules | None = None,
    ) -> Agent:
        known, trained_on = self._inputs.options, None
        if rules and known:  # what is not known of its training is taken to be as it plays
            fits = known.items() <= rules.as_dict().items()
            trained_on = rules if fits else replace(Rules(rules.goal, rules.hand_size), **known)
        if rules and rules.sight == "top":
            self.expect_blanks(True)
        agent = Agent(
            functools.partial(stateless_policy, self.act),
            self.act,
            About(None, weights_sha256=self.digest(), trained_on=trained_on, training=training),
            rules,
            functools.partial(self.agent, training, curve),
            sees_table=self._inputs.size == TABLE_OBSERVATION_SIZE,
            runs_users_code=self.weights is None,
            network=self,
            curve=curve,
        )
        if isinstance(self.policy, RecurrentPolicy):
            return replace(agent, begin=self._with_our_memory, without_memory=None)
        if self._inputs.frames > 1 or hasattr(self.policy, "lstm_actor"):
            return replace(agent, begin=self._with_sb3s_memory, without_memory=None)
        return agent

    def expect_blanks(self, expects: bool) -> None:
        """Unless it is to play under the sight "top", a rank network refuses what that shows."""
        if expects and isinstance(self.policy, RankPolicy):
            self.policy.network.expects_blanks = self._expects_blanks = True

    def digest(self) -> str:
        return digest(self.weights.tensors if self.weights else tensors_of(self.policy))

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        actions = np.zeros(len(masks), np.int64)
        for rows, seen in self._live_batches(observations, masks):
            actions[rows] = _masked(_scores(self.policy, self._tensor(seen)), masks[rows]).argmax(1)
        return actions

    def predict(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities, values = np.zeros(masks.shape, np.float32), np.zeros(len(masks), np.float32)
        for rows, seen in self._live_batches(observations, masks):
            probabilities[rows], values[rows] = _predict(
                self.policy, self._tensor(seen), masks[rows]
            )
        return probabilities, values

    def _with_our_memory(self, batch: BatchContext) -> Policy:
        state, new = self.policy.new_state(batch.count), self.policy.new_state(1)

        def choose(turn: Turn) -> Answers:
            batch.before_a_call()
            for part, blank in zip(state, new, strict=True):
                part[turn.games[turn.are_new]] = blank
            actions = np.zeros(len(turn.games), np.int64)
            for rows, seen in self._live_batches(turn.observations, turn.masks):
                games = turn.games[rows]
                before = tuple(part[games] for part in state)
                actions[rows], after = self.policy.predict(
                    seen, before, None, True, turn.masks[rows]
                )
                state[0][games], state[1][games] = after
            return actions

        return choose

    def _with_sb3s_memory(self, batch: BatchContext) -> Policy:
        """For a model that reads stacked frames, or is RecurrentPPO's."""
        frames: dict[int, collections.deque[np.ndarray]] = {}
        memories: dict[int, Any] = {}

        def answer(game: int, observation: np.ndarray, mask: np.ndarray, is_new: bool) -> int:
            batch.before_a_call()
            if is_new:
                frames[game], memories[game] = collections.deque(maxlen=self._inputs.frames), None
            seen = self._as_in_training(observation[None])
            if self._inputs.frames > 1:
                tensor = self._tensor(self._stacked(frames[game], seen[0]))
            else:
                tensor = self._tensor(self._model_input(seen, mask[None]))
            if hasattr(self.policy, "lstm_actor"):
                scores, memories[game] = _recurrent_scores(self.policy, tensor, memories[game])
            else:
                scores = _scores(self.policy, tensor)
            return int(_masked(scores, mask[None]).argmax())

        return lambda turn: list(map(answer, turn.games.tolist(), *turn[1:]))

    def _live_batches(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Any]]:
        observations, live = self._as_in_training(observations), np.flatnonzero(masks.any(1))
        for start in range(0, len(live), _BATCH):
            rows = live[start : start + _BATCH]
            yield rows, self._model_input(observations[rows], masks[rows])

    def _as_in_training(self, observations: np.ndarray) -> np.ndarray:
        """No more of the observations than the model has learned to read."""
        if observations.shape[1] < self._inputs.size:
            raise InputError("this agent was trained at a table: give it a table's observations")
        observations = observations[:, : self._inputs.size]
        sight = self._inputs.options.get("sight", "open")
        return observations if sight == "open" else restrict_to_sight(observations, sight)

    def _model_input(self, observations: np.ndarray, allowed: np.ndarray) -> Any:
        if self._transform is not None:
            return self._transform(observations.astype(np.float32))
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
        return self._inputs.normaliser.normalize_obs(seen) if self._inputs.normaliser else seen

    def _stacked(self, frames: collections.deque[np.ndarray], frame: Any) -> Any:
        inputs, normaliser = self._inputs, self._inputs.normaliser
        if normaliser and not inputs.normalises_stacks:
            frame = normaliser.normalize_obs(frame)
        if not frames:
            frames.extend([frame if inputs.padding is None else inputs.padding] * inputs.frames)
        frames.append(frame)
        stack = np.array(frames, np.float32).reshape(1, *self.policy.observation_space.shape)
        return normaliser.normalize_obs(stack) if normaliser and inputs.normalises_stacks else stack

    def _tensor(self, seen: Any) -> Any:
        self.policy.set_training_mode(False)
        return self.policy.obs_to_tensor(seen)[0]

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.weights:
            return stored_network, (self.weights, self._expects_blanks)
        # After training, the policy's last distribution holds a graph that cannot be pickled.
        if hasattr(getattr(self.policy, "action_dist", None), "distribution"):
            self.policy.action_dist.distribution = None
        return super().__reduce_ex__(protocol)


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
