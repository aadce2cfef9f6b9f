"""Playing a plan's matches on workers, in chunks that survive a stop. Start at `matches.py`."""
