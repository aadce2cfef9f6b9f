"""A game as Python objects, with no environment around it."""
