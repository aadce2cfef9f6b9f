"""Many states in one array, for search at the engine's speed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, overload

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
from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE
from p13env.engine.reading import read_games
from p13env.game.state import State, marked, sample_state
from p13env.plain.actions import as_action, as_actions, masked_action_error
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
from p13env.plain.view import HIDDEN_COUNTS, as_dtype, as_observations, decode
from p13env.support.errors import (
    InputError,
    check_choice,
    check_format,
    check_integer,
    prefix_errors,
    short_repr,
)
from p13env.support.limits import MAX_BATCH

_FORMAT = 1

Indices = slice | Sequence[int] | np.ndarray


class OutOfRangeError(InputError, IndexError):
    pass


class States:
    """Games under one set of rules, each method a compiled call for them all.

    `States([state, ...])` copies states, or joins batches. `states[i]` is a `State`; a slice, or an
    array of indices or bools, gives a `States`. Both are copies, and both can be assigned to.
    A call that raises has changed nothing.
    """

    __module__ = "p13env"
    __slots__ = ("_memory", "_rules")
    _memory: np.ndarray
    _rules: Rules

    def __init__(self, states: Iterable["State | States"]) -> None:
        parts = list(states) if isinstance(states, Iterable) else []
        if not parts:
            raise InputError(f"States takes a list of at least one State, not {short_repr(states)}")
        for part in parts:
            _check_fits(part, getattr(parts[0], "rules", None))
        self._memory = np.concatenate([part._memory for part in parts])
        self._rules = parts[0].rules

    @classmethod
    def _of(cls, rows: np.ndarray, rules: Rules) -> Self:
        states = cls.__new__(cls)
        states._memory, states._rules = rows.reshape(-1), rules
        return states

    @classmethod
    def sample(
        cls, observation: np.ndarray, count: int, rng: np.random.Generator, **rules: Any
    ) -> Self:
        """`count` games that fit one observation, each drawn as `sample_state` draws one.

        A batch of solo observations, (n, 780), gives `count` games for each row, row after row.
        """
        count = check_integer("count", count, 1, MAX_BATCH)
        rng = np.random.default_rng(rng)
        if getattr(observation, "ndim", 1) == 2:
            return cls._sample_each(as_observations(observation, 2), count, rng, rules_from(rules))
        first = sample_state(observation, rng, **rules)
        states = cls._of(np.tile(first._memory, count), first.rules)
        if not decode(observation).stock:
            shuffle_unseen(states._memory, rng.integers(2**64, dtype=np.uint64))
        return states

    @classmethod
    def _sample_each(
        cls, observations: np.ndarray, count: int, rng: np.random.Generator, rules: Rules
    ) -> Self:
        if rules.players > 1 or observations.shape[1] > OBSERVATION_SIZE:
            raise InputError("at a table, sample from one observation at a time")
        check_integer("the number of games", count * len(observations), 0, MAX_BATCH)
        memory = new_games(rules, len(observations))
        if rules.sight == "top" or not read_games(observations, memory):
            raise InputError(f"A game cannot be sampled from these: {HIDDEN_COUNTS}")
        states = cls._of(memory, rules)
        if not np.array_equal(states.observations(observations.dtype), observations):
            raise InputError(f"these observations are not of ({rules}): give their task or sight")
        states = states[np.arange(len(observations)).repeat(count)]
        if rules.sight != "open":
            shuffle_unseen(states._memory, rng.integers(2**64, dtype=np.uint64))
        return states

    def copy(self) -> Self:
        return self._of(self._memory.copy(), self._rules)

    def step(self, actions: Any, reward: str | None = None) -> np.ndarray:
        """Play an action in each game, in place, and return what the environment would pay for it.

        A finished game is skipped, whatever its action, and gets 0. A masked action raises.
        """
        reward = default_reward(self._rules) if reward is None else reward
        check_choice("reward", reward, REWARDS)
        numbers, rewards = as_actions(actions, len(self)), np.empty(len(self))
        competes = self._rules.players > 1 and not self._rules.cooperative
        before = (self.seat, self.over) if competes else None
        refused = play_all(self._memory, numbers, reward == "score", rewards)
        if refused >= 0:
            with prefix_errors(f"game {refused}"):
                legal = int(self._field("legal")[refused])
                raise masked_action_error(as_action(int(numbers[refused])), legal)
        if before is None:
            return rewards
        movers, were_over = before
        has_won = self.winners[np.arange(len(self)), movers]
        return np.where(self.over & ~were_over, 2.0 * has_won - 1, 0.0)

    def masks(self) -> np.ndarray:
        """The legal actions, as int8 flags of shape (n, 58)."""
        masks = np.empty((len(self), ACTIONS), np.int8)
        mask_all(self._memory, masks)
        return masks

    def observations(self, dtype: DTypeLike = np.float32, sight: str | None = None) -> np.ndarray:
        """What each player to move can see, (n, 780), under the games' sight or the one given."""
        observations, memory = (
            np.empty((len(self), OBSERVATION_SIZE), as_dtype(dtype)),
            self._memory,
        )
        if sight is not None:
            check_choice("sight", sight, SIGHTS)
            memory = memory.copy()
            set_rules(memory.view(GAME), with_sight(self._rules, sight))
        observe_all(memory, observations)
        return observations if sight is None else marked(observations, self._rules, sight)

    def seat_observations(
        self, seat: int | None = None, dtype: DTypeLike = np.float32
    ) -> np.ndarray:
        """All that a seat (by default each one to move) can see: 848 entries a game at a table."""
        seats = self.seat
        if seat is not None:
            seats[:] = check_integer("seat", seat, 0, self._rules.players - 1)
        observations = np.empty((len(self), self._rules.observation_size), as_dtype(dtype))
        observe_many(self._memory, np.arange(len(self)), seats, observations, self.masks())
        return observations

    def keys(self) -> list[bytes]:
        """Each game's `State.key()`."""
        keys = np.zeros(len(self) * KEY_SIZE, np.uint8)
        write_keys(self._memory, keys)
        return list(keys.view(f"V{KEY_SIZE}").tolist())

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def over(self) -> np.ndarray:
        return np.asarray(self._field("legal") == 0)

    @property
    def won(self) -> np.ndarray:
        return np.asarray(self._field("winners") != 0)

    @property
    def score(self) -> np.ndarray:
        return self._field("score")

    @property
    def cards_left(self) -> np.ndarray:
        return self._field("cards_left")

    @property
    def seat(self) -> np.ndarray:
        """The seat to move in each game."""
        return self._field("seat")

    @property
    def winners(self) -> np.ndarray:
        """Whether each seat has won, of shape (n, players)."""
        seats = np.arange(self._rules.players)
        return np.asarray(((self._field("winners")[:, None] >> seats) & 1) == 1)

    def _field(self, name: str) -> np.ndarray:
        return np.array(self._memory.view(GAME)[name], np.int64)

    @property
    def _rows(self) -> np.ndarray:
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
        rows = self._rows.take(_as_places(index, len(self)), axis=0)
        return (State if rows.ndim == 1 else type(self))._of(rows, self._rules)

    def __setitem__(self, index: int | Indices, games: "State | States") -> None:
        """One `State` goes to every place that is named, and a `States` game by game."""
        places = _as_places(index, len(self)).reshape(-1)
        _check_fits(games, self._rules)
        if isinstance(games, States) and len(games) != len(places):
            raise InputError(f"{len(games)} games do not fit {len(places)} places")
        self._rows[places] = games._memory.reshape(-1, GAME.itemsize).copy()

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        """Plain states, which outlive the engine's layout."""
        return {"format": _FORMAT, "rules": self._rules.as_dict(), "states": list(self)}

    def __setstate__(self, stored: Any) -> None:
        version = stored.get("format") if isinstance(stored, dict) else None
        check_format("The saved batch of states", version, _FORMAT)
        try:
            empty = States._of(np.zeros(0, np.uint8), Rules(**stored["rules"]))
            States.__init__(self, [empty, *stored["states"]])
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"The saved batch of states is damaged: {error}") from None

    def __repr__(self) -> str:
        return f"<States: {len(self):,} games, {self.over.sum():,} over ({self._rules})>"


def _check_fits(games: Any, rules: Rules | None) -> None:
    if not isinstance(games, State | States):
        raise InputError(f"expected a p13env.State or States, not {short_repr(games)}")
    if games.rules is not rules and games.rules != rules:
        raise InputError(
            f"a batch has one set of rules, and these differ: ({rules}) and ({games.rules})"
        )


def _as_places(index: Any, count: int) -> np.ndarray:
    """One index or a row of them, each within the batch. Negative ones count from its end."""
    if isinstance(index, slice):
        return np.arange(*index.indices(count))
    try:
        places = np.asarray(index.cpu() if hasattr(index, "cpu") else index)
    except ValueError:  # ragged
        places = np.asarray(None)
    if places.dtype == bool and places.shape == (count,):
        return np.flatnonzero(places)
    if places.shape == (0,) and places.dtype != bool:
        return places.astype(np.int64)
    if places.dtype.kind not in "iu" or places.ndim > 1 or isinstance(index, tuple):
        raise InputError(
            f"an index is an integer, a slice, a row of integers or {count} bools, "
            f"not {short_repr(index)}"
        )
    for place in (int(places.min()), int(places.max())):
        if not -count <= place < count:
            raise OutOfRangeError(f"index {place} is out of range for {count:,} games")
    return places.astype(np.int64, copy=False)
