"""Stand-ins for the classes that pickles of earlier releases name, and that no longer exist.

`former_names.py` sends a pickle here when it asks for such a class. Unpickling then either calls
the stand-in with the old arguments, or makes an empty one and hands its `__setstate__` the old
object's attributes. Either way the stand-in produces today's object.

Each stand-in imports what it needs only when it is used, so that opening a pickled result, for
example, does not load torch.
"""

from types import SimpleNamespace
from typing import Any, TypeAlias

from p13agents.core.network_adapter import NetworkAdapter
from p13env import Rules
from p13env.toolkit.game import with_sight

Attributes: TypeAlias = dict[str, Any]  # those of the object that was pickled


class _StandIn:
    """An object that turns into an instance of another class once its attributes are known."""

    def __setstate__(self, attributes: Attributes) -> None:
        # The rest of the pickle may already refer to this object, so it has to change in place.
        replacement = self._make_replacement(attributes)
        vars(self).update(vars(replacement))
        self.__class__ = type(replacement)

    def _make_replacement(self, attributes: Attributes) -> Any:
        """Return today's object for the one that had these attributes."""
        raise NotImplementedError


# Results of 0.1.0 and earlier.

# These only held attributes, which the stand-ins below read.
Contestant = SimpleNamespace
Entry = SimpleNamespace
Match = SimpleNamespace
Member = SimpleNamespace
Result = SimpleNamespace
OurName = str  # the name of a built-in agent


class Fault(tuple[Any, ...]):
    """An agent's fault in one game. It was a named tuple, and only its fields are kept."""

    def __new__(cls, *fields: Any) -> "Fault":
        """Return the fields as a tuple."""
        return super().__new__(cls, fields)


class Games(list[dict[str, Any]]):
    """The games of a result. It becomes a list of their rows in `games.csv`."""

    def __setstate__(self, attributes: Attributes) -> None:
        from p13agents.evaluation.games_csv import Rows
        from p13agents.evaluation.records import TaskGames

        if "_verdicts" in attributes:  # the first release had only one task
            only_task = SimpleNamespace(rules=Rules(), verdicts=attributes["_verdicts"])
            tasks_and_matches = [(only_task, match) for match in attributes["_matches"]]
        else:
            tasks_and_matches = attributes["_matches"]
        names_tasks = attributes.get("_names_tasks", False)

        for task, old_match in tasks_and_matches:
            games = TaskGames(
                rules=task.rules,
                deals=attributes["_deals"],
                matches=(_convert_match(old_match),),
                verdicts=task.verdicts,
            )
            self.extend(Rows([games], names_tasks))


def _convert_match(old_match: SimpleNamespace) -> Any:
    """Return today's record of the games that one line-up of agents played."""
    from p13agents.core import faults
    from p13agents.core.about import About
    from p13agents.evaluation import records

    unknown = About(source=None)
    lineup = [records.Entrant(member.label, member.run, unknown) for member in old_match.lineup]
    return records.Match(
        lineup=tuple(lineup),
        records=old_match.results,
        focus=old_match.focus,
        faults={game: faults.Fault(*fields) for game, fields in old_match.faults.items()},
    )


class Evaluation(_StandIn):
    """What `evaluate` returned. It becomes a `Result`."""

    def _make_replacement(self, attributes: Attributes) -> Any:
        from p13agents.evaluation.storage.rebuilding import rebuild_result

        rows = iter(attributes["games"])
        return rebuild_result(attributes["summary"], rows, attributes.get("transcripts", ()))


# Agents of 0.1.0 and earlier. Each becomes an `Agent`.


def BatchAgent(given: Any, tracker: bool = False) -> Any:
    """Return the agent for a user's function or object, or for the name of a built-in agent."""
    from p13agents.loading import find_agent

    rules = getattr(given, "rules", None)
    if not isinstance(rules, Rules):
        rules = Rules()
    if tracker:
        rules = with_sight(rules, "top")
    return find_agent(given, rules, tracker=tracker)


class FunctionAgent(_StandIn):
    """An agent that wrapped a user's function."""

    def _make_replacement(self, attributes: Attributes) -> Any:
        return BatchAgent(attributes["function"])


class RememberingAgent(_StandIn):
    """An agent whose attributes were a user's methods, such as `new_game`."""

    def _make_replacement(self, attributes: Attributes) -> Any:
        return BatchAgent(SimpleNamespace(**attributes))


class Tracked(_StandIn):
    """An agent behind a `Tracker`."""

    def _make_replacement(self, attributes: Attributes) -> Any:
        return BatchAgent(attributes["agent"], tracker=True)


class _BoundFunction(SimpleNamespace):
    """A user's function that takes the rules, together with those rules. It stays as it is.

    Attributes:
        _function: the function.
        _rules: the rules.
        _place: the position of the rules among the arguments, or None to pass them by keyword.
    """

    def __call__(self, *arguments: Any) -> Any:
        if self._place is None:
            return self._function(*arguments, rules=self._rules)
        all_arguments = list(arguments)
        all_arguments.insert(self._place, self._rules)
        return self._function(*all_arguments)


class TextAgent(_StandIn):
    """A language model. Its attributes were its rules and the arguments of `from_text`."""

    def _make_replacement(self, attributes: Attributes) -> Any:
        from p13agents.text import from_text

        rules = attributes.pop("rules")
        agent = from_text(**attributes)
        if rules is None or agent.remake is None:
            return agent
        return agent.remake(rules)


class PolicyAgent(_StandIn):
    """A live SB3 policy."""

    def _make_replacement(self, attributes: Attributes) -> Any:
        from p13agents.ppo.sb3_inputs import Inputs
        from p13agents.ppo.scorers import make_scorer

        inputs = attributes.get("inputs", Inputs())
        scorer = make_scorer(attributes["policy"], inputs, attributes["transform"])
        return NetworkAdapter(scorer).agent()


def NetworkAgent(weights: Any, expects_blanks: bool = False) -> Any:
    """Return the agent for stored weights."""
    from p13agents.ppo.playing import stored_network

    return stored_network(weights, expects_blanks).agent()


_BoundMethods = RememberingAgent
RecurrentNetworkAgent = NetworkAgent
RecurrentAgent = PolicyAgent
RememberingPolicyAgent = PolicyAgent


# The two adapters of networks in 0.2.0.

_LIVE_SETTINGS = {"gamma": 0.995}  # with which that release had every live ValueNetwork play


class _FormerAdapter(NetworkAdapter):
    """A `NetworkAdapter` that also has the names of methods that a pickled agent asks it for."""

    _remembering = NetworkAdapter.begin_with_memory
    _with_sb3s_memory = NetworkAdapter.begin_with_memory

    def __reduce__(self) -> tuple[Any, ...]:
        return NetworkAdapter, (self.scorer,)  # a new pickle needs no stand-in


class SB3Network(_FormerAdapter):
    """The adapter of a live SB3 policy. That of stored weights was pickled as `stored_network`."""

    def __setstate__(self, attributes: Attributes) -> None:
        from p13agents.ppo.scorers import make_scorer

        scorer = make_scorer(attributes["policy"], attributes["_inputs"], attributes["_transform"])
        super().__init__(scorer)


class ReferenceNetwork(_FormerAdapter):
    """The adapter of a module of `p13agents.nn`."""

    def __setstate__(self, attributes: Attributes) -> None:
        from p13agents.methods.torch_network import TorchNetwork

        weights = attributes["weights"]
        settings = _LIVE_SETTINGS if weights is None else weights.description.get("training", {})
        scorer = TorchNetwork(attributes["policy"]).scorer(weights, settings)
        super().__init__(scorer.for_rules(attributes["_rules"]))
