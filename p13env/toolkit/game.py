"""Rules, tasks, deals, observations and games of any number of players."""

from p13env.game.deal import (
    HELD_OUT,
    DealLike,
    as_deal,
    as_decks,
    as_uint64_seed,
    endgame_chance,
    held_out_split_among,
    numbered_decks,
    read_deals,
)
from p13env.game.first_sight import greedy_actions
from p13env.game.optimum import SOLVED_DEALS, shipped_chances, stock_at_start
from p13env.game.starts import ENDGAME_STOCK, HELD_OUT_POSITIONS, TYPED_STARTS
from p13env.game.state import replay_states, scene_of
from p13env.game.tables import Tables
from p13env.game.tracker import Trackers
from p13env.plain.actions import as_action, as_actions, masked_action_error
from p13env.plain.tasks import (
    EVERY_TASK,
    LADDER,
    SUITE,
    deck_shape,
    find_task,
    find_tasks,
    is_mid_game,
    is_rung,
)
from p13env.plain.variant import (
    GOALS,
    MAX_HAND_SIZE,
    MAX_PLAYERS,
    OPTIONS,
    SIGHTS,
    as_solo,
    default_reward,
    new_games,
    rules_from,
    rules_of_each_task,
    with_sight,
    without_start,
)
from p13env.plain.view import NOT_WHOLE_MESSAGE, as_observations, check_whole

__all__ = [
    "ENDGAME_STOCK",
    "EVERY_TASK",
    "GOALS",
    "HELD_OUT",
    "HELD_OUT_POSITIONS",
    "LADDER",
    "MAX_HAND_SIZE",
    "MAX_PLAYERS",
    "NOT_WHOLE_MESSAGE",
    "OPTIONS",
    "SIGHTS",
    "SOLVED_DEALS",
    "SUITE",
    "TYPED_STARTS",
    "DealLike",
    "Tables",
    "Trackers",
    "as_action",
    "as_actions",
    "as_deal",
    "as_decks",
    "as_observations",
    "as_solo",
    "as_uint64_seed",
    "check_whole",
    "deck_shape",
    "default_reward",
    "endgame_chance",
    "find_task",
    "find_tasks",
    "greedy_actions",
    "held_out_split_among",
    "is_mid_game",
    "is_rung",
    "masked_action_error",
    "new_games",
    "numbered_decks",
    "read_deals",
    "replay_states",
    "rules_from",
    "rules_of_each_task",
    "scene_of",
    "shipped_chances",
    "stock_at_start",
    "with_sight",
    "without_start",
]
