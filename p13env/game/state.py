"""A game with no environment around it, for search."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from p13env.engine.bare_batches import KEY_SIZE, write_keys
from p13env.engine.bare_games import deal_games, mask_one, observe_one, play_one
from p13env.engine.game import GAME
from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE
from p13env.game.deal import Deal, DealLike, as_decks
from p13env.notation.positions import parse_position
from p13env.plain.actions import as_action, masked_action_error
from p13env.plain.position import Position
from p13env.plain.variant import SIGHTS, Rules, new_games, rules_from, with_sight
from p13env.plain.view import (
    WholeObservation,
    as_dtype,
    check_whole,
    decode,
    may_hide_cards,
    table_sizes,
)
from p13env.render.scene import Scene
from p13env.render.text import draw_text
from p13env.support.errors import InputError, check_choice, check_format, check_integer

_FORMAT = 1
_FIRST = np.zeros(1, np.int64)


class State:
    """One game, the hidden order of its stock included.

    `State(deal, goal=..., hand_size=...)` is the start of a deal.
    """

    __module__ = "p13env"
    __slots__ = ("_memory", "_rules")

    def __init__(self, deal: DealLike, **rules: Any) -> None:
        self._rules = rules_from(rules)
        self._memory = new_games(self._rules)
        deal_games(self._memory, _FIRST, as_decks([deal], self._rules.start))

    @classmethod
    def _of(cls, memory: np.ndarray, rules: Rules) -> Self:
        """A copy of the game with which `memory` begins."""
        state = cls.__new__(cls)
        state._memory = memory[: GAME.itemsize].copy()
        state._rules = rules
        return state

    @classmethod
    def parse(cls, text: str, **rules: Any) -> Self:
        """A typed position. An open stock is typed too; any other is in order of rank."""
        checked = rules_from(rules)
        position, ordered = parse_position(text, checked)
        if checked.sight == "open" and not ordered:
            raise InputError(
                'the stock is open, so its order matters: add a "stock:" line, the next draw first'
            )
        return cls._live(position, checked)

    @classmethod
    def _live(cls, position: Position, rules: Rules) -> Self:
        state = cls._of(position.to_game(rules), rules)
        if state.over:
            raise InputError(f"this game is over: it is {'won' if state.won else 'lost'}")
        return state

    def copy(self) -> Self:
        return self._of(self._memory, self._rules)

    def step(self, action: int) -> None:
        """Play an action in place. A masked one raises and changes nothing."""
        number = as_action(action)
        if play_one(self._memory, 0, number, False) < 0:
            if self.over:
                raise InputError("the game is over: no action is legal")
            raise masked_action_error(number, self._field("legal"))

    def mask(self) -> np.ndarray:
        """The legal actions, as 58 int8 flags."""
        mask = np.empty(ACTIONS, np.int8)
        mask_one(self._memory, 0, mask)
        return mask

    def observation(self, dtype: DTypeLike = np.float32, sight: str | None = None) -> np.ndarray:
        """What the player to move can see, under the game's own sight or the one given."""
        observation = np.empty(OBSERVATION_SIZE, as_dtype(dtype))
        seen = self if sight is None else in_sight(self, sight)
        observe_one(seen._memory, 0, self.seat, observation)
        return observation if sight is None else marked(observation, self._rules, sight)

    def seat_observation(
        self, seat: int | None = None, dtype: DTypeLike = np.float32
    ) -> np.ndarray:
        """All that a seat (by default the one to move) can see: 848 entries at a table."""
        last = self._rules.players - 1
        seat = self.seat if seat is None else check_integer("seat", seat, 0, last)
        observation = np.empty(self._rules.observation_size, as_dtype(dtype))
        observe_one(self._memory, 0, seat, observation)
        return observation

    def key(self) -> bytes:
        """Equal for two states exactly when the rest of the game is the same, for use in a dict.

        Suits, the sight and how the position came about play no part. The stock's order does.
        """
        key = np.zeros(KEY_SIZE, np.uint8)
        write_keys(self._memory, key)
        return key.tobytes()

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def seat(self) -> int:
        """The seat to move."""
        return self._field("seat")

    @property
    def winners(self) -> tuple[int, ...]:
        seats = self._field("winners")
        return tuple(seat for seat in range(self._rules.players) if seats >> seat & 1)

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """Each seat's ranks, sorted."""
        hands = Position.of_game(self._memory).hands
        return tuple(tuple(card >> 2 for card in hand) for hand in hands)

    @property
    def stock(self) -> tuple[int, ...]:
        """The ranks still to be drawn, the next first."""
        cards = self._memory.view(GAME)[0]["cards"]
        return tuple((cards[self._field("next_card") :] >> 2).tolist())

    @property
    def over(self) -> bool:
        return self._field("legal") == 0

    @property
    def won(self) -> bool:
        return self._field("winners") != 0

    @property
    def score(self) -> int:
        """The sum of the ranks left in the pyramid."""
        return self._field("score")

    @property
    def cards_left(self) -> int:
        """The number of cards in the pyramid."""
        return self._field("cards_left")

    @property
    def deal(self) -> Deal | None:
        """None for a game that began from a position or a sample."""
        game = self._memory.view(GAME)[0]
        return Deal._from_cards(game["cards"].tobytes()) if game["dealt"] else None

    def _field(self, name: str) -> int:
        field_type, offset = _FIELDS[name]
        return int.from_bytes(self._memory.data[offset : offset + field_type.itemsize], _BYTE_ORDER)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        position = vars(Position.of_game(self._memory))
        return {"format": _FORMAT, "rules": self._rules.as_dict(), "position": position}

    def __setstate__(self, stored: Any) -> None:
        version = stored.get("format") if isinstance(stored, dict) else None
        check_format("The saved state", version, _FORMAT)
        try:
            self._rules = Rules(**stored["rules"])
            position = Position(**stored["position"])
            position.check_fields(self._rules)
            position.check(self._rules)
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"The saved state is damaged: {error}") from None
        self._memory = position.to_game(self._rules)

    def __str__(self) -> str:
        return draw_text(scene_of(self))

    def __repr__(self) -> str:
        stage = "won" if self.won else "lost" if self.over else "in play"
        return f"<State {stage}: {self.cards_left} cards left, score {self.score} ({self._rules})>"

    def _repr_png_(self) -> bytes:
        from p13env.render.picture import as_png

        return as_png(scene_of(self))


_FIELDS: Any = GAME.fields
_BYTE_ORDER: Any = "little" if np.little_endian else "big"


def in_sight(state: State, sight: str) -> State:
    """A copy of the game, shown under this sight."""
    check_choice("sight", sight, SIGHTS)
    copy = State._of(state._memory, with_sight(state.rules, sight))
    copy._memory.view(GAME)["sight"] = SIGHTS.index(sight)
    return copy


def marked(observations: np.ndarray, rules: Rules, sight: str) -> np.ndarray:
    """Observations that were made under another sight than the rules' own."""
    return observations.view(WholeObservation) if rules.sight == "top" != sight else observations


def scene_of(state: State) -> Scene:
    return Scene.of_game(state._memory)


def positions_of(start: State, actions: Sequence[int]) -> list[State]:
    """The game before each move, and after the last."""
    states = [start.copy()]
    for action in actions:
        states.append(states[-1].copy())
        states[-1].step(action)
    return states


def sample_state(observation: np.ndarray, rng: np.random.Generator, **rules: Any) -> State:
    """A game that fits an observation, with the unseen cards in an order drawn from `rng`.

    An open stock keeps its order. At a table, pass `players=` and the whole observation; the
    observer becomes seat 0. Under the sight "top", pass what a `Tracker` returns.
    """
    view, checked = decode(observation), rules_from(rules)
    if checked.sight == "top" and may_hide_cards(observation, view):
        raise InputError(
            'one observation under the sight "top" is too little to sample from: pass the array '
            'that a p13env.Tracker returns, or rules with sight="standard" if it is whole already'
        )
    check_whole(view)
    if view.stock and rules.get("sight") is None and rules.get("task") is None:
        checked = with_sight(checked, "open")
    unseen = list(view.stock) or np.random.default_rng(rng).permutation(view.unseen).tolist()
    hands = [list(view.hand)]
    if checked.players > 1 or len(observation) > OBSERVATION_SIZE:
        sizes = table_sizes(observation)[1] if len(observation) > OBSERVATION_SIZE else [0]
        if len(sizes) != checked.players:
            raise InputError(
                f"the observation shows {len(sizes)} hands, but players={checked.players}: "
                "pass the table's options and its whole observation"
            )
        for size in sizes[1:]:
            hands.append(unseen[:size])
            unseen = unseen[size:]
    position = Position.of_ranks(sum(view.pyramid, ()), view.pile, hands, unseen)
    position.check(checked)
    return State._of(position.to_game(checked), checked)
