"""The modules of `p13agents.nn`, live or stored, as agents. They play their best legal action."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from p13agents import nn
from p13agents.baselines.afterstates import Settings, look_ahead
from p13agents.core.about import About, Curve, TrainingRecord
from p13agents.core.agent import Agent, Answers, BatchContext, Policy, Turn, stateless_policy
from p13agents.support.sights import restrict_to_sight
from p13agents.support.weights import REFERENCE_VERSION, Weights, digest
from p13env import InputError, Rules
from p13env.toolkit.game import with_sight
from p13env.toolkit.layout import ACTIONS

_PLAYERS = (
    nn.ActorCritic, nn.QNetwork, nn.ValueNetwork, nn.RecurrentActorCritic, nn.RecurrentQNetwork,
)  # fmt: skip
_RECURRENT = (nn.RecurrentActorCritic, nn.RecurrentQNetwork)
_BATCH = 256  # larger ones leave the cache


def live_module(module: Any) -> "ReferenceNetwork | None":
    """None for any other module, which may be an agent of another kind."""
    module = getattr(module, "_orig_mod", module)  # under `torch.compile`
    if isinstance(module, nn.Encoder | nn.RecurrentEncoder):
        raise InputError("an encoder scores no action: give an ActorCritic or a QNetwork")
    return ReferenceNetwork(module) if isinstance(module, _PLAYERS) else None


def stored_module(weights: Weights) -> "ReferenceNetwork":
    module = _new(
        {kind.__name__: kind for kind in _PLAYERS}[weights.description["settings"]["module"]]
    )
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.tensors.items()})
    return ReferenceNetwork(module, weights)


def _new(kind: type[torch.nn.Module]) -> torch.nn.Module:
    with torch.random.fork_rng([]):
        return kind()


def _is_unchanged(module: torch.nn.Module) -> bool:
    """Whether it has our layers and tables, and no code of another's runs in it."""

    def design(network: torch.nn.Module) -> list[object]:
        return [
            (
                name, type(part), "forward" in vars(part),
                len(part._forward_hooks) + len(part._forward_pre_hooks),
                [weight.shape for weight in part.parameters(recurse=False)],
                [table.tolist() for table in part.buffers(recurse=False)],
            )
            for name, part in network.named_modules()
        ]  # fmt: skip

    return type(module) in _PLAYERS and design(module) == design(_new(type(module)))


class ReferenceNetwork:
    def __init__(self, module: Any, weights: Weights | None = None) -> None:
        self.policy, self.weights = module, weights
        self._trained_on = Rules(**weights.description["rules"]) if weights else None
        self._rules = Rules()

    def agent(
        self,
        training: TrainingRecord | None = None,
        curve: Curve | None = None,
        rules: Rules | None = None,
    ) -> Agent:
        own = ReferenceNetwork(self.policy, self.weights)
        own._rules, searches = rules or self._rules, isinstance(self.policy, nn.ValueNetwork)
        if searches and rules and (rules.sight == "top" or rules.players > 1):
            raise InputError(
                "a ValueNetwork looks ahead in solo games whose cards it can count: leave out the "
                "other players, or the task memory, or give it the tracker"
            )
        is_ours = bool(self.weights) or _is_unchanged(self.policy)
        agent = Agent(
            functools.partial(stateless_policy, own.act),
            own.act,
            About(
                None,
                weights_sha256=self.digest(),
                trained_on=self._trained_on,
                training=training,
                kind="search" if searches else None,
                reference_network=REFERENCE_VERSION if is_ours else None,
            ),
            rules,
            functools.partial(self.agent, training, curve),
            runs_users_code=self.weights is None,
            network=own,
            curve=curve,
        )
        if isinstance(self.policy, _RECURRENT):
            return replace(agent, begin=own._remembering, without_memory=None)
        return agent

    def digest(self) -> str:
        return digest({name: t.cpu().numpy() for name, t in self.policy.state_dict().items()})

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._judge(observations, masks)[0].argmax(1).numpy()

    def predict(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities, values = np.zeros(masks.shape, np.float32), np.zeros(len(masks), np.float32)
        if (live := masks.any(1)).any():
            scores, critics = self._judge(observations[live], masks[live])
            if isinstance(self.policy, nn.ActorCritic):
                probabilities[live], values[live] = scores.softmax(1), critics
            else:
                probabilities[live], values[live] = (
                    np.eye(ACTIONS)[scores.argmax(1)],
                    scores.amax(1),
                )
        return probabilities, values

    def _remembering(self, batch: BatchContext) -> Policy:
        states = self.policy.new_state(batch.count)

        def choose(turn: Turn) -> Answers:
            batch.before_a_call()
            states[turn.games[turn.are_new]] = 0
            scores, *_, after = self._judge(turn.observations, turn.masks, states[turn.games])
            states[turn.games] = after.to(states.device)
            return scores.argmax(1).numpy()

        return choose

    @torch.no_grad()
    def _judge(self, observations: np.ndarray, masks: np.ndarray, *state: Tensor) -> list[Tensor]:
        """The legal actions' scores, and whatever else the module gives."""
        rules = self._rules
        if self._trained_on and self._trained_on.sight != "open":  # no more than it can read
            observations = restrict_to_sight(observations, self._trained_on.sight)
            rules = with_sight(rules, "standard") if rules.sight == "open" else rules
        if isinstance(self.policy, nn.ValueNetwork):
            gamma = (
                self.weights.description["training"]["gamma"] if self.weights else Settings.gamma
            )
            outputs = [look_ahead(self.policy, observations, masks, rules, gamma)[0]]
        else:
            seen = torch.tensor(observations, device=next(self.policy.parameters()).device)
            parts = map(self.policy, seen.split(_BATCH), *(part.split(_BATCH) for part in state))
            rows = [part if isinstance(part, tuple) else (part,) for part in parts]
            outputs = [torch.cat(column).cpu() for column in zip(*rows, strict=True)]
        if outputs[0].isnan().any():
            raise InputError("the network's output is NaN: its training diverged")
        return [outputs[0].masked_fill(torch.tensor(masks == 0), -torch.inf), *outputs[1:]]
