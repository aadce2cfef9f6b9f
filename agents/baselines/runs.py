"""What every method needs beside its algorithm: settings, flags, games, logs and checkpoints.

A *method* is one Python file, as each baseline is. It subclasses `RunSettings` as `Settings`,
builds its network in `make_network(settings)`, and has a loop like this:

    def train(settings):
        network = make_network(settings)
        optimizer = torch.optim.Adam(network.parameters())
        run = Run(settings, network=network)
        run.keep(network=network, optimizer=optimizer)
        games = run.games()
        observations, info = games.reset(seed=settings.seed)
        for update in run.updates():
            ...  # play a rollout in `games`, and learn from it
            run.log(loss=loss)
            run.after_update(update + 1)

`main(Settings, train, __doc__)` gives it a command line for one run, and `p13 train --method FILE`
trains many. A step is one move in one game. An update is one rollout of `n_envs * n_steps` steps,
with the learning from it.

This module imports neither torch nor JAX, so it serves methods in either.
"""

import contextlib
import signal
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, Literal, TypeVar

import gymnasium as gym
import numpy as np

from p13agents.baselines.harness.compiled_code import keep_compiled_code
from p13agents.baselines.harness.folders import check_can_resume, keep_code, stored_name
from p13agents.baselines.harness.games import TrainingGames
from p13agents.baselines.harness.launch import Launch, RunStopped, current_launch, launched
from p13agents.baselines.harness.networks import NetworkInTraining
from p13agents.baselines.harness.settings import (
    RULE_OPTIONS,
    as_stored,
    checked_settings,
    setting_types,
)
from p13agents.loading.trained import SavedNetwork
from p13agents.methods.method import Method, method_in
from p13agents.runs import layout
from p13agents.runs.checkpoint import (
    Checkpoint,
    read_checkpoint,
    report_damage_in_checkpoint,
    write_checkpoint,
)
from p13agents.runs.deals import check_same_deals, checksum_of_decks, chosen_decks
from p13agents.runs.finding import holds_run
from p13agents.runs.flags import HELP_FLAGS, parse_flags, print_help, rule_flags
from p13agents.runs.folder import (
    MAX_WEIGHT,
    begin_run,
    end_run,
    lock_run_folder,
    publish_checkpoint,
    stop_diverged_run,
)
from p13agents.runs.generators import (
    global_generator_states,
    preserve_global_generators,
    restore_global_generators,
)
from p13agents.runs.log import mean_losses, write_log_entries
from p13agents.runs.scalars import ScalarCollector
from p13agents.runs.settings import MAX_FACTOR, MAX_SEED
from p13agents.runs.state import pack_state, restore_state
from p13agents.runs.validation import IMAGINED_STEPS, Validation
from p13agents.runs.validator import Validator
from p13agents.support.console import command_line, notice, printable, set_output_encodings
from p13agents.support.devices import choose_device
from p13agents.support.precision import choose_precision
from p13agents.support.weights import Tensors
from p13env import VALIDATION_DEALS, InputError, Rules
from p13env.toolkit.game import HELD_OUT, find_task, rules_from
from p13env.toolkit.support import MAX_BATCH, check_integer, prefix_errors

__all__ = [
    "Policy",
    "Run",
    "RunSettings",
    "choose_device",
    "choose_precision",
    "keep_compiled_code",
    "main",
]

Policy = Callable[[np.ndarray, np.ndarray], Any]
"""Takes observations (n, 780) and action masks (n, 58), and returns n actions."""

_VALIDATIONS = 10  # in a run, unless `validate_every` is given
_INTERRUPTED_STATUS = 130  # the exit status by which shells know Ctrl-C


@dataclass(frozen=True)
class RunSettings:
    """The settings that every method has. Subclass it to add a method's hyperparameters.

    Each field is a flag, and its comment is that flag's help.

    Raises:
        InputError: if one of these settings is out of range.
    """

    out: str = ""  # the run goes into OUT/TASK/seed-SEED
    task: str = "hand3"  # the short name or the id of the task to train on
    seed: int = 1  # the same seed repeats a run on the same CPU
    steps: int = 1_000_000  # the moves to train on, rounded up to whole rollouts
    n_envs: int = 256  # the games that are played at once
    n_steps: int = 8  # the moves of each game between updates
    goal: str | None = None  # what wins a game, in place of the task's rule
    hand_size: int | None = None  # the cards in the hand, in place of the task's rule
    sight: str | None = None  # what the player is shown, in place of the task's rule
    reward: Literal["score", "win"] | None = None  # by default "score", but "win" in mid-game
    illegal: Literal["ignore", "terminate", "raise"] = "ignore"  # what a masked action does
    deals: str = ""  # train on these alone: numbers and ranges, as in 0-499,1000, or a file
    validate_every: int | None = None  # the moves between checkpoints; by default a tenth of steps
    validation_games: int = 400  # the validation deals that are played at each checkpoint

    def __post_init__(self) -> None:
        check_integer("seed", self.seed, 0, MAX_SEED)
        check_integer("steps", self.steps, 1)
        check_integer("n_envs", self.n_envs, 1, MAX_BATCH)
        check_integer("n_steps", self.n_steps, 1)
        check_integer("validation_games", self.validation_games, 1, len(VALIDATION_DEALS))
        if self.validate_every is not None:
            check_integer("validate_every", self.validate_every, 1)
        for name, deals in HELD_OUT.items():  # the first games play the deals from `seed` up
            if deals.start - self.n_envs < self.seed < deals.stop:
                raise InputError(f"the seed {self.seed} would play {name} deals: take another")

    def require_positive(self, *names: str, or_zero: bool = False) -> None:
        """Check some numbers, from a subclass's `__post_init__`.

        Args:
            *names: the settings to check.
            or_zero: whether they may be 0.

        Raises:
            InputError: if one is too low, or too large to compute with in float32.
        """
        for name in names:
            value = getattr(self, name)
            is_high_enough = value >= 0 if or_zero else value > 0
            if not (is_high_enough and value <= MAX_FACTOR):
                lowest = "at least 0" if or_zero else "above 0"
                raise InputError(f"{name} must be {lowest} and at most {MAX_FACTOR:g}, not {value}")

    @property
    def rules(self) -> Rules:
        """The rules to train on: the task's, with any of its options that these settings change."""
        options = dict(find_task(self.task).options)
        for name in RULE_OPTIONS:
            if getattr(self, name) is not None:
                options[name] = getattr(self, name)
        return rules_from(options)

    @property
    def updates(self) -> int:
        """The number of updates that it takes to reach `steps`."""
        return _divide_rounding_up(self.steps, self.n_envs * self.n_steps)

    @property
    def stops(self) -> list[int]:
        """The updates, counted from 1, after which the run validates and saves, in order."""
        if self.validate_every is not None:
            interval = _divide_rounding_up(self.validate_every, self.n_envs * self.n_steps)
            return [*range(interval, self.updates, interval), self.updates]
        stops = {
            _divide_rounding_up(self.updates * validation, _VALIDATIONS)
            for validation in range(1, _VALIDATIONS + 1)
        }
        return sorted(stops)


def _divide_rounding_up(dividend: int, divisor: int) -> int:
    """Return the ceiling of a quotient, exactly for integers of any size."""
    return (dividend + divisor - 1) // divisor


class Run:
    """One training run of a method. It makes the games, logs, validates, saves and resumes.

    The run's folder holds the weights of the latest validation, and can be named as an agent.

    Args:
        settings: the run's settings.
        method: names the default output folder, `runs/METHOD`. By default it is the file's name.
        module: for a method that has no `make_network`, the name of the class in `p13agents.nn`
            that it trains unchanged, such as "ActorCritic".
        network: what `make_network` returned.
        raw_observation: declares that the network is given no counts or other inputs made by hand.
        privileged_critic: declares that a critic sees hidden cards in training.

    Attributes:
        folder: the run's folder, `OUT/TASK/seed-SEED`. It is created at once.
        rules: the rules that it trains on.
        decks: the cards of the setting `deals`, of shape (deals, 52), for a method that does not
            use `games`. A card's rank is `card // 4`. It has no rows without that setting.

    Raises:
        InputError: if the network could not be stored and played, or the run's folder holds
            another run or is in use.
    """

    def __init__(
        self,
        settings: RunSettings,
        method: str | None = None,
        module: str | None = None,
        *,
        network: Any = None,
        raw_observation: bool = False,
        privileged_critic: bool = False,
    ) -> None:
        self._settings = settings
        self._declared = {
            "raw_observation": bool(raw_observation),
            "privileged_critic": bool(privileged_critic),
        }
        self._launch = current_launch()
        self._method = self._launch.method or _calling_method()
        self._network = NetworkInTraining(self._method, settings, network, module)
        self._stops = set(settings.stops)
        self._rollout = settings.n_envs * settings.n_steps
        self._kept: SimpleNamespace | None = None
        self._games: list[TrainingGames] = []
        self._has_loop_begun = False
        self._is_network_checked = False

        name = method if method and self._network.is_named_class else stored_name(self._method)
        self._stored_settings = as_stored(settings, name)
        self.rules = settings.rules
        decks = self._launch.decks
        self.decks = chosen_decks(settings.deals, self.rules.start) if decks is None else decks
        if self._network.has_weights:
            self._check_network()

        self._out = Path(settings.out or layout.default_out_folder(method or self._method.name))
        self._lock = contextlib.ExitStack()
        if self._launch.folder is not None and settings.seed != self._launch.seed:
            raise InputError("p13 train gives a method one seed at a time: use --seeds for several")
        self.folder = self._launch.folder or self._open_folder()
        self._checkpoint = self._checkpoint_to_continue()
        curve = self._checkpoint.curve
        self._imagined_steps = self.curve[-1].get(IMAGINED_STEPS, 0) if curve else 0
        self._validator = Validator(self.rules, settings.validation_games, self.decks, curve)
        self._scalars = ScalarCollector(self._checkpoint.steps, min(self._stops) * self._rollout)

    @property
    def curve(self) -> list[dict[str, Any]]:
        """A dictionary for each validation so far, with its "steps", "win_rate" and "seconds"."""
        return [point.as_stored() | (point.counts or {}) for point in self._checkpoint.curve]

    def games(self, count: int | None = None) -> gym.vector.VectorEnv:
        """Make a vector environment with the run's rules, reward and deals.

        A finished game starts again within the same step, so every step is a real move. Games that
        are made before the loop are part of each checkpoint. In a resumed run, the `reset` before
        the loop returns them as they were.

        Args:
            count: the number of games. The default is the setting `n_envs`.

        Returns:
            An environment, not yet reset, whose observations are int8 of shape (count, 780).
        """
        games = TrainingGames(count or self._settings.n_envs, self._settings, self.decks)
        if not self._has_loop_begun:
            self._restore(games, "games", len(self._games))
            self._games.append(games)
        return games

    def keep(self, **state: Any) -> SimpleNamespace:
        """Name what the loop carries from one update to the next, so that the run can resume.

        Each checkpoint stores these values, the games, and the global random generators of Python,
        NumPy and torch. In a resumed run this call restores them, in place where that is possible.

        Args:
            **state: each value as a new run begins with it. It may be anything with `state_dict`
                and `load_state_dict`, an array, a tensor, a generator of NumPy or torch, a number,
                text or None, or a list, tuple, deque, dictionary or JAX pytree of those.

        Returns:
            An object with the values as its attributes. A value that the loop replaces, such as a
            count or JAX's weights, must be read from there and assigned to there.

        Raises:
            InputError: if a value cannot be stored.
        """
        if self._kept is None:
            self._kept = SimpleNamespace()
        for name, value in state.items():
            with prefix_errors(name):
                pack_state(value, {})
            setattr(self._kept, name, self._restore(value, "kept", name))
        return self._kept

    def updates(self) -> range:
        """Begin the loop, and return the updates that are still to do, counted from 0."""
        if self._checkpoint.curve:
            restore_global_generators(self._restore(None, "generators", "global"))
        self._begin_loop()
        self._scalars.restart_clock()
        return range(self._checkpoint.steps // self._rollout, self._settings.updates)

    def log(self, **scalars: Any) -> None:
        """Log some numbers, to TensorBoard and to `log.csv`, at the steps of the present update.

        Several calls in an update, such as one for each minibatch, give their mean.

        Args:
            **scalars: numbers, or arrays or tensors of one number. A name such as `loss` gets the
                tag "train/loss". One with a slash is the whole tag.

        Raises:
            InputError: if a value is not one number.
        """
        self._scalars.add(scalars)

    def after_update(
        self,
        update: int,
        new_policy: Callable[[], Policy] | None = None,
        weights: Callable[[], Any] | None = None,
        *,
        imagined_steps: int | None = None,
        **counts: float,
    ) -> None:
        """End an update. If it is one of `settings.stops`, validate and write a checkpoint.

        Args:
            update: the number of updates that are done, so 1 after the first.
            new_policy: for a method that has no `make_network`, returns the policy to validate.
            weights: returns the present weights, if the run was not given a torch module.
            imagined_steps: for a method that plans, the steps that it has taken in copies of its
                games since the run began. They count towards its track. Keep the total with `keep`.
            **counts: further totals to put in the curve and in the line of progress.

        Raises:
            InputError: if training has diverged, the network could not be stored and played, or
                `imagined_steps` has fallen.
        """
        steps = update * self._rollout
        if steps <= self._checkpoint.steps:
            raise InputError(
                f"{self.folder} has had update {update} already: loop over run.updates(), and "
                "call after_update(update + 1)"
            )
        if imagined_steps is not None:
            counts[IMAGINED_STEPS] = self._checked_imagined_steps(imagined_steps)
        self._begin_loop()
        self._network.new_policy = new_policy
        self._network.weights = weights
        self._scalars.end_update(steps)

        if update in self._stops:
            with preserve_global_generators():
                self._report(self._validate_and_save(steps, counts))
            self._scalars.restart_clock()
        elif not self._is_network_checked:
            self._check_network()
        if self._launch.show_progress is not None:
            curve = self._checkpoint.curve
            self._launch.show_progress(
                steps, f"validation {curve[-1].win_rate:.1%}" if curve else ""
            )

    def _checked_imagined_steps(self, total: Any) -> int:
        """Refuse a total that has fallen, as one does that is not kept when a run is resumed."""
        total = check_integer(IMAGINED_STEPS, np.asarray(total).item(), 0)
        if total < self._imagined_steps:
            raise InputError(
                f"imagined_steps fell from {self._imagined_steps:,} to {total:,}: give the total "
                "since the run began, and name it in run.keep"
            )
        self._imagined_steps = total
        return total

    # Beginning.

    def _check_network(self) -> None:
        """Find out at once, and not at the first checkpoint, whether the network can be saved."""
        with preserve_global_generators():
            self._network.save()
        self._is_network_checked = True

    def _open_folder(self) -> Path:
        """Lock and prepare the folder of a run on its own, and return the folder to train in."""
        task_name = find_task(self.rules.task).name if self.rules.task else None
        self._own_folder = self._out / layout.place_of(task_name, self._settings.seed)
        with contextlib.ExitStack() as lock:
            lock.enter_context(lock_run_folder(self._own_folder))
            resumes = self._launch.resume and holds_run(self._own_folder)
            folder = begin_run(
                self._own_folder,
                self._stored_settings,
                resumes=resumes,
                overwrite=self._launch.overwrite,
            )
            if resumes:
                check_can_resume(folder, self._stored_settings, self._method)
                check_same_deals(folder, self._settings.deals, self.decks)
            keep_code(folder, self._method)
            self._lock = lock.pop_all()

        # The lock is released at the last update. These release it if the loop ends before that.
        weakref.finalize(self, self._lock.close)
        if self._launch.locks is not None:
            self._launch.locks.push(self._lock)
        return folder

    def _checkpoint_to_continue(self) -> Checkpoint:
        """Return the folder's checkpoint, or an empty one if the run starts from the beginning."""
        checkpoint = read_checkpoint(self.folder)
        if checkpoint is None:
            return Checkpoint(network={})
        is_finished = checkpoint.steps >= self._settings.steps
        if checkpoint.is_resumable or is_finished:
            self._publish(checkpoint)  # in case the run was killed between two of its files
        if checkpoint.is_resumable:
            return checkpoint
        if is_finished:
            raise RunStopped
        notice(f"{self.folder} starts from the beginning, since its method does not call run.keep")
        return Checkpoint(network={})

    def _restore(self, fresh: Any, group: str, key: Any) -> Any:
        """Return a part of the state as the checkpoint has it, or in a new run the fresh value."""
        tree = self._checkpoint.state_tree
        if tree is None:
            return fresh
        with report_damage_in_checkpoint(self.folder):
            return restore_state(fresh, tree[group][key], self._checkpoint.state)

    def _begin_loop(self) -> None:
        """From here on, `reset` starts new games, and games that are made are not kept."""
        self._has_loop_begun = True
        for games in self._games:
            games.is_continuing = False

    # A checkpoint.

    def _validate_and_save(self, steps: int, counts: dict[str, float]) -> Validation:
        """Play the validation deals, and write the log, the checkpoint and the weights."""
        entries = self._scalars.take_entries(steps)
        state: Tensors = {}
        state_tree = self._pack_state(state)  # before validation can draw any random number
        self._saved = self._save_network(steps)
        with self._network.playing() as agent:
            validation = self._validator.validate(agent, steps, mean_losses(entries))
        totals = {name: np.asarray(count).item() for name, count in counts.items()}
        validation = replace(validation, counts=totals or None)

        write_log_entries(self.folder, entries, validation)
        self._checkpoint = Checkpoint(
            network={**self._saved.description, "declared": self._declared},
            best_policy=self._saved.tensors,
            curve=[*self._checkpoint.curve, validation],
            settings=self._stored_settings,
            deals_sha256=checksum_of_decks(self.decks),
            state=state,
            state_tree=state_tree,
        )
        write_checkpoint(self.folder, self._checkpoint)
        self._publish(self._checkpoint)
        return validation

    def _pack_state(self, tensors: Tensors) -> dict[str, Any] | None:
        """Return the tree of all that resuming takes, or None if the method has named no state."""
        if self._kept is None:
            return None
        return {
            "kept": {name: pack_state(value, tensors) for name, value in vars(self._kept).items()},
            "games": [pack_state(games, tensors) for games in self._games],
            "generators": {"global": pack_state(global_generator_states(), tensors)},
        }

    def _save_network(self, steps: int) -> SavedNetwork:
        """Return what to store of the network, or end the run if its weights have diverged."""
        try:
            saved = self._network.save()
        except InputError:
            tensors = self._network.tensors().values() if self._network.has_weights else ()
            are_weights_sound = all((abs(tensor) < MAX_WEIGHT).all() for tensor in tensors)
            if not are_weights_sound:
                stop_diverged_run(self.folder, self._checkpoint, steps)
            raise
        self._is_network_checked = True
        return saved

    def _publish(self, checkpoint: Checkpoint) -> None:
        """Write the files that follow from a checkpoint, and close a run that has finished."""
        publish_checkpoint(
            self.folder, checkpoint, rules=self.rules, settings=self._stored_settings
        )
        is_finished = checkpoint.steps >= self._settings.steps
        if is_finished and self._launch.folder is None:
            end_run(self._own_folder, self._stored_settings)
            self._lock.close()

    def _report(self, validation: Validation) -> None:
        """Hand a validation to `p13 train`, or else print a line about it."""
        if self._launch.report is not None:
            if not self._launch.report(validation):
                raise RunStopped
            return

        counts = validation.counts or {}
        counts_text = "".join(
            f", {count:,} {name.replace('_', ' ')}" for name, count in counts.items()
        )
        print(
            f"seed {self._settings.seed}: {validation.steps:>9,} moves{counts_text}, "
            f"{validation.seconds:.0f} s: "
            f"won {validation.win_rate:.1%} of {validation.games} validation deals",
            flush=True,
        )
        if validation.steps >= self._settings.steps:
            words = ["p13", "evaluate", *rule_flags(self.rules), self._out]
            if self._saved.needs_consent:
                words.append("--allow-pickle")
            print(f"To score it: {printable(command_line(words))}")


def _calling_method() -> Method:
    """Return the method whose code has called the function that calls this one."""
    caller_globals = sys._getframe(2).f_globals
    # A file that `runpy` or `exec` runs has no module of its own, so one is made of its names.
    module = ModuleType(caller_globals.get("__name__", "method"))
    vars(module).update(caller_globals)
    return method_in(module)


Settings = TypeVar("Settings", bound=RunSettings)


def main(kind: type[Settings], train: Callable[[Settings], object], about: str | None) -> None:
    """Train one run of a method from the command line, with a flag for each of its settings.

    With `--resume` the same command goes on from the run's last checkpoint, and with `--overwrite`
    it replaces the run.

    Args:
        kind: the method's subclass of `RunSettings`.
        train: the function that trains one run, given its settings.
        about: the description that `--help` shows.

    Raises:
        SystemExit: with a one-line message after bad input or a failed write, and with the status
            130 after Ctrl-C or SIGTERM.
    """
    set_output_encodings()
    words = sys.argv[1:]
    resume = "--resume" in words
    overwrite = "--overwrite" in words
    flags = [word for word in words if word not in ("--resume", "--overwrite")]
    # A scheduler's SIGTERM is taken as Ctrl-C, so that the run's lock is released.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        types = setting_types(kind)
        if any(word in HELP_FLAGS for word in words):
            hint = (
                "Without --out, the run goes under runs/. --resume goes on with a stopped run, and "
                "--overwrite replaces a run."
            )
            print_help(kind, sys.argv[0], f"{about or ''}\n\n{hint}")
            return
        if resume and overwrite:
            raise InputError("give --resume or --overwrite, not both")
        settings = kind(**checked_settings(kind, parse_flags(types, flags)))
        locks = contextlib.ExitStack()
        launch = Launch(_calling_method(), settings.seed, resume, overwrite, locks)
        with locks, launched(launch), contextlib.suppress(RunStopped):
            train(settings)
    except (InputError, OSError) as error:
        sys.exit(f"error: {printable(error)}")
    except KeyboardInterrupt:
        print("\nStopped. Go on from the last checkpoint with --resume.", file=sys.stderr)
        sys.exit(_INTERRUPTED_STATUS)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
