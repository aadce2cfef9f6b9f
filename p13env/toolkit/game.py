"""Rules, tasks, deals, observations and games of any number of players."""

from p13env.game.deal import (
    HELD_OUT,
    DealLike,
    as_deal,
    as_decks,
    endgame_chance,
    numbered_decks,
    read_deals,
    seed_word,
)
from p13env.game.first_sight import best_at_first_sight
from p13env.game.starts import ENDGAME_STOCK, HELD_OUT_POSITIONS, TYPED
from p13env.game.state import positions_of, scene_of
from p13env.game.tables import Tables
from p13env.plain.actions import as_action, as_actions, masked_action_error
from p13env.plain.moves import moves_in
from p13env.plain.tasks import EVERY_TASK, SUITE, find_task, find_tasks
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
from p13env.plain.view import HIDDEN_COUNTS, PlayerView, as_observations, check_whole

__all__ = [
    "DealLike",
    "ENDGAME_STOCK",
    "EVERY_TASK",
    "GOALS",
    "HELD_OUT",
    "HELD_OUT_POSITIONS",
    "HIDDEN_COUNTS",
    "MAX_HAND_SIZE",
    "MAX_PLAYERS",
    "OPTIONS",
    "PlayerView",
    "SIGHTS",
    "SUITE",
    "TYPED",
    "Tables",
    "as_action",
    "as_actions",
    "as_deal",
    "as_decks",
    "as_observations",
    "as_solo",
    "best_at_first_sight",
    "check_whole",
    "default_reward",
    "endgame_chance",
    "find_task",
    "find_tasks",
    "masked_action_error",
    "moves_in",
    "new_games",
    "numbered_decks",
    "positions_of",
    "read_deals",
    "rules_from",
    "rules_of_each_task",
    "scene_of",
    "seed_word",
    "with_sight",
    "without_start",
]
