"""One game at a time: choosing its deal, asking an agent, and putting moves in words."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np

from p13env import Deal, InputError, Move, State
from p13env.game.deal import read_deals
from p13env.game.state import in_sight, positions_of, scene_of

from ..support.protocol import agent_rng
from .loading import path_exists
from .player import Player
from .tracked import Tracked

_ONLY_GAME = np.zeros(1, np.int64)


def choose_deal(text: str | None) -> tuple[str, Deal]:
    """A title and a deal, from a number, a file or the cards themselves."""
    text = str(secrets.randbelow(1_000_000)) if text is None else text
    if text.isdecimal() and len(text) < 40:
        return f"deal {int(text)}", Deal.from_seed(int(text))
    if path_exists(text):
        return "your deal", read_deals(text)[0]
    if len(text) < 52:
        raise InputError(
            f"--deal takes a number from 0 up, a file or 52 cards, and {text!r} is none"
        )
    return "your deal", Deal.parse(text)


def new_player(agent: Any, seat: int = 0) -> Player:
    return Player(agent, lambda game: agent_rng(0, game, seat))


def next_action(player: Player, name: str, state: State) -> int:
    observations = state.seat_observation()[None]
    return int(player.choose_or_raise(name, _ONLY_GAME, observations, state.mask()[None])[0])


def ask(agent: Any, name: str, state: State) -> int:
    """One move in mid-game. An agent with the tracker is told what that would have kept."""
    if isinstance(agent, Tracked):
        agent, state = agent.agent, in_sight(state, "standard")
    return next_action(new_player(agent), name, state)


def play_out(start: State, agents: Sequence[Any], names: Sequence[str]) -> list[State]:
    """The game before each move, and after the last."""
    players = [new_player(agent, seat) for seat, agent in enumerate(agents)]
    states = [start.copy()]
    while not states[-1].over:
        state = states[-1].copy()
        seat = state.seat
        state.step(next_action(players[seat], names[seat], state))
        states.append(state)
    return states


def move_in_words(state: State, action: int) -> str:
    return scene_of(state).describe(Move.from_action(action, state.observation()))


def moves_in_words(start: State, actions: Sequence[int]) -> list[str]:
    return list(map(move_in_words, positions_of(start, actions), actions))
