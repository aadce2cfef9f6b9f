"""Playing one match through the runner, and going on from a match that was stopped.

A match is cut into chunks of games. The runner keeps each finished chunk in the journal, and does
not play a chunk whose key it finds there. Those keys include a random match id. A match gets the
id that it had before it was stopped only if its agents are still the same.
"""

import contextlib
import math
import os
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.faults import Fault
from p13agents.core.game_records import GAME_RECORD, PlayedGames, replay
from p13agents.evaluation.planning.lineups import PlannedMatch
from p13agents.evaluation.planning.plan import Plan
from p13agents.evaluation.records import Match
from p13agents.evaluation.running.chunks import (
    Chunk,
    EncodedGames,
    decode_games,
    encode_games,
    without_error_text,
)
from p13agents.evaluation.running.fault_notices import ErrorLog, report_batch_fault
from p13agents.runner import Runner
from p13agents.runner.executors import InProcess
from p13agents.runner.journal import key_of
from p13agents.runner.shipping import pack
from p13agents.support.console import ProgressBar, notice
from p13env import Rules

GAMES_PER_CHUNK = 250  # fixed, so that results do not depend on the number of workers

# How much of a finished chunk is played again, before a stopped match's games are trusted.
_SHARE_CHECKED = 0.25
_MOST_GAMES_CHECKED = 10

_MATCH_ID_BYTES = 16


class MatchPlayer:
    """Plays one planned match.

    Args:
        planned: The match to play.
        rules: The rules of its games.
        plan: The plan that it is part of, which gives the deals and the seed.
        runner: The workers, and the journal.
        time_limit: The seconds that an agent may take over one call, or None for no limit.
        error_log: Where the whole text of the agents' errors goes.
    """

    def __init__(
        self,
        planned: PlannedMatch,
        rules: Rules,
        plan: Plan,
        runner: Runner,
        time_limit: float | None,
        error_log: ErrorLog,
    ) -> None:
        self._planned = planned
        self._rules = rules
        self._deals = plan.deals.for_start(rules.start)
        self._seed = plan.seed + planned.entrant.run
        self._runner = runner
        self._time_limit = time_limit
        self._error_log = error_log

        distinct_labels = dict.fromkeys(entrant.label for entrant in planned.lineup)
        self._title = " v ".join(distinct_labels)

        batch_limits = [agent.games_at_once for agent in planned.agents if agent.games_at_once]
        self._chunk_size = min([GAMES_PER_CHUNK, *batch_limits])

        self._agents = [self._pack_agent(agent) for agent in planned.agents]
        are_all_pickled = all(isinstance(agent, bytes) for agent in self._agents)
        self._executor = runner.executor if are_all_pickled else InProcess()

    def play(self, bar: ProgressBar) -> Match:
        """Play every game of the match, and advance `bar` by one for each."""
        played = PlayedGames.joined(self._play_chunks(bar))
        if not self._rules.cooperative:
            for fault in played.faults:
                played.records["winners"][fault.game] = self._winners_by_forfeit(fault)
        seconds_per_move = played.seconds / np.maximum(played.moves, 1)
        return Match(
            lineup=self._planned.lineup,
            records=played.records,
            focus=self._planned.focus,
            faults={fault.game: fault for fault in played.faults},
            seconds_per_move=tuple(seconds_per_move.tolist()),
        )

    # Playing.

    def _pack_agent(self, agent: Agent) -> Agent | bytes:
        """Return an agent's pickle, or the agent itself if it must play in this process."""
        pickled = pack(replace(agent, remake=None))  # a worker never needs it for other rules
        if pickled is None:
            notice(
                f"{self._title} cannot be pickled, so it plays in this process, with no time limit"
            )
            return agent
        return pickled

    def _chunks(self, match_id: str) -> Iterator[Chunk]:
        """Yield the match's chunks, each with a key that names all that its games depend on."""
        for first, decks in self._deals.chunks(self._chunk_size):
            yield Chunk(
                key=key_of("play", match_id, decks.tobytes(), first, self._seed, self._time_limit),
                lineup=self._agents,
                rules=self._rules,
                decks=decks,
                first=first,
                seed=self._seed,
                time_limit=self._time_limit,
            )

    def _answers(self) -> Generator[Any, None, None]:
        """Yield the encoded games of each chunk, in order."""
        chunks = self._chunks(self._choose_match_id())
        yield from self._runner.map(
            chunks,
            self._executor,
            to_journal=self._divert_error_text,
            needs_isolation=any(agent.runs_users_code for agent in self._planned.agents),
        )

    def _divert_error_text(self, answer: EncodedGames) -> EncodedGames:
        """Write a chunk's errors to the error log, and return its games without their text."""
        played = decode_games(answer)
        self._error_log.add(played.faults, self._planned.lineup, self._deals)
        return encode_games(without_error_text(played))

    def _play_chunks(self, bar: ProgressBar) -> list[PlayedGames]:
        """Play the chunks until they are done or an agent is given up on. Return all the games."""
        parts = []
        games_done = 0
        has_reported_batch = False
        # The answers come in order, so giving up costs the same games with any number of workers.
        with contextlib.closing(self._answers()) as answers:
            for answer in answers:
                games_in_chunk = min(self._chunk_size, len(self._deals) - games_done)
                played = decode_games(answer)
                parts.append(played)
                games_done += len(played.records)
                bar.advance(len(played.records), self._title)

                if played.batch_fault is not None and not has_reported_batch:
                    report_batch_fault(played.batch_fault, self._planned.lineup)
                    has_reported_batch = True

                was_given_up_on = len(played.records) < games_in_chunk
                if was_given_up_on:
                    parts += self._unplayed_games(games_done, seat=played.faults[-1].seat)
                    bar.advance(len(self._deals) - games_done)
                    break
        return parts

    def _unplayed_games(self, first_game: int, seat: int) -> Iterator[PlayedGames]:
        """Yield the games from `first_game` on, each with no moves and a fault of `seat`."""
        reason = "was not asked, having stopped its worker too often"
        zero_by_seat = np.zeros(self._rules.players)
        for first, decks in self._deals.chunks(GAMES_PER_CHUNK, skipped=first_game):
            games = range(first, first + len(decks))
            faults = tuple(Fault(game=game, move=1, seat=seat, reason=reason) for game in games)
            no_moves = np.zeros(len(decks), GAME_RECORD)
            records, _ = replay(self._rules, decks, no_moves)  # fills in the scores
            yield PlayedGames(records, faults, seconds=zero_by_seat, moves=zero_by_seat)

    def _winners_by_forfeit(self, fault: Fault) -> int:
        """Return the seats that win a game in which an agent failed, as a bit for each seat.

        The agent loses in all its seats. Only where it has every seat do its other seats win.
        """
        lineup = self._planned.lineup
        failed_label = lineup[fault.seat].label
        other_seats = [seat for seat in range(len(lineup)) if seat != fault.seat]
        rival_seats = [seat for seat in other_seats if lineup[seat].label != failed_label]
        winning_seats = rival_seats or other_seats
        return sum(1 << seat for seat in winning_seats)

    # Going on after a stop.

    def _choose_match_id(self) -> str:
        """Return the id of this match in the journal, or a new one if its agents have changed."""
        journal = self._runner.journal
        lineup = self._planned.lineup
        key = key_of("lineup", [(entrant.label, entrant.run) for entrant in lineup], self._rules)
        # What is declared of an agent's training does not change how it plays.
        identity = key_of([replace(entrant.about, training=None) for entrant in lineup])

        stopped_match = journal.unused.pop(key, None)
        if stopped_match:
            stopped_identity, stopped_id = stopped_match
            if stopped_identity == identity and self._plays_as_before(stopped_id):
                return str(stopped_id)
            notice(
                f"{self._title} has changed since it was stopped, or may have, so it plays again"
            )
        match_id = os.urandom(_MATCH_ID_BYTES).hex()
        journal.add(key, [identity, match_id])
        return match_id

    def _plays_as_before(self, match_id: str) -> bool:
        """Return whether agents with an unchanged identity play the games that the journal has.

        A user's code can fetch its weights from anywhere, so only playing some of its games again
        shows that it is the same.
        """
        if all(agent.is_trusted for agent in self._planned.agents):
            return True

        journalled = self._runner.journal.unused
        finished_chunks = (chunk for chunk in self._chunks(match_id) if chunk.key in journalled)
        chunk = next(finished_chunks, None)
        if chunk is None:
            return False
        finished = decode_games(journalled[chunk.key]).records

        sample_size = min(math.ceil(len(finished) * _SHARE_CHECKED), _MOST_GAMES_CHECKED)
        # The sample will do, unless the agent's moves depend on the other games in their batch.
        for size in sorted({sample_size, len(finished)}):
            check = replace(chunk, decks=chunk.decks[:size])
            played_again = decode_games(self._executor.run(check.run)).records
            if played_again.tobytes() == finished[:size].tobytes():
                return True
        return False
