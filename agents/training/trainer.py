"""The training loop of one run: train for an interval, validate, write a checkpoint, and repeat.

An *update* is one rollout with the gradient steps on it. An *interval* is the updates between two
validations. Each interval starts from a seed of its own and from nothing but what a checkpoint
holds, so a resumed run equals one that never stopped.
"""

import contextlib
import copy
import statistics
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from p13agents.core.policy import agent_rng
from p13agents.ppo.architectures import as_torch, tensors_of
from p13agents.ppo.playing import stored_network
from p13agents.ppo.recurrent import RecurrentMaskablePPO
from p13agents.runs.checkpoint import Checkpoint, report_damage_in_checkpoint, write_checkpoint
from p13agents.runs.deals import checksum_of_decks
from p13agents.runs.folder import publish_checkpoint
from p13agents.runs.log import mean_losses, write_log_entries
from p13agents.runs.scalars import ScalarCollector
from p13agents.runs.validation import Validation
from p13agents.runs.validator import Validator
from p13agents.support.storage import report_damage_in
from p13agents.support.weights import Tensors, Weights
from p13agents.training.games import make_env
from p13agents.training.learner import RolloutLearner
from p13agents.training.model import (
    describe_network,
    export_model,
    load_starting_weights,
    make_model,
    optimizer_tensors,
    restore_optimizer,
)
from p13agents.training.recipe import PPORecipe
from p13agents.training.stored import read_ppo_checkpoint
from p13env.toolkit.support import ThreadPool

_NEVER = 2**62  # as SB3's `log_interval`

# The statistics that SB3 logs as "train/NAME", and whose means go into `Validation.losses`.
_LOSS_NAMES = (
    "loss",
    "policy_gradient_loss",
    "value_loss",
    "entropy_loss",
    "approx_kl",
    "clip_fraction",
    "explained_variance",
)


class Trainer:
    """Trains one run, from the checkpoint in its folder if there is one.

    Args:
        plan: the run's plan.
        folder: the folder to train in.

    Attributes:
        config: the run's settings.
        folder: the folder to train in.
        checkpoint: the run's state at its latest validation.

    Raises:
        InputError: if the checkpoint or the starting weights are damaged.
    """

    def __init__(self, plan: PPORecipe, folder: Path) -> None:
        self.config = plan.config
        self.folder = folder
        self._games = make_env(plan.config, plan.opponents, plan.decks)

        stored = read_ppo_checkpoint(folder)
        self.checkpoint = stored or Checkpoint(network=_describe_new_network(plan))
        self.checkpoint.settings = plan.config.as_settings()
        self.checkpoint.deals_sha256 = checksum_of_decks(plan.decks)

        # One model plays and another learns, so that the two can work at the same time.
        learning_model = make_model(plan.config, self.checkpoint.network, self._games)
        self._actor = make_model(plan.config, self.checkpoint.network, self._games)
        self._learner = RolloutLearner(learning_model, self._actor, plan.config)
        if stored is not None:
            with report_damage_in_checkpoint(folder):
                self._restore(stored)
        elif plan.starting_weights is not None:
            with report_damage_in(plan.config.init):
                load_starting_weights(self._learner.policy, plan.starting_weights.tensors)
        self._learner.copy_weights_to_actor()

        self._validator = Validator(
            plan.config.rules,
            plan.config.validation_games,
            plan.decks,
            self.checkpoint.curve,
            plan.opponents,
        )

    @property
    def steps(self) -> int:
        """The moves that have been played, including those since the latest checkpoint."""
        return self._actor.num_timesteps

    @property
    def finished(self) -> bool:
        """Whether the latest checkpoint has had all of the run's steps."""
        return self.checkpoint.steps >= self.config.steps

    def write_initial_files(self) -> None:
        """Make the run's folder complete, before any training.

        A new run validates its first weights, so that it has a checkpoint whatever happens next. A
        resumed run writes its other files again, in case it was killed between two of them.
        """
        if not self.checkpoint.curve:
            self._add_to_checkpoint(self._validate(losses={}))
            write_checkpoint(self.folder, self.checkpoint)
        self._publish()

    def train_interval(self, show_progress: Callable[[int, float], None]) -> Validation:
        """Train up to the next validation, validate, and write the run's files.

        Args:
            show_progress: is called after each update, with the steps so far and the win rate of
                the latest training games.

        Returns:
            The new validation.

        Raises:
            DivergedError: if the weights have become NaN or huge. No file has then been changed.
        """
        self._start_interval()
        last_step = min(self.steps + self.config.validate_every, self.config.steps)
        collector = ScalarCollector(self.steps, last_step - self.steps)
        with contextlib.closing(ThreadPool(1)) as learning_thread:
            while self.steps < last_step:
                scalars = self._update(learning_thread, last_step)
                collector.add(scalars)
                collector.end_update(self.steps)
                show_progress(self.steps, scalars.get("rollout/win_rate", 0.0))

        entries = collector.take_entries(self.steps)
        losses = {name: mean for name, mean in mean_losses(entries).items() if name in _LOSS_NAMES}
        validation = self._validate(losses)
        self._add_to_checkpoint(validation)

        write_log_entries(self.folder, entries, validation)
        write_checkpoint(self.folder, self.checkpoint)
        self._publish()
        return validation

    # Training.

    def _start_interval(self) -> None:
        """Seed all generators, and have the next rollout begin by replaying the current games."""
        seed = int(agent_rng(self.config.seed, self.steps).integers(2**32))
        self._actor.set_random_seed(seed)
        self._learner.random.seed(seed)
        self._actor.set_env(self._games, force_reset=True)
        if isinstance(self._actor, RecurrentMaskablePPO):
            self._actor.carry_state(self._actor.state)  # the reset must not clear its memory

    def _update(self, learning_thread: ThreadPool, last_step: int) -> dict[str, float]:
        """Play one rollout while learning from the previous one, and return the values to log."""
        with self._learner.learning_in_background(learning_thread):
            # SB3 plays whole rollouts, so asking for one step gives one rollout.
            self._actor.learn(
                total_timesteps=1,
                log_interval=_NEVER,
                reset_num_timesteps=False,
                use_masking=self.config.mask,
            )
        self._learner.take_rollout()

        # A checkpoint holds no rollout, so an interval's last one cannot wait for the next update.
        is_last_of_interval = self.steps >= last_step
        if is_last_of_interval or not self.config.overlap:
            self._learner.learn_now()

        scalars = self._learner.pop_statistics()
        recent_wins = self._actor.ep_success_buffer
        recent_episodes = self._actor.ep_info_buffer
        if recent_wins and recent_episodes:
            returns = (episode["r"] for episode in recent_episodes)
            scalars["rollout/win_rate"] = statistics.fmean(recent_wins)
            scalars["rollout/ep_rew_mean"] = statistics.fmean(returns)
        return scalars

    # Validation.

    def _validate(self, losses: dict[str, float]) -> Validation:
        """Play the validation deals, with an agent that is built as a stored run's would be."""
        weights = self._mean_weights() or tensors_of(self._learner.policy)
        network = stored_network(Weights(weights, self.checkpoint.network))
        network.policy.to(self._actor.device)
        return self._validator.validate(network.agent(), self.steps, losses)

    # The checkpoint.

    def _mean_weights(self) -> Tensors:
        """Return a copy of the running mean of the weights. It is empty if there is none."""
        mean_weights = self._learner.mean_weights
        return {name: tensor.cpu().numpy().copy() for name, tensor in mean_weights.items()}

    def _add_to_checkpoint(self, validation: Validation) -> None:
        """Bring `self.checkpoint` up to the present state, which has just been validated."""
        games = self._games.save()
        if isinstance(self._actor, RecurrentMaskablePPO):
            memory, last_actions = self._actor.state
            games["memory"] = memory.copy()
            games["last_actions"] = last_actions.copy()

        checkpoint = replace(
            self.checkpoint,
            policy=tensors_of(self._learner.policy),
            mean_policy=self._mean_weights(),
            optimizer=optimizer_tensors(self._learner.policy.optimizer),
            curve=[*self.checkpoint.curve, validation],
            games=games,
        )
        if checkpoint.best is validation:
            checkpoint.best_policy = checkpoint.mean_policy or checkpoint.policy
        self.checkpoint = checkpoint

    def _restore(self, stored: Checkpoint) -> None:
        """Put the learner, the actor and the games in the state of a stored checkpoint."""
        policy = self._learner.policy
        if stored.mean_policy:
            # Passing the mean through the policy checks its shapes, and moves it to the device.
            policy.load_state_dict(as_torch(stored.mean_policy))
            self._learner.mean_weights = copy.deepcopy(policy.state_dict())
        policy.load_state_dict(as_torch(stored.policy))
        restore_optimizer(policy.optimizer, stored.optimizer)
        self._actor.num_timesteps = stored.steps

        if stored.games:
            self._games.load(stored.games)
        else:  # a checkpoint without games continues with deals that are new to the run
            self._games.start_new_deals(self.config.seed, stored.steps)
        if isinstance(self._actor, RecurrentMaskablePPO):
            memory, last_actions = self._actor.state
            memory[:] = stored.games["memory"]
            last_actions[:] = stored.games["last_actions"]

    def _publish(self) -> None:
        """Write the files that follow from the checkpoint: the best weights and the record."""
        checkpoint = self.checkpoint
        exported_model = export_model(
            self.config, checkpoint.network, checkpoint.best_policy, checkpoint.best.steps
        )
        publish_checkpoint(
            self.folder,
            checkpoint,
            rules=self.config.rules,
            settings=self.config.as_settings(),
            exported_model=exported_model,
        )


def _describe_new_network(plan: PPORecipe) -> dict[str, Any]:
    """Return the description of the network of a run that has no checkpoint yet."""
    network = describe_network(plan.config)
    if plan.starting_weights is not None and plan.config.policy == "mlp":
        # An MLP from an SB3 file may have what no setting can say, such as another activation.
        network["settings"] = plan.starting_weights.description["settings"]
    return network
