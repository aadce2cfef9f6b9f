"""The settings of a run of PPO: their defaults, their meanings and their checks.

Settings come in two forms. Users give a flat dictionary, or a TOML file, of only those that they
care about, with the rules spelled as `task` or as rule options. `make_config` turns that into a
`Config`, which has a checked value for every setting.

The *rank network* is the default policy, a graph network over the cards. The *sight* is the rule
for what a player is shown; under "top" that is only the top of the discard pile. A *table* is a
game of several players.
"""

import dataclasses
import math
import os
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import tyro

from p13agents.runs.deals import deals_as_text
from p13agents.runs.flags import standard_name
from p13agents.runs.settings import read_settings_file, settings_to_toml
from p13agents.training.value_checks import MAX_ROLLOUT, checked_value
from p13env import InputError, Rules
from p13env.toolkit.game import OPTIONS, default_reward, find_tasks, rules_from
from p13env.toolkit.support import prefix_errors

RULE_SETTINGS = ("task", *OPTIONS)  # those that together make `Config.rules`

_FINE_TUNING_LEARNING_RATE = 0.001  # the default of a run that starts from trained weights
_MIN_VALIDATIONS = 10  # by default, so that a run of any length has a learning curve
_MAX_MLP_LAYERS = 32


def _setting(default: Any, help_text: str, *, other_default: Any = None) -> Any:
    """Declare a field of `Config`.

    Args:
        default: the default for the rank network when the whole discard pile is in sight.
        help_text: what `p13 train --help` says of the setting.
        other_default: the default for the other networks and for the sight "top", if it differs.
    """
    if other_default is not None:
        help_text += f' For recurrent, mlp and the sight "top" the default is {other_default}.'
    metadata = {"help": help_text, "other_default": other_default}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Config:
    """Every setting of a run. Each field's help text says what it means.

    Use `make_config` to make one: it checks the values, and fills in the defaults that depend on
    other settings. A stored run may lack a setting that is added here, so a new setting or a new
    default also needs a line in `p13agents.migrations.runs`.
    """

    # What is trained, and on which games.
    rules: Annotated[Rules, tyro.conf.Suppress] = Rules()  # they have flags of their own
    steps: int = _setting(2_700_000, "Moves to train on.", other_default=3_500_000)
    seed: int = _setting(0, "The same seed repeats a run on the same CPU.")
    policy: Literal["rank", "recurrent", "mlp"] = _setting(
        "rank", 'The rank network; the same with a memory, the default of the sight "top"; an MLP.'
    )
    init: str = _setting(
        "",
        "Start from these weights (ppo, best, a run or a file). They also set the network's shape, "
        "and lower the default learning rate.",
    )
    deals: str = _setting(
        "", "Train on these deals alone: numbers and ranges, as in 0-499,1000, or a file of deals."
    )
    opponents: tuple[str, ...] = _setting(
        ("greedy", "tips", "careful"),
        "The pool that fills a table's other seats: names, runs or module:attribute.",
    )
    reward: Literal["score", "win"] = _setting(
        "score", "Points removed plus 1 for the win; or the win alone, the default in mid-game."
    )
    mask: bool = _setting(True, "Train under the action mask.")
    teacher: float = _setting(
        0.0, "Above 0, the weight of a loss on provably losing moves; lost games then end at once."
    )
    lookahead: float = _setting(
        0.0,
        "With a teacher, the weight of a loss towards the moves whose results the critic "
        "values most.",
    )

    # PPO and its optimiser.
    n_envs: int = _setting(256, "Games played at once.")
    n_steps: int = _setting(32, "Moves of each game between updates.", other_default=16)
    batch_size: int = _setting(256, "Moves in one gradient step.", other_default=512)
    n_epochs: int = _setting(1, "Passes over each rollout.")
    learn_from: float = _setting(
        0.375,
        "The share of a rollout's moves that a pass takes, drawn by how much they surprised. "
        "Among several tasks, one that is recurrent by default ignores this and value_lambda.",
        other_default=1.0,
    )
    overlap: bool = _setting(
        True, "Learn from each rollout in a second thread, while the next is being played."
    )
    optimizer: Literal["muon", "adam"] = _setting(
        "muon", "Muon for matrices with Adam for the rest, or Adam alone."
    )
    learning_rate: float = _setting(0.005, "It falls in a straight line to 0.")
    warmup: float = _setting(
        0.0, "The share of the steps over which the learning rate first rises."
    )
    averaging: float = _setting(
        0.08,
        "Above 0, what is validated and kept is a mean of the weights, over about this share "
        "of the moves so far.",
    )
    weight_decay: float = _setting(0.05, "Muon: how fast matrices shrink.")
    gamma: float = _setting(0.995, "The discount.", other_default=0.99)
    gae_lambda: float = _setting(
        0.5, "Generalised advantage estimation's lambda.", other_default=0.75
    )
    value_lambda: float = _setting(
        0.95,
        "Above 0, the lambda of the critic's targets, in gae_lambda's place.",
        other_default=0.0,
    )
    clip_range: float = _setting(0.2, "PPO's limit on the change of a move's probability.")
    ent_coef: float = _setting(0.006, "The weight of the entropy bonus.", other_default=0.003)
    vf_coef: float = _setting(20.0, "The weight of the value loss.")
    max_grad_norm: float = _setting(0.5, "Gradients are clipped to this length.")

    # The network's shape.
    width: int = _setting(48, "Rank network: numbers held for each card.")
    rounds: int = _setting(6, "Rank network: rounds of messages.", other_default=4)
    message_width: int = _setting(8, "Rank network: numbers in a message.")
    derived_inputs: bool = _setting(
        True, "Rank network: give each card counts of its partners and covers."
    )
    pair_inputs: bool = _setting(
        True,
        "Rank network: add to those counts the pairs that can still be made.",
        other_default=False,
    )
    messages: bool = _setting(True, "Rank network: pass messages between cards.")
    memory_width: int = _setting(32, "Recurrent network: numbers remembered for each rank.")
    net_arch: tuple[int, ...] = _setting((64, 64), "MLP: the widths of its hidden layers.")

    # Validation, and the machine.
    validate_every: int = _setting(
        250_000,
        "Moves between validations, each with a checkpoint; a tenth of a shorter run's steps.",
    )
    validation_games: int = _setting(1000, "Validation deals played each time, up to 10,000.")
    precision: Literal["auto", "float32", "bfloat16"] = _setting(
        "auto", "Rank network: auto trains in bfloat16 where that is faster."
    )
    device: str = _setting("auto", "cpu, cuda, cuda:1, ...; auto takes a GPU if there is one.")
    threads: int = _setting(1, "torch's threads. More seldom help a network this small.")

    def as_settings(self) -> dict[str, Any]:
        """Return the settings as a flat dictionary, with the rule options in place of `rules`."""
        settings = dict(vars(self))
        del settings["rules"]
        return self.rules.as_dict() | settings

    @property
    def rollout(self) -> int:
        """The number of moves that are played between two updates."""
        return self.n_envs * self.n_steps


# The type of every setting that a user may give.
_ANNOTATIONS = typing.get_type_hints(Rules) | typing.get_type_hints(Config) | {"task": Any}
del _ANNOTATIONS["rules"]


def make_config(settings: Mapping[str, Any]) -> Config:
    """Return the `Config` of the given settings, with defaults for all the others.

    Raises:
        InputError: if a setting is unknown or invalid, or the settings do not go together.
    """
    given = checked_settings(settings)
    rules = rules_in(given)
    for name in RULE_SETTINGS:
        given.pop(name, None)
    values = _dependent_defaults(given, rules) | given
    config = Config(rules=rules, **values)
    _check_combination(config)
    return config


def rules_in(settings: Mapping[str, Any]) -> Rules:
    """Return the rules that the task and the rule options among these settings describe."""
    return rules_from({name: settings[name] for name in RULE_SETTINGS if name in settings})


def without_rules(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings other than the task and the rule options."""
    return {name: value for name, value in settings.items() if name not in RULE_SETTINGS}


def _dependent_defaults(given: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """Return the defaults that depend on the rules or on other settings."""
    sees_whole_pile = rules.sight != "top"
    defaults: dict[str, Any] = {
        "policy": "rank" if sees_whole_pile else "recurrent",
        "reward": default_reward(rules),
    }
    if given.get("init"):
        defaults["learning_rate"] = _FINE_TUNING_LEARNING_RATE

    policy = given.get("policy", defaults["policy"])
    uses_main_defaults = policy == "rank" and sees_whole_pile
    if not uses_main_defaults:
        for field in dataclasses.fields(Config):
            other_default = field.metadata.get("other_default")
            if other_default is not None:
                defaults[field.name] = other_default

    steps = given.get("steps", Config.steps)
    defaults["validate_every"] = min(Config.validate_every, math.ceil(steps / _MIN_VALIDATIONS))
    return defaults


def _check_combination(config: Config) -> None:
    """Refuse settings that are each valid, but do not work together."""
    if not 2 <= config.rollout <= MAX_ROLLOUT:
        raise InputError(f"n_envs * n_steps must be from 2 to {MAX_ROLLOUT:,}: change either")
    if config.rollout % config.batch_size == 1:  # one advantage cannot be normalised
        raise InputError("this batch_size leaves a last batch of one move: change it")
    if config.rules.players > 1 and not config.opponents:
        raise InputError("a table needs opponents: name at least one")

    is_solo_with_pile_in_sight = config.rules.players == 1 and config.rules.sight != "top"
    suits_teacher = is_solo_with_pile_in_sight and config.policy == "rank" and config.mask
    if config.teacher and not suits_teacher:
        raise InputError(
            "teacher needs a solo game with the whole pile in sight, the rank policy and the mask"
        )
    if config.lookahead and not config.teacher:
        raise InputError("lookahead is a lesson of the teacher: set teacher above 0 as well")

    if config.policy == "recurrent":
        if config.learn_from < 1 or config.n_steps < 2:
            raise InputError(
                "the recurrent policy learns from unbroken runs of moves: leave learn_from at 1, "
                "and give n_steps at least 2"
            )
        if config.value_lambda:
            raise InputError("the recurrent policy has only gae_lambda: leave value_lambda at 0")
    if len(config.net_arch) > _MAX_MLP_LAYERS:
        raise InputError(f"net_arch can have at most {_MAX_MLP_LAYERS} layers")


def checked_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Check each given setting on its own, and return them in their standard forms.

    A name may be written with hyphens, as its flag is. No defaults are added.

    Raises:
        InputError: if a setting is unknown, or its value is invalid.
    """
    checked = {}
    for typed_name, value in settings.items():
        name = standard_name(typed_name, _ANNOTATIONS)
        if name in RULE_SETTINGS and value is None:  # None means "not given", as everywhere else
            continue
        if name == "task":
            checked[name] = ",".join(task.name for task in find_tasks(value))
        elif name == "deals":
            checked[name] = deals_as_text(value)
        else:
            checked[name] = checked_value(name, value, _ANNOTATIONS[name])
    return checked


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the checked settings in a TOML file. An error's message begins with the path."""
    settings = read_settings_file(path)
    with prefix_errors(path):
        return checked_settings(settings)


def as_toml(config: Config) -> str:
    """Return a TOML file of every setting, which a later change of defaults cannot affect."""
    return settings_to_toml(config.as_settings())
