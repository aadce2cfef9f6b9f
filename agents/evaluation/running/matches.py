"""Playing a plan through the runner, and going on from a stopped one."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.calls import Call, CallLog, UnfinishedError
from p13agents.core.faults import Fault
from p13agents.core.play import GAME_RECORD, PlayedGames, replay
from p13agents.evaluation.planning.plan import Fixture, Plan
from p13agents.evaluation.records import Match, TaskGames
from p13agents.evaluation.result import as_line
from p13agents.evaluation.running.chunks import Chunk, from_json
from p13agents.evaluation.running.spending import Spending
from p13agents.runner import Runner
from p13agents.runner.executors import InProcess
from p13agents.runner.journal import key_of
from p13agents.runner.shipping import pack
from p13agents.support.console import Bar, notice, progress_bar
from p13env import Rules

CHUNK = 250
TIME_LIMIT = 60.0
_GAMES_CHECKED = 10  # of a stopped match, before its finished games are trusted


def play_plan(
    plan: Plan, runner: Runner, time_limit: float | None, spending: Spending, progress: bool
) -> list[TaskGames]:
    def played(fixture: Fixture, rules: Rules) -> Match:
        if any(agent.is_language_model for agent in fixture.agents):
            return _Calling(fixture, rules, plan, runner, time_limit, spending).match(bar)
        return _Playing(fixture, rules, plan, runner, time_limit).match(bar)

    count, tasks = plan.games_to_play, []
    with progress_bar("playing", count, progress and count > 0) as bar:
        for task in plan.tasks:
            matches = tuple(
                played(match, task.rules) if isinstance(match, Fixture) else match
                for match in task.matches
            )
            tasks.append(TaskGames(task.rules, plan.deals, matches, task.verdicts, task.curves))
    return tasks


class _Playing:
    def __init__(
        self, fixture: Fixture, rules: Rules, plan: Plan, runner: Runner, time_limit: float | None
    ) -> None:
        self._fixture, self._rules, self._deals = fixture, rules, plan.deals
        self._seed, self._time_limit = plan.seed + fixture.entrant.run, time_limit
        self._runner = runner
        self._title = " v ".join(dict.fromkeys(entrant.label for entrant in fixture.lineup))
        self._size = min(CHUNK, *(agent.games_at_once or CHUNK for agent in fixture.agents))
        self._lineup = list(map(self._packed, fixture.agents))
        can_travel = all(isinstance(agent, bytes) for agent in self._lineup)
        self._executor = runner.executor if can_travel else InProcess()

    def _packed(self, agent: Agent) -> Agent | bytes:
        if (packed := pack(replace(agent, remake=None))) is None:
            notice(
                f"{self._title} cannot be pickled, so it plays in this process, with no time limit"
            )
        return packed or agent

    def match(self, bar: Bar) -> Match:
        parts, left = list[PlayedGames](), len(self._deals)
        chunks = map(self._to_play, self._chunks(self._journal_name()))
        with contextlib.closing(self._runner.map(chunks, self._executor)) as answers:
            for played in map(from_json, answers):  # in order, so that giving up never varies
                parts.append(played)
                bar.advance(len(played.records), self._title)
                due, left = min(self._size, left), left - len(played.records)
                if len(played.records) < due:
                    parts += self._not_asked(len(self._deals) - left, played.faults[-1].seat)
                    bar.advance(left)
                    break
        played, lineup = PlayedGames.joined(parts), self._fixture.lineup
        for fault in () if self._rules.cooperative else played.faults:
            # An agent that fails at a table loses in all its seats, and the other seats win.
            others = [seat for seat in range(len(lineup)) if seat != fault.seat]
            rivals = [seat for seat in others if lineup[seat].label != lineup[fault.seat].label]
            played.records["winners"][fault.game] = sum(1 << seat for seat in rivals or others)
        faults = {fault.game: fault for fault in played.faults}
        times = tuple((played.seconds / np.maximum(played.moves, 1)).tolist())
        return Match(lineup, played.records, self._fixture.focus, faults, times)

    def _not_asked(self, start: int, seat: int) -> Iterator[PlayedGames]:
        reason, none = (
            "was not asked, having stopped its worker too often",
            np.zeros(self._rules.players),
        )
        for first, decks in self._deals.chunks(CHUNK, start):
            faults = tuple(Fault(first + game, 1, seat, reason) for game in range(len(decks)))
            yield PlayedGames(
                replay(self._rules, decks, np.zeros(len(decks), GAME_RECORD))[0], faults, none, none
            )

    def _chunks(self, name: str) -> Iterator[Chunk]:
        limit = self._time_limit
        for first, decks in self._deals.chunks(self._size):
            key = key_of("play", name, decks.tobytes(), first, self._seed, limit)
            yield Chunk(key, self._lineup, self._rules, decks, first, self._seed, limit, None)

    def _to_play(self, chunk: Chunk) -> Chunk:
        return chunk

    def _journal_name(self) -> str:
        """The name that these games are journalled under. A changed agent gets a new one."""
        journal, lineup = self._runner.journal, self._fixture.lineup
        key = key_of("lineup", [entrant[:2] for entrant in lineup], self._rules)
        identity = key_of([replace(entrant.about, training=None) for entrant in lineup])
        if earlier := journal.unused.pop(key, None):
            is_trusted = all(agent.is_trusted for agent in self._fixture.agents)
            if earlier[0] == identity and (is_trusted or self._plays_alike(earlier[1])):
                return str(earlier[1])
            notice(
                f"{self._title} has changed since it was stopped, or may have, so it plays again"
            )
        name = os.urandom(16).hex()
        journal.add(key, [identity, name])
        return name

    def _plays_alike(self, name: str) -> bool:
        """Code can fetch its weights from anywhere, so only playing shows that it is the same."""
        unused = self._runner.journal.unused
        if not (chunk := next((one for one in self._chunks(name) if one.key in unused), None)):
            return False
        finished = from_json(unused[chunk.key]).records
        few = replace(chunk, decks=chunk.decks[: min(_GAMES_CHECKED, -(-len(finished) // 4))])
        return any(
            from_json(self._executor.run(part.run)).records.tobytes()
            == finished[: len(part.decks)].tobytes()
            for part in self._to_check(few, replace(chunk, decks=chunk.decks[: len(finished)]))
        )

    def _to_check(self, few: Chunk, whole: Chunk) -> list[Chunk]:
        """A few games will do, unless the agent's moves depend on the rest of their chunk."""
        return [few, whole] if len(few.decks) < len(whole.decks) else [few]


class _Calling(_Playing):
    """A match with a language model. It plays in this process, to save each reply as it comes."""

    def __init__(
        self,
        fixture: Fixture,
        rules: Rules,
        plan: Plan,
        runner: Runner,
        time_limit: float | None,
        spending: Spending,
    ) -> None:
        super().__init__(fixture, rules, plan, runner, None)  # the limit is for each call
        self._spending, self._logs = spending, list[CallLog]()
        self._new_log = functools.partial(
            CallLog, time_limit=time_limit, allowance=spending.allowance
        )

    def match(self, bar: Bar) -> Match:
        try:
            match = super().match(bar)
        except UnfinishedError as error:
            raise self._unfinished(error) from error.__cause__
        calls = (call for log in self._logs for call in log.calls)
        return replace(match, calls=tuple(sorted(calls, key=lambda call: (call.game, call.seat))))

    def _packed(self, agent: Agent) -> Agent | bytes:
        return agent if agent.is_language_model else super()._packed(agent)

    def _to_play(self, chunk: Chunk) -> Chunk:
        journal = self._runner.journal

        def save(number: int, call: Call) -> None:
            journal.add(f"{chunk.key} {number}", call)
            self._write(call)

        saved = (journal.take(f"{chunk.key} {number}") for number in itertools.count())
        earlier = [Call(*call) for call in itertools.takewhile(bool, saved)]
        for call in earlier:
            self._write(call)
        self._logs.append(self._new_log(earlier, save))
        return replace(chunk, log=self._logs[-1])

    def _to_check(self, few: Chunk, whole: Chunk) -> list[Chunk]:
        return [replace(few, log=self._new_log())]

    def _write(self, call: Call) -> None:
        self._spending.write(as_line(call, self._fixture.lineup, self._deals))

    def _unfinished(self, error: UnfinishedError) -> UnfinishedError:
        kept = "Its replies are kept: the same command goes on from them"
        unkept = (
            "With out=, the same call would go on; this error's transcripts hold the calls so far"
        )
        stop = UnfinishedError(
            f"{self._title} {error}, so its games are unfinished, and have no score. "
            f"{kept if self._runner.journal.is_kept else unkept}"
        )
        stop.transcripts = self._spending.lines
        return stop
