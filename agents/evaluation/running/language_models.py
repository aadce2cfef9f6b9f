"""Playing a match with a language model, whose calls are paid for.

Its games are not kept in the journal. Each reply goes into the store as soon as it comes, and after
a stop the games are played again from those.
"""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

from p13agents.core.agent import Agent
from p13agents.core.calls import Call, CallLog, Question, UnfinishedError
from p13agents.evaluation.deals import Deals
from p13agents.evaluation.planning.lineups import PlannedMatch
from p13agents.evaluation.planning.plan import Plan
from p13agents.evaluation.records import Entrant, Match
from p13agents.evaluation.result import transcript_line
from p13agents.evaluation.running.fault_notices import ErrorLog
from p13agents.evaluation.running.match_player import MatchPlayer
from p13agents.evaluation.running.spending import Spending
from p13agents.runner import Runner
from p13agents.support.console import ProgressBar, notice
from p13env import Rules


class LanguageModelMatchPlayer(MatchPlayer):
    """Plays a match with a language model. It plays in this process, to save each reply at once.

    It takes the arguments of `MatchPlayer`, of which `time_limit` is the seconds to wait for one
    reply, and the evaluation's `spending`.
    """

    def __init__(
        self,
        planned: PlannedMatch,
        rules: Rules,
        plan: Plan,
        runner: Runner,
        time_limit: float | None,
        error_log: ErrorLog,
        spending: Spending,
    ) -> None:
        # No worker keeps the time here. The log applies the limit to the model's calls.
        super().__init__(planned, rules, plan, runner, time_limit=None, error_log=error_log)
        self._log = _StoringCallLog(planned.lineup, plan.deals, time_limit, spending)
        has_other_code = any(
            agent.runs_users_code and not agent.is_language_model for agent in planned.agents
        )
        if has_other_code and time_limit is not None:
            notice(f"{self._title} plays in this process, where only a model has a time limit")

    def play(self, bar: ProgressBar) -> Match:
        """Play every game of the match, and return it with its calls.

        Raises:
            UnfinishedError: If the model can be called no more.
        """
        try:
            match = super().play(bar)
        except UnfinishedError as error:
            raise UnfinishedError(f"{self._title} {error}") from error.__cause__
        # The sort is stable, and within a seat the calls are in order.
        calls = sorted(self._log.calls, key=lambda call: (call.game, call.seat))
        seconds_per_move = list(match.seconds_per_move)
        for seat in self._log.seats_with_stored_replies:
            seconds_per_move[seat] = None  # looking a reply up says nothing of the model's speed
        return replace(match, calls=tuple(calls), seconds_per_move=tuple(seconds_per_move))

    def _pack_agent(self, agent: Agent) -> Agent | bytes:
        """Leave a language model unpickled, which keeps the match in this process."""
        if agent.is_language_model:
            return agent
        return super()._pack_agent(agent)

    def _answers(self) -> Generator[Any, None, None]:
        """Play each chunk, and yield its encoded games."""
        for chunk in self._chunks(match_id=""):
            answer = self._executor.run(replace(chunk, log=self._log).run)
            self._divert_error_text(answer)
            yield answer


class _StoringCallLog(CallLog):
    """The calls of one match, whose replies go into the evaluation's store and come from it.

    Attributes:
        seats_with_stored_replies: The seats for which some reply came from the store.
    """

    def __init__(
        self,
        lineup: tuple[Entrant, ...],
        deals: Deals,
        time_limit: float | None,
        spending: Spending,
    ) -> None:
        super().__init__(time_limit, spending.allowance)
        self.seats_with_stored_replies: set[int] = set()
        self._lineup = lineup
        self._deals = deals
        self._store = spending.store
        self._model_by_seat = [spending.store.identify(entrant) for entrant in lineup]

    def store(self, call: Call) -> None:
        """Add a new call to the store."""
        line = transcript_line(call, self._lineup, self._deals)
        self._store.add(line | {"model": self._model_by_seat[call.seat]})

    def take_stored_reply(self, question: Question) -> str | None:
        """Return a reply that an earlier evaluation stored for this question, if there is one."""
        model = self._model_by_seat[question.seat]
        reply = self._store.take(model, self._deals.label(question.game), question.prompt)
        if reply is not None:
            self.seats_with_stored_replies.add(question.seat)
        return reply
