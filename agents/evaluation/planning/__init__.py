"""From the agents that a user names to a checked plan of matches. Start at `plan.py`."""
