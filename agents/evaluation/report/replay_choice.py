"""Which games of each agent a page replays.

An agent gets a small sample that shows a failure, losses and a win. One that played only a few
games, or is a language model, gets them all while the page has room. An agent's seats are one for
each of its runs in solo games, and each seat that it held at a table.
"""

from collections.abc import Mapping
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from p13agents.evaluation.records import Match
from p13agents.evaluation.statistics.seats import HeldSeat

# A replay adds about 15 kB to the page.
_SAMPLE_SIZE = 3  # games of one agent
_MOST_SAMPLED = 120  # games in all the samples. It is also the most agents that get a replay.
_FEW_GAMES = 20  # An agent with no more than this has them all replayed.
_MOST_OF_A_MODEL = 100
_ROOM = 240  # games on a page, beyond which an agent gets only its sample
_LOSSES_A_SEAT = 2


class ChosenGame(NamedTuple):
    """A game to replay: an index into the agent's seats, and an index into the deals."""

    seat_index: int
    game: int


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
        n_played = len(seats) * n_deals
        if label in models:
            n_wanted = min(n_played, _MOST_OF_A_MODEL)
        elif n_played <= _FEW_GAMES:
            n_wanted = n_played
        else:
            n_wanted = sample_size
        n_games = max(min(n_wanted, room), sample_size)
        room -= n_games
        chosen[label] = sorted(_choose_of_agent(seats, n_games))
    return chosen


def _was_prompted(held: HeldSeat) -> bool:
    """Return whether a seat was sent any prompt, as only a language model is."""
    return any(call.seat == held.seat for call in held.match.calls)


def _choose_of_agent(seats: list[HeldSeat], n_games: int) -> list[ChosenGame]:
    """Choose up to `n_games` of an agent's games, from evenly spaced seats that take turns."""
    stride = max(len(seats) // n_games, 1)
    queues = []
    for turn, seat_index in enumerate(range(0, len(seats), stride)):
        games = _games_by_interest(seats[seat_index], turn, n_games)
        queues.append([ChosenGame(seat_index, game) for game in games])

    chosen = []
    for one_of_each_seat in zip_longest(*queues):
        chosen += [game for game in one_of_each_seat if game is not None]
    return chosen[:n_games]


def _games_by_interest(held: HeldSeat, turn: int, n_games: int) -> list[int]:
    """Return a seat's games: one that it broke off, two losses, a win, and then the first games.

    Each `turn` starts at another of the losses and the win, so that three seeds with one game each
    do not show three losses.
    """
    match = held.match
    broken_off = [game for game, fault in match.faults.items() if fault.seat == held.seat]
    wins = np.flatnonzero(held.won())
    examples = _telling_losses(match)[:_LOSSES_A_SEAT] + wins[:1].tolist()
    if examples:
        start = turn % len(examples)
        examples = examples[start:] + examples[:start]
    first_games = range(min(len(match.records), n_games))
    return list(dict.fromkeys([*broken_off[:1], *examples, *first_games]))


def _telling_losses(match: Match) -> list[int]:
    """Return the lost games that a replay can explain, with the most telling first.

    Those are the first game with a proved losing move, the one with the most regret, the one with
    the least, and then the other games with a proved losing move.
    """
    with_losing_move = [game for game, move in match.findings.items() if move and move.proved]

    won = match.won()
    regrets = {}
    for game, grade in enumerate(match.grades[: len(won)]):
        if grade and grade.chance and not won[game]:
            regrets[game] = grade.regret
    by_regret = sorted(regrets, key=lambda game: regrets[game])
    most_and_least_regret = by_regret[-1:] + by_regret[:1]

    games = [*with_losing_move[:1], *most_and_least_regret, *with_losing_move[1:]]
    return list(dict.fromkeys(games))
