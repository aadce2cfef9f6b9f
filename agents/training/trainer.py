"""The recipe, top to bottom: train a stretch, validate, write a checkpoint, and again."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from p13env import VALIDATION_DEALS, __version__
from p13env.game.deal import numbered_decks

from ..playing.many_games import play_games
from ..ppo.agent import NetworkAgent
from ..ppo.architectures import as_torch, tensors_of
from ..support.protocol import agent_rng
from ..support.storage import damage_in, write_bytes
from ..support.weights import Weights, write_weights
from . import folder as files
from .config import Config
from .folder import Checkpoint, Validation
from .model import (
    describe_network,
    export_model,
    make_env,
    make_model,
    optimizer_tensors,
    restore_optimizer,
)

_LARGEST_SANE_WEIGHT = 1e4
_POINTS_A_STRETCH = 20  # in TensorBoard


class DivergedError(ArithmeticError):
    pass


class Trainer:
    def __init__(
        self, config: Config, folder: Path, start: Weights | None, opponents: list[Any]
    ) -> None:
        self.config, self.folder, self.opponents = config, folder, opponents
        stored = files.read_checkpoint(folder)
        network = stored.network if stored else describe_network(config)
        if start and not stored:
            network["settings"] = start.description["settings"]
        self.model = make_model(config, network, make_env(config, opponents))
        self.checkpoint = stored or Checkpoint(network, tensors_of(self.model.policy))
        with damage_in(folder / files.CHECKPOINT if stored else config.init):
            policy = start.tensors if start and not stored else self.checkpoint.policy
            self.model.policy.load_state_dict(as_torch(policy))
            restore_optimizer(self.model.policy.optimizer, self.checkpoint.optimizer)
        self.model.num_timesteps = self.checkpoint.steps
        self.model.lr_schedule = self._learning_rate
        self._began = time.perf_counter() - (stored.curve[-1].seconds if stored else 0)

    @property
    def finished(self) -> bool:
        return self.checkpoint.steps >= self.config.steps

    def _learning_rate(self, _: float) -> float:
        done = (self.model.num_timesteps - self.config.rollout) / self.config.steps
        return self.config.learning_rate * (1 - done)

    def train_stretch(self, show: Callable[[int, float], None]) -> Validation:
        """Train up to the next validation, and store the result."""
        config, model = self.config, self.model
        # Each stretch starts from its own seed, so a resumed run equals one that never stopped.
        seeds = agent_rng(config.seed, model.num_timesteps)
        model.set_random_seed(int(seeds.integers(2**32)))
        assert model.env is not None
        model.env.seed(int(seeds.integers(2**63)))
        model._last_obs = None

        stop = min(model.num_timesteps + config.validate_every, config.steps)
        rollouts = math.ceil((stop - model.num_timesteps) / config.rollout)
        scalars = []
        for rollout in range(1, rollouts + 1):
            figures = self._update()
            if rollout % math.ceil(rollouts / _POINTS_A_STRETCH) == 0:
                scalars.append((model.num_timesteps, figures))
            show(model.num_timesteps, figures.get("rollout/win_rate", 0.0))

        point = self.validate()
        tags = {"validation/win_rate": point.win_rate, "validation/mean_score": point.mean_score}
        files.write_scalars(self.folder, [*scalars, (point.steps, tags)])
        files.write_checkpoint(self.folder, self.checkpoint)
        self.publish("finished" if self.finished else "running")
        return point

    def _update(self) -> dict[str, float]:
        """One rollout and its gradient steps. Returns the figures for TensorBoard."""
        model = self.model
        model.learn(1, log_interval=2**62, reset_num_timesteps=False, use_masking=self.config.mask)
        self._check_weights()
        figures = {tag: float(value) for tag, value in model.logger.name_to_value.items()}
        if model.ep_success_buffer and model.ep_info_buffer:
            figures["rollout/win_rate"] = sum(model.ep_success_buffer) / len(
                model.ep_success_buffer
            )
            returns = [episode["r"] for episode in model.ep_info_buffer]
            figures["rollout/ep_rew_mean"] = sum(returns) / len(returns)
        return figures

    def _check_weights(self) -> None:
        weights = torch.nn.utils.parameters_to_vector(self.model.policy.parameters())
        if not weights.abs().max() < _LARGEST_SANE_WEIGHT:
            raise DivergedError

    def validate(self) -> Validation:
        """Play the validation deals, as the stored weights will, and extend the curve."""
        config, checkpoint = self.config, self.checkpoint
        policy = tensors_of(self.model.policy)
        agent = NetworkAgent(Weights(policy, checkpoint.network))
        decks = numbered_decks(VALIDATION_DEALS[: config.validation_games])
        wins = score = 0
        # At a table the deals are shared out among the opponents and the seats.
        pool = self.opponents or [None]
        tables = [(other, seat) for other in pool for seat in range(config.players)]
        for share, (other, seat) in enumerate(tables):
            lineup = [agent if place == seat else other for place in range(config.players)]
            games, _ = play_games(lineup, config.rules, decks[share :: len(tables)].copy())
            wins += int((games["winners"] >> seat & 1).sum())
            score += int(games["score"].sum())
        seconds = round(time.perf_counter() - self._began, 2)
        steps, count = self.model.num_timesteps, len(decks)
        point = Validation(steps, seconds, count, wins, wins / count, score / count)
        checkpoint = replace(
            checkpoint,
            policy=policy,
            optimizer=optimizer_tensors(self.model.policy.optimizer),
            curve=[*checkpoint.curve, point],
        )
        if checkpoint.best is point:
            checkpoint.best_policy = policy
        self.checkpoint = checkpoint
        return point

    def publish(self, status: str) -> None:
        """Write the files that follow from the checkpoint."""
        config, checkpoint = self.config, self.checkpoint
        description = checkpoint.network | {
            "package_version": __version__,
            "rules": config.rules.as_dict(),
            "training": asdict(config),
            "best": asdict(checkpoint.best),
            "curve": [asdict(point) for point in checkpoint.curve],
        }
        write_weights(self.folder / files.BEST, Weights(checkpoint.best_policy, description))
        model = export_model(
            config, checkpoint.network, checkpoint.best_policy, checkpoint.best.steps
        )
        write_bytes(self.folder / files.MODEL, model)
        files.write_record(self.folder, status, checkpoint)
