"""`States`: many games in one array, for search at the engine's speed.

A batch keeps its games as the engine does, as the bytes of one `GAME` record after another, called
its *memory*.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike

from p13env.engine.bare_batches import (
    KEY_SIZE,
    mask_all,
    observe_all,
    play_all,
    shuffle_unseen,
    write_keys,
)
from p13env.engine.bare_games import observe_many
from p13env.engine.game import GAME
from p13env.engine.layout import ACTIONS, DECK_SIZE, KING, OBSERVATION_SIZE, PYRAMID_SIZE, ROW_SIZE
from p13env.engine.reading import read_games
from p13env.game.state import State, mark_if_whole, sample_state
from p13env.plain.actions import as_action, as_actions, masked_action_error
from p13env.plain.position import check_fits_deck, check_hand_and_stock
from p13env.plain.tasks import is_rung
from p13env.plain.variant import (
    REWARDS,
    SIGHTS,
    Rules,
    default_reward,
    new_games,
    rules_from,
    set_rules,
    with_sight,
)
from p13env.plain.view import NOT_WHOLE_MESSAGE, as_dtype, as_observations, decode
from p13env.support.errors import (
    InputError,
    check_choice,
    check_format,
    check_integer,
    prefix_errors,
    short_repr,
)
from p13env.support.limits import MAX_BATCH

_PICKLE_FORMAT = 1

Indices: TypeAlias = slice | Sequence[int] | np.ndarray


class OutOfRangeError(InputError, IndexError):
    """An index lies outside a batch. It is also an `IndexError`, as it would be for a list."""


class States:
    """A batch of games under one set of rules. Each method is one compiled call for all of them.

    `states[i]` is a `State`. A slice, or an array of indices or bools, gives a `States`. Both are
    copies, so `states[i].step(action)` leaves the batch as it was; assign to an index to change it.
    A call that raises has changed no game. Below, `n` is `len(states)`.

    Example:
        >>> parents, actions = states.masks().nonzero()
        >>> children = states[parents]  # a copy for each legal move
        >>> rewards = children.step(actions)

    Args:
        states: the `State` objects to copy, or the batches to join. There must be at least one.

    Raises:
        InputError: if there are none, or their rules differ.
    """

    __module__ = "p13env"
    __slots__ = ("_memory", "_rules")
    _memory: np.ndarray
    _rules: Rules

    def __init__(self, states: Iterable["State | States"]) -> None:
        parts = list(states) if isinstance(states, Iterable) else []
        if not parts:
            raise InputError(f"States takes a list of at least one State, not {short_repr(states)}")
        first_rules = getattr(parts[0], "rules", None)
        for part in parts:
            _check_type_and_rules(part, first_rules)
        self._memory = np.concatenate([part._memory for part in parts])
        self._rules = parts[0].rules

    @classmethod
    def _of(cls, memory: np.ndarray, rules: Rules) -> Self:
        """Make a batch that takes over this memory, which may be flat or have a row per game."""
        states = cls.__new__(cls)
        states._memory = memory.reshape(-1)
        states._rules = rules
        return states

    @classmethod
    def sample(
        cls, observation: np.ndarray, count: int, rng: np.random.Generator, **rules: Any
    ) -> Self:
        """Sample games that fit an observation, each as `p13env.sample_state` samples one.

        Args:
            observation: one observation, or a batch of solo observations of shape (rows, 780).
            count: the number of games for each observation.
            rng: the source of the shuffles.
            **rules: `task`, or the options of `Rules`. A table needs `players`.

        Returns:
            `count` games for each observation, row after row.

        Raises:
            InputError: if an observation leaves cards out or does not fit the rules, or if the
                games would be more than 1,048,576.
        """
        count = check_integer("count", count, 1, MAX_BATCH)
        rng = np.random.default_rng(rng)
        is_batch = getattr(observation, "ndim", 1) == 2
        if is_batch:
            observations = as_observations(observation, dimensions=2)
            return cls._sample_each_row(observations, count, rng, rules_from(rules))

        template = sample_state(observation, rng, **rules)
        states = cls._of(np.tile(template._memory, count), template.rules)
        has_open_stock = len(decode(observation).stock) > 0
        if not has_open_stock:
            states._shuffle_unseen(rng)
        return states

    @classmethod
    def _sample_each_row(
        cls, observations: np.ndarray, count: int, rng: np.random.Generator, rules: Rules
    ) -> Self:
        """Sample `count` games for each of a batch of solo observations."""
        rows, observation_size = observations.shape
        if rules.players > 1 or observation_size > OBSERVATION_SIZE:
            raise InputError("at a table, sample from one observation at a time")
        check_integer("the number of games", count * rows, 0, MAX_BATCH)

        memory = new_games(rules, rows)
        could_read_all = rules.sight != "top" and read_games(observations, memory)
        if not could_read_all:
            raise InputError(f"A game cannot be sampled from these: {NOT_WHOLE_MESSAGE}")
        templates = cls._of(memory, rules)
        if not np.array_equal(templates.observations(observations.dtype), observations):
            raise InputError(f"these observations are not of ({rules}): give their task or sight")
        if is_rung(rules.start):
            _check_batch_fits_deck(observations, rules)
        templates._check_hands_and_stocks(rules)

        states = templates[np.arange(rows).repeat(count)]
        if rules.sight != "open":
            states._shuffle_unseen(rng)
        return states

    def _check_hands_and_stocks(self, rules: Rules) -> None:
        """Refuse games whose numbers of cards in the hand and the stock cannot occur together."""
        hand_sizes = np.bitwise_count(self._field("hands")).sum(axis=1)
        stock_sizes = DECK_SIZE - self._field("next_card")
        distinct_sizes = set(zip(hand_sizes.tolist(), stock_sizes.tolist(), strict=True))
        for cards_in_hand, stock_size in sorted(distinct_sizes):
            check_hand_and_stock(cards_in_hand, stock_size, rules)

    def _shuffle_unseen(self, rng: np.random.Generator) -> None:
        """Shuffle the stock and the other hands of each game, which seat 0 cannot see."""
        seed = rng.integers(2**64, dtype=np.uint64)
        shuffle_unseen(self._memory, seed)

    def copy(self) -> Self:
        """Return a copy, which can be stepped without changing this batch."""
        return self._of(self._memory.copy(), self._rules)

    def step(self, actions: Any, reward: str | None = None) -> np.ndarray:
        """Play one action in each game, in place. A finished game ignores its action.

        Args:
            actions: integers of shape (n,), as a sequence, an array or a tensor.
            reward: "score" or "win", as for the environment, or None for the task's default.

        Returns:
            What the environment would pay for each action, of shape (n,). At a competitive table
            that is the reward of the seat that moved. A game that was over already gets 0.

        Raises:
            InputError: if the shape is wrong, or an action is masked. No game is then changed.
        """
        if reward is None:
            reward = default_reward(self._rules)
        check_choice("reward", reward, REWARDS)
        counts_points = reward == "score"
        actions = as_actions(actions, len(self))

        is_competitive = self._rules.players > 1 and not self._rules.cooperative
        if is_competitive:
            movers = self.seat
            were_over = self.over

        rewards = np.empty(len(self))
        refused_game = play_all(self._memory, actions, counts_points, rewards)  # or -1 for none
        if refused_game >= 0:
            with prefix_errors(f"game {refused_game}"):
                action = as_action(int(actions[refused_game]))  # raises if it is out of range
                raise masked_action_error(action, int(self._field("legal")[refused_game]))

        if is_competitive:
            return self._competitive_rewards(movers, were_over)
        return rewards

    def _competitive_rewards(self, movers: np.ndarray, were_over: np.ndarray) -> np.ndarray:
        """Pay each mover 1 or -1 if its move has just ended the game, and otherwise 0."""
        has_just_ended = self.over & ~were_over
        mover_has_won = self.winners[np.arange(len(self)), movers]
        final_rewards = np.where(mover_has_won, 1.0, -1.0)
        return np.where(has_just_ended, final_rewards, 0.0)

    def masks(self) -> np.ndarray:
        """Return each game's legal actions, as int8 flags of shape (n, 58)."""
        masks = np.empty((len(self), ACTIONS), np.int8)
        mask_all(self._memory, masks)
        return masks

    def observations(self, dtype: DTypeLike = np.float32, sight: str | None = None) -> np.ndarray:
        """Return what the player to move can see in each game, as a solo environment would show it.

        Args:
            dtype: `np.float32`, `np.int8` or `np.uint8`.
            sight: "standard", "open" or "top", or None for the games' own sight.

        Returns:
            An array of shape (n, 780).

        Raises:
            InputError: if the dtype or the sight is not valid.
        """
        observations = np.empty((len(self), OBSERVATION_SIZE), as_dtype(dtype))
        if sight is None:
            observe_all(self._memory, observations)
            return observations
        check_choice("sight", sight, SIGHTS)
        memory = self._memory.copy()
        set_rules(memory.view(GAME), with_sight(self._rules, sight))
        observe_all(memory, observations)
        return mark_if_whole(observations, self._rules, sight)

    def seat_observations(
        self, seat: int | None = None, dtype: DTypeLike = np.float32
    ) -> np.ndarray:
        """Return all that one seat can see in each game.

        Args:
            seat: the seat, counted from 0, or None for each game's seat to move.
            dtype: `np.float32`, `np.int8` or `np.uint8`.

        Returns:
            An array of shape (n, 848) at tables of several players, and (n, 780) in solo games.

        Raises:
            InputError: if the games have no such seat, or the dtype is not valid.
        """
        seats = self.seat
        if seat is not None:
            seats[:] = check_integer("seat", seat, 0, self._rules.players - 1)
        observations = np.empty((len(self), self._rules.observation_size), as_dtype(dtype))
        unused_masks = np.empty((len(self), ACTIONS), np.int8)
        observe_many(self._memory, np.arange(len(self)), seats, observations, unused_masks)
        return observations

    def keys(self) -> list[bytes]:
        """Return each game's `State.key()`, for a transposition table."""
        key_bytes = np.zeros(len(self) * KEY_SIZE, np.uint8)
        write_keys(self._memory, key_bytes)
        keys = key_bytes.view(f"V{KEY_SIZE}")  # NumPy's type for so many raw bytes
        return list(keys.tolist())

    @property
    def rules(self) -> Rules:
        """The rules that all the games share."""
        return self._rules

    @property
    def over(self) -> np.ndarray:
        """Whether each game has ended, as bools of shape (n,)."""
        return np.asarray(self._field("legal") == 0)

    @property
    def won(self) -> np.ndarray:
        """Whether each game is won (at a table, by any seat), as bools of shape (n,)."""
        return np.asarray(self._field("winners") != 0)

    @property
    def score(self) -> np.ndarray:
        """The sum of the ranks left in each pyramid, of shape (n,)."""
        return self._field("score")

    @property
    def cards_left(self) -> np.ndarray:
        """The number of cards left in each pyramid, of shape (n,)."""
        return self._field("cards_left")

    @property
    def seat(self) -> np.ndarray:
        """The seat to move in each game, of shape (n,)."""
        return self._field("seat")

    @property
    def winners(self) -> np.ndarray:
        """Whether each seat has won, as bools of shape (n, players)."""
        winner_bits = self._field("winners")[:, np.newaxis]
        seats = np.arange(self._rules.players)
        return np.asarray((winner_bits >> seats) & 1 == 1)

    def _field(self, name: str) -> np.ndarray:
        """Return a copy of one field of every game, as int64."""
        return np.array(self._memory.view(GAME)[name], np.int64)

    @property
    def _rows(self) -> np.ndarray:
        """A view of the memory with one row of bytes for each game."""
        return self._memory.reshape(-1, GAME.itemsize)

    def __len__(self) -> int:
        return len(self._memory) // GAME.itemsize

    def __iter__(self) -> Iterator[State]:
        return (State._of(row, self._rules) for row in self._rows)

    @overload
    def __getitem__(self, index: int) -> State: ...
    @overload
    def __getitem__(self, index: Indices) -> Self: ...
    def __getitem__(self, index: int | Indices) -> State | Self:
        """Copy one game as a `State`, or several as a `States`."""
        rows = self._rows.take(_as_index_array(index, len(self)), axis=0)
        is_one_game = rows.ndim == 1
        if is_one_game:
            return State._of(rows, self._rules)
        return self._of(rows, self._rules)

    def __setitem__(self, index: int | Indices, games: "State | States") -> None:
        """Copy one `State` to every place that the index names, or a `States` game by game."""
        places = _as_index_array(index, len(self)).reshape(-1)
        _check_type_and_rules(games, self._rules)
        if isinstance(games, States) and len(games) != len(places):
            raise InputError(f"{len(games)} games do not fit {len(places)} places")
        # They are copied first, since they may be this batch itself in another order.
        self._rows[places] = games._memory.reshape(-1, GAME.itemsize).copy()

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        """Store the games as single states, which stay valid if the engine's layout changes."""
        return {"format": _PICKLE_FORMAT, "rules": self._rules.as_dict(), "states": list(self)}

    def __setstate__(self, stored: Any) -> None:
        version = stored.get("format") if isinstance(stored, dict) else None
        check_format("The saved batch of states", version, _PICKLE_FORMAT)
        try:
            # The stored batch may have no games, so they are joined to an empty one with its rules.
            empty_batch = States._of(np.zeros(0, np.uint8), Rules(**stored["rules"]))
            States.__init__(self, [empty_batch, *stored["states"]])
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"The saved batch of states is damaged: {error}") from None

    def __repr__(self) -> str:
        return f"<States: {len(self):,} games, {self.over.sum():,} over ({self._rules})>"


def _check_type_and_rules(games: Any, rules: Rules | None) -> None:
    """Refuse anything but a `State` or a `States` with these rules."""
    if not isinstance(games, State | States):
        raise InputError(f"expected a p13env.State or States, not {short_repr(games)}")
    has_same_rules = games.rules is rules or games.rules == rules  # `is` is the fast, usual case
    if not has_same_rules:
        raise InputError(
            f"a batch has one set of rules, and these differ: ({rules}) and ({games.rules})"
        )


def _as_index_array(index: Any, count: int) -> np.ndarray:
    """Check an index into a batch of `count` games, and convert it to int64.

    One integer gives an array with no axis, and any other index gives one with one axis. Negative
    entries count from the batch's end.
    """
    if isinstance(index, slice):
        return np.arange(*index.indices(count))
    try:
        on_cpu = index.cpu() if hasattr(index, "cpu") else index  # a torch tensor may be on a GPU
        indices = np.asarray(on_cpu)
    except ValueError:  # nested lists of different lengths
        raise _wrong_index_error(index, count) from None

    are_bools = indices.dtype == bool
    if are_bools and indices.shape == (count,):
        return np.flatnonzero(indices)
    if not are_bools and indices.shape == (0,):  # NumPy takes an empty list for floats
        return indices.astype(np.int64)

    are_integers = indices.dtype.kind in "iu"  # signed or unsigned
    has_several_axes = indices.ndim > 1 or isinstance(index, tuple)
    if not are_integers or has_several_axes:
        raise _wrong_index_error(index, count)
    for extreme in (int(indices.min()), int(indices.max())):
        if not -count <= extreme < count:
            raise OutOfRangeError(f"index {extreme} is out of range for {count:,} games")
    return indices.astype(np.int64, copy=False)


def _wrong_index_error(index: Any, count: int) -> InputError:
    """Make the error for an index of the wrong type or shape."""
    return InputError(
        f"an index is an integer, a slice, a row of integers or {count} bools, "
        f"not {short_repr(index)}"
    )


def _check_batch_fits_deck(observations: np.ndarray, rules: Rules) -> None:
    """Refuse observations that show a rank, or fill a slot, which a rung's deck does not have."""
    is_ever_set = observations.any(axis=0).reshape(KING, ROW_SIZE)  # a row for each rank
    ranks = np.flatnonzero(is_ever_set.any(axis=1)) + 1
    filled_slots = np.flatnonzero(is_ever_set[:, :PYRAMID_SIZE].any(axis=0))
    last_filled_slot = int(filled_slots.max(initial=0))
    check_fits_deck(ranks.tolist(), last_filled_slot, rules)
