"""Bringing the results and agents that earlier releases stored into the current form.

The code that reads a result can then rely on the current keys. A key that an earlier release did
not write is added here, and a stored value always wins over such a default.
"""

import math
import re
from dataclasses import replace
from typing import Any, TypeAlias

from p13agents.core.about import About
from p13agents.core.faults import Fault, traceback_locations
from p13agents.support.paths import without_home
from p13env import Rules

Json: TypeAlias = dict[str, Any]

_NAMES_OF_DEAL_SETS = ("test", "validation", "fresh")

# As in "raised KeyError: 'secret'". The group is the part before the error's message.
_REASON_WITH_MESSAGE = re.compile(r"^((?:raised|exited with) \w+):.*", re.DOTALL)
# As in "returned {'secret'}, which is not an action", but not for a plain number or word. The
# group is the part after the value.
_REASON_WITH_VALUE = re.compile(r"^returned (?![\w-]+,).*(, (?:which|and) .*)")


def upgrade_summary(stored: Json) -> Json:
    """Return the contents of any release's `summary.json` in the current form, as a new dict."""
    made = {"versions": {"p13env": stored.get("package_version")}} | stored.get("made", {})
    summary = stored | {"made": made | {"joined": _all_joined(made)}}

    # Release 0.1 named a file's deals after it, even if a set of ours has that name.
    deals = stored["deals"]
    passes_for_a_set = deals["first_number"] is None and deals["name"] in _NAMES_OF_DEAL_SETS
    if passes_for_a_set and _is_of_first_release(stored):
        summary["deals"] = deals | {"name": f"./{deals['name']}"}

    is_suite = "tasks" in stored
    if is_suite:
        tasks = stored["tasks"]
        summary["tasks"] = {task_id: upgrade_summary(task) for task_id, task in tasks.items()}
        return summary

    # Release 0.1 recorded one seed, which says nothing of the results that were joined.
    seed_is_unknown = made.get("joined") and _is_of_first_release(stored)
    seed = None if seed_is_unknown else stored["seed"]
    agents = stored["agents"]
    summary["agents"] = {label: _upgrade_agent(agent, seed) for label, agent in agents.items()}
    summary.setdefault("curves", {})
    return summary


def redefined_figures(stored: Json) -> set[str]:
    """Return the keys of a summary whose values its release worked out in another way."""
    figures = set()
    if _is_of_first_release(stored):  # with a budget, its shares of the winnable were upper bounds
        figures |= {"share_of_winnable", "score"}
    if _has_share_below_zero(stored):  # release 0.2 did not cut a very weak agent's share off at 0
        figures |= {"given_away", "share_of_optimum", "share_of_optimum_difference"}
    return figures


def _has_share_below_zero(stored: Json) -> bool:
    """Return whether a summary says that some agent kept less than none of its best chance."""
    if "tasks" in stored:
        return any(map(_has_share_below_zero, stored["tasks"].values()))
    shares = [agent["regret"]["kept"] for agent in stored["agents"].values() if "regret" in agent]
    return any(share is not None and share < 0 for share in shares)


def _is_of_first_release(stored: Json) -> bool:
    """Return whether a summary was written by release 0.1."""
    return bool(stored.get("package_version") == "0.1.0")


def _all_joined(made: Json) -> list[Json]:
    """Return the origins of all the joined results in one list. Earlier releases nested them."""
    origins = []
    for joined in made.get("joined", []):
        origins.append(joined)
        origins += _all_joined(joined)
    return origins


def _upgrade_agent(stored: Json, seed: int | None) -> Json:
    """Return the summary's entry for one agent, or for one run of a group, in the current form."""
    agent: Json = {"source": None, "seed": seed} | stored
    if "runs" in agent:
        agent["runs"] = [_upgrade_agent(run, seed) for run in stored["runs"]]
    if "apart" in agent:  # the former name of "kind", which had "given the tracker" for "tracker"
        agent["kind"] = agent["apart"].removeprefix("given the ")
    if agent.get("training", {}).get("declared"):
        agent["training"] = agent["training"] | {"basis": "declaration"}
    if agent.get("losing_moves"):
        run_count = len(agent["runs"]) if "runs" in agent else 1
        agent["losing_moves"] = _upgrade_losing_moves(agent["losing_moves"], run_count)
    return agent


def _upgrade_losing_moves(stored: Json, run_count: int) -> Json:
    """Add each move's winning actions, and the number of games that were sampled from each run."""
    moves = [{"winning_actions": [move["better_action"]]} | move for move in stored["moves"]]
    sample_per_run = math.ceil(stored["analysed"] / run_count)
    return {"sample": sample_per_run} | stored | {"moves": moves}


def shareable_fault(fault: Fault) -> Fault:
    """Return a stored fault without the text that may hold a secret, which becomes private.

    Release 0.1 stored an error's message, the value that an agent returned, and whole tracebacks.
    """
    reason = _REASON_WITH_MESSAGE.sub(r"\1", fault.reason)
    reason = _REASON_WITH_VALUE.sub(r"returned an object\1", reason)
    private = fault.private
    if not private and reason != fault.reason:
        private = fault.reason
    traceback = traceback_locations(fault.traceback)
    return replace(fault, reason=reason, traceback=traceback, private=private)


def shareable_about(about: About) -> About:
    """Return a stored agent's record with `~` for the home folder, which older releases named."""
    if not about.source:
        return about
    return replace(about, source=without_home(about.source))


def as_rules(stored: Rules | str) -> Rules:
    """Return a pickled agent's rules. The first release's `Careful` and `Search` had a goal."""
    return stored if isinstance(stored, Rules) else Rules(goal=stored)
