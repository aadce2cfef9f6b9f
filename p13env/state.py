"""A game with no environment around it, for search."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .actions import as_action, masked_action_error
from .deal import Deal, DealLike, as_decks
from .engine.game import GAME, new_games, set_rules
from .engine.layout import ACTIONS, OBSERVATION_SIZE
from .engine.tables import deal_games, mask_one, observe_one, play_one
from .errors import InputError, check_format
from .options import Rules
from .position import Position
from .settings import as_dtype
from .view import check_whole, decode, table_sizes

_FORMAT = 1
_FIRST = np.zeros(1, np.int64)


class State:
    """One game, the hidden order of its stock included.

    `State(deal, goal=..., hand_size=...)` is the start of a deal.
    """

    __module__ = "p13env"
    __slots__ = ("_memory", "_rules")

    def __init__(self, deal: DealLike, **rules: Any) -> None:
        self._rules = Rules.from_options(rules)
        self._memory = new_games(1)
        set_rules(self._memory.view(GAME), self._rules.codes())
        deal_games(self._memory, _FIRST, as_decks([deal]))

    @classmethod
    def _of(cls, memory: np.ndarray, rules: Rules) -> Self:
        """A copy of the game with which `memory` begins."""
        state = cls.__new__(cls)
        state._memory = memory[: GAME.itemsize].copy()
        state._rules = rules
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

    def observation(self, dtype: DTypeLike = np.float32) -> np.ndarray:
        """What the player to move can see."""
        observation = np.empty(OBSERVATION_SIZE, as_dtype(dtype))
        observe_one(self._memory, 0, self._field("seat"), observation)
        return observation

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

    def _field(self, name: str) -> int:
        field_type, offset = _FIELDS[name]
        return int.from_bytes(self._memory.data[offset : offset + field_type.itemsize], _BYTE_ORDER)

    def _position(self) -> Position:
        return Position.of_game(self._memory)

    def _deal(self) -> Deal | None:
        game = self._memory.view(GAME)[0]
        return Deal._from_cards(game["cards"].tobytes()) if game["dealt"] else None

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        position = vars(self._position())
        return {"format": _FORMAT, "rules": self._rules.as_dict(), "position": position}

    def __setstate__(self, stored: Any) -> None:
        version = stored.get("format") if isinstance(stored, dict) else None
        check_format("The saved state", version, _FORMAT)
        try:
            self._rules = Rules(**stored["rules"])
            position = Position(**stored["position"])
            position.check(self._rules)
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"The saved state is damaged: {error}") from None
        self._memory = position.to_game(self._rules)

    def __str__(self) -> str:
        from .render.scene import Scene
        from .render.text import draw_text

        return draw_text(Scene.of(self))


_FIELDS: Any = GAME.fields
_BYTE_ORDER: Any = "little" if np.little_endian else "big"


def sample_state(observation: np.ndarray, rng: np.random.Generator, **rules: Any) -> State:
    """A game that fits an observation, with the unseen cards in an order drawn from `rng`.

    At a table, pass `players=` and the whole observation; the observer becomes seat 0.
    """
    checked = Rules.from_options(rules)
    view = decode(observation)
    check_whole(view)
    unseen = np.random.default_rng(rng).permutation(view.unseen).tolist()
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
