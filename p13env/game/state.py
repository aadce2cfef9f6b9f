"""`State`: one game with no environment around it, for search.

A state keeps its game as the engine does, as the bytes of one `GAME` record, called its *memory*.
Searches call its methods millions of times, so each goes straight to compiled code.
"""

import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from p13env.engine.bare_batches import KEY_SIZE, write_keys
from p13env.engine.bare_games import deal_games, mask_one, observe_one, play_one
from p13env.engine.game import GAME
from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE
from p13env.game.deal import ONLY_GAME, Deal, DealLike, as_decks, cards_in_deck
from p13env.migrations.sampled_states import upgrade_sampled_position
from p13env.notation.positions import parse_position
from p13env.plain.actions import as_action, masked_action_error
from p13env.plain.cards import SUITS
from p13env.plain.position import Position
from p13env.plain.tasks import deck_shape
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

_PICKLE_FORMAT = 1
_GAME_INDEX = 0  # the engine's functions take the index of a game, and a state's memory has one
_GAME_FIELDS: Any = GAME.fields  # by name, each field's dtype and its offset in bytes


class State:
    """One game, with all its cards, including the hidden order of the stock.

    A state is stepped in place, and can be copied and pickled. `str(state)` draws the table, and a
    notebook shows a picture; both keep to the state's sight. An agent that must not know the
    stock's order searches on states from `p13env.sample_state`.

    Example:
        >>> state = State(7, task="hand3")
        >>> state.step(state.mask().argmax())

    Args:
        deal: the deal to start: a `Deal`, its number, its text or its 52 ranks.
        **rules: `task`, or the options of `Rules`, such as `hand_size` and `players`.

    Raises:
        InputError: if the deal or the rules are not valid.
    """

    __module__ = "p13env"
    __slots__ = ("_memory", "_rules")

    def __init__(self, deal: DealLike, **rules: Any) -> None:
        self._rules = rules_from(rules)
        self._memory = new_games(self._rules)
        deal_games(self._memory, ONLY_GAME, as_decks([deal], self._rules.start))

    @classmethod
    def _of(cls, memory: np.ndarray, rules: Rules) -> Self:
        """Make a state from a copy of the game with which `memory` begins."""
        state = cls.__new__(cls)
        state._memory = memory[: GAME.itemsize].copy()
        state._rules = rules
        return state

    @classmethod
    def parse(cls, text: str, **rules: Any) -> Self:
        """Read a typed position.

        Args:
            text: the pyramid, the pile, the hand and the removed cards, as docs/playing.md shows.
                A "stock:" line gives the stock's order, which an open stock needs. Without one,
                the stock is sorted by rank.
            **rules: `task`, or the options of `Rules`.

        Returns:
            The game in that position.

        Raises:
            InputError: if the text is no position under these rules, or the game is over.
        """
        game_rules = rules_from(rules)
        position, is_stock_ordered = parse_position(text, game_rules)
        if game_rules.sight == "open" and not is_stock_ordered:
            raise InputError(
                'the stock is open, so its order matters: add a "stock:" line, the next draw first'
            )
        return cls._live(position, game_rules)

    @classmethod
    def _live(cls, position: Position, rules: Rules) -> Self:
        """Make a state from a position, and refuse one in which the game is over."""
        state = cls._of(position.to_game(rules), rules)
        if state.over:
            outcome = "won" if state.won else "lost"
            raise InputError(f"this game is over: it is {outcome}")
        return state

    def copy(self) -> Self:
        """Return a copy, which can be stepped without changing this state."""
        return self._of(self._memory, self._rules)

    def step(self, action: int) -> None:
        """Play an action in place.

        Args:
            action: a legal action of the player to move, from 0 to 57.

        Raises:
            InputError: if the action is masked, or the game is over. The state is then unchanged.
        """
        action = as_action(action)
        counts_points = False  # the reward is only read for its sign
        was_masked = play_one(self._memory, _GAME_INDEX, action, counts_points) < 0
        if was_masked:
            if self.over:
                raise InputError("the game is over: no action is legal")
            raise masked_action_error(action, self._field("legal"))

    def mask(self) -> np.ndarray:
        """Return the legal actions, as int8 flags of shape (58,). A finished game has none."""
        mask = np.empty(ACTIONS, np.int8)
        mask_one(self._memory, _GAME_INDEX, mask)
        return mask

    def observation(self, dtype: DTypeLike = np.float32, sight: str | None = None) -> np.ndarray:
        """Return what the player to move can see, as a solo environment would show it.

        Args:
            dtype: `np.float32`, `np.int8` or `np.uint8`.
            sight: "standard", "open" or "top", or None for the game's own sight.

        Returns:
            An array of shape (780,). For the longer observation of a table, see `seat_observation`.

        Raises:
            InputError: if the dtype or the sight is not valid.
        """
        observation = np.empty(OBSERVATION_SIZE, as_dtype(dtype))
        if sight is None:
            observe_one(self._memory, _GAME_INDEX, self.seat, observation)
            return observation
        observe_one(in_sight(self, sight)._memory, _GAME_INDEX, self.seat, observation)
        return mark_if_whole(observation, self._rules, sight)

    def seat_observation(
        self, seat: int | None = None, dtype: DTypeLike = np.float32
    ) -> np.ndarray:
        """Return all that one seat can see.

        Args:
            seat: the seat, counted from 0, or None for the seat to move.
            dtype: `np.float32`, `np.int8` or `np.uint8`.

        Returns:
            An array of shape (848,) at a table of several players, and (780,) in a solo game.

        Raises:
            InputError: if the game has no such seat, or the dtype is not valid.
        """
        last_seat = self._rules.players - 1
        seat = self.seat if seat is None else check_integer("seat", seat, 0, last_seat)
        observation = np.empty(self._rules.observation_size, as_dtype(dtype))
        observe_one(self._memory, _GAME_INDEX, seat, observation)
        return observation

    def key(self) -> bytes:
        """Return a key for a transposition table.

        Two states have equal keys exactly when the rest of their games is the same. Suits, the
        sight and the moves that led here play no part. The stock's order does.
        """
        key = np.zeros(KEY_SIZE, np.uint8)
        write_keys(self._memory, key)
        return key.tobytes()

    @property
    def rules(self) -> Rules:
        """The rules of this game."""
        return self._rules

    @property
    def seat(self) -> int:
        """The seat to move, counted from 0."""
        return self._field("seat")

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that have won. It is empty while the game goes on, and if nobody wins."""
        winner_bits = self._field("winners")
        return tuple(seat for seat in range(self._rules.players) if (winner_bits >> seat) & 1)

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """The ranks in each seat's hand, sorted."""
        hands = []
        for cards in Position.of_game(self._memory).hands:
            hands.append(tuple(card // SUITS for card in cards))
        return tuple(hands)

    @property
    def stock(self) -> tuple[int, ...]:
        """The ranks still to be drawn, with the next draw first."""
        deck = self._memory.view(GAME)[_GAME_INDEX]["cards"]
        cards = deck[self._field("next_card") :]
        return tuple((cards // SUITS).tolist())

    @property
    def over(self) -> bool:
        """Whether the game has ended, so that no action is legal."""
        return self._field("legal") == 0

    @property
    def won(self) -> bool:
        """Whether the game is won. At a table, whether any seat has won."""
        return self._field("winners") != 0

    @property
    def score(self) -> int:
        """The sum of the ranks left in the pyramid, so lower is better."""
        return self._field("score")

    @property
    def cards_left(self) -> int:
        """The number of cards left in the pyramid."""
        return self._field("cards_left")

    @property
    def deal(self) -> Deal | None:
        """The deal with which the game began, or None if it began from a position or a sample."""
        game = self._memory.view(GAME)[_GAME_INDEX]
        if not game["dealt"]:
            return None
        cards = cards_in_deck(game["cards"], deck_shape(self._rules.start))
        return Deal._from_cards(cards.tobytes())

    def _field(self, name: str) -> int:
        """Read an integer field straight from the bytes, which is faster than a NumPy view."""
        dtype, offset = _GAME_FIELDS[name]
        return int.from_bytes(self._memory.data[offset : offset + dtype.itemsize], sys.byteorder)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        """Store the game as plain data, which stays valid if the engine's layout changes."""
        position = Position.of_game(self._memory)
        position.complete_deck()
        return {
            "format": _PICKLE_FORMAT,
            "rules": self._rules.as_dict(),
            "position": vars(position),
        }

    def __setstate__(self, stored: Any) -> None:
        """Restore a stored game. It is checked first, since compiled code trusts its input."""
        version = stored.get("format") if isinstance(stored, dict) else None
        check_format("The saved state", version, _PICKLE_FORMAT)
        try:
            self._rules = Rules(**stored["rules"])
            position = Position(**stored["position"])
            position.check_fields(self._rules)
            upgrade_sampled_position(position, self._rules)
            position.check(self._rules)
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"The saved state is damaged: {error}") from None
        self._memory = position.to_game(self._rules)

    def __str__(self) -> str:
        return draw_text(scene_of(self))

    def __repr__(self) -> str:
        if self.won:
            stage = "won"
        elif self.over:
            stage = "lost"
        else:
            stage = "in play"
        return f"<State {stage}: {self.cards_left} cards left, score {self.score} ({self._rules})>"

    def _repr_png_(self) -> bytes:
        """Draw the table for a notebook."""
        from p13env.render.picture import as_png  # loads Pillow

        return as_png(scene_of(self))


def in_sight(state: State, sight: str) -> State:
    """Return a copy of a game that is shown under this sight."""
    check_choice("sight", sight, SIGHTS)
    copy = State._of(state._memory, with_sight(state.rules, sight))
    copy._memory.view(GAME)["sight"] = SIGHTS.index(sight)
    return copy


def mark_if_whole(observations: np.ndarray, rules: Rules, sight: str) -> np.ndarray:
    """Mark observations as whole if they show a "top" game under a sight that hides less."""
    shows_more_than_top = rules.sight == "top" and sight != "top"
    if shows_more_than_top:
        return observations.view(WholeObservation)
    return observations


def scene_of(state: State) -> Scene:
    """Describe what a game's sight shows, for drawing."""
    return Scene.of_game(state._memory)


def replay_states(start: State, actions: Sequence[int]) -> list[State]:
    """Play actions from a state, and return a copy of the game before each and after the last."""
    states = [start.copy()]
    for action in actions:
        next_state = states[-1].copy()
        next_state.step(action)
        states.append(next_state)
    return states


def sample_state(observation: np.ndarray, rng: np.random.Generator, **rules: Any) -> State:
    """Sample a game that fits an observation, by shuffling the cards that it does not show.

    An open stock keeps its order. At a table, the observer becomes seat 0, and the other hands are
    drawn from the unseen cards.

    Args:
        observation: a solo observation of shape (780,), or a table's of shape (848,). Under the
            sight "top", pass what a `Tracker` returns.
        rng: the source of the shuffle.
        **rules: `task`, or the options of `Rules`. A table needs `players`.

    Returns:
        A state with this observation. Its `deal` is None.

    Raises:
        InputError: if the observation leaves cards out, or does not fit the rules.
    """
    view = decode(observation)
    game_rules = rules_from(rules)
    if game_rules.sight == "top" and may_hide_cards(observation, view):
        raise InputError(
            'one observation under the sight "top" is too little to sample from: pass the array '
            'that a p13env.Tracker returns, or rules with sight="standard" if it is whole already'
        )
    check_whole(view)

    if view.stock:
        unseen = list(view.stock)
        is_sight_given = rules.get("sight") is not None or rules.get("task") is not None
        if not is_sight_given:
            game_rules = with_sight(game_rules, "open")
    else:
        unseen = np.random.default_rng(rng).permutation(view.unseen).tolist()

    # The other hands take the first unseen cards, and the rest are the stock.
    hands = [list(view.hand)]
    for size in _other_hand_sizes(observation, game_rules):
        hands.append(unseen[:size])
        unseen = unseen[size:]

    slots = sum(view.pyramid, ())
    position = Position.of_ranks(slots=slots, pile=view.pile, hands=hands, stock=unseen)
    position.check(game_rules)
    return State._of(position.to_game(game_rules), game_rules)


def _other_hand_sizes(observation: np.ndarray, rules: Rules) -> list[int]:
    """Return the sizes of the hands after the observer's, and check that the rules have as many."""
    is_table_observation = len(observation) > OBSERVATION_SIZE
    if is_table_observation:
        sizes = table_sizes(observation).hands
        hand_count = len(sizes)
        other_sizes = sizes[1:]
    else:
        hand_count = 1
        other_sizes = []
    if hand_count != rules.players:
        raise InputError(
            f"the observation shows {hand_count} hands, but players={rules.players}: "
            "pass the table's options and its whole observation"
        )
    return other_sizes
