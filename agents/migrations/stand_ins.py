"""Pickled results and agents of earlier releases, whose classes are gone.

Each has a stand-in that turns into today's object, and imports what that needs only then.
"""

from types import SimpleNamespace
from typing import Any

from p13env import Rules
from p13env.toolkit.game import with_sight

State = dict[str, Any]

Contestant = Entry = Match = Member = Result = SimpleNamespace
OurName = str


class Fault(tuple[Any, ...]):
    def __new__(cls, *fields: Any) -> "Fault":
        return super().__new__(cls, fields)


class Games(list[State]):
    def __setstate__(self, stored: State) -> None:
        from p13agents.core import faults
        from p13agents.core.about import About
        from p13agents.evaluation import games_csv, records

        pairs = stored["_matches"]
        if "_verdicts" in stored:  # the first release had one task
            task = SimpleNamespace(rules=Rules(), verdicts=stored["_verdicts"])
            pairs = [(task, match) for match in pairs]
        for task, old in pairs:
            lineup = tuple(records.Entrant(one.label, one.run, About(None)) for one in old.lineup)
            failed = {game: faults.Fault(*fault) for game, fault in old.faults.items()}
            match = records.Match(lineup, old.results, old.focus, failed)
            games = records.TaskGames(task.rules, stored["_deals"], (match,), task.verdicts)
            self.extend(games_csv.Rows([games], stored.get("_names_tasks", False)))


class _StandIn:
    def __setstate__(self, stored: State) -> None:
        todays = self.todays(stored)
        vars(self).update(vars(todays))
        self.__class__ = type(todays)

    def todays(self, stored: State) -> Any:
        raise NotImplementedError


class Evaluation(_StandIn):
    def todays(self, stored: State) -> Any:
        from p13agents.evaluation.storage.folder import rebuilt

        return rebuilt(stored["summary"], iter(stored["games"]), stored.get("transcripts", ()))


def BatchAgent(given: Any, tracker: bool = False) -> Any:
    from p13agents.loading import find_agent

    rules = getattr(given, "rules", None)
    rules = rules if isinstance(rules, Rules) else Rules()
    return find_agent(given, with_sight(rules, "top") if tracker else rules, tracker=tracker)


class FunctionAgent(_StandIn):
    def todays(self, stored: State) -> Any:
        return BatchAgent(stored["function"])


class RememberingAgent(_StandIn):
    def todays(self, stored: State) -> Any:
        return BatchAgent(SimpleNamespace(**stored))


class Tracked(_StandIn):
    def todays(self, stored: State) -> Any:
        return BatchAgent(stored["agent"], tracker=True)


class _BoundFunction(SimpleNamespace):
    def __call__(self, *arguments: Any) -> Any:
        if self._place is None:
            return self._function(*arguments, rules=self._rules)
        return self._function(*arguments[: self._place], self._rules, *arguments[self._place :])


class TextAgent(_StandIn):
    def todays(self, stored: State) -> Any:
        from p13agents.text import from_text

        rules = stored.pop("rules")
        agent = from_text(**stored)
        return agent.remake(rules) if rules and agent.remake else agent


class PolicyAgent(_StandIn):
    def todays(self, stored: State) -> Any:
        from p13agents.ppo.playing import Network
        from p13agents.ppo.sb3_inputs import Inputs

        return Network(
            stored["policy"], stored["transform"], stored.get("inputs", Inputs())
        ).agent()


def NetworkAgent(weights: Any, expects_blanks: bool = False) -> Any:
    from p13agents.ppo.playing import stored_network

    return stored_network(weights, expects_blanks).agent()


_BoundMethods = RememberingAgent
RecurrentNetworkAgent = NetworkAgent
RecurrentAgent = RememberingPolicyAgent = PolicyAgent
