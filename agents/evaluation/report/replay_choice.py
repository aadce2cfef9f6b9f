"""Which games of each agent a page replays.

An agent gets a small sample that shows a failure, a mistake, a win and bad luck. One that
played only a few games, or is a language model, gets them all while the page has room. An agent's
seats are one for each of its runs in solo games, and each seat that it held at a table. Of a row of
the scoreboard, only the games whose moves it has can be chosen.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.statistics.seats import HeldSeat

# A replay adds about 15 kB to the page.
_SAMPLE_SIZE = 3  # games of one agent
_SAMPLE_SIZE_OF_A_ROW = 2  # of the scoreboard, which is there for comparison: a mistake and a win
_MOST_SAMPLED = 120  # games in all the samples. It is also the most agents that get a replay.
_FEW_GAMES = 20  # An agent with no more than this has them all replayed.
_MOST_OF_A_MODEL = 100
_ROOM = 240  # games on a page, beyond which an agent gets only its sample


class ChosenGame(NamedTuple):
    """A game to replay: an index into the agent's seats, and an index into the deals."""

    seat_index: int
    game: int


class _Examples(NamedTuple):
    """A seat's games of each kind, the most telling first. A sample takes the kinds in this order.

    Attributes:
        failures: The games that it broke off.
        mistakes: The losses that a losing move or a blunder explains, and then the other losses.
        wins: The games that it won.
        bad_luck: The losses in which it had a chance, and no graded move gave any of it away.
        blunders: The losses with a blunder, the costliest first.
        losses: All the losses. At a table, those that another seat won come first.
    """

    failures: list[int]
    mistakes: list[int]
    wins: list[int]
    bad_luck: list[int]
    blunders: list[int]
    losses: list[int]


def choose_games(
    seats_by_label: Mapping[str, list[HeldSeat]], n_deals: int
) -> dict[str, list[ChosenGame]]:
    """Return the games to replay of each agent, in the order of its seats and of the deals.

    Args:
        seats_by_label: Each agent's seats. Language models get room first, and then the other
            agents in this order.
        n_deals: How many games each seat played.
    """
    models = []
    others = []
    for label, seats in seats_by_label.items():
        if any(_was_prompted(held) for held in seats):
            models.append(label)
        else:
            others.append(label)
    sample_size = min(_SAMPLE_SIZE, _MOST_SAMPLED // len(seats_by_label))
    sample_size = max(sample_size, 1)

    chosen = {}
    room = _ROOM
    for label in (models + others)[:_MOST_SAMPLED]:
        seats = seats_by_label[label]
        is_row = all(held.match.is_compact for held in seats)
        fewest = min(sample_size, _SAMPLE_SIZE_OF_A_ROW) if is_row else sample_size
        n_played = len(seats) * n_deals
        if label in models:
            n_wanted = min(n_played, _MOST_OF_A_MODEL)
        elif n_played <= _FEW_GAMES:
            n_wanted = n_played
        else:
            n_wanted = fewest
        n_games = max(min(n_wanted, room), fewest)
        room -= n_games
        chosen[label] = sorted(_choose_of_agent(seats, n_games, n_deals))
    return chosen


def _was_prompted(held: HeldSeat) -> bool:
    """Return whether a seat was sent any prompt, as only a language model is."""
    return any(call.seat == held.seat for call in held.match.calls)


def _choose_of_agent(seats: list[HeldSeat], n_games: int, n_deals: int) -> list[ChosenGame]:
    """Choose `n_games` of an agent's games, if it has as many: one of each kind, then its first."""
    examples = [_examples_of(held) for held in seats]
    has_moves = [held.match.has_moves() for held in seats]
    stride = max(len(seats) // n_games, 1)

    chosen: list[ChosenGame] = []
    for kind in _Examples._fields:
        # Evenly spaced seats take turns. One that has no such game passes to the next.
        seats_in_turn = np.roll(range(len(seats)), -stride * len(chosen)).tolist()
        for seat_index in seats_in_turn:
            games = getattr(examples[seat_index], kind)
            candidates = (ChosenGame(seat_index, game) for game in games)
            new_game = next((game for game in candidates if game not in chosen), None)
            if new_game:
                chosen.append(new_game)
                break

    for game in range(min(n_deals, n_games)):
        chosen += [ChosenGame(index, game) for index in range(len(seats)) if has_moves[index][game]]
    return list(dict.fromkeys(chosen))[:n_games]


def _examples_of(held: HeldSeat) -> _Examples:
    """Sort a seat's games into their kinds."""
    match = held.match
    won = held.won()
    has_moves = match.has_moves()
    played_out_and_lost = ~won & has_moves
    played_out_and_lost[list(match.faults)] = False
    has_winner = match.records["winners"] != 0
    losses = np.flatnonzero(played_out_and_lost & has_winner).tolist()
    losses += np.flatnonzero(played_out_and_lost & ~has_winner).tolist()

    regrets = {}
    for game, grade in enumerate(match.grades[: len(won)]):
        if grade and grade.chance and played_out_and_lost[game]:
            regrets[game] = grade.regret
    bad_luck = [game for game, regret in regrets.items() if not regret]
    blunders = [game for game, regret in regrets.items() if regret]
    blunders.sort(key=lambda game: -regrets[game])

    with_losing_move = [game for game, move in match.findings.items() if move and move.proved]
    with_losing_move.sort(key=lambda game: game in bad_luck)  # Those have a turn of their own.

    return _Examples(
        failures=[game for game, fault in match.faults.items() if fault.seat == held.seat],
        mistakes=with_losing_move + blunders + losses,
        wins=np.flatnonzero(won & has_moves).tolist(),
        bad_luck=bad_luck,
        blunders=blunders,
        losses=losses,
    )
