"""Results and agents as earlier releases stored them, brought to today's form."""

import re
from dataclasses import replace
from typing import Any

from p13agents.core.faults import Fault, traceback_locations
from p13env import Rules

Json = dict[str, Any]


def todays_summary(stored: Json) -> Json:
    made = {"versions": {"p13env": stored.get("package_version")}} | stored.get("made", {})
    summary = stored | {"made": made | {"joined": _flattened(made)}}
    if "tasks" in summary:
        return summary | {
            "tasks": {id_: todays_summary(own) for id_, own in stored["tasks"].items()}
        }
    # 0.1 recorded one seed, which says nothing of the results that were joined.
    seed = None if made.get("joined") and stored["package_version"] == "0.1.0" else stored["seed"]
    agents = {label: _agent(figures, seed) for label, figures in stored["agents"].items()}
    return {"curves": {}} | summary | {"agents": agents}


def _flattened(made: Json) -> list[Json]:
    return [one for part in made.get("joined", []) for one in [part, *_flattened(part)]]


def _agent(stored: Json, seed: int | None) -> Json:
    figures: Json = {"seed": seed} | stored
    if "runs" in figures:
        figures["runs"] = [_agent(run, seed) for run in stored["runs"]]
    if "apart" in figures:
        figures["kind"] = figures["apart"].removeprefix("given the ")
    if figures.get("training", {}).get("declared"):
        figures["training"] = figures["training"] | {"basis": "declaration"}
    if analysis := figures.get("losing_moves"):
        moves = [{"winning_actions": [move["better_action"]]} | move for move in analysis["moves"]]
        sample = -(-analysis["analysed"] // len(figures.get("runs", [figures])))
        figures["losing_moves"] = {"sample": sample} | analysis | {"moves": moves}
    return figures


def without_secrets(fault: Fault) -> Fault:
    """0.1 stored an error's message, what an agent returned, and whole tracebacks."""
    reason = re.sub(r"^((?:raised|exited with) \w+):.*", r"\1", fault.reason, flags=re.DOTALL)
    reason = re.sub(r"^returned (?![\w-]+,).*(, (?:which|and) .*)", r"returned an object\1", reason)
    private = fault.private or fault.reason * (reason != fault.reason)
    return replace(
        fault, reason=reason, traceback=traceback_locations(fault.traceback), private=private
    )


def as_rules(stored: Rules | str) -> Rules:
    """The first release's `Careful` and `Search` had a goal, and no rules."""
    return stored if isinstance(stored, Rules) else Rules(stored)
