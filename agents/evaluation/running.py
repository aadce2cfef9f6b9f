"""Playing a plan through the runner, and going on from a stopped one."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from p13env import Rules

from ..agent import Agent
from ..calls import Call, CallLog, UnfinishedError
from ..faults import Fault
from ..play import RECORD, Played, replay
from ..runner import Runner
from ..runner.executors import InProcess
from ..runner.journal import key_of
from ..runner.shipping import pack
from ..support.console import Bar, notice, progress_bar
from .chunks import Chunk, from_json
from .plan import Fixture, Plan
from .records import Match, TaskGames
from .result import Json, as_line

CHUNK = 250
TIME_LIMIT = 60.0
_GAMES_CHECKED = 10  # of a stopped match, before its finished games are trusted


def play_plan(
    plan: Plan, runner: Runner, time_limit: float | None, progress: bool
) -> list[TaskGames]:
    count, tasks = plan.games_to_play, []
    playings: list[_Playing] = []
    with progress_bar("playing", count, progress and count > 0) as bar:
        for task in plan.tasks:
            matches = []
            for match in task.matches:
                if isinstance(match, Fixture):
                    playings.append(
                        playing := _Playing(match, task.rules, plan, runner, time_limit)
                    )
                    try:
                        match = playing.match(bar)
                    except UnfinishedError as error:
                        raise _unfinished(error, playings) from error.__cause__
                matches.append(match)
            tasks.append(
                TaskGames(task.rules, plan.deals, tuple(matches), task.verdicts, task.curves)
            )
    return tasks


class _Playing:
    def __init__(
        self, fixture: Fixture, rules: Rules, plan: Plan, runner: Runner, time_limit: float | None
    ) -> None:
        self._fixture, self._rules, self._deals = fixture, rules, plan.deals
        self._seed, self._time_limit = plan.seed + fixture.entrant.run, time_limit
        self.runner, self._logs = runner, list[CallLog]()
        self.title = " v ".join(dict.fromkeys(entrant.label for entrant in fixture.lineup))
        # A language model is called from this process, so that each reply is saved as it comes.
        at_once = [agent.games_at_once for agent in fixture.agents if agent.games_at_once]
        self._size, self._has_model = min([CHUNK, *at_once]), bool(at_once)
        self._lineup = list(map(self._packed, fixture.agents))
        can_travel = all(isinstance(agent, bytes) for agent in self._lineup)
        self._executor = runner.executor if can_travel else InProcess()

    def _packed(self, agent: Agent) -> Agent | bytes:
        packed = None if agent.games_at_once else pack(replace(agent, remake=None))
        if packed is None and not agent.games_at_once:
            notice(
                f"{self.title} cannot be pickled, so it plays in this process, with no time limit"
            )
        return packed or agent

    def match(self, bar: Bar) -> Match:
        parts, left = list[Played](), len(self._deals)
        chunks = self._chunks(self._journal_name(), self._logs)
        with contextlib.closing(self.runner.map(chunks, self._executor)) as answers:
            for played in map(from_json, answers):  # in order, so that giving up never varies
                parts.append(played)
                bar.advance(len(played.records), self.title)
                due, left = min(self._size, left), left - len(played.records)
                if len(played.records) < due:
                    parts += self._not_asked(len(self._deals) - left, played.faults[-1].seat)
                    bar.advance(left)
                    break
        played, lineup = Played.joined(parts), self._fixture.lineup
        for fault in () if self._rules.cooperative else played.faults:
            # An agent that fails at a table loses in all its seats, and the other seats win.
            others = [seat for seat in range(len(lineup)) if seat != fault.seat]
            rivals = [seat for seat in others if lineup[seat].label != lineup[fault.seat].label]
            played.records["winners"][fault.game] = sum(1 << seat for seat in rivals or others)
        faults = {fault.game: fault for fault in played.faults}
        times = tuple((played.seconds / np.maximum(played.moves, 1)).tolist())
        return Match(lineup, played.records, self._fixture.focus, faults, times, self._calls())

    def lines(self) -> list[Json]:
        return [as_line(call, self._fixture.lineup, self._deals) for call in self._calls()]

    def _calls(self) -> tuple[Call, ...]:
        calls = (call for log in self._logs for call in log.calls)
        return tuple(sorted(calls, key=lambda call: (call.game, call.seat)))

    def _not_asked(self, start: int, seat: int) -> Iterator[Played]:
        reason, none = (
            "was not asked, having stopped its worker too often",
            np.zeros(self._rules.players),
        )
        for first, decks in self._deals.chunks(CHUNK, start):
            faults = tuple(Fault(first + game, 1, seat, reason) for game in range(len(decks)))
            yield Played(
                replay(self._rules, decks, np.zeros(len(decks), RECORD))[0], faults, none, none
            )

    def _chunks(self, name: str, logs: list[CallLog] | None = None) -> Iterator[Chunk]:
        limit = None if self._has_model else self._time_limit  # a model's is for each call
        for first, decks in self._deals.chunks(self._size):
            key, log = key_of("play", name, decks.tobytes(), first, self._seed, limit), None
            if self._has_model and logs is not None:
                saved = (
                    self.runner.journal.take(f"{key} {number}") for number in itertools.count()
                )
                earlier = (Call(*call) for call in itertools.takewhile(bool, saved))
                logs.append(
                    log := CallLog(earlier, functools.partial(self._save, key), self._time_limit)
                )
            yield Chunk(key, self._lineup, self._rules, decks, first, self._seed, limit, log)

    def _save(self, key: str, number: int, call: Call) -> None:
        self.runner.journal.add(f"{key} {number}", call)

    def _journal_name(self) -> str:
        """The name that these games are journalled under. A changed agent gets a new one."""
        journal, lineup = self.runner.journal, self._fixture.lineup
        key = key_of("lineup", [entrant[:2] for entrant in lineup], self._rules)
        identity = key_of([replace(entrant.about, training=None) for entrant in lineup])
        if earlier := journal.unused.pop(key, None):
            is_trusted = all(agent.is_trusted for agent in self._fixture.agents)
            if earlier[0] == identity and (is_trusted or self._plays_alike(earlier[1])):
                return str(earlier[1])
            notice(f"{self.title} has changed since it was stopped, or may have, so it plays again")
        name = os.urandom(16).hex()
        journal.add(key, [identity, name])
        return name

    def _plays_alike(self, name: str) -> bool:
        """Code can fetch its weights from anywhere, so only playing shows that it is the same.

        A few games will do, unless the agent's moves depend on the other games of their chunk.
        """
        unused = self.runner.journal.unused
        if not (
            chunk := next((chunk for chunk in self._chunks(name) if chunk.key in unused), None)
        ):
            return False
        finished, log = from_json(unused[chunk.key]).records, CallLog(time_limit=self._time_limit)
        few = min(_GAMES_CHECKED, -(-len(finished) // 4))
        for count in [few] if self._has_model else sorted({few, len(finished)}):
            part = replace(chunk, decks=chunk.decks[:count], log=log if self._has_model else None)
            if (
                from_json(self._executor.run(part.run)).records.tobytes()
                == finished[:count].tobytes()
            ):
                return True
        return False


def _unfinished(error: UnfinishedError, playings: list[_Playing]) -> UnfinishedError:
    kept = "Its replies are kept: the same command goes on from them"
    unkept = "With out=, the same call would go on; this error's transcripts hold the calls so far"
    last = playings[-1]
    stop = UnfinishedError(
        f"{last.title} {error}, so its games are unfinished, and have no score. "
        f"{kept if last.runner.journal.is_kept else unkept}"
    )
    stop.transcripts = [line for playing in playings for line in playing.lines()]
    return stop
