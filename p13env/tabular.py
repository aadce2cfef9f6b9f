"""The whole model of `tiny` and `small`, for dynamic programming and for exact learning curves."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from p13env.engine.game import GAME
from p13env.engine.layout import ACTIONS, DECK_SIZE, OBSERVATION_SIZE
from p13env.game.starts import TYPED
from p13env.game.state import State
from p13env.game.states import States
from p13env.plain.tasks import find_task
from p13env.support.errors import InputError, short_repr

__all__ = ["Model", "Numbered", "model"]

Transition: TypeAlias = tuple[float, int, float, bool]


class Model:
    """A game as a Markov decision process, whose states are its standard observations.

    Attributes:
        observations: (states, 780), as int8.
        masks: (states, 58), as int8. A finished game's is all 0.
        start: the index of the first state.
    """

    def __init__(self, first: State) -> None:
        self.start = 0
        self._numbers: dict[bytes, int] = {}
        levels, outcomes = [States([first])], []
        self._number(levels[0])
        while not levels[-1].over.all():
            known = len(self._numbers)
            rows, actions, after = _every_outcome(levels[-1])
            targets = self._number(after)
            outcomes.append([(rows + known - len(levels[-1])) * ACTIONS + actions, targets])
            found, places = np.unique(targets, return_index=True)
            levels.append(after[places[found >= known]])
        states = States(levels)
        self.observations, self.masks = (
            _frozen(states.observations(np.int8)),
            _frozen(states.masks()),
        )

        # These arrays have an entry for each transition. A move is state * 58 + action.
        moves, targets = np.concatenate(outcomes, 1)
        transitions, counts = np.unique(moves * len(states) + targets, return_counts=True)
        self._moves, self._targets = np.divmod(transitions, len(states))
        self._chances = counts / np.bincount(moves)[self._moves]
        self._rewards = states.won[self._targets].astype(float)

    def __repr__(self) -> str:
        return f"<Model of {len(self.masks):,} states>"

    @functools.cached_property
    def P(self) -> dict[int, dict[int, list[Transition]]]:
        """`P[state][action]` lists (probability, next state, reward, terminated), if legal."""
        table: dict[int, dict[int, Any]] = {state: {} for state in range(len(self.masks))}
        ends = (self.masks.sum(1) == 0)[self._targets]
        columns = (self._moves, self._chances, self._targets, self._rewards, ends)
        for move, *transition in zip(*(column.tolist() for column in columns), strict=True):
            table[move // ACTIONS].setdefault(move % ACTIONS, []).append(tuple(transition))
        return table

    @functools.cached_property
    def optimal_values(self) -> np.ndarray:
        """Each state's chance to win under the best play. A finished game has nothing left: 0."""
        moves, places = np.unique(self._moves, return_inverse=True)

        def of_best_moves(returns: np.ndarray) -> np.ndarray:
            values = np.zeros(len(self.masks))
            np.maximum.at(values, moves // ACTIONS, np.bincount(places, returns))
            return values

        return _frozen(self._values(of_best_moves))

    def value_of(self, policy: Any) -> float:
        """The exact chance that a policy wins from the start.

        `policy` has an action for each state, or a row of 58 probabilities. It must keep to the
        mask, but for finished games, whose entries are ignored.
        """
        weights, sources = self._weights(policy), self._moves // ACTIONS
        values = self._values(
            lambda returns: np.bincount(sources, weights * returns, len(self.masks))
        )
        return float(values[self.start])

    def _values(self, back_up: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """No state comes twice in a game, so sweeps change nothing after the longest one."""
        values = np.zeros(len(self.masks))
        while True:
            before = values
            values = back_up(self._chances * (self._rewards + values[self._targets]))
            if np.array_equal(values, before):
                return values

    def _weights(self, policy: Any) -> np.ndarray:
        """For each transition, the probability that a policy makes its move."""
        count, is_live = len(self.masks), self.masks.any(1)
        try:
            given = np.asarray(policy, float)
        except (TypeError, ValueError):
            given = np.zeros(())
        if given.shape == (count,):
            given = given[:, None] == np.arange(ACTIONS)
        elif given.shape != (count, ACTIONS):
            raise InputError(
                f"a policy is an array of {count:,} actions, or of shape ({count}, {ACTIONS}) with "
                f"probabilities, not {short_repr(getattr(policy, 'shape', policy))}"
            )
        legal = np.where(self.masks, given, 0)
        totals = legal.sum(1)
        are_sound = (legal >= 0).all(1) & np.isclose(totals, 1, 0, 1e-4)
        for state in np.flatnonzero(is_live & ~are_sound)[:1]:
            raise InputError(
                f"in state {state} the policy must choose among the legal actions, "
                f"{np.flatnonzero(self.masks[state]).tolist()}, with probabilities that add up to "
                "1: mask it with the model's masks"
            )
        return np.asarray(legal.ravel()[self._moves] / totals[self._moves // ACTIONS])

    def _number(self, states: States) -> np.ndarray:
        """Each game's index, which is the next one if it is new."""
        numbers, keys = self._numbers, np.packbits(states.observations(np.int8), 1)
        return np.array([numbers.setdefault(key.tobytes(), len(numbers)) for key in keys])


def model(task: str) -> Model:
    """The model of "tiny" or "small". It is made once, and its arrays are read-only."""
    name = find_task(task).name
    if name not in TYPED:
        raise InputError(f"{name} has too many states to list: use {' or '.join(TYPED)}")
    return _model(name)


@functools.cache
def _model(name: str) -> Model:
    return Model(State(0, task=name))


def _every_outcome(states: States) -> tuple[np.ndarray, np.ndarray, States]:
    """Each legal action, played once with each card of the stock as the next."""
    rows, actions = np.nonzero(states.masks())
    first = states._field("next_card").clip(max=DECK_SIZE - 1)[rows]
    moves, places = np.nonzero(np.arange(DECK_SIZE) >= first[:, None])
    after, each, first = states[rows[moves]], np.arange(len(moves)), first[moves]
    cards = after._memory.view(GAME)["cards"]
    cards[each, first], cards[each, places] = cards[each, places], cards[each, first]
    after.step(actions[moves])
    return rows[moves], actions[moves], after


def _frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


class Numbered(gymnasium.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """Observe a state's index in the model of `tiny` or `small`, as a `Discrete`."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        rules = getattr(env.unwrapped, "rules", None) if isinstance(env, gymnasium.Env) else None
        if (
            not rules
            or rules.start not in TYPED
            or env.observation_space.shape != (OBSERVATION_SIZE,)
        ):
            raise InputError(
                "Numbered wraps one environment of tiny or small, with its own "
                'observations, as in Numbered(gym.make("Pyramid13-Tiny-v0"))'
            )
        RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        self._numbers = model(rules.start)._numbers
        self.observation_space = gymnasium.spaces.Discrete(len(self._numbers))

    def observation(self, observation: np.ndarray) -> int:
        try:
            return self._numbers[np.packbits(observation != 0).tobytes()]
        except KeyError:
            raise InputError(
                "this position is no state of the model: reset with no position of your own, and "
                "apply Numbered before any wrapper that changes the observation"
            ) from None
