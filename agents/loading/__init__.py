"""Turning whatever a user calls an agent into an `Agent`.

What the user gives is called a *spec*. Each kind of spec has a module:

| spec                                  | module                                     |
| ------------------------------------- | ------------------------------------------ |
| a built-in name, such as "greedy"     | `built_in`                                 |
| a run's folder, a weights or SB3 file | `files`, with `reference` and `kept`       |
| "module:attribute"                    | `importing`, and then `objects`            |
| a function, a class or an object      | `objects`, with `adapting` and `reference` |

`names` decides which kind a string is. No other package asks what kind of thing an agent is.
`trained` is the other direction: it stores a method's network so that `files` can load it.
"""

import functools
from dataclasses import replace
from typing import Any

from p13agents.core.about import About, AgentOptions
from p13agents.core.agent import Agent
from p13agents.loading.adapting import adapt
from p13agents.loading.built_in import BUILT_IN, EVERY_BUILT_IN, shipped_network_for, weights_file
from p13agents.loading.files import agent_at_path, weights_at_path
from p13agents.loading.importing import import_agent, unknown_agent_error
from p13agents.loading.names import SCOREBOARD, as_path, built_in_name, names_code
from p13agents.loading.objects import agent_from_object, rules_as_observed
from p13agents.loading.requirements import NEEDS_SEVERAL_PLAYERS
from p13agents.support.console import notice
from p13agents.support.paths import without_home
from p13agents.support.weights import Weights
from p13env import InputError, Rules
from p13env.toolkit.game import find_task, rules_from, without_start
from p13env.toolkit.support import check_choice, check_integer, short_repr

_AGENT_OPTIONS = ("without", "effort")  # the keywords of `load` that are no rule options


def load(
    agent: Any, seed: int = 0, *, allow_pickle: bool = False, tracker: bool = False, **options: Any
) -> Agent:
    """Load an agent, to play with in your own code.

    Args:
        agent: a built-in name such as "greedy", a run's folder, a weights or SB3 file,
            "module:attribute", or a function, class or object of your own.
        seed: the seed of a built-in agent that draws random numbers.
        allow_pickle: load an SB3 file, or a run of a user's own network, even if that runs code
            which is stored in it.
        tracker: under the sight "top", give the agent the standard observation, which a
            `p13env.Tracker` rebuilds from the game so far.
        **options: the rules to be played, as `task` or as `goal`, `hand_size`, `sight`, `players`
            and `cooperative`. Also `without` for "tips", and `effort` for "search" and "guided".

    Returns:
        An `Agent`, which has `act(observations, masks)`, `new_game(rng)` and
        `new_games(count, rng)`.

    Raises:
        InputError: if the agent cannot be found or read, an option is invalid, or the agent cannot
            play these rules.
    """
    agent_options = {}
    for name in _AGENT_OPTIONS:
        if name in options:
            agent_options[name] = options.pop(name)
    check_choice("tracker", tracker, (False, True))
    seed = check_integer("seed", seed, 0)
    return agent_for(
        agent,
        rules_from(options),
        seed=seed,
        allow_pickle=allow_pickle,
        options=agent_options,
        tracker=tracker,
    )


def agent_for(
    spec: object,
    rules: Rules,
    seed: int = 0,
    allow_pickle: bool = False,
    options: AgentOptions | None = None,
    tracker: bool = False,
) -> Agent:
    """Return the agent of a spec as `find_agent` does, and check that it suits the rules.

    It prints a notice if the agent was trained on other rules.

    Raises:
        CannotPlayError: if the agent cannot play these rules.
        InputError: if it cannot be loaded.
    """
    agent = find_agent(spec, rules, seed, allow_pickle, options, tracker)
    name = agent.about.source or "the agent"
    if agent.sees_table:
        NEEDS_SEVERAL_PLAYERS.check(name, rules)

    trained_rules = agent.about.trained_on
    observed_rules = rules_as_observed(rules, agent.tracked)
    # Training on whole games also covers a task that starts in the middle of them.
    matching_rules = (observed_rules, without_start(observed_rules))
    if trained_rules is not None and trained_rules not in matching_rules:
        notice(
            f"{name} was trained on other rules ({describe_rules(trained_rules)}) "
            f"than it plays ({describe_rules(observed_rules)})"
        )
    return agent


def find_agent(
    spec: object,
    rules: Rules,
    seed: int = 0,
    allow_pickle: bool = False,
    options: AgentOptions | None = None,
    tracker: bool = False,
) -> Agent:
    """Return the agent that a spec names, made for the given rules.

    Args:
        spec: anything that `load` takes as its agent.
        rules: the rules to be played.
        seed: the seed of a built-in agent.
        allow_pickle: whether code that is stored with a network may run.
        options: the options of a built-in agent. One that is written in its name wins over these.
        tracker: whether the agent gets the standard observation under the sight "top".

    Raises:
        InputError: if the agent cannot be loaded, or does not take these options.
    """
    built_in = built_in_name(spec)
    if built_in is not None:
        all_options = {**(options or {}), **built_in.options}
        return _make_built_in_agent(built_in.name, seed, all_options, tracker, rules)
    if options:
        raise InputError(f"{', '.join(options)} is an option of a built-in agent alone")

    path = as_path(spec)
    if path is not None:
        stored_agent = agent_at_path(path, allow_pickle)
        about_fields = {
            "source": without_home(str(spec)),
            "settings": stored_agent.about.settings,
        }
        return agent_from_object(stored_agent, about_fields, tracker, rules)
    if isinstance(spec, str):
        imported = import_agent(spec)
        return agent_from_object(imported.value, imported.about_fields, tracker, rules)
    return agent_from_object(spec, {}, tracker, rules)


def weights_of(spec: str, rules: Rules) -> Weights | None:
    """Return a network's weights, to train on from under these rules. No user's code is run.

    Returns:
        The weights, or None if the spec names an agent that is not simply a stored network.

    Raises:
        InputError: if the spec names nothing, or its file cannot be read.
    """
    built_in = built_in_name(spec)
    path = as_path(spec)
    if built_in is not None:
        entry = EVERY_BUILT_IN.get(built_in.name)
        if entry is None or entry.weights is None or entry.build is not None:
            return None
        observed_rules = rules_as_observed(rules, entry.tracked)
        path = weights_file(shipped_network_for(entry.weights, observed_rules))
    elif path is None:
        if names_code(spec):
            return None
        raise unknown_agent_error(spec)

    return weights_at_path(path)


def describe_rules(rules: Rules) -> str:
    """Return the rules in words, by their task's name if they have one."""
    if rules.task:
        return f"the task {find_task(rules.task).name}"
    return str(rules)


def _make_built_in_agent(
    name: str, seed: int, options: AgentOptions, tracker: bool, rules: Rules
) -> Agent:
    """Make a built-in agent. Pickled agents call this with its arguments in this order."""
    if name == SCOREBOARD:
        raise InputError(f"{name} holds games, not agents: name one of {', '.join(BUILT_IN)}")
    entry = EVERY_BUILT_IN[name]
    _check_options(name, options, allowed_option=entry.option)
    entry.needs.check(name, rules)

    uses_tracker = tracker or entry.tracked
    observed_rules = rules_as_observed(rules, uses_tracker)
    build_arguments: dict[str, object] = dict(options)
    about = About(
        source=name, version=f"{name}-{entry.version}", options=options or None, kind=entry.kind
    )
    if entry.weights is not None:
        network_name = shipped_network_for(entry.weights, observed_rules)
        stored_agent = agent_at_path(weights_file(network_name), allow_pickle=False)
        network_agent = agent_from_object(
            stored_agent, {"source": network_name}, uses_tracker, rules
        )
        if entry.build is None:  # it is that network, and stays so if it is given other rules
            return network_agent
        build_arguments["network"] = network_agent.network
        about = replace(about, weights_sha256=network_agent.about.weights_sha256)

    assert entry.build is not None
    player = entry.build(observed_rules, seed=seed, **build_arguments)
    return replace(
        adapt(player, observed_rules),
        about=about,
        rules=rules,
        remake=functools.partial(_make_built_in_agent, name, seed, options, tracker),
        tracked=observed_rules != rules,
        runs_users_code=False,
    )


def _check_options(name: str, options: AgentOptions, allowed_option: str | None) -> None:
    """Refuse any option but the one that a built-in agent takes."""
    for option in options:
        if option != allowed_option:
            hint = f"its option is {allowed_option}" if allowed_option else "it has none"
            raise InputError(f"{name} has no option {short_repr(option)}: {hint}")
