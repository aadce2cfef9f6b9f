"""One solo game as a Gymnasium environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import DTypeLike

from p13env.engine.bare_games import mask_one
from p13env.engine.layout import ACTIONS, OBSERVATION_SIZE
from p13env.engine.stepping import reset_single, step_single
from p13env.envs.episodes import Episodes, check_stored, private_names, stored_attributes
from p13env.envs.ignored_masks import GameWatch
from p13env.envs.renderer import Renderer
from p13env.envs.settings import EnvSettings, check_settable
from p13env.game.deal import Deal, DealLike
from p13env.game.state import State, in_sight
from p13env.plain.actions import as_action, masked_action_error
from p13env.plain.variant import rules_from
from p13env.render.scene import RENDER_FPS, RENDER_MODES
from p13env.support.errors import check_integer

_ONLY_GAME = np.zeros(1, np.int64)
_INT8 = np.dtype(np.int8)


class Pyramid13Env(gymnasium.Env[np.ndarray, Any]):
    """Pyramid solitaire with a hand: remove pairs that add up to 13, and kings alone.

    Actions are `Discrete(58)`, with the legal ones in `info["action_mask"]`. The observation is
    13 rows of 60 flags, a row a rank. `p13env.legal_moves` and `p13env.decode` read both.

    Args:
        task: a task's id or short name, in place of the next four.
        goal: "standard" (pyramid, stock and hand are empty), "pyramid" or "all" (the pile too).
        hand_size: 1 to 10 cards.
        sight: "standard", "open" (the stock lies face up) or "top" (nothing is remembered).
        start: "tiny", "small" or "endgame", to begin from that task's positions in mid-game.
        reward: "score" (points removed / 196, plus 1 for the win), or "win", the default in
            mid-game.
        illegal: what a masked action does: "ignore", "terminate" or "raise".
        deals: deals or their numbers, from which every reset draws.
        dtype: the observation's, `np.float32` or `np.int8`.
        render_mode: "ansi", "rgb_array" or "human".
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
        settings = EnvSettings(rules, reward, illegal, deals, dtype, render_mode)
        self.observation_space = settings.observation_space()
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
        self.render_mode = render_mode
        self.render_sight = rules.sight  # TopOnly narrows it
        self.rules = rules
        self._episodes = Episodes(settings, 1)
        self._memory = self._episodes.memory
        self._dtype = settings.dtype
        self._renderer = Renderer()
        self._live = False
        self._watch = GameWatch()
        self._remade = private_names(self)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Play deal number `seed`, the next deal, or `options["deal"]` or `["position"]`."""
        episodes = self._episodes
        deals_next = seed is None and options is None and episodes.started
        if not deals_next:
            super().reset(seed=None if seed is None else check_integer("seed", seed, 0))
            episodes.reset(_ONLY_GAME, [seed], options, self.np_random)
        observation, mask = np.empty(OBSERVATION_SIZE, self._dtype), np.empty(ACTIONS, _INT8)
        score, cards_left = reset_single(
            self._memory, episodes.settings.pool, deals_next, observation, mask
        )
        self._live = True
        self._watch.repeats = 0
        if self.render_mode == "human":
            self.render()
        return observation, {
            "action_mask": mask,
            "illegal_action": False,
            "is_success": False,
            "score": score,
            "cards_left": cards_left,
        }

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if type(action) is np.int64:  # what spaces and policies give, so it gets a short cut
            action = int(action)
        if type(action) is not int or not 0 <= action < ACTIONS:
            action = as_action(action)
        if not self._live:
            raise ResetNeeded("the game is over or has not begun: call reset() before step()")
        observation, mask = np.empty(OBSERVATION_SIZE, self._dtype), np.empty(ACTIONS, _INT8)
        reward, over, illegal, won, score, cards_left = step_single(
            self._memory, action, observation, mask
        )
        if over:
            self._live = False
        if not illegal:
            self._watch.repeats = 0
        elif self._episodes.settings.illegal == "raise":
            raise masked_action_error(action, self.get_state()._field("legal"))
        else:
            self._watch.note_masked(action)
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask,
            "illegal_action": illegal,
            "is_success": won,
            "score": score,
            "cards_left": cards_left,
        }
        return observation, reward, over, False, info

    def action_masks(self) -> np.ndarray:
        """The legal actions as 58 bools. sb3-contrib calls this by itself."""
        mask = np.empty(ACTIONS, _INT8)
        mask_one(self._episodes.memory_of(0), 0, mask)
        return mask.view(np.bool_)

    @property
    def deal(self) -> Deal | None:
        """The deal in play. None before the first reset, and in a game begun from a position."""
        return self.get_state().deal if self._episodes.started else None

    def get_state(self) -> State:
        """A copy of the game, the hidden order of the stock included."""
        if not self._episodes.started:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._episodes.get_state(0)

    def set_state(self, state: State) -> None:
        """Go on from a copy of `state`. Wrappers, such as the time limit, are not told."""
        if not self._episodes.started:
            self._episodes.reset(_ONLY_GAME, [None], None, self.np_random)
        self._episodes.set_state(0, state)
        self._live = not state.over

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Wrappers come here, and so does `set_attr` of Gymnasium's vector environments."""
        check_settable(name)
        return super().set_wrapper_attr(name, value, force=force)

    def render(self) -> Any:
        state = in_sight(self.get_state(), self.render_sight)
        return self._renderer.render(state, self.render_mode)

    def close(self) -> None:
        self._renderer.close()

    def __getstate__(self) -> dict[str, Any]:
        arguments = self._episodes.settings.as_arguments()
        return self._episodes.save() | {"arguments": arguments, "vars": stored_attributes(self)}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_stored(stored)
        Pyramid13Env.__init__(self, **stored["arguments"])
        self._episodes.load(stored)
        self._live = self._episodes.started and not self.get_state().over
        vars(self).update(stored["vars"])
