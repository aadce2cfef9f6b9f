"""The one copy of the rules: compiled by numba, private, and free of Gymnasium.

Start with `layout`, which defines the terms, then read `game` for the record that holds one game
and `rules` for what a move does. The other modules are:

- `bits` and `card_sets`: sets that are stored as the bits of one integer.
- `shuffling` and `dealing`: from a deal's number to a deck, and from a deck to a game.
- `observation`, `reading` and `tracking`: from a game to an observation, and back.
- `stepping`, `bare_games` and `bare_batches`: the functions that Python calls to play.
- `jit`, `fingerprint` and `first_use`: the compiler's decorators and their disk cache.

Compiled code checks no bounds, so whatever calls it from Python validates its input first.
"""
