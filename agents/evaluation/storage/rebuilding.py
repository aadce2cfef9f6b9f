"""Building a `Result` again from the contents of its files.

The rows of `games.csv` give the games, and the archive those of the scoreboard. The summary gives
the rules and the agents, and what no row holds: times, tracebacks, losing moves, grades and
learning curves. The transcripts give the calls to language models.

Contents that are damaged raise whichever error they run into, such as `KeyError` or `ValueError`.
The caller knows which file to blame.
"""

import dataclasses
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from p13agents.core.about import About, Curve, TrainingRecord
from p13agents.core.calls import Call
from p13agents.core.faults import Fault
from p13agents.core.game_records import replay
from p13agents.evaluation.compact_games import Arrays
from p13agents.evaluation.games_csv import GAMES
from p13agents.evaluation.records import UNWINNABLE, Blunder, Entrant, Match, Origin, TaskGames
from p13agents.evaluation.result import Json, Result
from p13agents.evaluation.storage.checking import (
    check_archive,
    check_chances,
    check_deals,
    check_verdicts,
)
from p13agents.evaluation.storage.games_reader import StoredGames, read_games
from p13agents.loading.names import SUMMARY
from p13agents.migrations.results import upgrade_summary
from p13env import TASKS, Rules
from p13env.toolkit.game import as_decks, is_rung, shipped_chances
from p13env.toolkit.solver import Grade, LosingMove
from p13env.toolkit.support import MAX_GAMES, check_integer

_FEWEST_TASKS_IN_A_SUITE = 2


def rebuild_result(
    stored_summary: Json,
    rows: Iterator[Json],
    transcripts: Sequence[Json],
    archive: Arrays | None = None,
) -> Result:
    """Return the result that a summary, its rows of games and its transcripts describe.

    Args:
        stored_summary: The contents of `summary.json`, from this release or an earlier one.
        rows: The rows of `games.csv`, in order.
        transcripts: The lines of `transcripts.jsonl`.
        archive: The arrays of `scoreboard.npz`, if the result has one.
    """
    summary = upgrade_summary(stored_summary)
    archive = archive or {}
    check_archive(archive, summary["made"].get("scoreboard_sha256"))
    deal_count = check_integer("the number of deals", summary["deals"]["count"], 1, MAX_GAMES)
    calls_by_match = _read_calls(transcripts, deal_count)

    tasks: list[TaskGames] = []
    match_index = 0  # counted over the matches in `games.csv`
    for task_summary in task_summaries(summary):
        earlier_matches = sum(len(earlier.matches) for earlier in tasks)
        task = _read_task(task_summary, StoredGames(rows, archive, earlier_matches))
        check_deals(task.deals, summary["made"].get("deals_sha256"))
        check_verdicts(task)
        matches = []
        for match in task.matches:
            detailed = _with_details(match, task, task_summary)
            if not match.is_compact:
                detailed = replace(detailed, calls=tuple(calls_by_match.get(match_index, [])))
                match_index += 1
            matches.append(detailed)
        task = replace(task, matches=tuple(matches), chances=_read_chances(task, task_summary))
        check_chances(task)
        tasks.append(task)
    if calls_by_match.keys() - range(match_index):
        raise ValueError(f"a transcript is of a game that {GAMES} does not have")
    if next(rows, None) is not None:
        raise ValueError(f"{GAMES} has more games than {SUMMARY} counts")

    asked = _count_tasks_asked_for(summary)
    origin = read_origin(summary["made"])
    joined = tuple(read_origin(stored) for stored in summary["made"]["joined"])
    return Result(tuple(tasks), asked, origin, joined, stored_summary=stored_summary)


def task_summaries(summary: Json) -> list[Json]:
    """Return the summary of each task. A suite's summary holds several, and any other is one."""
    if "tasks" in summary:
        return list(summary["tasks"].values())
    return [summary]


def read_origin(stored: Json) -> Origin:
    """Return the `Origin` whose fields are among the keys of `stored`."""
    return Origin(**_fields_of(Origin, stored))


def read_about(stored: Json) -> About:
    """Return the `About` whose fields are among the keys of `stored`."""
    fields = _fields_of(About, stored)
    if "trained_on" in fields:
        fields["trained_on"] = Rules(**fields["trained_on"])
    if "training" in fields:
        fields["training"] = TrainingRecord(**_fields_of(TrainingRecord, fields["training"]))
    return About(**fields)


def _fields_of(dataclass_type: type, stored: Json) -> Json:
    """Return the items of `stored` that are fields of a dataclass."""
    names = [field.name for field in dataclasses.fields(dataclass_type)]
    return {name: stored[name] for name in names if name in stored}


def _count_tasks_asked_for(summary: Json) -> int:
    """Return a number of tasks that makes the result the kind that it was, partial or whole."""
    if "tasks" not in summary:
        return 1
    if not summary["partial"]:
        n_rungs = len(summary["tasks"].keys() - set(TASKS))
        return len(TASKS) + n_rungs
    # The summary leaves out a task that was asked for if no agent could play it.
    return max(len(summary["tasks"]), _FEWEST_TASKS_IN_A_SUITE)


def _read_calls(transcripts: Sequence[Json], deal_count: int) -> dict[int, list[Call]]:
    """Return the calls to language models, by the index of their match."""
    calls: dict[int, list[Call]] = {}
    for line in transcripts:
        match_index, game = divmod(line["row"], deal_count)
        call = Call(
            game=game,
            seat=line["seat"],
            move=line["move"],
            prompt=line["prompt"],
            reply=line["reply"],
            accepted=line["accepted"],
        )
        calls.setdefault(match_index, []).append(call)
    return calls


def _read_task(task_summary: Json, stored: StoredGames) -> TaskGames:
    """Read one task's games, and return them with their learning curves."""
    entrants = []
    for label, agent in task_summary["agents"].items():
        runs = agent.get("runs", [agent])  # only a group lists its runs
        entrants += [Entrant(label, index, read_about(run)) for index, run in enumerate(runs)]

    curves = {}
    for label, stored_curves in task_summary["curves"].items():
        curves[str(label)] = [read_curve(points) for points in stored_curves]

    task = read_games(stored, Rules(**task_summary["rules"]), entrants, task_summary["deals"])
    return replace(task, curves=curves)


def _read_chances(task: TaskGames, task_summary: Json) -> np.ndarray | None:
    """Return the chances of a rung's deals, which the summary lists unless they all ship."""
    rung = task.rules.start
    if rung is None or not is_rung(rung) or "optimum" not in task_summary:
        return None
    if "chances" in task_summary["optimum"]:
        return np.array(task_summary["optimum"]["chances"], float)
    return shipped_chances(task.deals.items, rung)


def read_curve(points: Sequence[Sequence[float]]) -> Curve:
    """Return a stored learning curve as points of whole steps and a win rate."""
    return [[int(steps), float(win_rate)] for steps, win_rate in points]


def _with_details(match: Match, task: TaskGames, task_summary: Json) -> Match:
    """Add to a match what only the summary holds: tracebacks, times, losing moves and grades."""
    agents = [task_summary["agents"][entrant.label] for entrant in match.lineup]  # by seat
    faults = {
        game: _with_traceback(fault, task, agents[fault.seat]["first_faults"])
        for game, fault in match.faults.items()
    }
    seconds_per_move = tuple(agent["seconds_per_move"] for agent in agents)

    # Only solo games are analysed, so the rest is about the first seat.
    solo_agent = agents[0]
    findings = {}
    if task.verdicts is not None and not is_rung(task.rules.start):
        findings = _read_findings(match, task, solo_agent["losing_moves"])
        _check_winning_actions(findings, match, task)
    grades = []
    if "regret" in solo_agent:
        stored_grades = solo_agent["regret"]["grades"][match.entrant.run]
        grades = [Grade(*fields) if fields else None for fields in stored_grades]
    blunders = []
    if grades and is_rung(task.rules.start):
        for of_game in solo_agent["regret"]["blunder_moves"][match.entrant.run]:
            blunders.append(tuple(Blunder(*fields) for fields in of_game))

    return replace(
        match,
        faults=faults,
        seconds_per_move=seconds_per_move,
        findings=findings,
        grades=tuple(grades),
        blunders=tuple(blunders),
    )


def _with_traceback(fault: Fault, task: TaskGames, listed_faults: list[Json]) -> Fault:
    """Return a fault with its traceback, if it is one of the few that the summary lists."""
    deal = task.deals.label(fault.game)
    for listed in listed_faults:
        if listed["deal"] == deal and listed["move"] == fault.move:
            return replace(fault, traceback=listed.get("traceback", ""))
    return fault


def _read_findings(match: Match, task: TaskGames, analysis: Json) -> dict[int, LosingMove | None]:
    """Return the losing move of each game that was analysed, or None where it was undecided.

    The summary lists the decided moves in the order of their games, but names only their deals,
    and a deal may be played twice. So the games are walked through beside that list.
    """
    sample = task.games_to_analyse(match, analysis["sample"])
    findings: dict[int, LosingMove | None] = dict.fromkeys(sample)

    listed_moves = deque(move for move in analysis["moves"] if move["run"] == match.entrant.run)
    lost_games = np.flatnonzero(~match.won() & (task.verdicts != UNWINNABLE))
    for game in lost_games.tolist():
        if not listed_moves:
            break
        if _was_played_in(listed_moves[0], game, match, task):
            findings[game] = _read_losing_move(listed_moves.popleft())
    if listed_moves:
        raise ValueError(
            f"a losing move that {SUMMARY} lists for {match.entrant.label} "
            f"is in none of the lost, winnable games in {GAMES}"
        )
    return dict(sorted(findings.items()))


def _check_winning_actions(
    findings: dict[int, LosingMove | None], match: Match, task: TaskGames
) -> None:
    """Check that the actions that are said to have kept each win were legal, and not played."""
    losing_moves = {game: move for game, move in findings.items() if move is not None}
    if not losing_moves:
        return
    games = list(losing_moves)
    decks = as_decks([task.deals.items[game] for game in games], task.deals.start)
    _, legal_by_game = replay(task.rules, decks, match.records[games])

    for losing_move, legal_by_move in zip(losing_moves.values(), legal_by_game, strict=True):
        legal_bits = int(legal_by_move[losing_move.move - 1])
        for action in (losing_move.better_action, *losing_move.winning_actions):
            is_legal = legal_bits & (1 << action)
            if not is_legal or action == losing_move.action:
                raise ValueError(
                    f"{SUMMARY} offers the action {action}, which cannot have kept the win, "
                    f"in place of a losing move of {match.entrant.label}"
                )


def _was_played_in(listed_move: Json, game: int, match: Match, task: TaskGames) -> bool:
    """Return whether a listed losing move is of this game's deal, and was played in this game."""
    if listed_move["deal"] != task.deals.label(game):
        return False
    actions = match.actions(game)
    move = listed_move["move"]  # counted from 1
    return 1 <= move <= len(actions) and actions[move - 1] == listed_move["action"]


def _read_losing_move(listed_move: Json) -> LosingMove:
    """Return a losing move that the summary lists. It lists only those that were proved."""
    return LosingMove(
        move=listed_move["move"],
        action=listed_move["action"],
        better_action=listed_move["better_action"],
        kind=listed_move["kind"],
        proved=True,
        winning_actions=listed_move["winning_actions"],
    )
