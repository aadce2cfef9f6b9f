"""The tasks `tiny` and `small` as explicit Markov decision processes.

These two have so few positions that all can be listed. `model` gives their transition tables, for
dynamic programming and for the exact value of a policy. `Numbered` makes their environments observe
a state's index, for tabular learning.

A *state* here is what the player knows: a standard observation, which leaves out the stock's order.
The only chance is in which card is drawn next. The reward is 1 for the win, with no discount, so a
value is a chance to win.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from p13env.engine.game import GAME
from p13env.engine.layout import ACTIONS, DECK_SIZE, OBSERVATION_SIZE
from p13env.game.starts import TYPED_STARTS
from p13env.game.state import State
from p13env.game.states import States
from p13env.plain.tasks import find_task
from p13env.support.errors import InputError, short_repr

__all__ = ["Model", "Numbered", "model"]

Transition: TypeAlias = tuple[float, int, float, bool]
"""A probability, the next state, the reward, and whether the episode terminates."""

Table: TypeAlias = dict[int, dict[int, list[Transition]]]
"""The transitions that may follow each action in each state."""

_PROBABILITY_TOLERANCE = 1e-4


class Model:
    """A game as a Markov decision process. Get one from `p13env.tabular.model`.

    States are numbered from 0, in the order in which a breadth-first search finds them. The arrays
    are read-only.

    Example:
        >>> mdp = p13env.tabular.model("tiny")
        >>> best_chance = mdp.optimal_values[mdp.start]
        >>> first_legal_chance = mdp.value_of(mdp.masks.argmax(axis=1))

    Args:
        first: the game from which all the states are reached.

    Attributes:
        observations: each state's observation, as int8 of shape (states, 780).
        masks: each state's legal actions, as int8 of shape (states, 58). A finished game has none.
        start: the index of the first state.
    """

    def __init__(self, first: State) -> None:
        self.start = 0
        self._numbers: dict[bytes, int] = {}  # each state's index, by its packed observation
        states, moves, targets = self._search_breadth_first(first)
        self.observations = _make_read_only(states.observations(np.int8))
        self.masks = _make_read_only(states.masks())

        # A move has one outcome for each card that may be drawn, and they are equally likely.
        # Outcomes with the same move and the same next state merge into one transition.
        outcome_codes = moves * len(states) + targets
        transition_codes, merged_outcomes = np.unique(outcome_codes, return_counts=True)
        outcomes_per_move = np.bincount(moves)

        # These four arrays have one entry for each transition: its move (which is
        # `state * ACTIONS + action`), its next state, its probability and its reward.
        self._moves, self._targets = np.divmod(transition_codes, len(states))
        self._chances = merged_outcomes / outcomes_per_move[self._moves]
        self._rewards = states.won[self._targets].astype(float)

    def _search_breadth_first(self, first: State) -> tuple[States, np.ndarray, np.ndarray]:
        """Find and number every state.

        Returns:
            One game for each state, in the order of their indices; each outcome's move, which is
            `state * ACTIONS + action`; and each outcome's next state.
        """
        level = States([first])
        level_indices = self._assign_indices(level)
        levels = [level]
        moves = []
        targets = []
        while not level.over.all():
            outcomes = _every_outcome(level)
            first_new_index = len(self._numbers)
            next_indices = self._assign_indices(outcomes.games)
            moves.append(level_indices[outcomes.parents] * ACTIONS + outcomes.actions)
            targets.append(next_indices)

            # The next level has one game for each state that was not known before.
            distinct_indices, first_outcomes = np.unique(next_indices, return_index=True)
            is_new = distinct_indices >= first_new_index
            level = outcomes.games[first_outcomes[is_new]]
            level_indices = distinct_indices[is_new]
            levels.append(level)
        return States(levels), np.concatenate(moves), np.concatenate(targets)

    def _assign_indices(self, games: States) -> np.ndarray:
        """Return the index of each game's state. A new state gets the next free index."""
        index_by_key = self._numbers
        keys = np.packbits(games.observations(np.int8), axis=1)
        return np.array([index_by_key.setdefault(key.tobytes(), len(index_by_key)) for key in keys])

    def __repr__(self) -> str:
        return f"<Model of {len(self.masks):,} states>"

    @functools.cached_property
    def P(self) -> Table:
        """The transition table, in the form of Gymnasium's toy-text environments.

        `P[state][action]` is a list of tuples (probability, next state, reward, terminated). A
        state has entries only for its legal actions, so a finished game has none.
        """
        is_terminal = self.masks.sum(axis=1) == 0
        transitions = zip(
            self._chances.tolist(),
            self._targets.tolist(),
            self._rewards.tolist(),
            is_terminal[self._targets].tolist(),
            strict=True,
        )
        table: Table = {}
        for state in range(len(self.masks)):
            table[state] = {}
        for move, transition in zip(self._moves.tolist(), transitions, strict=True):
            state, action = divmod(move, ACTIONS)
            table[state].setdefault(action, []).append(transition)
        return table

    @functools.cached_property
    def optimal_values(self) -> np.ndarray:
        """Each state's chance to win under the best play, of shape (states,).

        A finished game has no reward left to earn, so its value is 0 even if it is won.
        """
        distinct_moves, move_of_transition = np.unique(self._moves, return_inverse=True)
        state_of_move = distinct_moves // ACTIONS

        def back_up_best_action(weighted_returns: np.ndarray) -> np.ndarray:
            """Give each state the highest of its actions' values."""
            action_values = np.bincount(move_of_transition, weights=weighted_returns)
            values = np.zeros(len(self.masks))
            np.maximum.at(values, state_of_move, action_values)
            return values

        return _make_read_only(self._iterate_values(back_up_best_action))

    def value_of(self, policy: Any) -> float:
        """Compute the exact chance that a policy wins from the first state.

        Args:
            policy: an action for each state, of shape (states,), or each action's probability in
                each state, of shape (states, 58). It must keep to the masks. The entries of
                finished games are ignored.

        Returns:
            The chance to win, from 0 to 1.

        Raises:
            InputError: if the shape is wrong, or if in some state the legal actions' probabilities
                do not add up to 1.
        """
        action_probabilities = self._probability_of_each_move(policy)
        state_of_transition = self._moves // ACTIONS

        def back_up_policy(weighted_returns: np.ndarray) -> np.ndarray:
            """Give each state the mean of its actions' values under the policy."""
            contributions = action_probabilities * weighted_returns
            return np.bincount(state_of_transition, contributions, minlength=len(self.masks))

        values = self._iterate_values(back_up_policy)
        return float(values[self.start])

    def _iterate_values(self, back_up: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Sweep a Bellman backup over all the states until their values stop changing.

        No state comes twice in a game, so they are exact after as many sweeps as the longest game
        has moves.

        Args:
            back_up: a function from each transition's return, weighted by its probability, to each
                state's value.
        """
        values = np.zeros(len(self.masks))
        while True:
            weighted_returns = self._chances * (self._rewards + values[self._targets])
            new_values = back_up(weighted_returns)
            if np.array_equal(new_values, values):
                return new_values
            values = new_values

    def _probability_of_each_move(self, policy: Any) -> np.ndarray:
        """Check a policy, and return for each transition the probability of choosing its action."""
        probabilities = np.where(self.masks, self._as_probabilities(policy), 0)
        totals = probabilities.sum(axis=1)

        is_in_play = self.masks.any(axis=1)
        has_no_negative = (probabilities >= 0).all(axis=1)
        adds_up_to_one = np.isclose(totals, 1, rtol=0, atol=_PROBABILITY_TOLERANCE)
        wrong_states = np.flatnonzero(is_in_play & ~(has_no_negative & adds_up_to_one))
        if len(wrong_states) > 0:
            state = wrong_states[0]
            legal_actions = np.flatnonzero(self.masks[state]).tolist()
            raise InputError(
                f"in state {state} the policy must choose among the legal actions, "
                f"{legal_actions}, with probabilities that add up to 1: "
                "mask it with the model's masks"
            )

        # A move is an index into the flattened table. The division removes rounding errors.
        return np.asarray(probabilities.ravel()[self._moves] / totals[self._moves // ACTIONS])

    def _as_probabilities(self, policy: Any) -> np.ndarray:
        """Convert either form of a policy to an array of shape (states, 58)."""
        state_count = len(self.masks)
        try:
            array = np.asarray(policy, float)
        except (TypeError, ValueError):
            pass  # it is refused below, like an array of the wrong shape
        else:
            if array.shape == (state_count, ACTIONS):
                return array
            if array.shape == (state_count,):
                is_chosen = array[:, np.newaxis] == np.arange(ACTIONS)
                return np.asarray(is_chosen)
        shape_or_value = getattr(policy, "shape", policy)
        raise InputError(
            f"a policy is an array of {state_count:,} actions, or of shape "
            f"({state_count}, {ACTIONS}) with probabilities, not {short_repr(shape_or_value)}"
        )


def model(task: str) -> Model:
    """Return the model of a task that is small enough to list.

    Args:
        task: "tiny" or "small", or the Gymnasium id of either.

    Returns:
        The model. It is built on the first call, and shared between calls.

    Raises:
        InputError: for any other task.
    """
    name = find_task(task).name
    if name not in TYPED_STARTS:
        raise InputError(f"{name} has too many states to list: use {' or '.join(TYPED_STARTS)}")
    return _build_model(name)


@functools.cache
def _build_model(name: str) -> Model:
    """Build a task's model. All its deals have the same first observation, so any will do."""
    return Model(State(deal=0, task=name))


@functools.cache
def _table_with_every_action(name: str) -> Table:
    """Fill the gaps in a task's transition table: a masked action ends the game, and earns 0."""
    table = {}
    for state, legal_moves in _build_model(name).P.items():
        ending: list[Transition] = [(1.0, state, 0.0, True)]
        table[state] = dict.fromkeys(range(ACTIONS), ending) | legal_moves
    return table


class _Outcomes(NamedTuple):
    """Every way in which a batch of games can go on for one move, with one entry for each.

    Attributes:
        parents: the index in the batch of the game in which the move was played.
        actions: the move's action.
        games: the game after the move.
    """

    parents: np.ndarray
    actions: np.ndarray
    games: States


def _every_outcome(states: States) -> _Outcomes:
    """Play each legal action of each game once with each card of its stock as the next draw."""
    parent_of_move, action_of_move = np.nonzero(states.masks())

    # The stock is the end of the deck. An empty one is taken to be the deck's last card, which is
    # never drawn, so that each move has at least one outcome.
    stock_starts = states._field("next_card").clip(max=DECK_SIZE - 1)
    stock_start_of_move = stock_starts[parent_of_move]
    is_in_stock = np.arange(DECK_SIZE) >= stock_start_of_move[:, np.newaxis]
    move_of_outcome, drawn_places = np.nonzero(is_in_stock)

    parents = parent_of_move[move_of_outcome]
    actions = action_of_move[move_of_outcome]
    games = states[parents]

    # In each copy, swap the card to be drawn to the front of the stock.
    decks = games._memory.view(GAME)["cards"]
    rows = np.arange(len(games))
    front = (rows, stock_start_of_move[move_of_outcome])
    drawn = (rows, drawn_places)
    decks[front], decks[drawn] = decks[drawn], decks[front]

    games.step(actions)
    return _Outcomes(parents=parents, actions=actions, games=games)


def _make_read_only(array: np.ndarray) -> np.ndarray:
    """Protect an array that all the users of a model share, and return it."""
    array.flags.writeable = False
    return array


class Numbered(gymnasium.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """Observe the index of the state in the task's `Model`, in a `Discrete` space.

    Example:
        >>> env = Numbered(gymnasium.make("Pyramid13-Tiny-v0"))
        >>> state, info = env.reset(seed=0)

    Args:
        env: one environment of `tiny` or `small`, whose observations no wrapper has changed.

    Raises:
        InputError: if `env` is not such an environment.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        start = None
        if isinstance(env, gymnasium.Env) and env.observation_space.shape == (OBSERVATION_SIZE,):
            rules = getattr(env.unwrapped, "rules", None)
            start = rules.start if rules else None
        if start not in TYPED_STARTS:
            raise InputError(
                "Numbered wraps one environment of tiny or small, with its own "
                'observations, as in Numbered(gym.make("Pyramid13-Tiny-v0"))'
            )
        RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        self._numbers = model(start)._numbers  # each state's index, by its packed observation
        self.observation_space = gymnasium.spaces.Discrete(len(self._numbers))

    @property
    def P(self) -> Table:
        """The model's transition table with all 58 actions in every state, as planners expect.

        A masked action, as any in a finished game, has the one transition `(1.0, state, 0.0,
        True)`. That is what it is worth: the environment stays where it is, so a policy that
        chose it chooses it again, and never wins. As a loop it would tie with the best action,
        and a planner with no discount would choose it.

        Raises:
            InputError: if the environment pays for points, since the table pays for the win alone.
        """
        game: Any = self.unwrapped
        if game._episodes.settings.reward != "win":
            raise InputError('P is the table of reward="win": make the environment with that')
        return _table_with_every_action(game.rules.start)

    def observation(self, observation: np.ndarray) -> int:
        """Look up an observation's state.

        Args:
            observation: the environment's observation, of shape (780,).

        Returns:
            The state's index in the model.

        Raises:
            InputError: if the position cannot be reached from the task's start.
        """
        key = np.packbits(observation != 0).tobytes()
        try:
            return self._numbers[key]
        except KeyError:
            raise InputError(
                "this position is no state of the model: reset with no position of your own, and "
                "apply Numbered before any wrapper that changes the observation"
            ) from None
