"""The game for two to four players, as a PettingZoo AEC environment.

Such a game is called a *table*. Its agents are `player_0`, `player_1`, ..., and an agent's *seat*
is its number.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import DTypeLike

from p13env.engine.bare_games import mask_one, observe_one, play_one
from p13env.engine.layout import ACTIONS, TABLE_OBSERVATION_SIZE
from p13env.envs.episodes import RESET_OPTIONS, Episodes, check_stored_format
from p13env.envs.ignored_masks import GameWatch
from p13env.envs.pickling import private_attribute_names, stored_environment
from p13env.envs.renderer import Renderer
from p13env.envs.settings import MAX_EPISODE_STEPS, EnvSettings
from p13env.game.deal import ONLY_GAME, Deal, DealLike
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

_GAME_INDEX = 0  # of the only game among the episodes
_MIN_PLAYERS = 2


def env(players: int = 2, cooperative: bool = False, **options: Any) -> "TableEnv":
    """Make a table. PettingZoo's environments are made by a function of this name.

    Args:
        players: the number of players, from 2 to 4.
        cooperative: whether the players win together.
        **options: the other arguments of `TableEnv`.

    Returns:
        The environment, with no wrappers.

    Raises:
        InputError: if an argument is not valid.
    """
    return TableEnv(players, cooperative, **options)


class TableEnv(AECEnv):
    """Pyramid13 for two to four players, who share the pyramid, the pile and the stock.

    ## Description

    The moves are those of `p13env.Pyramid13Env`. Hands are private, and `player_0` starts. A turn
    is any number of removals and then a discard, so an agent often acts several times in a row.

    ## Action Space

    `Discrete(58)`, as in the solo game.

    ## Observation Space

    A `Dict` of "action_mask", which is all 0 for an agent that is not to move, and "observation",
    which has 848 entries at every table:

    | entries | hold                                                                        |
    | ------- | --------------------------------------------------------------------------- |
    | 0-779   | the solo observation, whose unseen cards are the stock and the other hands  |
    | 780-803 | the stock's size, one-hot                                                   |
    | 804-847 | four hands' sizes, one-hot in 11 entries each, in turn order from the       |
    |         | observer. An empty seat is all 0                                            |

    ## Rewards

    A competitive game pays at its end: 1 to each winner, and -1 to everyone else, even if nobody
    wins. A cooperative game pays each move's solo reward to everyone. Under `illegal="terminate"`,
    a masked action costs its agent 1, and the others get 0.

    ## Episode End

    Under the standard goal, a competitive game ends once the pyramid and the stock are empty and a
    player holds no cards, and all who hold none win. A cooperative game is won when every hand is
    empty too. Under the other goals, whoever reaches the goal wins, or the team does. All lose as a
    solo player does, with their hands pooled. A game is truncated after 200 steps.

    Args:
        players: the number of players, from 2 to 4.
        cooperative: whether the players win together.
        goal: as for `Pyramid13Env`.
        hand_size: the number of cards in each full hand. All hands together hold at most 23.
        sight: "standard", the only sight at a table.
        reward: "score" or "win", the solo reward that a cooperative game pays.
        illegal: as for `Pyramid13Env`.
        deals: as for `Pyramid13Env`.
        dtype: as for `Pyramid13Env`.
        render_mode: "ansi", "rgb_array", "human" or None.
        mask_in_info: whether each `info` has the "action_mask" too. TorchRL needs False.

    Attributes:
        rules: the `p13env.Rules` of the game.
        mask_in_info: as given.
        infos: by agent, an `info` with the keys of the solo game's.

    Raises:
        InputError: if an argument is not valid.
    """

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
        mask_in_info: bool = True,
    ) -> None:
        super().__init__()
        check_choice("mask_in_info", mask_in_info, (True, False))
        players = check_integer("players", players, _MIN_PLAYERS, MAX_PLAYERS)
        rules = Rules(
            goal=goal, hand_size=hand_size, players=players, cooperative=cooperative, sight=sight
        )
        self._settings = EnvSettings(
            rules, reward=reward, illegal=illegal, deals=deals, dtype=dtype, render_mode=render_mode
        )
        self._episodes = Episodes(self._settings, count=1)
        self._renderer = Renderer()
        self._watch = GameWatch()

        self.mask_in_info = mask_in_info
        self.render_mode = render_mode
        self.rules = rules
        self.possible_agents = [f"player_{seat}" for seat in range(players)]
        self.agents: list[str] = []
        # Each agent has spaces of its own, since a space has a random generator.
        self.action_spaces = {agent: spaces.Discrete(ACTIONS) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._settings.observation_space(TABLE_OBSERVATION_SIZE),
                action_mask=spaces.Box(low=0, high=1, shape=(ACTIONS,), dtype=np.int8),
            )
            for agent in self.possible_agents
        }
        self._rebuilt_names = private_attribute_names(self)

    def observation_space(self, agent: str) -> spaces.Space:
        """Return an agent's observation space, a `Dict` of "observation" and "action_mask"."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        """Return an agent's action space, `Discrete(58)`."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a new game.

        Args:
            seed: the number of the deal to play, as for `Pyramid13Env.reset`.
            options: as for `Pyramid13Env.reset`. Unknown ones are ignored, since PettingZoo lets
                through options that are meant for other environments.

        Raises:
            InputError: if the seed, the deal or the position is not valid.
        """
        given_options = options or {}
        own_options = {name: given_options[name] for name in RESET_OPTIONS if name in given_options}
        self._episodes.reset(ONLY_GAME, [seed], own_options, entropy=np.random.default_rng())
        self._begin_episode()

    def _begin_episode(self) -> None:
        """Reset PettingZoo's attributes and the count of steps, for a game that is in place."""
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._skip_agent_selection = (
            None  # PettingZoo's note of whose turn follows a finished agent
        )
        self._watch.repeats = 0
        self._episodes.records["steps"] = 0
        self._publish_position()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        """Return what an agent can see.

        Args:
            agent: its name, such as "player_0".

        Returns:
            A dict of "observation", of shape (848,), and "action_mask", as int8 of shape (58,).

        Raises:
            InputError: if the table has no such agent.
            ResetNeeded: before the first reset.
        """
        check_choice("the agent", agent, self.possible_agents)
        self._require_game()
        memory = self._episodes.memory_of(_GAME_INDEX)
        seat = self.possible_agents.index(agent)
        observation = np.empty(TABLE_OBSERVATION_SIZE, self._settings.dtype)
        observe_one(memory, _GAME_INDEX, seat, observation)
        return {"observation": observation, "action_mask": self._action_mask(agent)}

    def _action_mask(self, agent: str) -> np.ndarray:
        """Return an agent's legal actions. It has none unless it is to move."""
        mask = np.zeros(ACTIONS, np.int8)
        agent_to_move = self.possible_agents[self._game["seat"]]
        if agent == agent_to_move:
            mask_one(self._episodes.memory_of(_GAME_INDEX), _GAME_INDEX, mask)
        return mask

    def step(self, action: int | None) -> None:
        """Play an action for the agent that `agent_selection` names.

        Args:
            action: an integer from 0 to 57. Once the game has ended, each agent takes one last step
                with None, which removes it from `agents`.

        Raises:
            ResetNeeded: before the first reset, and after every agent has left.
            InputError: if the action is not valid, or is masked under `illegal="raise"`.
        """
        if not self.agents:
            raise ResetNeeded("the game is over or has not begun: call reset() before step()")
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return

        action = as_action(action)
        settings = self._settings
        memory = self._episodes.memory_of(_GAME_INDEX)
        counts_points = settings.reward == "score"
        solo_reward = play_one(memory, _GAME_INDEX, action, counts_points)
        was_masked = solo_reward < 0  # the game is then unchanged
        game = self._game

        if not was_masked:
            self._watch.repeats = 0
        elif settings.illegal == "raise":
            raise masked_action_error(action, legal=int(game["legal"]))
        else:
            self._watch.note_masked(action)

        self.rewards = dict.fromkeys(self.agents, 0.0)
        if was_masked and settings.illegal == "terminate":
            game["legal"] = 0  # a game with no legal action is over
            self.rewards[mover] = -1.0
        elif settings.rules.cooperative:
            team_reward = 0.0 if was_masked else solo_reward
            self.rewards = dict.fromkeys(self.agents, team_reward)
        elif game["legal"] == 0:  # a competitive game has ended
            self.rewards = {agent: 1.0 if self._has_won(agent) else -1.0 for agent in self.agents}

        # PettingZoo's `last` gives an agent the sum of its rewards since its own last action.
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()
        self._episodes.records["steps"] += 1
        self._publish_position(offender=mover if was_masked else None)

    def _publish_position(self, offender: str | None = None) -> None:
        """Set the attributes that PettingZoo reads. `offender` has just played a masked action."""
        game = self._game
        is_over = bool(game["legal"] == 0)
        is_out_of_time = bool(self._episodes.records["steps"][_GAME_INDEX] >= MAX_EPISODE_STEPS)
        self.agent_selection = self.possible_agents[game["seat"]]
        self.terminations = dict.fromkeys(self.agents, is_over)
        self.truncations = dict.fromkeys(self.agents, is_out_of_time)

        self.infos = {}
        for agent in self.agents:
            info: dict[str, Any] = {}
            if self.mask_in_info:
                info["action_mask"] = self._action_mask(agent)
            info["illegal_action"] = agent == offender
            info["is_success"] = self._has_won(agent)
            info["score"] = int(game["score"])
            info["cards_left"] = int(game["cards_left"])
            self.infos[agent] = info

        if self.render_mode == "human":
            self.render()

    @property
    def _game(self) -> Any:
        """The engine's `GAME` record. This is a view, so writing to it changes the game."""
        return self._episodes.records["game"][_GAME_INDEX]

    def _has_won(self, agent: str) -> bool:
        """Return whether an agent's bit is set among the game's winners."""
        seat = self.possible_agents.index(agent)
        return bool((self._game["winners"] >> seat) & 1)

    def _require_game(self) -> None:
        """Raise `ResetNeeded` before the first reset."""
        if not self._episodes.started:
            raise ResetNeeded("there is no game yet: call reset() first")

    @property
    def deal(self) -> Deal | None:
        """The deal in play. It is None before the first reset, and in a game from a position."""
        if not self._episodes.started:
            return None
        return self.get_state().deal

    def get_state(self) -> State:
        """Return a copy of the game, with every hand and the order of the stock.

        Raises:
            ResetNeeded: before the first reset.
        """
        self._require_game()
        return self._episodes.get_state(_GAME_INDEX)

    def set_state(self, state: State) -> None:
        """Begin a new episode from a copy of a state.

        Args:
            state: a game with this table's rules.

        Raises:
            InputError: if it is not such a state.
        """
        if not self._episodes.started:  # later resets need a stream of deals
            self.reset()
        self._episodes.set_state(_GAME_INDEX, state)
        self._begin_episode()

    def render(self) -> Any:
        """Draw the game, as `Pyramid13Env.render` does.

        Text shows every hand, and a picture shows the hand of the agent to move.
        """
        return self._renderer.render(self.get_state(), self.render_mode)

    def close(self) -> None:
        """Close the window, if one is open."""
        self._renderer.close()

    def __getstate__(self) -> dict[str, Any]:
        return stored_environment(self, self._episodes, self._settings.as_arguments())

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_stored_format(stored)
        TableEnv.__init__(self, **stored["arguments"])  # a subclass's may take others
        self._episodes.load(stored)
        self.__dict__.update(stored["vars"])
