"""Some games of each agent, or all of them, as data for the page's replay."""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from p13agents.evaluation.records import Match, TaskGames
from p13agents.evaluation.report.cast import short_names
from p13agents.evaluation.report.grades import Frame, add_chances, grade_every_move, mark_the_loss
from p13agents.support.console import printable
from p13env import Move, State
from p13env.toolkit.game import positions_of, scene_of

_SAMPLE, _MOST_SAMPLED = 3, 120  # games an agent, and in all. Each is about 15 kB
_FEW, _MOST_WHOLE = 20, 240  # an agent with few games has all of them shown, while there is room
_OF_A_MODEL = 100
_LONGEST_TEXT = 6000  # of a prompt or a reply. transcripts.jsonl has them whole

Seat = tuple[Match, int]
Lines = dict[str, int]  # prompts share most of their lines, so each is kept once, by number


def choose_replays(task: TaskGames, labels: Sequence[str]) -> dict[str, Any]:
    seats: dict[str, list[Seat]] = {label: [] for label in labels}
    for match in task.matches:
        for seat, entrant in enumerate(match.lineup):
            seats[entrant.label].append((match, seat))
    models = [label for label in labels if any(map(_is_a_model, seats[label]))]
    sample, room = max(min(_SAMPLE, _MOST_SAMPLED // len(labels)), 1), _MOST_WHOLE
    names, lines, agents = short_names(labels), Lines(), []
    for label in list(dict.fromkeys([*models, *labels]))[:_MOST_SAMPLED]:
        played = len(seats[label]) * len(task.deals)
        count = min(played, _OF_A_MODEL) if label in models else played * (played <= _FEW)
        count = max(min(count, room), sample)
        room -= count
        games = [
            _replay(task, *seats[label][run], game, lines)
            | {"run": run + 1, "game": game + 1, "group": _company(task, seats[label], run, names)}
            for run, game in sorted(_choose(seats[label], count))
        ]
        agents.append({"label": printable(label), "name": names[label], "games": games})
    return {"agents": agents, "lines": list(lines)}


def _is_a_model(held: Seat) -> bool:
    return any(call.seat == held[1] for call in held[0].calls)


def _choose(seats: list[Seat], count: int) -> list[tuple[int, int]]:
    """Places in `seats`, which take turns, and games: a broken-off one, two losses and a win."""
    by_seat = []
    for turn, run in enumerate(range(0, len(seats), max(len(seats) // count, 1))):
        match, seat = seats[run]
        faults = [game for game, fault in match.faults.items() if fault.seat == seat][:1]
        found = [game for game, move in match.findings.items() if move and move.proved]
        graded = zip(match.grades, match.won(), strict=False)
        lost = sorted(
            (one.regret, game)
            for game, (one, won) in enumerate(graded)
            if one and one.chance and not won
        )
        ends = [game for _, game in lost[-1:] + lost[:1]]
        losses = list(dict.fromkeys([*found[:1], *ends, *found[1:]]))[:2]
        kinds = losses + np.flatnonzero(match.won(seat))[:1].tolist()
        start = turn % max(len(kinds), 1)  # so that three seeds do not show three losses
        games = [*faults, *kinds[start:], *kinds, *range(min(len(match.records), count))]
        by_seat.append([(run, game) for game in dict.fromkeys(games)])
    return list(islice(filter(None, chain(*zip_longest(*by_seat))), count))


def _company(task: TaskGames, seats: list[Seat], run: int, names: dict[str, str]) -> str:
    """Which seed played, or at a table, in which seat."""
    match, seat = seats[run]
    if task.rules.players == 1:
        return f"seed {run + 1} of {len(seats)}" * (len(seats) > 1)
    others = dict.fromkeys(names[one.label] for at, one in enumerate(match.lineup) if at != seat)
    return f"in seat {seat} {'with' if task.rules.cooperative else 'against'} {', '.join(others)}"


def _replay(task: TaskGames, match: Match, seat: int, game: int, lines: Lines) -> dict[str, Any]:
    actions, labels = match.actions(game), [entrant.label for entrant in match.lineup]
    states = positions_of(State(task.deals.items[game], **task.rules.as_dict()), actions)
    frames = [_frame(state, action) for state, action in zip(states, [*actions, None], strict=True)]
    outcome = "won" if match.won(seat)[game] else "lost"
    if match.calls and (task.verdicts is not None or match.grades):
        grade_every_move(frames, states, actions)
    regrets = add_chances(frames, states, actions) if match.grades else {}
    turn = None
    if any(regrets.values()):
        turn = {"move": max(regrets, key=regrets.__getitem__), "name": "Worst blunder"}
    if regrets and outcome == "lost":
        outcome += " after a blunder" if turn else " by bad luck"
    if (found := match.findings.get(game)) and found.proved:
        at = found.move - 1
        mark_the_loss(frames[at], states[at], found, regrets.get(at))
        if regrets.get(at) != 0:
            outcome, turn = f"lost at move {found.move}", {"move": at, "name": "Losing move"}
        turn = turn or {"move": at, "name": "Bad luck"}
    for at in regrets if match.calls else ():
        frames[at].setdefault("note", "a best move")
    if fault := match.faults.get(game):
        frames[-1]["move"] = printable(f"Stopped: {labels[fault.seat]} {fault.reason}")
        outcome = "failed" if fault.seat == seat else f"{outcome} by a fault"
    for call in (call for call in match.calls if call.game == game and call.reply is not None):
        own = [frame for frame in frames if frame["seat"] == call.seat] or frames
        texts = {"prompt": _kept(call.prompt, lines), "reply": _kept(call.reply or "", lines)}
        own[min(call.move, len(own)) - 1]["calls"].append(texts | {"accepted": call.accepted})
    number, source = task.deals.label(game), match.lineup[seat].about.source
    return {
        "title": f"game {game + 1}, {outcome}",
        "deal": f" (deal {number})" if isinstance(number, int) else "",
        "source": printable(source) if source and source != labels[seat] else "",
        "seats": list(map(printable, labels)),
        "turn": turn,
        "frames": frames,
    }


def _kept(text: str, lines: Lines) -> list[int]:
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]}\n[…]\n{text[-_LONGEST_TEXT // 2 :]}"
    return [lines.setdefault(printable(one), len(lines)) for one in text.expandtabs(4).splitlines()]


def _frame(state: State, action: int | None) -> Frame:
    scene = scene_of(state)
    move = None if action is None else Move.from_action(action, state.observation())
    return {
        "slots": scene.slots,
        "free": list(scene.free_slots.values()),
        "pile": scene.pile,
        "hands": scene.hands,
        "stockSize": scene.stock_size,
        "stock": scene.stock,
        "seat": scene.seat,
        "move": scene.describe(move) if move else f"{scene.outcome}, with a score of {scene.score}",
        "cards": scene.cards_of(move) if move else [],
        "calls": [],
    }
