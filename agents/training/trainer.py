"""The recipe, top to bottom: train for an interval, validate, write a checkpoint, and again."""

import contextlib
import copy
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from p13agents.core.agent import Agent, agent_rng
from p13agents.core.play import play
from p13agents.ppo.architectures import as_torch, tensors_of
from p13agents.ppo.playing import stored_network
from p13agents.ppo.recurrent import RecurrentMaskablePPO
from p13agents.runs import folder as files
from p13agents.runs.folder import Checkpoint, Validation
from p13agents.support.storage import report_damage_in, write_bytes
from p13agents.support.weights import Tensors, Weights, digest, write_weights
from p13agents.training.games import make_env
from p13agents.training.learner import Learner
from p13agents.training.model import (
    describe_network,
    export_model,
    make_model,
    optimizer_tensors,
    restore_optimizer,
    start_from,
)
from p13agents.training.plan import RunPlan
from p13env import VALIDATION_DEALS, __version__
from p13env.toolkit.game import numbered_decks
from p13env.toolkit.support import ThreadPool

_POINTS_AN_INTERVAL = 20  # in TensorBoard
_LOSSES = (
    "loss", "policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction",
    "explained_variance",
)  # fmt: skip


class Trainer:
    def __init__(self, plan: RunPlan, folder: Path) -> None:
        self.config, self.folder, self.decks = plan.config, folder, plan.decks
        self.opponents = plan.opponents
        self.games = make_env(plan.config, self.opponents, plan.decks)
        stored = files.read_checkpoint(folder)
        self.checkpoint = stored or Checkpoint(self._new_network(plan.start), {})
        self.checkpoint.settings = plan.config.as_settings()
        self.checkpoint.deals_sha256 = digest({"decks": plan.decks})
        twin = make_model(plan.config, self.checkpoint.network, self.games)
        self.model = make_model(plan.config, self.checkpoint.network, self.games)  # it only plays
        self.learner = Learner(twin, self.model, plan.config)
        if stored:
            with report_damage_in(folder / files.CHECKPOINT):
                self._restore(stored)
        elif plan.start:
            with report_damage_in(plan.config.init):
                start_from(self.learner.policy, plan.start.tensors)
        self.learner.hand_on()
        self._began, self._cpu_began = time.perf_counter(), time.process_time()
        if stored:
            self._began -= stored.curve[-1].seconds
            self._cpu_began -= stored.curve[-1].cpu_seconds or stored.curve[-1].seconds

    def _new_network(self, start: Weights | None) -> dict[str, Any]:
        network = describe_network(self.config)
        if start and self.config.policy == "mlp":  # an SB3 file's may have more than Config says
            network["settings"] = start.description["settings"]
        return network

    def _restore(self, stored: Checkpoint) -> None:
        model, policy = self.model, self.learner.policy
        if stored.mean_policy:
            policy.load_state_dict(as_torch(stored.mean_policy))
            self.learner.mean = copy.deepcopy(policy.state_dict())
        policy.load_state_dict(as_torch(stored.policy))
        restore_optimizer(policy.optimizer, stored.optimizer)
        model.num_timesteps = stored.steps
        if stored.games:
            self.games.load(stored.games)
        else:  # go on with deals that are new to the run
            self.games.deal_from(self.config.seed, stored.steps)
        if isinstance(model, RecurrentMaskablePPO):
            for part, name in zip(model.state, ("memory", "last_actions"), strict=True):
                part[:] = stored.games[name]

    @property
    def finished(self) -> bool:
        return self.checkpoint.steps >= self.config.steps

    def train_interval(self, show: Callable[[int, float], None]) -> Validation:
        """Train up to the next validation, and store the result."""
        config, model = self.config, self.model
        # An interval starts from its own seed and from what a checkpoint holds, so a resumed run
        # equals one that never stopped.
        seed = int(agent_rng(config.seed, model.num_timesteps).integers(2**32))
        model.set_random_seed(seed)
        self.learner.random.seed(seed)
        model.set_env(self.games, force_reset=True)
        if isinstance(model, RecurrentMaskablePPO):
            model.carry_state(model.state)

        stop = min(model.num_timesteps + config.validate_every, config.steps)
        updates = []
        with contextlib.closing(ThreadPool(1)) as thread:
            while model.num_timesteps < stop:
                figures = self._update(thread, stop)
                updates.append((model.num_timesteps, figures))
                show(model.num_timesteps, figures.get("rollout/win_rate", 0.0))

        point = self.validate(_mean_losses([figures for _, figures in updates]))
        every = math.ceil(len(updates) / _POINTS_AN_INTERVAL)
        files.write_scalars(
            self.folder, [*updates[every - 1 :: every], (point.steps, _tags(point))]
        )
        files.write_checkpoint(self.folder, self.checkpoint)
        self.publish("finished" if self.finished else "running")
        return replace(point, task=config.rules.task, seed=config.seed)

    def _update(self, thread: ThreadPool, stop: int) -> dict[str, float]:
        """One rollout and its gradient steps. Returns the figures for TensorBoard."""
        model = self.model
        with self.learner.learning(thread):
            model.learn(
                1, log_interval=2**62, reset_num_timesteps=False, use_masking=self.config.mask
            )
        self.learner.take_rollout()
        if not self.config.overlap or model.num_timesteps >= stop:  # a checkpoint holds no rollout
            self.learner.catch_up()
        figures = self.learner.take_figures()
        if model.ep_success_buffer and model.ep_info_buffer:
            figures["rollout/win_rate"] = statistics.fmean(model.ep_success_buffer)
            figures["rollout/ep_rew_mean"] = statistics.fmean(e["r"] for e in model.ep_info_buffer)
        return figures

    def validate(self, losses: dict[str, float] | None = None) -> Validation:
        """Play the validation deals, as the stored weights will, and extend the curve."""
        policy, count = tensors_of(self.learner.policy), self.config.validation_games
        mean = {name: value.cpu().numpy().copy() for name, value in self.learner.mean.items()}
        network = stored_network(Weights(mean or policy, self.checkpoint.network))
        network.policy.to(self.model.device)
        agent = network.agent()
        decks = numbered_decks(VALIDATION_DEALS[:count], self.config.rules.start)
        wins, score = self._play(agent, decks)
        chosen = self.decks[:count]
        chosen_win_rate = self._play(agent, chosen)[0] / len(chosen) if len(chosen) else None
        seconds = round(time.perf_counter() - self._began, 2)
        point = Validation(
            self.model.num_timesteps, seconds, count, wins, wins / count, score / count,
            losses or {}, chosen_win_rate, round(time.process_time() - self._cpu_began, 2),
        )  # fmt: skip
        checkpoint = replace(
            self.checkpoint,
            policy=policy,
            mean_policy=mean,
            optimizer=optimizer_tensors(self.learner.policy.optimizer),
            curve=[*self.checkpoint.curve, point],
            games=self._games_in_progress(),
        )
        if checkpoint.best is point:
            checkpoint.best_policy = mean or policy
        self.checkpoint = checkpoint
        return point

    def _play(self, agent: Agent, decks: np.ndarray) -> tuple[int, int]:
        """Wins and the total score. At a table the deals are shared among opponents and seats."""
        rules, wins, score = self.config.rules, 0, 0
        tables = [
            (other, seat) for other in self.opponents or [agent] for seat in range(rules.players)
        ]
        for share, (other, seat) in enumerate(tables):
            lineup = [agent if place == seat else other for place in range(rules.players)]
            games = play(lineup, rules, decks[share :: len(tables)].copy()).records
            wins += int(((games["winners"] >> seat) & 1).sum())
            score += int(games["score"].sum())
        return wins, score

    def _games_in_progress(self) -> Tensors:
        games = self.games.save()
        if isinstance(self.model, RecurrentMaskablePPO):
            games["memory"], games["last_actions"] = (part.copy() for part in self.model.state)
        return games

    def publish(self, status: str) -> None:
        """Write the files that follow from the checkpoint."""
        config, checkpoint = self.config, self.checkpoint
        description = checkpoint.network | {
            "package_version": __version__,
            "rules": config.rules.as_dict(),
            "training": config.as_settings(),
            "best": checkpoint.best.as_stored(),
            "curve": [point.as_stored() for point in checkpoint.curve],
        }
        write_weights(self.folder / files.BEST, Weights(checkpoint.best_policy, description))
        model = export_model(
            config, checkpoint.network, checkpoint.best_policy, checkpoint.best.steps
        )
        write_bytes(self.folder / files.MODEL, model)
        files.write_record(self.folder, config, status, checkpoint)


def _mean_losses(updates: list[dict[str, float]]) -> dict[str, float]:
    learned = [figures for figures in updates if "train/loss" in figures]
    means = {name: float(np.mean([u[f"train/{name}"] for u in learned])) for name in _LOSSES}
    return {name: mean for name, mean in means.items() if math.isfinite(mean)}


def _tags(point: Validation) -> dict[str, float]:
    tags = {"validation/win_rate": point.win_rate, "validation/mean_score": point.mean_score}
    if point.chosen_win_rate is not None:
        tags["validation/chosen_win_rate"] = point.chosen_win_rate
    return tags
