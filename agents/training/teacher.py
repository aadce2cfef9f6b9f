"""The teacher: extra training signal from the solver's relaxed check.

The relaxed check proves some positions lost, and uses no knowledge that the player lacks. A legal
move is *safe* if the check cannot prove the position after it lost. With the setting `teacher`:

- a game ends as soon as it is provably lost, so that no steps are spent on it;
- a cross-entropy loss moves the policy's probability onto the safe moves.

With the setting `lookahead` as well, the critic values the position after every safe move, and a
second cross-entropy loss moves the policy towards the best of them. PPO alone learns only about the
move that was played.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from p13agents.heuristics.lookahead import games_from_observations, safe_masks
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
_INERTIA = 0.9
_TEMPERATURE = 0.05


class WinnableGameBatch(GameBatch):
    """A batch in which no game is provably lost: such deals are skipped, and such games end.

    Args:
        settings: the environment's settings.
        count: the number of games.
    """

    def __init__(self, settings: EnvSettings, count: int) -> None:
        super().__init__(settings, count)
        self._check_workspace = new_relaxed()

    def reset(self, which: np.ndarray, *arguments: Any) -> None:
        """Reset the games with these indices, each to a deal that may be won."""
        super().reset(which, *arguments)
        _skip_lost_deals(self.memory, self.settings.pool, which, self._check_workspace)

    def step(self, actions: Any, autoresets: bool) -> StepOutputs:
        """Step every game, and terminate those that have become provably lost."""
        outputs = super().step(actions, autoresets)
        _end_lost_games(self.memory, self._check_workspace, outputs.flags[TERMINATED])
        return outputs

    def deal_anew(self, which: np.ndarray) -> None:
        """Give each of the games with these indices its next deal that may be won."""
        super().deal_anew(which)
        _skip_lost_deals(self.memory, self.settings.pool, which, self._check_workspace)


# The next two functions are compiled by numba. They take raw bytes, and view them as records.


@entry
def _skip_lost_deals(
    memory: np.ndarray, pool: np.ndarray, indices: np.ndarray, workspace: np.ndarray
) -> None:
    """Deal each of the episodes with these indices again, until its game may be won."""
    episodes = memory.view(EPISODE)
    relaxed_check = workspace.view(RELAXED)[0]
    for index in indices:
        while not may_win(relaxed_check, episodes[index]["game"]):
            restart(episodes[index], pool)


@entry
def _end_lost_games(memory: np.ndarray, workspace: np.ndarray, terminated: np.ndarray) -> None:
    """Forfeit every game that is provably lost, and set its flag in `terminated`."""
    episodes = memory.view(EPISODE)
    relaxed_check = workspace.view(RELAXED)[0]
    for index in range(len(episodes)):
        if not may_win(relaxed_check, episodes[index]["game"]):
            forfeit(episodes[index]["game"])
            terminated[index] = True


def teach(policy: RankPolicy, config: Config, random: np.random.RandomState) -> None:
    """Add the teacher's losses to every gradient step that MaskablePPO takes with this policy.

    SB3 has no place for an extra loss. So this wraps `policy.evaluate_actions`, which SB3 calls
    once for each minibatch, and adds the losses' gradient to the one that reaches the logits.

    Args:
        policy: the policy, which is changed in place.
        config: the run's settings, which give the losses' weights.
        random: the generator with which `lookahead` shuffles a hidden stock.
    """
    plain_evaluate_actions = policy.evaluate_actions

    def evaluate_actions(obs: Tensor, actions: Tensor, action_masks: Tensor | None = None) -> Any:
        observations = obs.cpu().numpy()
        safe_moves = safe_masks(observations, config.rules)
        is_safe = torch.as_tensor(safe_moves, device=obs.device)
        values = None
        if config.lookahead:
            values = move_values(policy, observations, safe_moves, config, random)

        def hook_logits(network: Any, inputs: Any, outputs: tuple[Tensor, Tensor]) -> None:
            logits, _ = outputs
            extra = _teacher_gradient(logits.detach(), action_masks, is_safe, values, config)
            logits.register_hook(lambda ppo_gradient: ppo_gradient + extra)

        with policy.network.register_forward_hook(hook_logits):
            return plain_evaluate_actions(obs, actions, action_masks)

    policy.evaluate_actions = evaluate_actions  # type: ignore[method-assign]


def _teacher_gradient(
    logits: Tensor, is_legal: Tensor | None, is_safe: Tensor, values: Tensor | None, config: Config
) -> Tensor:
    """Return the gradient of the teacher's losses with respect to a minibatch's logits.

    The gradient of a cross-entropy is the predicted distribution minus the target. All tensors have
    the shape (positions, 58). `values` are those of `move_values`, or None without `lookahead`.
    """
    over_legal_moves = masked_log_probs(logits, is_legal).softmax(dim=1)
    over_safe_moves = masked_log_probs(logits, is_safe).softmax(dim=1)
    gradient = config.teacher * (over_legal_moves - over_safe_moves)

    if values is not None:
        improved_logits = _INERTIA * logits + values / _TEMPERATURE
        improved_policy = masked_log_probs(improved_logits, is_safe).softmax(dim=1)
        gradient += config.lookahead * (over_safe_moves - improved_policy)

    # The losses are means over the minibatch. This mask drops positions that have no target.
    has_safe_move = is_safe.any(dim=1, keepdim=True)
    gradient *= has_safe_move / len(logits)
    return gradient


@torch.no_grad()
def move_values(
    policy: RankPolicy,
    observations: np.ndarray,
    moves: np.ndarray,
    config: Config,
    random: np.random.RandomState,
) -> Tensor:
    """Value moves by one step of lookahead: the reward, plus the critic's discounted next value.

    Args:
        policy: the policy whose critic is asked.
        observations: the positions, of shape (positions, 780).
        moves: a boolean mask of the moves to value, of shape (positions, 58).
        config: the run's settings.
        random: the generator that shuffles a hidden stock, once for all the moves of a position.

    Returns:
        The values, of shape (positions, 58). A move outside `moves` has 0, and so has a position's
        only move, since there is nothing to compare it with.
    """
    n_positions = len(moves)
    games = games_from_observations(observations, config.rules)  # the engine's games, as raw bytes
    if config.rules.sight != "open":
        shuffle_unseen(games, random.randint(2**63, dtype=np.uint64))

    has_choice = moves.sum(axis=1, keepdims=True) > 1
    positions, actions = np.nonzero(moves & has_choice)
    actions = np.ascontiguousarray(actions)  # as compiled code needs it
    n_moves = len(actions)

    values = np.zeros(moves.shape, np.float32)
    if n_moves > 0:
        # Play each move in its own copy of its position's game.
        next_games = games.reshape(n_positions, -1)[positions].ravel()
        rewards = np.empty(n_moves)
        next_observations = np.empty((n_moves, OBSERVATION_SIZE), np.int8)
        rewards_count_points = config.reward == "score"
        play_all(next_games, actions, rewards_count_points, rewards)
        observe_all(next_games, next_observations)

        # Batches of the minibatch's size take no more memory than its gradient does.
        batches = torch.from_numpy(next_observations).split(n_positions)
        batch_values = [policy.predict_values(batch)[:, 0] for batch in batches]
        next_values = torch.cat(batch_values).cpu().numpy()
        continues = next_games.view(GAME)["legal"] != 0  # a mask: a finished game has no value left
        values[positions, actions] = rewards + config.gamma * next_values * continues
    return torch.from_numpy(values).to(policy.device)
