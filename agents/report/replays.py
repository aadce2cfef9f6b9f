"""A few games of each agent, as data for the page's replay."""

from collections import Counter
from typing import Any

import numpy as np

from p13env import Move, State
from p13env.game.state import positions_of, scene_of
from p13env.plain.variant import Rules
from p13env.solver.post_mortem import LosingMove

from ..evaluation.deals import Deals
from ..evaluation.losing_moves import Findings
from ..evaluation.matches import Match
from ..playing.one_game import move_in_words
from ..support.console import printable

_GAMES_AN_AGENT = 3
_MOST_GAMES = 120  # about 15 kB each, which keeps the page under 5 MB


def choose_replays(
    matches: list[Match], deals: Deals, rules: Rules, findings: list[Findings]
) -> list[dict[str, Any]]:
    """For each agent: two games with a losing move and a win, as far as it has them."""
    replays: list[dict[str, Any]] = []
    shown: Counter[str] = Counter()
    for match, found in zip(matches, findings, strict=True):
        seats = {member.label: seat for seat, member in enumerate(match.lineup)}
        for label, seat in seats.items():
            blunders = [game for game, move in found.items() if move and move.proved][:2]
            wins = np.flatnonzero(match.won(seat))[:1].tolist()
            games = list(dict.fromkeys([*blunders, *wins, *range(min(len(deals), 3))]))
            for game in games[: _GAMES_AN_AGENT - shown[label]]:
                if len(replays) < _MOST_GAMES:
                    shown[label] += 1
                    blunder = found.get(game) if game in blunders else None
                    replays.append(_replay(match, seat, game, deals, rules, blunder))
    return replays


def _replay(
    match: Match, seat: int, game: int, deals: Deals, rules: Rules, blunder: LosingMove | None
) -> dict[str, Any]:
    actions = match.actions(game)
    states = positions_of(State(deals.items[game], **rules.as_dict()), actions)
    frames = [_frame(state, action) for state, action in zip(states, [*actions, None], strict=True)]
    if blunder:
        better = move_in_words(states[blunder.move - 1], blunder.better_action)
        frames[blunder.move - 1] |= {"better": better, "kind": blunder.kind}
    if game in match.faults:
        frames[-1]["move"] = printable(f"Stopped: the agent {match.faults[game].reason}")
    number = deals.label(game)
    deal = f"deal {number}" if isinstance(number, int) else f"game {game + 1}"
    result = (
        "won" if match.won(seat)[game] else f"lost at move {blunder.move}" if blunder else "lost"
    )
    return {
        "title": printable(f"{match.lineup[seat].label}: {deal}, {result}"),
        "seats": [printable(member.label) for member in match.lineup],
        "losing": blunder.move - 1 if blunder else None,
        "frames": frames,
    }


def _frame(state: State, action: int | None) -> dict[str, Any]:
    scene = scene_of(state)
    move = None if action is None else Move.from_action(action, state.observation())
    return {
        "slots": scene.slots,
        "free": list(scene.free_slots.values()),
        "pile": scene.pile,
        "hands": scene.hands,
        "stock": scene.stock_size,
        "seat": scene.seat,
        "move": scene.describe(move) if move else f"{scene.outcome}, with a score of {scene.score}",
        "cards": scene.cards_of(move) if move else [],
    }
