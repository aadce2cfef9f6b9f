"""Planning the runs of SB3's PPO, which is the trainer when no method is named."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from p13agents.core.agent import Agent
from p13agents.loading import agent_for
from p13agents.loading.names import names_code
from p13agents.migrations.runs import upgrade_settings
from p13agents.runs.checkpoint import has_checkpoint
from p13agents.runs.consistency import check_files_agree
from p13agents.runs.deals import check_same_deals, chosen_decks
from p13agents.runs.flags import help_without_usage, types_of
from p13agents.runs.record import read_record
from p13agents.runs.settings import MACHINE_SETTINGS, describe_changes
from p13agents.support.console import command_line
from p13agents.support.devices import choose_device
from p13agents.support.extras import require_torch
from p13agents.training.config import Config, checked_settings, make_config, rules_in
from p13agents.training.fine_tuning import config_shaped_like, read_starting_weights
from p13agents.training.footprint import require_memory_for_runs
from p13agents.training.interfaces import Report, ShowProgress
from p13agents.training.places import Place
from p13agents.training.recipe import PPORecipe
from p13agents.training.stored import read_ppo_checkpoint, stored_config
from p13env import InputError, Rules
from p13env.toolkit.game import rules_from

# The recurrent policy cannot use these. Among several tasks, they are for the other policies.
_NOT_FOR_RECURRENT = ("learn_from", "value_lambda")


class PPOPlan(PPORecipe):
    """The `RunPlan` of a run of SB3's PPO."""

    @property
    def settings(self) -> dict[str, Any]:
        """All of the run's settings."""
        return self.config.as_settings()

    @property
    def rules(self) -> Rules:
        """The rules that it trains on."""
        return self.config.rules

    def check_this_machine(self, runs_at_once: int) -> None:
        """Refuse a run whose device this machine lacks, or that would not fit in its memory."""
        from p13agents.training.model import trains_in_bfloat16  # imports torch

        choose_device(self.config.device)
        require_memory_for_runs(self.config, runs_at_once, trains_in_bfloat16(self.config))

    def keep_code(self, folder: Path) -> None:
        """Do nothing, since this trainer is the package's own."""

    def changed_code_file(self, folder: Path) -> None:
        """Return None, since its runs keep no code."""

    def train(self, folder: Path, report: Report, show_progress: ShowProgress) -> None:
        """Train from the folder's checkpoint, if there is one."""
        from p13agents.training.session import run_training  # imports torch

        run_training(self, folder, report, show_progress)


class PPOPlanner:
    """The `Planner` of SB3's PPO.

    Args:
        allow_pickle: whether opponents may be loaded from SB3 files that run code.
    """

    def __init__(self, allow_pickle: bool = False) -> None:
        self._allow_pickle = allow_pickle
        self.types = types_of(Config)
        del self.types["rules"]

    def describe_flags(self) -> str:
        """Return the settings' part of `p13 train --help`."""
        return help_without_usage(Config, "The settings of SB3's MaskablePPO.")

    def checked_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the given settings in their standard forms. "task" may name several tasks."""
        return checked_settings(settings)

    def place_of_lone_run(self, settings: dict[str, Any]) -> Place:
        """Return the output folder itself."""
        return Place()

    def settings_for_task(self, settings: dict[str, Any], task: str) -> dict[str, Any]:
        """Return the settings with this task, less any that its default policy cannot use."""
        settings = settings | {"task": task}
        is_recurrent_by_default = "policy" not in settings and rules_in(settings).sight == "top"
        if is_recurrent_by_default:
            for name in _NOT_FOR_RECURRENT:
                settings.pop(name, None)
        return settings

    def settings_to_inherit(self, folder: Path, requested: dict[str, Any]) -> dict[str, Any]:
        """Return only the settings that were chosen, so that another task keeps its defaults."""
        config = stored_config(folder)
        _refuse_unrequested_code(config, requested, folder)
        # Other defaults depend on these, so they always count as chosen.
        deciding_settings = config.rules.as_dict() | {"init": config.init, "steps": config.steps}
        defaults = make_config(deciding_settings).as_settings()
        chosen = {
            name: value for name, value in config.as_settings().items() if value != defaults[name]
        }
        return chosen | deciding_settings

    def plan_new_run(self, settings: dict[str, Any]) -> PPOPlan:
        """Plan a run that starts from fresh weights, or from those of the setting `init`."""
        require_torch("training without --method")
        if settings.get("init"):
            starting_weights = read_starting_weights(settings["init"], rules_in(settings))
            config = config_shaped_like(starting_weights, settings)
        else:
            starting_weights = None
            config = make_config(settings)
        decks = chosen_decks(config.deals, config.rules.start)
        return PPOPlan(config, starting_weights, self._load_opponents(config), decks)

    def plan_resumed_run(self, settings: dict[str, Any], folder: Path) -> PPOPlan:
        """Plan the rest of the run in a folder. Only machine settings may differ from its own."""
        require_torch("training without --method")
        config = _resumed_config(settings, folder)
        _refuse_unrequested_code(config, settings, folder)
        decks = chosen_decks(config.deals, config.rules.start)
        check_same_deals(folder, config.deals, decks)

        starting_weights = None
        if config.init and not has_checkpoint(folder):
            starting_weights = read_starting_weights(config.init, config.rules)
        return PPOPlan(config, starting_weights, self._load_opponents(config), decks)

    def _load_opponents(self, config: Config) -> list[Agent]:
        """Load the agents that fill the other seats."""
        if config.rules.players == 1:
            return []
        return [
            agent_for(name, config.rules, config.seed, self._allow_pickle)
            for name in config.opponents
        ]


def _resumed_config(requested: dict[str, Any], folder: Path) -> Config:
    """Return the settings with which a run continues, if its files and the request agree."""
    record = read_record(folder)
    config = stored_config(folder)

    def changes_since(earlier_settings: Any) -> str:
        earlier_config = make_config(upgrade_settings(earlier_settings))
        return describe_changes(config.as_settings(), earlier_config.as_settings())

    check_files_agree(folder, record, read_ppo_checkpoint(folder), changes_since)
    _refuse_other_settings(config, requested, folder)

    machine_settings = {name: requested[name] for name in MACHINE_SETTINGS if name in requested}
    return replace(config, **machine_settings)


def _refuse_other_settings(config: Config, requested: dict[str, Any], folder: Path) -> None:
    """Refuse requested settings that would make a different run of it."""
    if "task" in requested:  # a run stores its task as rule options
        requested = rules_from({"task": requested["task"]}).as_dict() | requested
    changes = describe_changes(requested, config.as_settings())
    if changes:
        raise InputError(
            f"{folder} was started with other settings: {changes}. Leave them out to resume, "
            f"or start a new run from it with --init {folder}"
        )


def _refuse_unrequested_code(config: Config, requested: dict[str, Any], folder: Path) -> None:
    """Refuse an opponent of the form `module:attribute` unless the user has named it again.

    A run's folder may come from anyone, so its settings alone must not get a module imported.
    """
    if config.rules.players == 1 or "opponents" in requested:
        return
    for opponent in config.opponents:
        if names_code(opponent):
            raise InputError(
                f"{folder} was trained against the code {opponent!r}: to run that again, "
                f"repeat {command_line(['--opponents', *config.opponents])}"
            )
