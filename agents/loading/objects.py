"""Making an `Agent` for some rules from a Python object of any kind that a user may give.

The object may be a function, a class or an instance of the user's, an SB3 model, a module of
`p13agents.nn`, one of our own players, or already an `Agent`.

Under the sight "top" a player is shown only the top of the discard pile. A *tracker* follows the
game and rebuilds the standard observation, for an agent that needs it.
"""

import functools
import inspect
import sys
from dataclasses import replace
from typing import Any

from p13agents.core.agent import Agent
from p13agents.heuristics import Tips
from p13agents.heuristics.lookahead import PlaysByRules
from p13agents.loading.adapting import adapt, instantiate
from p13agents.loading.reference import live_module
from p13agents.loading.requirements import NEEDS_OPEN_STOCK
from p13agents.search.known_stock import Solver
from p13env import Rules
from p13env.toolkit.game import with_sight


def rules_as_observed(rules: Rules, tracker: bool) -> Rules:
    """Return the rules of the game that an agent seems to be in, with or without a tracker."""
    if tracker and rules.sight == "top":
        return with_sight(rules, "standard")
    return rules


def agent_from_object(
    given: object, about_fields: dict[str, Any], tracker: bool, rules: Rules
) -> Agent:
    """Make an agent from an object. Pickled agents call this with its arguments in this order.

    Args:
        given: the object. A class is instantiated.
        about_fields: the fields of the agent's `About` that its name tells, such as "source".
        tracker: whether the user has asked for a tracker.
        rules: the rules to be played.

    Raises:
        InputError: if the object is no agent, or cannot play these rules.
    """
    if inspect.isclass(given):
        player = _wrap_if_network(instantiate(given, rules_as_observed(rules, tracker)))
        origin: object = given  # other rules get a new instance
    else:
        player = _wrap_if_network(given)
        origin = player  # this lets go of an SB3 model, and so of its environment

    if isinstance(player, Solver):
        NEEDS_OPEN_STOCK.check("solver", rules)
    counts_cards = isinstance(player, PlaysByRules | Tips)  # ours, which always get the tracker
    observed_rules = rules_as_observed(rules, tracker or counts_cards)
    adds_tracker = observed_rules != rules
    agent = _agent_for_rules(player, observed_rules)

    about = replace(agent.about, **about_fields)
    if adds_tracker and about.kind is None:
        about = replace(about, kind="tracker")
    return replace(
        agent,
        about=about,
        rules=rules,
        remake=functools.partial(agent_from_object, origin, about_fields, tracker),
        tracked=agent.tracked or adds_tracker,
    )


def _wrap_if_network(player: Any) -> object:
    """Return an SB3 model or a module of `p13agents.nn` as an `Agent`, and all else unchanged."""
    # Both kinds are recognised without importing torch, which is slow and may not be installed.
    has_sb3_interface = hasattr(player, "predict") and hasattr(player, "action_space")
    if has_sb3_interface and not hasattr(player, "act"):
        from p13agents.ppo.playing import from_sb3

        return from_sb3(player)

    may_be_reference_network = "p13agents.nn" in sys.modules and hasattr(player, "state_dict")
    if may_be_reference_network:
        network = live_module(player)
        if network is not None:
            return network.agent()
    return player


def _agent_for_rules(player: object, rules: Rules) -> Agent:
    """Return a player as an `Agent`. One that was made for other rules is made again for these."""
    if isinstance(player, Agent):
        return player if player.remake is None else player.remake(rules)
    if isinstance(player, PlaysByRules):
        return adapt(player.for_rules(rules), rules)
    return adapt(player, rules)
