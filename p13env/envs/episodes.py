"""The games of an environment, single or batched: seeding, starting and storing them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from p13env.engine.bare_games import shuffle_stock
from p13env.engine.dealing import FIRST_HASHED_DEAL, write_hashed_numbers
from p13env.engine.game import GAME
from p13env.engine.stepping import EPISODE, restart_batch
from p13env.envs.settings import EnvSettings
from p13env.game.deal import seed_word, sets_of
from p13env.game.state import State, in_sight
from p13env.notation.positions import parse_position
from p13env.plain.variant import with_sight, without_start
from p13env.support.errors import InputError, check_format, check_integer, short_repr

_FORMAT = 1
_RESET_OPTIONS = ("deal", "position")
_MAX_COUNT = 2**62


class Episodes:
    def __init__(self, settings: EnvSettings, count: int, max_steps: int | None = None) -> None:
        self.settings = settings
        self.count = count
        self.memory = settings.new_episodes(count, max_steps)
        self.started = False

    @property
    def records(self) -> np.ndarray:
        # Not kept as an attribute: a view comes loose from its memory in a deep copy.
        return self.memory.view(EPISODE)

    def reset(
        self,
        which: np.ndarray,
        seeds: list[Any],
        options: Mapping[str, Any] | None,
        entropy: np.random.Generator,
    ) -> None:
        """Start new games. A seed of None goes on with the game's stream of deals."""
        position, ordered = self._read_options({} if options is None else options)
        words = [None if seed is None else seed_word(seed, "seed") for seed in seeds]
        if not self.started:
            fresh = entropy.integers(FIRST_HASHED_DEAL, 2 * FIRST_HASHED_DEAL, self.count)
            self.records["seed"] = fresh
        seeded = which[[word is not None for word in words]]
        self.records["seed"][seeded] = np.array([w for w in words if w is not None], np.uint64)
        self.records["resets"][seeded] = 0
        restart_batch(self.memory, self.settings.pool, which)
        if self.settings.rules.start and self.settings.numbers_deals:
            self._deal_held_out(seeded)
        if position is not None:
            for index in which.tolist():
                record = self.records[index]
                stream = int(record["seed"]) + ((int(record["resets"]) - 1) << 64)
                self.memory_of(index)[:] = position._memory
                if not ordered:
                    shuffle_stock(self.memory_of(index), np.uint64(seed_word(stream)))
        self.started = True

    def _deal_held_out(self, seeded: np.ndarray) -> None:
        """The pool has only the positions to train on, and a seed can name any."""
        for index in seeded[sets_of(self.records["seed"][seeded]) != "train"].tolist():
            number = int(self.records["seed"][index])
            self.set_state(index, State(number, **self.settings.rules.as_dict()))

    def branch_streams(self, which: np.ndarray, seed: int) -> None:
        """From here on, game i draws its deals from a hash of the seed and i."""
        hashes = np.empty(self.count, np.uint64)
        write_hashed_numbers(np.uint64(seed_word(seed)), hashes)
        self.records["seed"][which] = hashes[which]

    def _read_options(self, options: Mapping[str, Any]) -> tuple[State | None, bool]:
        """The deal or typed position to play, and whether that gives its stock's order."""
        if not isinstance(options, Mapping):
            raise InputError(
                f'options must be a dict, such as {{"deal": 7}}, not {short_repr(options)}'
            )
        for name in options:
            if name not in _RESET_OPTIONS:
                raise InputError(
                    f'unknown reset option {short_repr(name)}: use "deal" or "position"'
                )
        deal, position = options.get("deal"), options.get("position")
        if position is None:
            return None if deal is None else State(deal, **self.settings.rules.as_dict()), True
        if deal is not None:
            raise InputError('reset takes the option "deal" or "position", not both')
        typed, ordered = parse_position(position, self.settings.rules)
        return State._live(typed, self.settings.rules), ordered

    def memory_of(self, index: int) -> np.ndarray:
        start = index * EPISODE.itemsize
        return self.memory[start : start + GAME.itemsize]

    def get_state(self, index: int) -> State:
        return State._of(self.memory_of(index), self.settings.rules)

    def set_state(self, index: int, state: State) -> None:
        if not isinstance(state, State):
            raise InputError(f"expected a p13env.State, not {short_repr(state)}")
        rules = self.settings.rules
        if without_start(with_sight(state.rules, rules.sight)) != without_start(rules):
            raise InputError(
                f"the state's rules ({state.rules}) are not the environment's "
                f"({rules}): make the environment with the same options"
            )
        self.memory_of(index)[:] = in_sight(state, rules.sight)._memory

    def save(self) -> dict[str, Any]:
        """The games in progress as plain data, which outlives the engine's layout."""
        games = [
            {"state": self.get_state(index), "finished": bool(record["finished"])}
            | {name: int(record[name]) for name in ("seed", "resets", "steps")}
            for index, record in enumerate(self.records if self.started else [])
        ]
        return {"format": _FORMAT, "games": games}

    def load(self, stored: Any) -> None:
        check_stored(stored)
        try:
            if len(stored["games"]) not in (0, self.count):
                raise InputError("it has the wrong number of games")
            for index, game in enumerate(stored["games"]):
                self.set_state(index, game["state"])
                record = self.records[index]
                record["seed"] = seed_word(game["seed"])
                record["resets"] = check_integer("resets", game["resets"], 0, _MAX_COUNT)
                record["steps"] = check_integer("steps", game["steps"], 0, _MAX_COUNT)
                record["finished"] = bool(game["finished"])
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"The saved environment is damaged: {error}") from None
        self.started = bool(stored["games"])


def check_stored(stored: Any) -> None:
    version = stored.get("format") if isinstance(stored, dict) else None
    check_format("The saved environment", version, _FORMAT)


def private_names(env: object) -> set[str]:
    """At the end of a constructor: the attributes that it can make again."""
    return {name for name in vars(env) if name.startswith("_")} | {"_remade"}


def stored_attributes(env: Any) -> dict[str, Any]:
    """What Gymnasium, a subclass or the user has put on an environment."""
    return {name: value for name, value in vars(env).items() if name not in env._remade}
