"""Teaching from the solver's relaxed check, which needs no hidden knowledge.

The teacher ends a game as soon as it is provably lost, so that no time goes on dead games, and
pushes probability off every move that would provably lose one.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from p13env.engine.jit import entry
from p13env.engine.rules import forfeit
from p13env.engine.stepping import EPISODE, TERMINATED, restart
from p13env.envs.batch import Batch, Outputs
from p13env.envs.settings import Settings
from p13env.plain.variant import Rules
from p13env.solver.relaxed import RELAXED, may_win, new_relaxed

from ..heuristics.lookahead import safe_masks
from ..ppo.lean_policy import masked_log_probs
from ..ppo.policy import RankPolicy


class LiveGames(Batch):
    """A batch in which no game is provably lost."""

    def __init__(self, settings: Settings, count: int) -> None:
        super().__init__(settings, count)
        self._relaxed = new_relaxed()

    def reset(self, which: np.ndarray, *arguments: Any) -> None:
        super().reset(which, *arguments)
        _deal_until_live(self.memory, self.settings.pool, which, self._relaxed)

    def step(self, actions: Any, autoresets: bool) -> Outputs:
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


def teach(policy: RankPolicy, weight: float, rules: Rules) -> None:
    """Add the gradient of `weight` * -log P(a safe move) to that of MaskablePPO's own loss."""
    evaluate_actions = policy.evaluate_actions

    def with_lesson(obs: Tensor, actions: Tensor, action_masks: Tensor | None = None) -> Any:
        safe = torch.as_tensor(safe_masks(obs.cpu().numpy(), rules), device=obs.device)

        def add_gradient(module: Any, inputs: Any, outputs: tuple[Tensor, Tensor]) -> None:
            logits = outputs[0].detach()
            lesson = masked_log_probs(logits, action_masks).softmax(1)
            lesson -= masked_log_probs(logits, safe).softmax(1)
            lesson *= safe.any(1, keepdim=True) * weight / len(logits)
            outputs[0].register_hook(lambda gradient: gradient + lesson)

        with policy.network.register_forward_hook(add_gradient):
            return evaluate_actions(obs, actions, action_masks)

    policy.evaluate_actions = with_lesson  # type: ignore[method-assign]
