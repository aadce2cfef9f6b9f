"""Playing a match with a language model, whose calls are paid for.

Each reply goes into the journal as soon as it comes, under its chunk's key and its number within
the chunk. When a stopped match goes on, a chunk starts with those replies, and the model is not
asked for them again.
"""

import itertools
from dataclasses import replace

from p13agents.core.agent import Agent
from p13agents.core.calls import Call, CallLog, UnfinishedError
from p13agents.evaluation.planning.lineups import PlannedMatch
from p13agents.evaluation.planning.plan import Plan
from p13agents.evaluation.records import Match
from p13agents.evaluation.result import transcript_line
from p13agents.evaluation.running.chunks import Chunk
from p13agents.evaluation.running.match_player import MatchPlayer
from p13agents.evaluation.running.spending import Spending
from p13agents.runner import Runner
from p13agents.support.console import ProgressBar
from p13env import Rules


class LanguageModelMatchPlayer(MatchPlayer):
    """Plays a match with a language model. It plays in this process, to save each reply at once.

    Args:
        planned: The match to play.
        rules: The rules of its games.
        plan: The plan that it is part of, which gives the deals and the seed.
        runner: The runner, whose journal keeps the replies.
        time_limit: The seconds to wait for one reply, or None for no limit.
        spending: The evaluation's limit on calls, and its transcript.
    """

    def __init__(
        self,
        planned: PlannedMatch,
        rules: Rules,
        plan: Plan,
        runner: Runner,
        time_limit: float | None,
        spending: Spending,
    ) -> None:
        # No worker keeps the time here. Each chunk's log applies the limit to its calls.
        super().__init__(planned, rules, plan, runner, time_limit=None)
        self._call_time_limit = time_limit
        self._spending = spending
        self._logs: list[CallLog] = []  # one for each chunk

    def play(self, bar: ProgressBar) -> Match:
        """Play every game of the match, and return it with its calls.

        Raises:
            UnfinishedError: If the model can be called no more.
        """
        try:
            match = super().play(bar)
        except UnfinishedError as error:
            raise self._with_advice(error) from error.__cause__
        calls = [call for log in self._logs for call in log.calls]
        calls.sort(key=lambda call: (call.game, call.seat))  # within a seat they are in order
        return replace(match, calls=tuple(calls))

    def _pack_agent(self, agent: Agent) -> Agent | bytes:
        """Leave a language model unpickled, which keeps the match in this process."""
        if agent.is_language_model:
            return agent
        return super()._pack_agent(agent)

    def _prepare_chunk(self, chunk: Chunk) -> Chunk:
        """Give the chunk a log that starts with its journalled calls, and saves new ones."""

        def save_call(number: int, call: Call) -> None:
            self._runner.journal.add(_journal_key(chunk, number), call)
            self._add_to_transcript(call)

        earlier_calls = self._take_journalled_calls(chunk)
        for call in earlier_calls:
            self._add_to_transcript(call)
        log = CallLog(
            earlier=earlier_calls,
            save=save_call,
            time_limit=self._call_time_limit,
            allowance=self._spending.allowance,
        )
        self._logs.append(log)
        return replace(chunk, log=log)

    def _take_journalled_calls(self, chunk: Chunk) -> list[Call]:
        """Return the calls that a chunk made before the evaluation was stopped."""
        calls = []
        for number in itertools.count():
            fields = self._runner.journal.take(_journal_key(chunk, number))
            if not fields:
                break
            calls.append(Call(*fields))
        return calls

    def _chunks_to_check(self, sample: Chunk, all_finished: Chunk) -> list[Chunk]:
        """Check only the sample, with an empty log so that the model is really asked."""
        log = CallLog(time_limit=self._call_time_limit, allowance=self._spending.allowance)
        return [replace(sample, log=log)]

    def _add_to_transcript(self, call: Call) -> None:
        """Add a call to the evaluation's transcript."""
        self._spending.record(transcript_line(call, self._planned.lineup, self._deals))

    def _with_advice(self, error: UnfinishedError) -> UnfinishedError:
        """Return an error that names the model, says how to go on, and holds the calls so far."""
        if self._runner.journal.is_kept:
            advice = "Its replies are kept: the same command goes on from them"
        else:
            advice = (
                "With out=, the same call would go on; "
                "this error's transcripts hold the calls so far"
            )
        advised = UnfinishedError(
            f"{self._title} {error}, so its games are unfinished, and have no score. {advice}"
        )
        advised.transcripts = self._spending.transcript
        return advised


def _journal_key(chunk: Chunk, number: int) -> str:
    """Return the journal's key for one of a chunk's calls, which are numbered from 0."""
    return f"{chunk.key} {number}"
