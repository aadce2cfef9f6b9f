"""The game as plain data: cards, the variant, positions, observations and moves."""
