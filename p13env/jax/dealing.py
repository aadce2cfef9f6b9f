"""Shuffling and dealing new games in JAX. A card is its rank, and 0 is no card."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from p13env.engine.layout import GONE, MAX_PILE, ON_THE_PILE, PYRAMID_SIZE
from p13env.game.starts import start_decks
from p13env.jax.cards import N_SUITS
from p13env.jax.rules import State, lay_out
from p13env.plain.tasks import DECK_BY_SIZE, deck_shape, is_mid_game
from p13env.plain.variant import Rules

# A random fraction has 26 bits, so that it can be multiplied by up to 64 within a uint32.
_FRACTION_BITS = 26
_SPARE_BITS = 32 - _FRACTION_BITS


def new_game(key: Array, rules: Rules) -> State:
    """Deal a shuffled deck, or choose a training position if the rules start in mid-game."""
    if rules.start is None or not is_mid_game(rules.start):
        shape = deck_shape(rules.start)
        deck = random_order(key, shape.size, shape.size) // N_SUITS + shape.ranks.start
        return deal(deck, rules)

    choice_key, stock_key = jax.random.split(key)
    positions = _training_positions(rules.start, rules.hand_size)
    n_positions = len(positions["pyramid"])
    index = jax.random.randint(choice_key, (), 0, n_positions, np.int32)
    position = {part: jnp.asarray(cards)[index] for part, cards in positions.items()}
    return shuffle_stock(stock_key, lay_out(**position))


def deal(deck: Array, rules: Rules) -> State:
    """Deal a deck in order: to the pyramid, one to the pile, to the hand, and to the stock."""
    pyramid_size = deck_shape(rules.start).pyramid_size
    boundaries = np.cumsum([pyramid_size, 1, rules.hand_size])
    pyramid, pile, hand, stock = jnp.split(deck, boundaries)
    pyramid = jnp.pad(pyramid, (0, PYRAMID_SIZE - pyramid_size))
    return lay_out(pyramid, pile, hand, stock)


def deal_if_valid(ranks: Array, rules: Rules) -> State:
    """Deal numbers of any type. If they are not one deck's ranks, the game is over at once.

    There must be as many as the rules' deck has cards, or as a larger deck has. Of a larger one,
    the ranks that the rules' deck lacks are left out.
    """
    given_ranks = np.array(DECK_BY_SIZE[len(ranks)].ranks, np.uint8)
    # They are compared before they are narrowed to bytes, in which 257 would be an ace.
    is_rank = ranks.astype(np.float32)[:, None] == given_ranks.astype(np.float32)[None, :]
    is_deck = (is_rank.sum(axis=0) == N_SUITS).all()
    # A real deck stands in for a wrong one, whose empty places could look like a win.
    deck = jnp.where(is_deck, ranks.astype(np.uint8), given_ranks.repeat(N_SUITS))

    shape = deck_shape(rules.start)
    if len(deck) > shape.size:
        is_dealt = (deck >= shape.ranks.start) & (deck < shape.ranks.stop)
        deck = deck[jnp.flatnonzero(is_dealt, size=shape.size)]
    game = deal(deck, rules)
    return game._replace(over=~is_deck, mask=game.mask & is_deck)


def shuffle_stock(key: Array, game: State) -> State:
    """Put the cards of a game's stock in a random order."""
    stock_size = jnp.sum(game.stock > 0, dtype=np.uint8)
    order = random_order(key, stock_size, MAX_PILE)
    return game._replace(stock=game.stock[order])


def random_order(key: Array, count: ArrayLike, size: int) -> Array:
    """List the numbers below `size`, with the first `count` of them shuffled.

    This is the shuffle of Fisher and Yates. Each item in turn takes a random place up to its own,
    and whichever item was there moves to the end. `jax.random.permutation` would sort instead,
    which is several times slower.
    """
    items = np.arange(size, dtype=np.uint8)
    fractions = jax.random.bits(key, (size,), np.uint32) >> _SPARE_BITS
    random_places = (fractions * (items + 1).astype(np.uint32)) >> _FRACTION_BITS
    first_places = jnp.where(items < count, random_places.astype(np.uint8), items)

    def insert(places: Array, item: Array) -> tuple[Array, None]:
        is_displaced = (items < item) & (places == first_places[item])
        return jnp.where(is_displaced, item, places), None

    places, _ = jax.lax.scan(insert, first_places, jnp.asarray(items), unroll=4)
    return places


def _training_positions(start: str, hand_size: int) -> dict[str, np.ndarray]:
    """Read a mid-game task's training positions as `lay_out`'s arguments, with a row for each."""
    # These decks hold the engine's cards: rank * 4 + suit, plus the mark GONE or ON_THE_PILE.
    pyramid, others = np.hsplit(start_decks(start, "train"), [PYRAMID_SIZE])
    top_first = others[:, ::-1]
    pile = _move_to_front(top_first, is_kept=top_first >= ON_THE_PILE)
    hand_and_stock = _move_to_front(others, is_kept=others < GONE)
    hand, stock = np.hsplit(hand_and_stock, [hand_size])
    return {
        "pyramid": np.where(pyramid < GONE, _ranks_of(pyramid), 0),
        "pile": pile,
        "hand": hand,
        "stock": stock,
    }


def _move_to_front(engine_cards: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """List the ranks of each row's kept cards in their order, and then zeros."""
    ranks = np.where(is_kept, _ranks_of(engine_cards), 0)
    kept_first = np.argsort(~is_kept, stable=True)
    return np.take_along_axis(ranks, kept_first, axis=1)


def _ranks_of(engine_cards: np.ndarray) -> np.ndarray:
    """Drop the marks and the suits of the engine's cards."""
    return (engine_cards % GONE) // N_SUITS
