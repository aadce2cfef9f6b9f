"""The games of an environment, single or batched: seeding, starting and storing them.

Each game has a *stream* of deals, which is fixed by its seed. The first deal's number is the seed
itself, and each later one's is hashed from the seed and the count of resets. If the settings have a
*pool* of decks, those numbers draw from the pool.

The engine keeps each game, with its stream and its count of steps, as an `EPISODE` record.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from p13env.engine.bare_games import shuffle_stock
from p13env.engine.game import GAME
from p13env.engine.shuffling import FIRST_HASHED_DEAL, write_hashed_numbers
from p13env.engine.stepping import EPISODE, restart_batch
from p13env.envs.settings import EnvSettings
from p13env.game.deal import as_uint64_seed, splits_of
from p13env.game.state import State, in_sight
from p13env.notation.positions import parse_position
from p13env.plain.tasks import deck_shape, is_mid_game
from p13env.plain.variant import with_sight, without_start
from p13env.support.errors import InputError, check_format, check_integer, short_repr

RESET_OPTIONS = ("deal", "position")
MAX_COUNT = 2**62  # of steps or resets, which leaves an int64 room to count on
_PICKLE_FORMAT = 1
_SEED_BITS = 64


class _RequestedGame(NamedTuple):
    """The game that the options of a reset ask for, and whether they give its stock's order."""

    state: State
    is_stock_ordered: bool


class Episodes:
    """One or more games, each with its stream of deals.

    Args:
        settings: the options that the games share.
        count: the number of games.
        max_steps: the number of steps after which the engine truncates an episode, or None.

    Attributes:
        settings: as given.
        count: as given.
        memory: the `EPISODE` records as plain bytes, which is how compiled code takes them.
        started: whether the games have been reset yet.
    """

    def __init__(self, settings: EnvSettings, count: int, max_steps: int | None = None) -> None:
        self.settings = settings
        self.count = count
        self.memory = settings.new_episodes(count, max_steps)
        self.started = False

    @property
    def records(self) -> np.ndarray:
        """The memory as `EPISODE` records. This is a view, so writing to it changes the games."""
        # It is not kept as an attribute, since a view comes loose from its memory in a deep copy.
        return self.memory.view(EPISODE)

    def reset(
        self,
        which: np.ndarray,
        seeds: list[Any],
        options: Mapping[str, Any] | None,
        entropy: np.random.Generator,
    ) -> None:
        """Start new games.

        Args:
            which: the indices of the games to start, as int64.
            seeds: for each of them, the seed of a new stream, or None to go on with its stream.
            options: a "deal" or a "position" that they all play, in place of their streams' deals.
            entropy: the source of the streams of games that have never been given a seed.

        Raises:
            InputError: if a seed or an option is not valid. No game is then changed.
        """
        requested = None if options is None else self._read_options(options)
        new_seeds = [as_uint64_seed(seed, "seed") for seed in seeds if seed is not None]
        has_new_seed = [seed is not None for seed in seeds]
        reseeded = which[has_new_seed]

        records = self.records
        if not self.started:
            # These numbers lie far above the held-out deals.
            records["seed"] = entropy.integers(FIRST_HASHED_DEAL, 2 * FIRST_HASHED_DEAL, self.count)
        records["seed"][reseeded] = np.array(new_seeds, np.uint64)
        records["resets"][reseeded] = 0
        restart_batch(self.memory, self.settings.pool, which)

        starts_in_mid_game = is_mid_game(self.settings.rules.start)
        if starts_in_mid_game and self.settings.numbers_deals:
            self._deal_held_out_positions(reseeded)
        if requested is not None:
            for index in which.tolist():
                self._start_requested_game(index, requested)
        self.started = True

    def _read_options(self, options: Mapping[str, Any]) -> _RequestedGame | None:
        """Check the options of a reset, and return the game that they ask for, if any."""
        if not isinstance(options, Mapping):
            raise InputError(
                f'options must be a dict, such as {{"deal": 7}}, not {short_repr(options)}'
            )
        for name in options:
            if name not in RESET_OPTIONS:
                raise InputError(
                    f'unknown reset option {short_repr(name)}: use "deal" or "position"'
                )

        rules = self.settings.rules
        deal = options.get("deal")
        position_text = options.get("position")
        if deal is not None and position_text is not None:
            raise InputError('reset takes the option "deal" or "position", not both')
        if deal is not None:
            return _RequestedGame(State(deal, **rules.as_dict()), is_stock_ordered=True)
        if position_text is not None:
            position, is_stock_ordered = parse_position(position_text, rules)
            return _RequestedGame(State._live(position, rules), is_stock_ordered)
        return None

    def _deal_held_out_positions(self, reseeded: np.ndarray) -> None:
        """Deal again the games whose new seed names a test or validation position in mid-game.

        The engine has dealt them from the pool, which holds only the positions to train on.
        """
        is_held_out = splits_of(self.records["seed"][reseeded]) != "train"
        for index in reseeded[is_held_out].tolist():
            number = int(self.records["seed"][index])
            self.set_state(index, State(number, **self.settings.rules.as_dict()))

    def _start_requested_game(self, index: int, requested: _RequestedGame) -> None:
        """Replace the game that was just dealt. A stock with no order is shuffled by the stream."""
        memory = self.memory_of(index)
        memory[:] = requested.state._memory
        if not requested.is_stock_ordered:
            record = self.records[index]
            earlier_resets = int(record["resets"]) - 1
            seed_and_resets = int(record["seed"]) + (earlier_resets << _SEED_BITS)
            shuffle_stock(memory, np.uint64(as_uint64_seed(seed_and_resets)))

    def branch_streams(self, which: np.ndarray, seed: int) -> None:
        """Make each of these games draw its later deals from a hash of the seed and its index.

        Without this, batches with neighbouring seeds would share most of their deals.
        """
        hashed_seeds = np.empty(self.count, np.uint64)
        write_hashed_numbers(np.uint64(as_uint64_seed(seed)), hashed_seeds)
        self.records["seed"][which] = hashed_seeds[which]

    def memory_of(self, index: int) -> np.ndarray:
        """Return a view of the bytes of one game, with which its `EPISODE` record begins."""
        offset = index * EPISODE.itemsize
        return self.memory[offset : offset + GAME.itemsize]

    def get_state(self, index: int) -> State:
        """Return a copy of one game."""
        return State._of(self.memory_of(index), self.settings.rules)

    def set_state(self, index: int, state: State) -> None:
        """Replace one game by a copy of a state. Its stream and its count of steps stay.

        Args:
            index: the game to replace.
            state: a state whose rules differ from the settings' at most in `sight`, and in a
                `start` with the same deck.

        Raises:
            InputError: if it is not such a state.
        """
        if not isinstance(state, State):
            raise InputError(f"expected a p13env.State, not {short_repr(state)}")
        rules = self.settings.rules
        comparable_rules = without_start(with_sight(state.rules, rules.sight))
        has_same_deck = deck_shape(state.rules.start) == deck_shape(rules.start)
        if comparable_rules != without_start(rules) or not has_same_deck:
            raise InputError(
                f"the state's rules ({state.rules}) are not the environment's "
                f"({rules}): make the environment with the same options"
            )
        self.memory_of(index)[:] = in_sight(state, rules.sight)._memory

    def save(self) -> dict[str, Any]:
        """Return the games as plain data, which stays valid if the engine's layout changes."""
        games = []
        if self.started:
            for index, record in enumerate(self.records):
                game = {
                    "state": self.get_state(index),
                    "finished": bool(record["finished"]),
                    "seed": int(record["seed"]),
                    "resets": int(record["resets"]),
                    "steps": int(record["steps"]),
                }
                games.append(game)
        return {"format": _PICKLE_FORMAT, "games": games}

    def load(self, stored: Any) -> None:
        """Restore the games that `save` returned, and raise an `InputError` if they are damaged."""
        check_stored_format(stored)
        try:
            games = stored["games"]
            if len(games) not in (0, self.count):  # there are none before the first reset
                raise InputError("it has the wrong number of games")
            for index, game in enumerate(games):
                self.set_state(index, game["state"])
                record = self.records[index]
                record["seed"] = as_uint64_seed(game["seed"])
                record["resets"] = check_integer("resets", game["resets"], 0, MAX_COUNT)
                record["steps"] = check_integer("steps", game["steps"], 0, MAX_COUNT)
                record["finished"] = bool(game["finished"])
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"The saved environment is damaged: {error}") from None
        self.started = len(games) > 0


def check_stored_format(stored: Any) -> None:
    """Raise an `InputError` unless this release can read the format of a pickled environment."""
    version = stored.get("format") if isinstance(stored, dict) else None
    check_format("The saved environment", version, _PICKLE_FORMAT)
