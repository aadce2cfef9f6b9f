"""A few games of each agent, as data for the page's replay."""

from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from p13env import Move, State
from p13env.game.state import positions_of, scene_of
from p13env.solver.post_mortem import LosingMove

from ..evaluation.records import Match, TaskGames
from ..evaluation.regrets import graded_stock, new_grader
from ..support.console import printable
from ..support.wording import chance_in_words, move_in_words
from .drawing import short_names

_GAMES_AN_AGENT = 3
_MOST_GAMES = 120  # about 15 kB each
_LONGEST_TEXT = 6000  # of a prompt or a reply. transcripts.jsonl has them whole

Game = tuple[Match, int, int]  # with the agent's seat, and the game's number


def choose_replays(task: TaskGames, labels: list[str]) -> list[dict[str, Any]]:
    """For each agent: a broken-off game, two losses and a win, as it has them."""
    seats: dict[str, list[tuple[Match, int]]] = {label: [] for label in labels}
    for match in task.matches:
        for seat, entrant in enumerate(match.lineup):
            seats[entrant.label].append((match, seat))
    count, names = max(min(_GAMES_AN_AGENT, _MOST_GAMES // len(labels)), 1), short_names(labels)
    return [
        _replay(task, names, *game)
        for label in labels[:_MOST_GAMES]
        for game in _choose(seats[label], count)
    ]


def _choose(seats: list[tuple[Match, int]], count: int) -> list[Game]:
    """At a table, the agent's lineups take turns."""
    by_seat = []
    for match, seat in seats[:: max(len(seats) // count, 1)]:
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
        wins = np.flatnonzero(match.won(seat))[:1].tolist()
        games = dict.fromkeys([*faults, *losses, *wins, *range(min(len(match.records), count))])
        by_seat.append([(match, seat, game) for game in games])
    return list(islice(filter(None, chain(*zip_longest(*by_seat))), count))


def _replay(
    task: TaskGames, names: dict[str, str], match: Match, seat: int, game: int
) -> dict[str, Any]:
    actions, labels = match.actions(game), [entrant.label for entrant in match.lineup]
    states = positions_of(State(task.deals.items[game], **task.rules.as_dict()), actions)
    frames = [_frame(state, action) for state, action in zip(states, [*actions, None], strict=True)]
    outcome = "won" if match.won(seat)[game] else "lost"
    regrets = _add_chances(frames, states, actions) if match.grades else {}
    turn = None
    if any(regrets.values()):
        turn = {"move": max(regrets, key=regrets.__getitem__), "name": "Worst blunder"}
    if regrets and outcome == "lost":
        outcome += " after a blunder" if turn else " by bad luck"
    if (found := match.findings.get(game)) and found.proved:
        at = found.move - 1
        _mark_the_loss(frames[at], states[at], found, regrets.get(at))
        if regrets.get(at) != 0:
            outcome, turn = f"lost at move {found.move}", {"move": at, "name": "Losing move"}
        turn = turn or {"move": at, "name": "Bad luck"}
    if fault := match.faults.get(game):
        frames[-1]["move"] = printable(f"Stopped: {labels[fault.seat]} {fault.reason}")
        outcome = "failed" if fault.seat == seat else f"{outcome}, as another seat failed"
    for call in (call for call in match.calls if call.game == game and call.reply is not None):
        own = [frame for frame in frames if frame["seat"] == call.seat] or frames
        texts = {"prompt": _lines(call.prompt), "reply": _lines(call.reply or "")}
        own[min(call.move, len(own)) - 1]["calls"].append(texts | {"accepted": call.accepted})
    number = task.deals.label(game)
    deal = f"deal {number}" if isinstance(number, int) else f"game {game + 1}"
    rivals = dict.fromkeys(names[label] for place, label in enumerate(labels) if place != seat)
    word = "with" if task.rules.cooperative else "against"
    company = f" in seat {seat} {word} {', '.join(rivals)}" * bool(rivals)
    return {
        "title": f"{names[labels[seat]]}{company}: {deal}, {outcome}",
        "seats": list(map(printable, labels)),
        "turn": turn,
        "frames": frames,
    }


def _mark_the_loss(
    frame: dict[str, Any], state: State, found: LosingMove, regret: float | None
) -> None:
    """The move after which no win was left. `regret` is None where it was not graded."""
    is_hidden = state.rules.sight != "open"
    if regret == 0:
        frame["note"], why = "bad luck: a best move", "Bad luck: no move had a better chance."
    else:
        frame |= {"note": frame.get("note", "the losing move"), "isWrong": True}
        why = f"The losing move ({found.kind})."
        why += " It may have been a fair bet." * (is_hidden and regret is None)
    better = dict.fromkeys(move_in_words(state, action) for action in found.winning_actions)
    kept = "With this order of the stock, the" if is_hidden else "The"
    frame |= {"better": list(better), "why": f"{why} {kept} win was kept by:"}


def _add_chances(
    frames: list[dict[str, Any]], states: list[State], actions: list[int]
) -> dict[int, float]:
    """Each late move's frame gets every legal move's exact chance. Returns their regrets."""
    rules, regrets = states[0].rules, {}
    grader, stock = new_grader(rules), graded_stock(rules) or 0
    for at, (state, played) in enumerate(zip(states, actions, strict=False)):
        chances = grader.values_in_reach(state) if len(state.stock) <= stock else None
        if chances is None or not (best := np.nanmax(chances)):
            continue
        regrets[at] = float(best - chances[played])
        frames[at]["chances"] = [
            [chance_in_words(chances[action]), move_in_words(state, action), action == played]
            for action in np.argsort(-chances, kind="stable")[: state.mask().sum()].tolist()
        ]
        if regrets[at]:
            note = f"a blunder: it gave away {chance_in_words(regrets[at])}"
            frames[at] |= {"note": note, "isWrong": True}
    return regrets


def _lines(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]}\n[…]\n{text[-_LONGEST_TEXT // 2 :]}"
    return "\n".join(map(printable, text.expandtabs(4).splitlines()))


def _frame(state: State, action: int | None) -> dict[str, Any]:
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
