"""The game as text: what people type, and what language models are asked and reply.

Modules:
    cards: The reader of typed cards, on which the next three build.
    decks: Typed deals.
    positions: Typed positions in mid-game.
    moves: Moves as a person types them.
    prompts: The rules, the table and the legal moves, for a language model.
    replies: The move in a language model's reply.
    dialogue: One game's questions and replies, with retries.
"""
