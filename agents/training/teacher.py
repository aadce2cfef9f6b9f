"""Teaching from the solver's relaxed check, which needs no hidden knowledge.

The teacher ends a game as soon as it is provably lost, so that no time goes on dead games, and
pushes probability off every move that would provably lose one. With `lookahead` it also has the
critic judge every move that is left, where PPO learns only of the one that was played.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from p13agents.heuristics.lookahead import games_behind, safe_masks
from p13agents.ppo.lean_policy import masked_log_probs
from p13agents.ppo.policy import RankPolicy
from p13agents.training.config import Config
from p13env.toolkit.compiled import (
    EPISODE,
    GAME,
    RELAXED,
    entry,
    forfeit,
    may_win,
    new_relaxed,
    observe_all,
    play_all,
    restart,
    shuffle_unseen,
)
from p13env.toolkit.envs import TERMINATED, EnvSettings, GameBatch, StepOutputs
from p13env.toolkit.layout import OBSERVATION_SIZE

# The target of `lookahead` is softmax(_INERTIA * logits + values / _TEMPERATURE). With a hidden
# stock each value is one sample, and so small a step makes the network follow their mean.
_INERTIA, _TEMPERATURE = 0.9, 0.05


class LiveGames(GameBatch):
    """A batch in which no game is provably lost."""

    def __init__(self, settings: EnvSettings, count: int) -> None:
        super().__init__(settings, count)
        self._relaxed = new_relaxed()

    def reset(self, which: np.ndarray, *arguments: Any) -> None:
        super().reset(which, *arguments)
        _deal_until_live(self.memory, self.settings.pool, which, self._relaxed)

    def step(self, actions: Any, autoresets: bool) -> StepOutputs:
        out = super().step(actions, autoresets)
        _end_lost_games(self.memory, self._relaxed, out.flags[TERMINATED])
        return out

    def deal_anew(self, which: np.ndarray) -> None:
        super().deal_anew(which)
        _deal_until_live(self.memory, self.settings.pool, which, self._relaxed)


@entry
def _deal_until_live(
    memory: np.ndarray, pool: np.ndarray, which: np.ndarray, workspace: np.ndarray
) -> None:
    episodes, relaxed = memory.view(EPISODE), workspace.view(RELAXED)[0]
    for index in which:
        while not may_win(relaxed, episodes[index]["game"]):
            restart(episodes[index], pool)


@entry
def _end_lost_games(memory: np.ndarray, workspace: np.ndarray, terminated: np.ndarray) -> None:
    episodes, relaxed = memory.view(EPISODE), workspace.view(RELAXED)[0]
    for index in range(len(episodes)):
        if not may_win(relaxed, episodes[index]["game"]):
            forfeit(episodes[index]["game"])
            terminated[index] = True


def teach(policy: RankPolicy, config: Config, random: np.random.RandomState) -> None:
    """Add the gradient of the lessons' cross-entropies to that of MaskablePPO's own loss."""
    evaluate_actions = policy.evaluate_actions

    def with_lessons(obs: Tensor, actions: Tensor, action_masks: Tensor | None = None) -> Any:
        observations = obs.cpu().numpy()
        passes = safe_masks(observations, config.rules)
        safe = torch.as_tensor(passes, device=obs.device)
        values = None
        if config.lookahead:
            values = move_values(policy, observations, passes, config, random)

        def add_gradient(module: Any, inputs: Any, outputs: tuple[Tensor, Tensor]) -> None:
            logits = outputs[0].detach()
            among_safe = masked_log_probs(logits, safe).softmax(1)
            lesson = config.teacher * (
                masked_log_probs(logits, action_masks).softmax(1) - among_safe
            )
            if values is not None:
                better = masked_log_probs(_INERTIA * logits + values / _TEMPERATURE, safe)
                lesson += config.lookahead * (among_safe - better.softmax(1))
            lesson *= safe.any(1, keepdim=True) / len(logits)
            outputs[0].register_hook(lambda gradient: gradient + lesson)

        with policy.network.register_forward_hook(add_gradient):
            return evaluate_actions(obs, actions, action_masks)

    policy.evaluate_actions = with_lessons  # type: ignore[method-assign]


@torch.no_grad()
def move_values(
    policy: RankPolicy,
    observations: np.ndarray,
    moves: np.ndarray,
    config: Config,
    random: np.random.RandomState,
) -> Tensor:
    """(n, 58): where there is a choice of `moves`, each one's reward and the value after it.

    A hidden stock is shuffled, once for all the moves of a position.
    """
    memory = games_behind(observations, config.rules)
    if config.rules.sight != "open":
        shuffle_unseen(memory, random.randint(2**63, dtype=np.uint64))
    choices = moves & (moves.sum(1, keepdims=True) > 1)
    rows, actions = map(np.ascontiguousarray, np.nonzero(choices))
    values = np.zeros(moves.shape, np.float32)
    if len(rows):
        after = memory.reshape(len(moves), -1)[rows].ravel()
        rewards, seen = np.empty(len(rows)), np.empty((len(rows), OBSERVATION_SIZE), np.int8)
        play_all(after, actions, config.reward == "score", rewards)
        observe_all(after, seen)
        batches = torch.from_numpy(seen).split(len(moves))  # no more room than a gradient takes
        later = torch.cat([policy.predict_values(batch)[:, 0] for batch in batches]).cpu().numpy()
        values[rows, actions] = rewards + config.gamma * later * (after.view(GAME)["legal"] != 0)
    return torch.from_numpy(values).to(policy.device)
