"""The games that a page replays, as the JSON data that `templates/replays.js` reads.

A replay has a frame for each position of its game. Its turning point is the move that a button
jumps to: the losing move, after which no win was left, or else the worst blunder.
"""

from collections.abc import Sequence
from typing import Any, TypedDict

from p13agents.evaluation.records import Match, TaskGames
from p13agents.evaluation.report.frames import Frame, ShownCall, frame_of
from p13agents.evaluation.report.grades import (
    add_chances,
    grade_every_move,
    mark_losing_move,
    say_who_knows_the_stock,
)
from p13agents.evaluation.report.replay_choice import choose_games
from p13agents.evaluation.report.roster import short_names
from p13agents.evaluation.report.verdicts import verdict_on
from p13agents.evaluation.statistics.seats import HeldSeat
from p13agents.evaluation.statistics.tournament import seats_by_label
from p13agents.support.console import printable
from p13env import Rules, State
from p13env.toolkit.game import replay_states

_LONGEST_TEXT = 6000  # characters of a prompt or a reply. transcripts.jsonl has all of them.
_TAB_WIDTH = 4


class _TurningPoint(TypedDict):
    """The index of the move that decided a game, and the words on the button that jumps to it."""

    move: int
    name: str


class _TextLines:
    """The lines of all the prompts and replies. Prompts share most, so each is kept once."""

    def __init__(self) -> None:
        self._indices: dict[str, int] = {}

    def add(self, text: str) -> list[int]:
        """Keep a text, without its middle if it is long, and return the indices of its lines."""
        if len(text) > _LONGEST_TEXT:
            half = _LONGEST_TEXT // 2
            text = f"{text[:half]}\n[…]\n{text[-half:]}"
        indices = []
        for line in text.expandtabs(_TAB_WIDTH).splitlines():
            next_index = len(self._indices)
            indices.append(self._indices.setdefault(printable(line), next_index))
        return indices

    def as_list(self) -> list[str]:
        """Return all the lines, each at its index."""
        return list(self._indices)


def choose_replays(task: TaskGames, labels: Sequence[str]) -> dict[str, Any]:
    """Choose some games of each agent, and return them as the page's data.

    Args:
        task: The games of one task.
        labels: All the agents that played, with those that matter most first.

    Returns:
        A dict with `agents`, each with its replays, and the `lines` that their prompts refer to.
    """
    held_seats = seats_by_label(task)
    seats_in_order = {label: held_seats[label] for label in labels}
    names = short_names(labels)
    lines = _TextLines()

    agents = []
    for label, chosen_games in choose_games(seats_in_order, len(task.deals)).items():
        seats = held_seats[label]
        replays = []
        for seat_index, game in chosen_games:
            replay = _replay(task, seats[seat_index], game, lines)
            # A replay's address counts both from 1.
            replay["run"] = seat_index + 1
            replay["game"] = game + 1
            replay["group"] = _describe_seat(task.rules, seats, seat_index, names)
            replays.append(replay)
        agents.append({"label": printable(label), "name": names[label], "games": replays})
    return {"agents": agents, "lines": lines.as_list()}


def _describe_seat(rules: Rules, seats: list[HeldSeat], index: int, names: dict[str, str]) -> str:
    """Say which of an agent's seeds played or, at a table, in which seat and with whom."""
    match, seat = seats[index]
    others = [entrant for other_seat, entrant in enumerate(match.lineup) if other_seat != seat]
    if not others:
        run = "person" if match.entrant.about.kind == "person" else "seed"
        return f"{run} {index + 1} of {len(seats)}" if len(seats) > 1 else ""
    other_names = dict.fromkeys(names[entrant.label] for entrant in others)
    relation = "with" if rules.cooperative else "against"
    return f"in seat {seat} {relation} {', '.join(other_names)}"


def _replay(task: TaskGames, held: HeldSeat, game: int, lines: _TextLines) -> dict[str, Any]:
    """Return the replay of one game, as one seat saw its outcome."""
    match = held.match
    labels = [entrant.label for entrant in match.lineup]
    actions = match.actions(game)
    start = State(task.deals.items[game], **task.rules.as_dict())
    states = replay_states(start, actions)
    frames = [
        frame_of(state, action) for state, action in zip(states, [*actions, None], strict=True)
    ]

    # Grade the moves. Only a language model's games are worth the solver's time at every move.
    has_language_model = bool(match.calls)
    was_analysed = task.verdicts is not None or bool(match.grades)
    losing_move = None
    if has_language_model and was_analysed:
        losing_move = grade_every_move(frames, states, actions)
    regrets = add_chances(frames, states, actions) if match.grades else {}

    finding = match.findings.get(game)
    if finding and finding.proved:
        losing_move = finding.move
        index = losing_move - 1
        mark_losing_move(frames[index], states[index], finding, regrets.get(index))
    if task.rules.sight != "open":
        say_who_knows_the_stock(frames)
    _add_calls(frames, match, game, lines)

    fault = match.faults.get(game)
    if fault:
        frames[-1]["move"] = printable(f"Stopped: {labels[fault.seat]} {fault.reason}")

    verdict = verdict_on(task, held, game, losing_move, has_blunder=any(regrets.values()))
    deal = task.deals.label(game)
    source = held.entrant.about.source
    return {
        "title": f"game {game + 1}, {verdict.outcome}",
        "explanation": verdict.explanation,
        "deal": f" (deal {deal})" if isinstance(deal, int) else "",
        "source": printable(source) if source and source != held.entrant.label else "",
        "seats": [printable(label) for label in labels],
        "turn": _turning_point(losing_move, regrets),
        "frames": frames,
    }


def _turning_point(losing_move: int | None, regrets: dict[int, float]) -> _TurningPoint | None:
    """Return the move to jump to, if any.

    Args:
        losing_move: The number of the losing move, counted from 1, if one was found.
        regrets: The regret of each move that fair play graded, by its index.
    """
    losing_index = None if losing_move is None else losing_move - 1
    was_a_best_move = losing_index in regrets and regrets[losing_index] == 0
    if losing_index is not None and not was_a_best_move:
        return _TurningPoint(move=losing_index, name="Losing move")
    if any(regrets.values()):
        worst_move = max(regrets, key=lambda index: regrets[index])
        return _TurningPoint(move=worst_move, name="Worst blunder")
    if losing_index is not None:
        return _TurningPoint(move=losing_index, name="Bad luck")
    return None


def _add_calls(frames: list[Frame], match: Match, game: int, lines: _TextLines) -> None:
    """Put each prompt of a game, with its reply, into the frame of the move that it asked for."""
    for call in match.calls:
        if call.game != game or call.reply is None:
            continue
        # A call counts only its own seat's moves, from 1.
        seats_frames = [frame for frame in frames if frame["seat"] == call.seat] or frames
        frame = seats_frames[min(call.move, len(seats_frames)) - 1]
        prompt = lines.add(call.prompt)
        reply = lines.add(call.reply)
        frame["calls"].append(ShownCall(prompt=prompt, reply=reply, accepted=call.accepted))
