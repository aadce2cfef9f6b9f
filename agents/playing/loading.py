"""From whatever a user calls an agent to an agent."""

import difflib
import hashlib
import importlib
import inspect
import os
import re
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from p13env.plain.tasks import find_task
from p13env.plain.variant import Rules, rules_from, with_sight
from p13env.support.errors import InputError, check_choice, check_integer, shorten

from ..search.known_stock import Solver
from ..support.console import notice
from ..support.protocol import FunctionAgent, RememberingAgent, games_at_once, sees_table
from ..support.sights import NARROWEST_FIRST
from ..support.storage import damage_in
from ..support.weights import Weights, digest, read_weights
from .batch_agent import with_new_game
from .catalogue import BUILT_IN, NAMED, OPEN_STOCK, TABLES, OurName, for_task
from .failures import describe_error
from .given_rules import bind_rules, with_rules
from .tracked import Tracked

_WITH_OPTIONS = re.compile(r"(\w+)\[(.*)\]")  # search[effort=64]
_ATTRIBUTE = re.compile(r"([^\W\d][\w.]*):([^\W\d][\w.]*)")


class CannotPlayError(InputError):
    """The agent is sound, but not for these rules."""


@dataclass
class Entry:
    """An agent, and what is known of it."""

    agent: Any
    identity: dict[str, Any] = field(default_factory=dict)  # its version, or its weights' hash
    weights: Weights | None = None
    is_ours: bool = False  # it runs none of the user's code
    apart: str = ""  # why it is listed apart from the protocol's tracks, if it is


def load(
    agent: Any, seed: int = 0, *, allow_pickle: bool = False, tracker: bool = False, **options: Any
) -> Any:
    """An agent with `act(observations, masks)` and `new_game(rng)`.

    `agent` is a built-in name, a run's folder, a weights or SB3 file, "module:attribute", or a
    function or object. `options` are the rules to be played (`task`, or `goal`, `hand_size`,
    `sight`, `players` and `cooperative`), `without` for `tips`, and `effort` for `search` and
    `guided`. With `tracker`, the agent gets the standard observation under the sight "top" too.
    """
    own: dict[str, Any] = {
        name: options.pop(name) for name in ("without", "effort") if name in options
    }
    rules = rules_from(options)
    check_choice("tracker", tracker, (False, True))
    spec, seed = for_task(agent, options.get("task")), check_integer("seed", seed, 0)
    if not (tracker and rules.sight == "top"):
        return with_new_game(resolve(spec, rules, seed, allow_pickle, own).agent)
    twin = with_sight(rules, "standard")  # the game that the agent will seem to be in
    spec = for_task(agent, options.get("task") and twin.task)
    loaded = resolve(spec, twin, seed, allow_pickle, own).agent
    return loaded if isinstance(loaded, Tracked) else Tracked(loaded)


def is_built_in(text: str) -> bool:
    match = _WITH_OPTIONS.fullmatch(text)
    row = NAMED.get(match[1] if match else text)
    if row is not None and row.yields_to_a_path and not isinstance(text, OurName):
        return not path_exists(text)
    return row is not None


def path_exists(text: str) -> bool:
    return os.path.exists(text)  # noqa: PTH110 (Path.exists raises on an over-long name)


def names_code(text: str) -> bool:
    return not is_built_in(text) and not path_exists(text) and bool(_ATTRIBUTE.fullmatch(text))


def resolve(
    spec: Any,
    rules: Rules | None,
    seed: int = 0,
    allow_pickle: bool = False,
    options: dict[str, Any] | None = None,
) -> Entry:
    """With no `rules`, the agent is not about to play, and is not checked against any."""
    if isinstance(spec, str) and is_built_in(spec):
        entry = _built_in(spec, rules, seed, options or {})
    elif options:
        raise InputError(f"{', '.join(options)} is an option of a built-in agent alone")
    elif isinstance(spec, os.PathLike) or (isinstance(spec, str) and path_exists(spec)):
        entry = _from_path(Path(spec), rules or Rules(), allow_pickle)
    elif isinstance(spec, str):
        entry = _from_module(spec, rules or Rules())
    else:
        entry = _from_object(spec, rules or Rules())
    if rules is not None:
        _check_fit(
            os.fspath(spec) if isinstance(spec, str | os.PathLike) else "the agent", entry, rules
        )
        _fit_the_sight(entry, rules)
    return entry


def _built_in(spec: str, rules: Rules | None, seed: int, options: dict[str, Any]) -> Entry:
    name = spec
    if match := _WITH_OPTIONS.fullmatch(spec):
        name, (key, _, value) = match[1], match[2].partition("=")
        typed = int(value) if re.fullmatch(r"[0-9]{1,18}", value) else value.split("+")
        options = options | {key: typed}
    row = NAMED[name]
    known = row.options
    for key in options:
        if key not in known:
            has = f"its option is {known[0]}" if known else "it has none"
            raise InputError(f"{name} has no option {shorten(key)}: {has}")
    if rules is not None and not row.games.include(rules):
        raise CannotPlayError(f"{name} {row.games.refusal}")
    identity = {"version": f"{name}-{row.version}"} | ({"options": options} if options else {})
    if row.takes_a_network:
        twin = with_sight(rules or Rules(), "standard")
        network = _built_in(for_task("best", twin.task), twin, seed, {})
        identity |= network.identity
        options = options | {"network": network.agent}
    made = row.build(rules or Rules(), seed, **options)
    if isinstance(made, Path):
        entry = _from_path(made, rules or Rules(), False)
        return replace(entry, agent=Tracked(entry.agent)) if row.tracked and rules else entry
    return Entry(_as_agent(made), identity, is_ours=True, apart=row.apart)


def _from_path(path: Path, rules: Rules, allow_pickle: bool) -> Entry:
    if path.is_dir():
        if not (path / "best.safetensors").exists():
            raise InputError(f"{path} holds no best.safetensors: name the folder of a training run")
        path /= "best.safetensors"
    if path.suffix in (".safetensors", ".json"):
        weights = read_weights(path)
    else:
        from ..ppo.sb3_files import read_sb3_file

        found = read_sb3_file(path, allow_pickle)
        if not isinstance(found, Weights):
            return _from_object(found, rules)
        weights = found
    from ..ppo.agent import network_agent
    from ..ppo.architectures import ARCHITECTURES

    architecture = weights.description.get("architecture")
    if isinstance(architecture, str) and architecture not in ARCHITECTURES:
        raise InputError(f"{path} has the unknown architecture {architecture!r}: upgrade p13env")
    with damage_in(path):
        agent = network_agent(weights)
        Rules(**agent.training_options)
        for point in weights.description.get("curve", []):
            point.update({key: float(point[key]) for key in ("seconds", "win_rate")})
            check_integer("steps", point["steps"], 0)
    return Entry(agent, {"weights_sha256": digest(weights.tensors)}, weights, is_ours=True)


def _from_module(spec: str, rules: Rules) -> Entry:
    match = _ATTRIBUTE.fullmatch(spec.replace(".py:", ":", 1))
    if match is None:
        close = difflib.get_close_matches(spec, NAMED, 1)
        if not close and re.search(r"[/\\.]", spec):
            raise InputError(f"{spec}: there is no such run or file; check the path")
        hint = f"did you mean {close[0]}?" if close else f"use {', '.join(BUILT_IN)},"
        raise InputError(
            f"unknown agent {shorten(spec)}: {hint} "
            f"{'Or name ' * bool(close)}a run's folder, a weights file, or module:attribute"
        )
    name, attribute = match.groups()
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        importlib.invalidate_caches()
        found = module = importlib.import_module(name)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        missing = isinstance(error, ModuleNotFoundError) and name.startswith(str(error.name))
        absent = "it is neither installed nor in the working folder"
        cause = absent if missing else f"it {describe_error(error)}"
        raise InputError(f"the module {name} of {spec} cannot be imported: {cause}") from error
    for part in attribute.split("."):
        if not hasattr(found, part):
            raise InputError(f"{spec}: the module {name} has no {attribute!r}; check its name")
        found = getattr(found, part)
    entry = _from_object(found, rules)
    source = Path(getattr(module, "__file__", None) or "")
    if source.is_file():
        entry.identity["source_sha256"] = hashlib.sha256(source.read_bytes()).hexdigest()
    return entry


def _from_object(agent: Any, rules: Rules) -> Entry:
    if isinstance(agent, Tracked):
        entry = _from_object(agent.agent, rules)
        return replace(entry, agent=agent)
    if inspect.isclass(agent):
        try:
            agent = bind_rules(agent, rules, 0)()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            failure = f"{agent.__name__}() failed (it {describe_error(error)})"
            raise InputError(f"{failure}: name an instance") from error
    if hasattr(agent, "predict") and hasattr(agent, "action_space") and not hasattr(agent, "act"):
        from ..ppo.agent import from_sb3

        agent = from_sb3(agent)
    entry = Entry(
        _as_agent(with_rules(agent, rules)), weights=getattr(agent, "stored_weights", None)
    )
    if hasattr(agent, "weights_digest"):
        entry.identity["weights_sha256"] = agent.weights_digest()
    elif isinstance(getattr(agent, "version", None), str | int):
        entry.identity["version"] = agent.version
    return entry


def _as_agent(agent: Any) -> Any:
    if hasattr(agent, "act"):
        return agent
    if hasattr(agent, "new_game"):
        return RememberingAgent(agent)
    if callable(agent):
        return FunctionAgent(agent)
    raise InputError(
        f"{shorten(agent)} is not an agent: give a function (observation, mask) -> action, "
        "or an object with act or new_game"
    )


def _check_fit(name: str, entry: Entry, rules: Rules) -> None:
    games_at_once(entry.agent)
    if isinstance(entry.agent, Solver) and not OPEN_STOCK.include(rules):
        raise CannotPlayError(f"{name} {OPEN_STOCK.refusal}")
    if sees_table(entry.agent) and rules.players == 1:
        raise CannotPlayError(f"{name} {TABLES.refusal}")
    known = getattr(entry.agent, "training_options", None)
    if known and not known.items() <= rules.as_dict().items():
        trained = Rules(**{"goal": rules.goal, "hand_size": rules.hand_size} | known)
        sights = [NARROWEST_FIRST.index(sight) for sight in (trained.sight, rules.sight)]
        hidden = f": it is shown only what the sight {trained.sight} shows"
        notice(
            f"{name} was trained on other rules ({_in_words(trained)}) than it plays "
            f"({_in_words(rules)}){hidden * ('sight' in known and sights[0] < sights[1])}"
        )


def _fit_the_sight(entry: Entry, rules: Rules) -> None:
    if rules.sight != "top":
        if isinstance(entry.agent, Tracked):  # nothing is hidden that it could restore
            entry.agent = entry.agent.agent
        return
    if getattr(entry.agent, "counts_cards", False) and not isinstance(entry.agent, Tracked):
        entry.agent = Tracked(entry.agent)
    if isinstance(entry.agent, Tracked):
        entry.apart = entry.apart or "given the tracker"
    elif hasattr(entry.agent, "expect_blanks"):
        entry.agent.expect_blanks()


def _in_words(rules: Rules) -> str:
    return f"the task {find_task(rules.task).name}" if rules.task else str(rules)
