"""The solo game in JAX, as pure functions for `jit`, `vmap` and `scan`. It needs the extra `jax`.

Example:
    env, params = make("hand3")
    observation, state = env.reset(key, params)
    action = env.action_mask(state).argmax()
    observation, state, reward, done, info = env.step(key, state, action, params)
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

try:
    import jax
    import jax.numpy as jnp
    from jax import Array
    from jax.typing import ArrayLike
except ImportError as error:
    raise ImportError(f"p13env.jax needs JAX: pip install jax ({error})") from None

from p13env.engine.layout import ACTIONS, MEAN_PYRAMID_SCORE, OBSERVATION_SIZE
from p13env.game.deal import Deal
from p13env.jax.autoreset import reset_if_over
from p13env.jax.dealing import deal_if_valid, new_game, shuffle_stock
from p13env.jax.observation import observe
from p13env.jax.rules import State, is_won, play
from p13env.plain.tasks import DECK_BY_SIZE, deck_shape, find_task, is_mid_game
from p13env.plain.variant import REWARDS, Rules, default_reward
from p13env.support.errors import InputError, check_choice

__all__ = ["Env", "Params", "State", "make"]

# What a step returns: the observation, the state, the reward, whether the game ended, and the info.
Step = tuple[Array, State, Array, Array, dict[str, Array]]

# Compiles a method of `Env` once for each set of rules, since `self` is a static argument.
_jit_method = partial(jax.jit, static_argnums=0)


class Params(NamedTuple):
    """The environment's parameters, for training loops that expect to pass some on.

    It is empty, since `Env` holds every choice.
    """


def make(task: str = "classic", **options: Any) -> tuple["Env", Params]:
    """Make the environment of a task.

    Args:
        task: The task's short name or id.
        **options: `goal`, `hand_size`, `sight` or `reward`, which override the task's. They take
            the same values as in `gymnasium.make`.

    Returns:
        The environment, and its (empty) parameters.

    Raises:
        InputError: If the task or an option is unknown, or an option has a wrong value.
    """
    for name in options:
        check_choice("an option", name, ("goal", "hand_size", "sight", "reward"))
    options = find_task(task).options | options
    rule_options = {name: value for name, value in options.items() if name != "reward"}
    rules = Rules(**rule_options)
    reward = options.get("reward", default_reward(rules))
    check_choice("reward", reward, REWARDS)
    env = Env(rules, reward)
    return env, env.default_params


@dataclass(frozen=True)
class Env:
    """The game under one set of rules. Get one from `make`.

    It holds no game: each method takes a `State`, and returns a new one. Each is for one game, so
    use `jax.vmap` for many. Observations are int8 and have shape (780,); rewards are float32.

    Attributes:
        rules: The rules of the game.
        reward: "win" pays 1 for a win. "score" also pays for the points that a move removes from
            the pyramid, which add up to about 1 in a won game.
    """

    rules: Rules
    reward: str

    @property
    def default_params(self) -> Params:
        """The parameters that `make` returns. No method reads them."""
        return Params()

    @_jit_method
    def reset(self, key: Array, params: Params | None = None) -> tuple[Array, State]:
        """Start a new game.

        Args:
            key: Shuffles the deck. In a task that starts in mid-game, it chooses a training
                position and shuffles its stock.
            params: Ignored.

        Returns:
            The first observation, and the state.
        """
        state = new_game(key, self.rules)
        return observe(state, self.rules), state

    def from_ranks(self, ranks: Any, params: Params | None = None) -> tuple[Array, State]:
        """Start the game of a given deal.

        Args:
            ranks: 52 ranks from 1 to 13 in dealing order, as in `p13env.Deal.from_seed(7).ranks`.
                A rung of the ladder leaves out those that its deck lacks, and also takes its own
                24, 32 or 40.
            params: Ignored.

        Returns:
            The first observation, and the state. Under `jit` or `vmap` no error can be raised for
            wrong values, so they give a game that is over and not won, with no legal action.

        Raises:
            InputError: If the ranks are not those of one deck, or the task starts in mid-game.
        """
        if is_mid_game(self.rules.start):
            raise InputError(
                f"{self.rules.start} starts in mid-game, and 52 ranks deal a whole pyramid: "
                "start its games with reset"
            )
        has_known_values = not any(
            isinstance(part, jax.core.Tracer) for part in jax.tree.leaves(ranks)
        )
        if not has_known_values:
            ranks = jnp.asarray(ranks)  # `jit` traces a tuple as 52 separate numbers
        deck_size = deck_shape(self.rules.start).size
        shapes_of_deals = [(size,) for size in DECK_BY_SIZE if size >= deck_size]
        if np.shape(ranks) not in shapes_of_deals:
            raise InputError(
                f"a deal is {deck_size} ranks, as `Deal.ranks` has them, not an array of shape "
                f"{np.shape(ranks)}: use jax.vmap for several deals"
            )
        if has_known_values:
            checked_deal = Deal(np.asarray(ranks).tolist())
            ranks = np.array(checked_deal.ranks)
        return self._from_ranks(ranks)

    @_jit_method
    def _from_ranks(self, ranks: Array) -> tuple[Array, State]:
        """Do the compiled part of `from_ranks`."""
        state = deal_if_valid(ranks, self.rules)
        return observe(state, self.rules), state

    @_jit_method
    def step_env(
        self, key: Array, state: State, action: ArrayLike, params: Params | None = None
    ) -> Step:
        """Play an action, and never start a new game.

        A masked action changes nothing and pays 0. In a finished game every action is masked.

        Args:
            key: Ignored, since the state holds the order of the stock.
            state: One game.
            action: An integer from 0 to 57.
            params: Ignored.

        Returns:
            The observation, the state, the reward, whether the game is over, and a dict of
            `action_mask`, `illegal_action`, `is_success`, `score` and `cards_left`. The last two
            are the points and the cards that remain in the pyramid.

        Raises:
            InputError: If the action is not one integer, or the state holds several games.
        """
        action = jnp.asarray(action)
        is_batch = action.ndim > 0 or state.over.ndim > 0
        if is_batch or not jnp.issubdtype(action.dtype, np.integer):
            raise InputError(
                f"a step takes one game and one integer, not games of shape {state.over.shape} and "
                f"{action.dtype} of shape {action.shape}: use jax.vmap for several games"
            )
        state, points, is_legal = play(state, action, self.rules)
        won = is_won(state, self.rules)
        # A win pays once: every later action is illegal.
        reward = (won & is_legal).astype(np.float32)
        if self.reward == "score":
            reward += points.astype(np.float32) / np.float32(MEAN_PYRAMID_SCORE)
        info = {
            "action_mask": state.mask,
            "illegal_action": ~is_legal,
            "is_success": won,
            "score": state.pyramid.sum(dtype=np.int32),
            "cards_left": state.heights.sum(dtype=np.int32),
        }
        return observe(state, self.rules), state, reward, state.over, info

    @_jit_method
    def step(
        self, key: Array, state: State, action: ArrayLike, params: Params | None = None
    ) -> Step:
        """Play an action, and start a new game if this one ends.

        Args:
            key: Deals the new game, as `reset(key)` would.
            state: One game.
            action: An integer from 0 to 57.
            params: Ignored.

        Returns:
            The same as `step_env`. If the game ended, the observation, the state and the action
            mask are the new game's, and all the rest is the old game's.

        Raises:
            InputError: If the action is not one integer, or the state holds several games.
        """
        _, state, reward, done, info = self.step_env(key, state, action, params)
        state = reset_if_over(key, state, self.rules)
        info["action_mask"] = state.mask
        return observe(state, self.rules), state, reward, done, info

    def action_mask(self, state: State) -> Array:
        """Get the legal actions.

        Args:
            state: One game.

        Returns:
            58 booleans, which are true for the legal actions.
        """
        return state.mask

    @_jit_method
    def resample(self, key: Array, state: State) -> State:
        """Shuffle a hidden stock, so that a planner can look ahead without knowing its order.

        Args:
            key: Shuffles the stock.
            state: One game.

        Returns:
            The same position with its stock shuffled. An open stock stays as it is.

        Raises:
            InputError: If the state holds several games.
        """
        if state.over.ndim > 0:
            raise InputError(
                f"resample takes one game, not games of shape {state.over.shape}: "
                "use jax.vmap for several games"
            )
        if self.rules.sight == "open":
            return state
        # It is sorted first, so that no key leaves anything of the true order.
        sorted_stock = jnp.sort(state.stock, descending=True)
        return shuffle_stock(key, state._replace(stock=sorted_stock))

    def observation_space(self, params: Params | None = None) -> spaces.Box:
        """Get Gymnasium's space of one observation: 780 zeros and ones. `params` is ignored."""
        return spaces.Box(0, 1, (OBSERVATION_SIZE,), np.int8)

    def action_space(self, params: Params | None = None) -> spaces.Discrete:
        """Get Gymnasium's space of the 58 actions. `params` is ignored."""
        return spaces.Discrete(ACTIONS)
