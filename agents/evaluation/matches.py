"""Playing a lineup on all the deals, through the runner, and going on from a stopped match."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from p13env import Rules

from ..playing.many_games import RESULT, Fault, replay_games
from ..runner import Runner
from ..runner.executors import Executor, InProcess
from ..runner.journal import key_of
from ..support.console import Bar, notice
from .chunks import Chunk, Played, results_of
from .contestants import Member
from .deals import Deals
from .results import Match

CHUNK = 250
_GAMES_CHECKED = 10  # of a stopped match, before its finished games are trusted


def play_match(
    match: Match,
    deals: Deals,
    rules: Rules,
    seed: int,
    time_limit: float | None,
    runner: Runner,
    bar: Bar,
) -> None:
    members = cast(list[Member], match.lineup)
    lineup = [member.packed or member.entry.agent for member in members]
    watched = [not member.entry.is_ours for member in members]
    # Calls to a model are dear, so a chunk is one wave of them, and a stop loses no more.
    size = min(CHUNK, *(getattr(member.entry.agent, "games_at_once", CHUNK) for member in members))
    seed += members[match.focus].run

    def chunks(edition: str) -> Iterator[Chunk]:
        for start, decks in deals.chunks(size):
            key = key_of("play", edition, rules, decks.tobytes(), start, seed, time_limit)
            yield Chunk(key, lineup, watched, rules, decks, start, seed, time_limit)

    executor = runner.executor if all(member.packed for member in members) else InProcess()
    edition = _edition(members, rules, chunks, runner, executor)
    match.results, start = np.zeros(len(deals), RESULT), 0
    with contextlib.closing(runner.map(chunks(edition), executor)) as answers:
        for played in answers:  # in order, so that where an agent is given up on never varies
            count = _enter(match, start, played)
            start += count
            bar.advance(count, _title(members))
            if "given_up" in played:
                _give_up(match, deals, rules, start, *played["given_up"])
                bar.advance(len(deals) - start)
                break
    if not rules.cooperative:
        _award_forfeits(match)


def _title(members: list[Member]) -> str:
    return " v ".join(dict.fromkeys(member.label for member in members))


def _enter(match: Match, start: int, played: Played) -> int:
    results = results_of(played)
    match.results[start : start + len(results)] = results
    for game, *rest in played["faults"]:
        match.faults[start + game] = Fault(start + game, *rest)
    for game, call in played["calls"]:
        match.calls.setdefault(start + game, []).append(call)
    match.seconds += played["seconds"]
    match.moves += played["moves"]
    return len(results)


def _give_up(match: Match, deals: Deals, rules: Rules, first: int, seat: int, reason: str) -> None:
    for start, decks in Deals(deals.name, deals.items[first:]).chunks(CHUNK):
        replay_games(rules, decks, match.results[first + start :][: len(decks)])
    match.faults |= {game: Fault(game, 1, seat, reason) for game in range(first, len(deals))}


def _award_forfeits(match: Match) -> None:
    """An agent that fails at a table loses in all its seats, and the other seats win."""
    labels = [member.label for member in match.lineup]
    for game, fault in match.faults.items():
        others = [seat for seat in range(len(labels)) if seat != fault.seat]
        rivals = [seat for seat in others if labels[seat] != labels[fault.seat]]
        match.results["winners"][game] = sum(1 << seat for seat in rivals or others)


def _edition(
    members: list[Member],
    rules: Rules,
    chunks: Callable[[str], Iterator[Chunk]],
    runner: Runner,
    executor: Executor,
) -> str:
    """The name under which these agents' games are journalled. A changed agent gets a new one."""
    if not runner.journal.is_kept:
        return ""
    key = key_of("lineup", [(member.label, member.run) for member in members], rules)
    prints = [member.fingerprint for member in members]
    earlier = runner.journal.unused.pop(key, None)
    if earlier:
        finished = (c for c in chunks(earlier["edition"]) if c.key in runner.journal.unused)
        chunk = None if all(m.is_vouched_for for m in members) else next(finished, None)
        if earlier["prints"] == prints and (chunk is None or _plays_alike(chunk, runner, executor)):
            return str(earlier["edition"])
        notice(f"{_title(members)} has changed since it was stopped, so its games are played again")
    edition = os.urandom(16).hex()
    runner.journal.add(key, {"prints": prints, "edition": edition})
    return edition


def _plays_alike(chunk: Chunk, runner: Runner, executor: Executor) -> bool:
    """Code can fetch its weights from anywhere, so only playing shows that it is the same.

    A few games will do, unless the agent's moves depend on the other games of their chunk.
    """
    finished = results_of(runner.journal.unused[chunk.key])
    few = min(_GAMES_CHECKED, -(-len(finished) // 4))
    for count in sorted({few, len(finished)}):
        again = results_of(executor.run(replace(chunk, decks=chunk.decks[:count]).run))
        if again.tobytes() == finished[:count].tobytes():
            return True
    return False
