"""A batch of games of several players, each seen from one seat as if it were a solo game.

A *table* is one game of two to four players. The *learner* is the agent that steps the batch, and
has one seat at each table. The other seats are played by *opponents*, which are drawn from a pool
for each game. One step is the learner's move and all the opponents' moves up to its next turn.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from p13agents.core.agent import Agent
from p13agents.core.asking import ask_or_raise
from p13agents.core.policy import BatchContext, Turn, agent_rng
from p13env import InputError, State
from p13env.toolkit.envs import (
    CARDS_LEFT,
    ILLEGAL,
    MAX_EPISODE_STEPS,
    SCORE,
    SUCCESS,
    TERMINATED,
    TRUNCATED,
    EnvSettings,
    GameBatch,
    StepOutputs,
)
from p13env.toolkit.game import Tables, as_action, as_actions, masked_action_error
from p13env.toolkit.support import check_integer

# Each game has several streams of random numbers: one for its seating, then one for each seat.
_SEATING_STREAM = 0
_FIRST_SEAT_STREAM = 1

_WIN_REWARD = 1.0
_LOSS_REWARD = -1.0


class SeatBatch(GameBatch):
    """Tables behind the interface of a batch of solo games.

    The solo games of the base class are never played. They only supply the deals and the seeds.
    In every method, `which` is an array of tables' indices.

    Args:
        settings: The rules, the reward, and the other settings of an environment.
        count: The number of tables.
        opponents: The pool from which the other seats are filled.
        seat: The learner's seat. By default it is drawn for each game.
        warns: Whether to warn of a learner that keeps playing masked actions.

    Raises:
        InputError: If there are no opponents, or the table has no such seat.
    """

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
        if seat is not None:
            seat = check_integer("seat", seat, 0, players - 1)
        self._players = players
        self._fixed_seat = seat
        self._pays_points = settings.reward == "score"

        self._tables = Tables(settings.rules, count)
        self._learner_seats = np.zeros(count, np.int64)
        self._episode_steps = np.zeros(count, np.int64)
        # For each table and seat: the index of its opponent, and whether that has yet to move.
        self._opponent_at = np.zeros((count, players), np.int64)
        self._awaits_first_move = np.ones((count, players), bool)

        # One opponent may hold several seats of a table, and must not share a memory between them.
        # So to its policy every seat of every table is a game, numbered table * players + seat.
        context = BatchContext(count=count * players, rng=self._rng_for_opponent)
        self._opponent_policies = [agent.start(context) for agent in opponents]

    def reset(
        self,
        which: np.ndarray,
        seeds: list[Any],
        options: Mapping[str, Any] | None,
        entropy: np.random.Generator,
    ) -> None:
        """Start new games at these tables, with the seeds and options of a Gymnasium reset."""
        super().reset(which, seeds, options, entropy)
        self._start_games(which)

    def deal_anew(self, which: np.ndarray) -> None:
        """Start the next game at each of these tables."""
        super().deal_anew(which)
        self._start_games(which)

    def step(self, actions: Any, autoresets: bool) -> StepOutputs:
        """Play the learner's action at every table, and then the opponents' replies.

        Args:
            actions: An integer for each table.
            autoresets: Ignored. The caller restarts the games that have ended.

        Returns:
            What the learner sees next, and its rewards. In a cooperative game it is paid for every
            seat's moves. In a competitive one it is paid only at the end, for winning or losing.

        Raises:
            InputError: If an action is out of range, if one is masked and the setting `illegal`
                is "raise", or if an opponent fails to move.
        """
        actions = as_actions(actions, self.count)
        is_illegal = self._check_actions(actions)

        # A masked action changes nothing. The engine pays it -1, which is clipped to 0.
        rewards = self._tables.play(self.everyone, actions, self._pays_points).clip(min=0)
        self._play_opponents(self.everyone, rewards)
        self._episode_steps += 1

        games = self._tables.games
        is_forfeited = is_illegal & (self.settings.illegal == "terminate")
        games["legal"][is_forfeited] = 0  # a game with no legal action is over
        is_over = games["legal"] == 0

        out = self.observe()
        if not self.settings.rules.cooperative:
            final_rewards = np.where(out.flags[SUCCESS], _WIN_REWARD, _LOSS_REWARD)
            rewards = is_over * final_rewards  # the mask keeps only the finished games' rewards
        out.rewards[:] = np.where(is_forfeited, _LOSS_REWARD, rewards)
        out.flags[TERMINATED] = is_over
        out.flags[TRUNCATED] = self._episode_steps >= MAX_EPISODE_STEPS
        out.flags[ILLEGAL] = is_illegal
        return out

    def report(self, which: np.ndarray, out: StepOutputs) -> None:
        """Write what the learner sees at these tables into their rows of `out`."""
        games = self._tables.games[which]
        seats = self._learner_seats[which]
        observations, masks = self._tables.observe(which, self.settings.dtype, seats)
        out.observations[which] = observations
        out.masks[which] = masks
        out.flags[SUCCESS, which] = _has_bit(games["winners"], seats)
        out.flags[ILLEGAL, which] = False
        out.counts[SCORE, which] = games["score"]
        out.counts[CARDS_LEFT, which] = games["cards_left"]

    def get_state(self, index: int) -> State:
        """Return a copy of one table's game."""
        return self._tables.state(index)

    def _check_actions(self, actions: np.ndarray) -> np.ndarray:
        """Refuse the actions that cannot be played, and return which of the others are masked."""
        # All are in range if the lowest and the highest are.
        as_action(actions.min())
        as_action(actions.max())

        legal_sets = self._tables.games["legal"]
        is_in_progress = legal_sets != 0
        is_illegal = is_in_progress & ~_has_bit(legal_sets, actions)
        if self._watch is not None:  # the base class's warning about masks that go unused
            self._watch.note(actions, is_illegal)
        if self.settings.illegal == "raise" and is_illegal.any():
            table = np.flatnonzero(is_illegal)[0]
            raise masked_action_error(int(actions[table]), int(legal_sets[table]))
        return np.asarray(is_illegal)

    def _start_games(self, which: np.ndarray) -> None:
        """Seat the players at these tables, deal, and play up to the learner's first turn."""
        for table in which.tolist():
            rng = self._rng_for_game(table, _SEATING_STREAM)
            pool_size = len(self._opponent_policies)
            self._opponent_at[table] = rng.integers(pool_size, size=self._players)
            if self._fixed_seat is None:
                self._learner_seats[table] = rng.integers(self._players)
            else:
                self._learner_seats[table] = self._fixed_seat
        self._episode_steps[which] = 0
        self._awaits_first_move[which] = True

        decks = self.records["game"]["cards"][which]
        self._tables.deal(which, decks)
        # With a short stock, a game can end before the learner's first turn. Its episode is then
        # one step, in which nothing is played.
        discarded_rewards = np.zeros(self.count)
        self._play_opponents(which, discarded_rewards)

    def _play_opponents(self, which: np.ndarray, rewards: np.ndarray) -> None:
        """Play these tables until each is over or waits for the learner, adding to `rewards`."""
        while True:
            games = self._tables.games[which]
            is_in_progress = games["legal"] != 0
            waits_for_opponent = is_in_progress & (games["seat"] != self._learner_seats[which])
            which = which[waits_for_opponent]
            seats = games["seat"][waits_for_opponent]
            if len(which) == 0:
                return

            opponents_to_move = self._opponent_at[which, seats]
            for opponent in range(len(self._opponent_policies)):
                is_its_turn = opponents_to_move == opponent
                if is_its_turn.any():
                    tables = which[is_its_turn]
                    actions = self._ask_opponent(opponent, tables, seats[is_its_turn])
                    rewards[tables] += self._tables.play(tables, actions, self._pays_points)

    def _ask_opponent(self, opponent: int, tables: np.ndarray, seats: np.ndarray) -> np.ndarray:
        """Return one opponent's action at each of these tables, where it holds these seats."""
        observations, masks = self._tables.observe(tables, np.float32)
        turn = Turn(
            games=tables * self._players + seats,
            observations=observations,
            masks=masks,
            are_new=self._awaits_first_move[tables, seats],
        )
        self._awaits_first_move[tables, seats] = False
        return ask_or_raise(self._opponent_policies[opponent], turn, f"opponent {opponent + 1}")

    def _rng_for_opponent(self, policy_game: int) -> np.random.Generator:
        """Return the generator for what an opponent's policy knows as one of its games."""
        table, seat = divmod(policy_game, self._players)
        return self._rng_for_game(table, _FIRST_SEAT_STREAM + seat)

    def _rng_for_game(self, table: int, stream: int) -> np.random.Generator:
        """Return one of the random streams of a table's present game."""
        record = self.records[table]
        return agent_rng(int(record["seed"]), int(record["resets"]), stream)


def _has_bit(sets: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return whether each set holds its member. The engine keeps a set as an integer's bits."""
    return np.asarray(((sets >> members) & 1) == 1)
