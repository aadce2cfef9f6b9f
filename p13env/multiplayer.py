"""Two to four players, as a PettingZoo AEC environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import DTypeLike

from p13env.engine.bare_games import mask_one, observe_one, play_one
from p13env.engine.layout import ACTIONS, TABLE_OBSERVATION_SIZE
from p13env.envs.episodes import Episodes, check_stored, private_names, stored_attributes
from p13env.envs.ignored_masks import GameWatch
from p13env.envs.renderer import Renderer
from p13env.envs.settings import MAX_EPISODE_STEPS, EnvSettings
from p13env.game.deal import Deal, DealLike
from p13env.game.state import State
from p13env.plain.actions import as_action, masked_action_error
from p13env.plain.variant import MAX_PLAYERS, Rules
from p13env.render.scene import RENDER_FPS, RENDER_MODES
from p13env.support.errors import check_choice, check_integer

try:
    from pettingzoo import AECEnv
except ImportError:
    raise ImportError("p13env.multiplayer needs: pip install pettingzoo") from None

__all__ = ["TableEnv", "env"]

_ONLY_GAME = np.zeros(1, np.int64)


def env(players: int = 2, cooperative: bool = False, **options: Any) -> "TableEnv":
    """A table of `player_0`, `player_1`, ... It takes the options of `Pyramid13-v0`."""
    return TableEnv(players, cooperative, **options)


class TableEnv(AECEnv):
    metadata = {  # noqa: RUF012
        "name": "pyramid13_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        players: int = 2,
        cooperative: bool = False,
        *,
        goal: str = "standard",
        hand_size: int = 5,
        sight: str = "standard",
        reward: str = "score",
        illegal: str = "ignore",
        deals: Sequence[DealLike] | None = None,
        dtype: DTypeLike = np.float32,
        render_mode: str | None = None,
        mask_in_info: bool = True,  # TorchRL wants the mask in the observation alone
    ) -> None:
        super().__init__()
        check_choice("mask_in_info", mask_in_info, (True, False))
        self.mask_in_info = mask_in_info
        rules = Rules(
            goal, hand_size, check_integer("players", players, 2, MAX_PLAYERS), cooperative, sight
        )
        self._settings = EnvSettings(rules, reward, illegal, deals, dtype, render_mode)
        self._episodes = Episodes(self._settings, 1)
        self._renderer = Renderer()
        self._watch = GameWatch()
        self.render_mode = render_mode
        self.rules = rules
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self.agents: list[str] = []
        self.action_spaces = {agent: spaces.Discrete(ACTIONS) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._settings.observation_space(TABLE_OBSERVATION_SIZE),
                action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8),
            )
            for agent in self.possible_agents
        }
        self._remade = private_names(self)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        # PettingZoo's convention is that options meant for other environments are let through.
        known = {
            name: value for name, value in (options or {}).items() if name in ("deal", "position")
        }
        self._episodes.reset(_ONLY_GAME, [seed], known, np.random.default_rng())
        self._begin()

    def _begin(self) -> None:
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._skip_agent_selection = None
        self._watch.repeats = 0
        self._episodes.records["steps"] = 0
        self._show()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        check_choice("the agent", agent, self.possible_agents)
        self._require_game()
        observation = np.empty(TABLE_OBSERVATION_SIZE, self._settings.dtype)
        observe_one(self._episodes.memory_of(0), 0, self.possible_agents.index(agent), observation)
        return {"observation": observation, "action_mask": self._mask(agent)}

    def _mask(self, agent: str) -> np.ndarray:
        mask = np.zeros(ACTIONS, np.int8)
        if agent == self.possible_agents[self._game["seat"]]:
            mask_one(self._episodes.memory_of(0), 0, mask)
        return mask

    def step(self, action: int | None) -> None:
        if not self.agents:
            raise ResetNeeded("the game is over or has not begun: call reset() before step()")
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        settings, number = self._settings, as_action(action)
        reward = play_one(self._episodes.memory_of(0), 0, number, settings.reward == "score")
        illegal, game = reward < 0, self._game
        if illegal and settings.illegal == "raise":
            raise masked_action_error(number, int(game["legal"]))
        if illegal:
            self._watch.note_masked(number)
        else:
            self._watch.repeats = 0

        self.rewards = dict.fromkeys(self.agents, 0.0)
        if illegal and settings.illegal == "terminate":
            game["legal"] = 0
            self.rewards[mover] = -1.0
        elif settings.rules.cooperative:
            self.rewards = dict.fromkeys(self.agents, max(reward, 0.0))
        elif not game["legal"]:
            self.rewards = {agent: 1.0 if self._has_won(agent) else -1.0 for agent in self.agents}
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()
        self._episodes.records["steps"] += 1
        self._show(offender=mover if illegal else None)

    def _show(self, offender: str | None = None) -> None:
        game, steps = self._game, self._episodes.records["steps"][0]
        self.agent_selection = self.possible_agents[game["seat"]]
        self.terminations = dict.fromkeys(self.agents, bool(game["legal"] == 0))
        self.truncations = dict.fromkeys(self.agents, bool(steps >= MAX_EPISODE_STEPS))
        self.infos = {
            agent: {
                **({"action_mask": self._mask(agent)} if self.mask_in_info else {}),
                "illegal_action": agent == offender,
                "is_success": self._has_won(agent),
                "score": int(game["score"]),
                "cards_left": int(game["cards_left"]),
            }
            for agent in self.agents
        }
        if self.render_mode == "human":
            self.render()

    @property
    def _game(self) -> Any:
        return self._episodes.records["game"][0]

    def _has_won(self, agent: str) -> bool:
        return bool(self._game["winners"] >> self.possible_agents.index(agent) & 1)

    def _require_game(self) -> None:
        if not self._episodes.started:
            raise ResetNeeded("there is no game yet: call reset() first")

    @property
    def deal(self) -> Deal | None:
        return self.get_state().deal if self._episodes.started else None

    def get_state(self) -> State:
        """A copy of the game, with every hand and the order of the stock."""
        self._require_game()
        return self._episodes.get_state(0)

    def set_state(self, state: State) -> None:
        if not self._episodes.started:
            self.reset()
        self._episodes.set_state(0, state)
        self._begin()

    def render(self) -> Any:
        return self._renderer.render(self.get_state(), self.render_mode)

    def close(self) -> None:
        self._renderer.close()

    def __getstate__(self) -> dict[str, Any]:
        arguments = self._settings.as_arguments()
        return self._episodes.save() | {"arguments": arguments, "vars": stored_attributes(self)}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_stored(stored)
        TableEnv.__init__(self, **stored["arguments"])
        self._episodes.load(stored)
        self.__dict__.update(stored["vars"])
