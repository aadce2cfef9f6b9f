"""One seat at a table, against given opponents, for libraries that train a single agent."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import DTypeLike

from p13agents.core.agent import Agent, BatchContext, Turn, agent_rng
from p13agents.core.play import ask_or_raise
from p13agents.loading import agent_for
from p13env import InputError, Rules, State
from p13env.toolkit.envs import (
    CARDS_LEFT,
    ILLEGAL,
    MAX_EPISODE_STEPS,
    RENDER_FPS,
    RENDER_MODES,
    SCORE,
    SUCCESS,
    TERMINATED,
    TRUNCATED,
    EnvSettings,
    GameBatch,
    Renderer,
    StepOutputs,
)
from p13env.toolkit.game import (
    MAX_PLAYERS,
    DealLike,
    Tables,
    as_action,
    as_actions,
    masked_action_error,
)
from p13env.toolkit.layout import ACTIONS, TABLE_OBSERVATION_SIZE
from p13env.toolkit.support import check_integer


def seat_env(
    opponents: Any = "greedy",
    players: int = 2,
    *,
    seat: int | None = None,
    cooperative: bool = False,
    goal: str = "standard",
    hand_size: int = 5,
    reward: str = "score",
    illegal: str = "ignore",
    deals: Sequence[DealLike] | None = None,
    dtype: DTypeLike = np.float32,
    render_mode: str | None = None,
) -> gymnasium.Env:
    """A Gymnasium view of one seat, which is drawn for each game unless `seat` is given.

    `opponents` is an agent or a list of them, from which each game's other seats are drawn.
    """
    rules = Rules(goal, hand_size, check_integer("players", players, 2, MAX_PLAYERS), cooperative)
    specs = opponents if isinstance(opponents, list | tuple) else [opponents]
    pool = [agent_for(spec, rules) for spec in specs]
    settings = EnvSettings(rules, reward, illegal, deals, dtype, render_mode)
    return _SeatEnv(SeatBatch(settings, 1, pool, seat, warns=True))


class SeatBatch(GameBatch):
    """Tables behind the interface of a solo batch. Its own episodes only supply the deals."""

    def __init__(
        self,
        settings: EnvSettings,
        count: int,
        opponents: Sequence[Agent],
        seat: int | None = None,
        warns: bool = False,
    ) -> None:
        super().__init__(settings, count, warns=warns)
        if not opponents:
            raise InputError("a table needs opponents: name at least one")
        players = settings.rules.players
        self._fixed_seat = None if seat is None else check_integer("seat", seat, 0, players - 1)
        self._tables = Tables(settings.rules, count)
        self._seats = np.zeros(count, np.int64)  # the learner's
        self._lineups = np.zeros((count, players), np.int64)
        self._steps = np.zeros(count, np.int64)
        # A policy knows each of its places by table * players + seat.
        places = BatchContext(count * players, self._rng_for_place)
        self._policies = [agent.start(places) for agent in opponents]
        self._are_new = np.ones((count, players), bool)

    def _rng_for_place(self, place: int) -> np.random.Generator:
        table, seat = divmod(place, self.settings.rules.players)
        return self._rng_for_game(table, 1 + seat)

    def _rng_for_game(self, table: int, purpose: int) -> np.random.Generator:
        record = self.records[table]
        return agent_rng(int(record["seed"]), int(record["resets"]), purpose)

    def reset(
        self,
        which: np.ndarray,
        seeds: list[Any],
        options: Mapping[str, Any] | None,
        entropy: np.random.Generator,
    ) -> None:
        super().reset(which, seeds, options, entropy)
        self._sit_down(which)

    def deal_anew(self, which: np.ndarray) -> None:
        super().deal_anew(which)
        self._sit_down(which)

    def _sit_down(self, which: np.ndarray) -> None:
        players = self.settings.rules.players
        for table in which.tolist():
            rng = self._rng_for_game(table, 0)
            self._lineups[table] = rng.integers(len(self._policies), size=players)
            self._seats[table] = (
                rng.integers(players) if self._fixed_seat is None else self._fixed_seat
            )
        self._steps[which], self._are_new[which] = 0, True
        self._tables.deal(which, self.records["game"]["cards"][which])
        # With a short stock, a game can end before the learner's first turn. Its one step is idle.
        self._let_others_play(which, np.zeros(self.count))

    def _let_others_play(self, which: np.ndarray, rewards: np.ndarray) -> None:
        tables, counts_points = self._tables, self.settings.reward == "score"
        while True:
            games = tables.games[which]
            waiting = (games["legal"] != 0) & (games["seat"] != self._seats[which])
            which, seats = which[waiting], games["seat"][waiting]
            if not len(which):
                return
            for number, policy in enumerate(self._policies):
                mine = self._lineups[which, seats] == number
                if mine.any():
                    places = which[mine] * self.settings.rules.players + seats[mine]
                    seen = tables.observe(which[mine], np.float32)
                    turn = Turn(places, *seen, self._are_new.flat[places])
                    self._are_new.flat[places] = False
                    actions = ask_or_raise(policy, turn, f"opponent {number + 1}")
                    rewards[which[mine]] += tables.play(which[mine], actions, counts_points)

    def step(self, actions: Any, autoresets: bool) -> StepOutputs:
        actions, games = as_actions(actions, self.count), self._tables.games
        for action in (actions.min(), actions.max()):
            as_action(action)
        illegal = (games["legal"] >> actions & 1 == 0) & (games["legal"] != 0)
        if self._watch is not None:
            self._watch.note(actions, illegal)
        if illegal.any() and self.settings.illegal == "raise":
            raise masked_action_error(int(actions[illegal][0]), int(games["legal"][illegal][0]))
        rewards = self._tables.play(self.everyone, actions, self.settings.reward == "score").clip(0)
        self._let_others_play(self.everyone, rewards)
        forfeits = illegal & (self.settings.illegal == "terminate")
        games["legal"][forfeits] = 0
        self._steps += 1

        out = self.observe()
        over = games["legal"] == 0
        if not self.settings.rules.cooperative:
            rewards = over * np.where(out.flags[SUCCESS], 1.0, -1.0)
        out.rewards[:] = np.where(forfeits, -1.0, rewards)
        out.flags[TERMINATED], out.flags[ILLEGAL] = over, illegal
        out.flags[TRUNCATED] = self._steps >= MAX_EPISODE_STEPS
        return out

    def report(self, which: np.ndarray, out: StepOutputs) -> None:
        games, seats = self._tables.games[which], self._seats[which]
        seen = self._tables.observe(which, self.settings.dtype, seats)
        out.observations[which], out.masks[which] = seen
        out.flags[SUCCESS, which], out.flags[ILLEGAL, which] = games["winners"] >> seats & 1, False
        out.counts[SCORE, which], out.counts[CARDS_LEFT, which] = (
            games["score"],
            games["cards_left"],
        )

    def get_state(self, index: int) -> State:
        return self._tables.state(index)


class _SeatEnv(gymnasium.Env[np.ndarray, Any]):
    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, batch: SeatBatch) -> None:
        self._batch = batch
        self._live = False
        self.render_mode = batch.settings.render_mode
        self.rules = batch.settings.rules
        self._renderer = Renderer()
        self.observation_space = batch.settings.observation_space(TABLE_OBSERVATION_SIZE)
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch.reset(self._batch.everyone, [seed], options, self.np_random)
        self._live = True
        return self._show(self._batch.observe())

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._live:
            raise ResetNeeded("the game is over or has not begun: call reset() before step()")
        out = self._batch.step([as_action(action)], autoresets=False)
        terminated, truncated = out.flags[[TERMINATED, TRUNCATED], 0].tolist()
        self._live = not terminated
        observation, info = self._show(out)
        return observation, float(out.rewards[0]), terminated, truncated, info

    def _show(self, out: StepOutputs) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return out.observations[0], out.infos(slice(None))[0]

    def action_masks(self) -> np.ndarray:
        return np.asarray(self._batch.observe().masks[0] != 0)

    def get_state(self) -> State:
        """A copy of the game, with every hand and the order of the stock."""
        if not self._batch.started:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._batch.get_state(0)

    def render(self) -> Any:
        return self._renderer.render(self.get_state(), self.render_mode)

    def close(self) -> None:
        self._renderer.close()
