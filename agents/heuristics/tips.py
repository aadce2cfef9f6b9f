"""The agent `tips`: it follows the six pieces of advice that come with the game.

Each piece of advice gives every legal move some points, and the move with the most is played.

A move's `kind` names where its cards come from: the hand, a lane of the pyramid, or the top of the
pile, as in `HAND_LANE`. `table.py` defines moves, lanes and partners. The advice is compiled, as
the game's rules are.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from p13agents.core.policy import as_batch, ask_about_one
from p13agents.heuristics import table
from p13agents.heuristics.lookahead import games_from_observations
from p13agents.heuristics.table import Move
from p13env import Rules
from p13env.toolkit.compiled import GAME, Game, entry, kernel
from p13env.toolkit.layout import (
    ACTIONS,
    DISCARD,
    HAND_KING,
    HAND_LANE,
    HAND_TOP,
    KING,
    LANE_KING,
    LANE_LANE,
    LANES,
    TOP_KING,
    TOP_LANE,
)
from p13env.toolkit.support import check_choice

REMOVAL_POINTS = 20  # with no advice at all, any removal comes before any discard
_ANY_RULES = Rules()  # no piece of advice depends on the rule options


@kernel
def bottom_first(move: Move, game: Game) -> float:
    """Clear the bottom rows first, and keep the ranks that they need."""
    if move.kind == DISCARD:
        partner = KING - move.rank
        return -table.lowest_row(game, partner)
    if not table.takes_from_pyramid(move.kind):
        return 0
    return max(table.free_row(game, move.first_lane), table.free_row(game, move.last_lane))


@kernel
def keep_keys(move: Move, game: Game) -> float:
    """Hold a hand card that a covered, hard-to-pair card will need."""
    if move.kind == DISCARD:
        return -2 if table.is_key(game, move.rank) else 0
    if move.kind == HAND_TOP:
        return -30 if table.is_key(game, move.rank) else 0
    if move.kind in (HAND_LANE, TOP_LANE):
        return -30 if table.is_saved_for_another(game, move.rank, move.first_lane) else 0
    return 0


@kernel
def control_discard(move: Move, game: Game, has_opponents: bool) -> float:
    """Discard what you can pair next, don't bury what you need, and don't feed an opponent."""
    if move.kind != DISCARD:
        return 3 if table.takes_from_pile(move.kind) else 0

    partner = KING - move.rank
    unseen_partners = table.count_unseen(game, partner)
    if has_opponents:  # they move next, and would get the pair
        is_a_gift = move.rank == KING or table.is_free(game, partner)
        if is_a_gift:
            return -8 - unseen_partners
        return -unseen_partners

    points = unseen_partners / 2
    if table.count_in_hand(game, partner) > 0:
        points += 6
    return points


@kernel
def king_timing(move: Move, game: Game) -> float:
    """Remove at once a king that blocks others; keep a harmless one until nothing else can go."""
    if move.kind == LANE_KING:
        blocks_others = game["cards_left"] > 1
    elif move.kind == TOP_KING:
        blocks_others = game["pile_size"] > 1
    elif move.kind == HAND_KING:
        blocks_others = game["in_stock"] != 0  # it takes the place of a draw
    else:
        return 0
    return 50 if blocks_others else -15


@kernel
def look_ahead(move: Move, game: Game) -> float:
    """Ask what a move uncovers, and whether you can pair that."""
    points = 0
    for lane in range(LANES):
        if table.can_be_removed(game, table.uncovered_in_lane(game, move, lane)):
            points += 2
    if table.can_be_removed(game, table.uncovered_on_pile(game, move)):
        points += 2
    return points


@kernel
def hand_first(move: Move, game: Game) -> float:
    """Prefer pairs that use the hand, since they draw a card, unless a table pair is vital."""
    if move.kind == LANE_LANE:
        is_vital = table.is_short_of_partners(game, move.rank)
        return 10 if is_vital else 0
    uses_hand = move.kind in (HAND_LANE, HAND_TOP)
    return 1 if uses_hand else 0


class Advice(NamedTuple):
    """Whether each piece of advice is followed."""

    bottom_first: bool
    keep_keys: bool
    control_discard: bool
    king_timing: bool
    look_ahead: bool
    hand_first: bool


ADVICE = tuple(piece.replace("_", "-") for piece in Advice._fields)  # as users name them


@kernel
def total_points(move: Move, game: Game, follows: Advice, has_opponents: bool) -> float:
    """Add up the points that a move gets from the advice that is followed."""
    points: float = 0 if move.kind == DISCARD else REMOVAL_POINTS
    if follows.bottom_first:
        points += bottom_first(move, game)
    if follows.keep_keys:
        points += keep_keys(move, game)
    if follows.control_discard:
        points += control_discard(move, game, has_opponents)
    if follows.king_timing:
        points += king_timing(move, game)
    if follows.look_ahead:
        points += look_ahead(move, game)
    if follows.hand_first:
        points += hand_first(move, game)
    return points


@entry
def give_points(
    memory: np.ndarray, masks: np.ndarray, follows: Advice, has_opponents: bool, points: np.ndarray
) -> None:
    """Write the points of each game's legal actions into `points`, which is shaped as `masks`."""
    games = memory.view(GAME)
    for index in range(len(games)):
        game = games[index]
        for action in range(ACTIONS):
            if masks[index, action]:
                move = table.move_of(game, action)
                points[index, action] = total_points(move, game, follows, has_opponents)


class Tips:
    """Plays by the advice that comes with the game.

    Args:
        without: The pieces of advice to ignore, among "bottom-first", "keep-keys",
            "control-discard", "king-timing", "look-ahead" and "hand-first".
        has_opponents: Whether it plays against others, and so must not discard what they can use.

    Attributes:
        without: The names of the ignored pieces, as a list.
        has_opponents: Whether it plays against others.

    Raises:
        InputError: If a name in `without` is not a piece of advice.
    """

    __module__ = "p13agents.heuristics"

    def __init__(self, without: Iterable[str] = (), has_opponents: bool = False) -> None:
        self.without = [without] if isinstance(without, str) else list(without)
        for name in self.without:
            check_choice("a piece of advice", name, ADVICE)
        self.has_opponents = has_opponents

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Choose an action.

        Args:
            observation: One game's observation, of shape (780,).
            mask: Its action mask, of shape (58,).

        Returns:
            The legal action with the most points. A tie goes to the lowest action.

        Raises:
            InputError: If the observation hides cards, as it does under the sight "top".
        """
        return ask_about_one(self.choose_actions, observation, mask)

    def choose_actions(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose an action in each of `n` games.

        Args:
            observations: An array of shape (n, 780).
            masks: An array of shape (n, 58).

        Returns:
            The actions, of shape (n,).

        Raises:
            InputError: If an array has the wrong shape, or an observation hides cards.
        """
        observations, is_legal = as_batch(observations, masks)
        games = games_from_observations(observations, _ANY_RULES)
        follows = Advice(*(name not in self.without for name in ADVICE))
        points = np.full(is_legal.shape, -np.inf)
        give_points(games, is_legal, follows, bool(self.has_opponents), points)
        return np.asarray(points.argmax(axis=1))
