"""One solo game as a Gymnasium environment.

A step is measured in microseconds, so `step` and `reset` make one compiled call each and avoid
Python helpers, even where that repeats a few lines.
"""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import DTypeLike

from p13env.engine.bare_games import mask_one
from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE
from p13env.engine.stepping import reset_single, step_single
from p13env.envs.episodes import Episodes, check_stored_format
from p13env.envs.ignored_masks import GameWatch
from p13env.envs.pickling import private_attribute_names, stored_environment
from p13env.envs.renderer import Renderer
from p13env.envs.settings import EnvSettings, check_settable
from p13env.game.deal import ONLY_GAME, Deal, DealLike
from p13env.game.state import State, in_sight
from p13env.plain.actions import as_action, masked_action_error
from p13env.plain.variant import rules_from
from p13env.render.scene import RENDER_FPS, RENDER_MODES
from p13env.support.errors import check_integer

_GAME_INDEX = 0  # of the only game among the episodes
_INT8 = np.dtype(np.int8)  # `np.empty` takes a dtype faster than a type


class Pyramid13Env(gymnasium.Env[np.ndarray, Any]):
    """Pyramid solitaire with a hand: remove pairs that add up to 13, and kings alone.

    ## Description

    One deck is dealt into a face-up pyramid of 28 cards, one card on the pile, a hand, and a stock.
    An ace counts 1, a jack 11, a queen 12 and a king 13. The cards in play are the hand, the top of
    the pile, and the *free* pyramid cards, on which no card lies. A move removes a king or a pair
    (but never two hand cards), or discards a hand card onto the pile. The hand then refills from
    the stock.

    ```python
    env = gymnasium.make("Pyramid13-v0")
    observation, info = env.reset(seed=7)
    action = env.action_space.sample(info["action_mask"])
    observation, reward, terminated, truncated, info = env.step(action)
    ```

    ## Action Space

    `Discrete(58)`. *Lane* c holds the pyramid's cards at position c of their rows. Only its lowest
    card can be free, so a lane names a free card.

    | action | move                                            |
    | ------ | ----------------------------------------------- |
    | 0-6    | pair a hand card with lane 0 to 6               |
    | 7-13   | pair the top of the pile with lane 0 to 6       |
    | 14-34  | pair two lanes: (0, 1), (0, 2), ... (5, 6)      |
    | 35-41  | remove the king in lane 0 to 6                  |
    | 42     | pair a hand card with the top of the pile       |
    | 43     | remove a king from the hand                     |
    | 44     | remove the king on top of the pile              |
    | 45-57  | discard a hand card of rank 1 to 13             |

    Few actions are legal at a time, so choose among `info["action_mask"]`. `p13env.legal_moves`
    puts them into words.

    ## Observation Space

    `Box(0, 1, (780,))`: 13 rows of 60 flags, one row for each rank from the ace to the king,
    flattened. `p13env.decode` reads it.

    | columns | a 1 means that this rank                                |
    | ------- | ------------------------------------------------------- |
    | 0-27    | lies in that pyramid slot, counted row by row           |
    | 28-51   | lies at that depth of the pile, where 28 is the top     |
    | 52-55   | is in the hand at least 1, 2, 3, 4 times                |
    | 56-59   | is unseen (in the stock) at least 1, 2, 3, 4 times      |

    With `sight="open"`, the rank of draw j (0 is the next) also has a 1 in column 51 - j. With
    `sight="top"`, columns 29-51 and 56-59 are always 0.

    ## Rewards

    With `reward="score"`, a move earns the ranks that it removes from the pyramid, divided by 196
    (the sum of a mean pyramid), and the win earns 1 more. With `reward="win"` only that 1 is paid.
    A masked action earns 0, or -1 under `illegal="terminate"`.

    ## Starting State

    `reset(seed=n)` plays deal number n, which is the same on every platform and in every release.
    See `reset` for the other ways to choose a deal. The tasks "deck24", "deck32" and "deck40" deal
    it without the ranks that their decks lack.

    ## Episode End

    The episode terminates when the goal is reached. It also terminates, as a loss, when the stock
    is empty, no removal is legal, and no two hand cards add up to 13. `gymnasium.make` adds a time
    limit of 200 steps, which only masked actions can reach.

    ## Information

    | key              | value                                                          |
    | ---------------- | -------------------------------------------------------------- |
    | `action_mask`    | the legal actions, as 58 int8 flags; all 0 once terminated     |
    | `illegal_action` | whether this step's action was masked                          |
    | `is_success`     | whether the game is won                                        |
    | `score`          | the sum of the ranks left in the pyramid, so lower is better   |
    | `cards_left`     | the number of cards left in the pyramid                        |

    Args:
        task: a task's id or short name, such as "hand3", in place of the next four arguments.
        goal: what wins. "standard" (the default) is an empty pyramid, stock and hand, "pyramid" is
            an empty pyramid, and "all" needs an empty pile too.
        hand_size: the number of cards in a full hand, from 1 to 10. The default is 5.
        sight: what is shown. "standard" (the default) is all that a perfect memory knows, "open"
            adds the stock's order, and "top" leaves out the buried and the unseen cards.
        start: "deck24", "deck32" or "deck40", to play with that task's smaller deck, or "tiny",
            "small" or "endgame", to begin from that task's positions in mid-game.
        reward: "score" or "win". The default is "score", and "win" in mid-game.
        illegal: what a masked action does. "ignore" changes nothing, "terminate" loses the game,
            and "raise" raises an `InputError`.
        deals: deals or their numbers, from which every reset draws one, with replacement.
        dtype: the observation's dtype, `np.float32`, `np.int8` or `np.uint8`.
        render_mode: "ansi", "rgb_array", "human" or None.

    Attributes:
        rules: the `p13env.Rules` of the game.
        render_sight: the sight under which `render` draws. It is the rules' own, unless the wrapper
            `TopOnly` has narrowed it.

    Raises:
        InputError: if an argument is not valid, or contradicts the task.
    """

    __module__ = "p13env"
    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        *,
        task: str | None = None,
        goal: str | None = None,
        hand_size: int | None = None,
        sight: str | None = None,
        start: str | None = None,
        reward: str | None = None,
        illegal: str = "ignore",
        deals: Sequence[DealLike] | None = None,
        dtype: DTypeLike = np.float32,
        render_mode: str | None = None,
    ) -> None:
        rules = rules_from(
            {"task": task, "goal": goal, "hand_size": hand_size, "sight": sight, "start": start}
        )
        settings = EnvSettings(
            rules, reward=reward, illegal=illegal, deals=deals, dtype=dtype, render_mode=render_mode
        )
        self.observation_space = settings.observation_space()
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
        self.render_mode = render_mode
        self.render_sight = rules.sight
        self.rules = rules

        self._episodes = Episodes(settings, count=1)
        self._renderer = Renderer()
        self._watch = GameWatch()
        self._is_in_play = False
        # Short cuts for `step`.
        self._memory = self._episodes.memory
        self._dtype = settings.dtype
        self._rebuilt_names = private_attribute_names(self)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a new game.

        Args:
            seed: the number of the deal to play, which also fixes the deals of later resets. With
                None, the next of those deals is played, or a random one if no seed has been given.
                If the environment was made with `deals`, the seed fixes the draws from those.
            options: `{"deal": deal}` plays a `Deal`, its number, its text or its 52 ranks.
                `{"position": text}` plays a typed position, whose stock is shuffled by the seed
                unless the text gives its order.

        Returns:
            The first observation, and its `info`.

        Raises:
            InputError: if the seed or an option is not valid.
        """
        episodes = self._episodes
        # In this usual case, the compiled call below deals the game too.
        plays_next_deal = seed is None and options is None and episodes.started
        if not plays_next_deal:
            checked_seed = None if seed is None else check_integer("seed", seed, 0)
            super().reset(seed=checked_seed)
            episodes.reset(ONLY_GAME, [seed], options, entropy=self.np_random)

        observation = np.empty(OBSERVATION_SIZE, self._dtype)
        mask = np.empty(ACTIONS, _INT8)
        score, cards_left = reset_single(
            self._memory, episodes.settings.pool, plays_next_deal, observation, mask
        )
        self._is_in_play = True
        self._watch.repeats = 0
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask,
            "illegal_action": False,
            "is_success": False,
            "score": score,
            "cards_left": cards_left,
        }
        return observation, info

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Play one action.

        Args:
            action: an integer from 0 to 57, or an array or tensor that holds one.

        Returns:
            The observation, the reward, whether the episode has terminated, whether it was
            truncated, and the `info`. Only the time limit's wrapper ever truncates it.

        Raises:
            ResetNeeded: before the first reset, and after the episode has terminated.
            InputError: if the action is not valid, or is masked under `illegal="raise"`.
        """
        # Spaces and policies give these two types, so they skip the general conversion.
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < ACTIONS:
            action = as_action(action)
        if not self._is_in_play:
            raise ResetNeeded("the game is over or has not begun: call reset() before step()")

        observation = np.empty(OBSERVATION_SIZE, self._dtype)
        mask = np.empty(ACTIONS, _INT8)
        reward, terminated, was_masked, is_won, score, cards_left = step_single(
            self._memory, action, observation, mask
        )
        if terminated:
            self._is_in_play = False

        if not was_masked:
            self._watch.repeats = 0
        elif self._episodes.settings.illegal == "raise":
            raise masked_action_error(action, legal=self.get_state()._field("legal"))
        else:
            self._watch.note_masked(action)

        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask,
            "illegal_action": was_masked,
            "is_success": is_won,
            "score": score,
            "cards_left": cards_left,
        }
        truncated = False
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Return the legal actions, as bools of shape (58,). sb3-contrib calls this by itself."""
        mask = np.empty(ACTIONS, _INT8)
        mask_one(self._episodes.memory_of(_GAME_INDEX), _GAME_INDEX, mask)
        return mask.view(np.bool_)

    @property
    def deal(self) -> Deal | None:
        """The deal in play. It is None before the first reset, and in a game from a position."""
        if not self._episodes.started:
            return None
        return self.get_state().deal

    def get_state(self) -> State:
        """Return a copy of the game, including the hidden order of the stock.

        Raises:
            ResetNeeded: before the first reset.
        """
        if not self._episodes.started:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._episodes.get_state(_GAME_INDEX)

    def set_state(self, state: State) -> None:
        """Go on from a copy of a state. Wrappers, such as the time limit, are not told.

        Args:
            state: a game with this environment's rules. Its `sight` may differ, and it is then
                shown under the environment's. So may a `start` that has the same deck.

        Raises:
            InputError: if it is not such a state.
        """
        if not self._episodes.started:  # later resets need a stream of deals
            self._episodes.reset(ONLY_GAME, seeds=[None], options=None, entropy=self.np_random)
        self._episodes.set_state(_GAME_INDEX, state)
        self._is_in_play = not state.over

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute as Gymnasium does, unless it names one of the fixed options.

        Wrappers call this, and so does `set_attr` of Gymnasium's vector environments.

        Args:
            name: the attribute's name.
            value: its new value.
            force: whether to make the attribute if it does not exist.

        Returns:
            Whether the attribute was set.

        Raises:
            InputError: if the name is an option's, such as "hand_size".
        """
        check_settable(name)
        return super().set_wrapper_attr(name, value, force=force)

    def render(self) -> Any:
        """Draw what the sight shows of the game.

        Returns:
            Text in the mode "ansi", and a uint8 array of shape (528, 640, 3) in the mode
            "rgb_array". The mode "human" returns None, and opens a window, or prints the text if
            pygame is not installed.

        Raises:
            ResetNeeded: before the first reset.
        """
        state = in_sight(self.get_state(), self.render_sight)
        return self._renderer.render(state, self.render_mode)

    def close(self) -> None:
        """Close the window, if one is open."""
        self._renderer.close()

    def __getstate__(self) -> dict[str, Any]:
        return stored_environment(self, self._episodes, self._episodes.settings.as_arguments())

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_stored_format(stored)
        Pyramid13Env.__init__(self, **stored["arguments"])  # a subclass's may take others
        self._episodes.load(stored)
        self._is_in_play = self._episodes.started and not self.get_state().over
        vars(self).update(stored["vars"])
