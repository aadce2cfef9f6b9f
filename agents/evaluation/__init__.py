"""Evaluating agents. Start at `evaluate.py`, which calls each of the other parts in turn."""
