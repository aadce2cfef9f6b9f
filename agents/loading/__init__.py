"""From whatever a user calls an agent to an `Agent`."""

import difflib
import functools
import hashlib
import importlib
import inspect
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from p13agents.core.about import About, AgentOptions
from p13agents.core.agent import Agent
from p13agents.core.faults import describe_error
from p13agents.heuristics import Tips
from p13agents.heuristics.lookahead import PlaysByRules
from p13agents.loading.adapting import adapt, built
from p13agents.loading.built_in import (
    A_TABLE,
    AN_OPEN_STOCK,
    BUILT_IN,
    NAMED,
    Need,
    network_for,
    weights_file,
)
from p13agents.loading.files import agent_in_file
from p13agents.loading.names import (
    ATTRIBUTE,
    OURS,
    SCOREBOARD,
    WEIGHTS,
    as_path,
    built_in_name,
    names_code,
    runs_in,
)
from p13agents.search.known_stock import Solver
from p13agents.support.console import notice
from p13agents.support.paths import without_home
from p13agents.support.weights import Weights
from p13env import InputError, Rules
from p13env.toolkit.game import find_task, rules_from, with_sight, without_start
from p13env.toolkit.support import check_choice, check_integer, short_repr


class CannotPlayError(InputError):
    """The agent is sound, but not for these rules."""


def load(
    agent: Any, seed: int = 0, *, allow_pickle: bool = False, tracker: bool = False, **options: Any
) -> Agent:
    """An agent with `act(observations, masks)`, `new_game(rng)` and `new_games(count, rng)`.

    `agent` is a built-in name, a run's folder, a weights or SB3 file, "module:attribute", or a
    function or object. `options` are the rules to be played (`task`, or `goal`, `hand_size`,
    `sight`, `players` and `cooperative`), `without` for `tips`, and `effort` for `search` and
    `guided`. With `tracker`, the agent gets the standard observation under the sight "top" too.
    """
    own: AgentOptions = {
        name: options.pop(name) for name in ("without", "effort") if name in options
    }
    check_choice("tracker", tracker, (False, True))
    seed = check_integer("seed", seed, 0)
    return agent_for(agent, rules_from(options), seed, allow_pickle, own, tracker)


def agent_for(
    spec: object,
    rules: Rules,
    seed: int = 0,
    allow_pickle: bool = False,
    options: AgentOptions | None = None,
    tracker: bool = False,
) -> Agent:
    """The agent that plays these rules, with a notice if it was trained on others."""
    agent = find_agent(spec, rules, seed, allow_pickle, options, tracker)
    name, trained = agent.about.source or "the agent", agent.about.trained_on
    if agent.sees_table:
        _require(A_TABLE, name, rules)
    seen = _as_seen(rules, agent.tracked)
    if trained and trained not in (seen, without_start(seen)):
        notice(
            f"{name} was trained on other rules ({describe_rules(trained)}) "
            f"than it plays ({describe_rules(seen)})"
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
    if name := built_in_name(spec):
        return _built_in(name.name, seed, {**(options or {}), **name.options}, tracker, rules)
    if options:
        raise InputError(f"{', '.join(options)} is an option of a built-in agent alone")
    if path := as_path(spec):
        about = {"source": without_home(str(spec))}
        return _from_object(_from_path(path, allow_pickle), about, tracker, rules)
    if isinstance(spec, str):
        return _from_object(*_from_module(spec), tracker, rules)
    return _from_object(spec, {}, tracker, rules)


def weights_of(spec: str, rules: Rules) -> Weights | None:
    """A network's, to train on from under these rules. No code of a user's is run."""
    name, path = built_in_name(spec), as_path(spec)
    if name and (row := NAMED.get(name.name)) and row.weights and not row.build:
        path = weights_file(network_for(row.weights, _as_seen(rules, row.tracked)))
    elif not (name or path or names_code(spec)):
        _from_module(spec)  # which says what is wrong with the name
    network = _from_path(path, False).network if path else None
    return network.weights if network else None


def describe_rules(rules: Rules) -> str:
    return f"the task {find_task(rules.task).name}" if rules.task else str(rules)


def _as_seen(rules: Rules, tracker: bool) -> Rules:
    """The game that an agent will seem to be in."""
    return with_sight(rules, "standard") if tracker and rules.sight == "top" else rules


def _require(need: Need, name: str, rules: Rules) -> None:
    if not need.is_met_by(rules):
        raise CannotPlayError(f"{name} {need.refusal}")


def _built_in(name: str, seed: int, options: AgentOptions, tracker: bool, rules: Rules) -> Agent:
    if name == SCOREBOARD:
        raise InputError(f"{name} holds games, not agents: name one of {', '.join(BUILT_IN)}")
    row = NAMED[name]
    for key in options.keys() - {row.option}:
        has = f"its option is {row.option}" if row.option else "it has none"
        raise InputError(f"{name} has no option {short_repr(key)}: {has}")
    _require(row.needs, name, rules)
    seen, given = _as_seen(rules, tracker or row.tracked), dict[str, object](options)
    about = About(name, f"{name}-{row.version}", options or None, kind=row.kind)
    if row.weights:
        source = network_for(row.weights, seen)
        network = _from_path(weights_file(source), False)
        network = _from_object(network, {"source": source}, tracker or row.tracked, rules)
        if row.build is None:  # a network stays itself under other rules
            return network
        given["network"] = network.network
        about = replace(about, weights_sha256=network.about.weights_sha256)
    assert row.build
    agent = adapt(row.build(seen, seed=seed, **given), seen)
    remake = functools.partial(_built_in, name, seed, options, tracker)
    return replace(
        agent, about=about, rules=rules, remake=remake, tracked=seen != rules, runs_users_code=False
    )


def _from_object(given: object, known: dict[str, Any], tracker: bool, rules: Rules) -> Agent:
    """`known` is what its name tells of it."""
    found = built(given, _as_seen(rules, tracker)) if inspect.isclass(given) else given
    if hasattr(found, "predict") and hasattr(found, "action_space") and not hasattr(found, "act"):
        from p13agents.ppo.playing import from_sb3

        found = from_sb3(found)  # which lets go of the model's environment
    elif "p13agents.nn" in sys.modules and hasattr(found, "state_dict"):
        from p13agents.loading.reference import live_module

        found = network.agent() if (network := live_module(found)) else found
    remake = functools.partial(
        _from_object, given if inspect.isclass(given) else found, known, tracker
    )
    if isinstance(found, Solver):
        _require(AN_OPEN_STOCK, "solver", rules)
    seen = _as_seen(rules, tracker or isinstance(found, PlaysByRules | Tips))
    if isinstance(found, Agent):
        agent = found.remake(seen) if found.remake else found
    else:
        agent = adapt(found.for_rules(seen) if isinstance(found, PlaysByRules) else found, seen)
    about = replace(agent.about, **known)
    if seen != rules:
        about = replace(about, kind=about.kind or "tracker")
    tracked = agent.tracked or seen != rules
    return replace(agent, about=about, rules=rules, remake=remake, tracked=tracked)


def _from_path(path: Path, allow_pickle: bool) -> Agent:
    if path.is_dir():
        runs = [run for _, run in runs_in(path)]
        if runs != [path]:
            holds = f"holds {len(runs)} runs, such as {runs[-1]}" if runs else f"holds no {WEIGHTS}"
            raise InputError(
                f"{path} {holds}: name the folder of one training run, or its {WEIGHTS}"
            )
        path /= WEIGHTS
    return agent_in_file(path, allow_pickle)


def _from_module(spec: str) -> tuple[object, dict[str, str]]:
    match = None if spec.startswith(OURS) else ATTRIBUTE.fullmatch(spec)
    if match is None:
        close = difflib.get_close_matches(spec, NAMED, 1)
        if not close and re.search(r"[/\\.]", spec):
            raise InputError(f"{spec}: there is no such run or file; check the path")
        hint = f"did you mean {close[0]}? Or name" if close else f"use {', '.join(BUILT_IN)},"
        raise InputError(
            f"unknown agent {short_repr(spec)}: {hint} a run's folder, a weights file, "
            "or module:attribute"
        )
    name, attribute = match.groups()
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        importlib.invalidate_caches()
        found = module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        missing = isinstance(error, ModuleNotFoundError) and name.startswith(str(error.name))
        cause = (
            "is neither installed nor in the working folder" if missing else describe_error(error)
        )
        raise InputError(f"the module {name} of {spec} cannot be imported: it {cause}") from error
    source, local = Path(getattr(module, "__file__", None) or ""), Path(f"{name}.py")
    if local.is_file() and not (source.is_file() and source.samefile(local)):
        raise InputError(f"{name} is both your {local} and another module: rename your file")
    for part in attribute.split("."):
        if not hasattr(found, part):
            raise InputError(f"{spec}: the module {name} has no {attribute!r}; check its name")
        found = getattr(found, part)
    known = {"source": spec}
    if source.is_file():
        known["source_sha256"] = hashlib.sha256(source.read_bytes()).hexdigest()
    return found, known
