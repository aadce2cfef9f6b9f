"""Playing the matches of a plan, on workers, in chunks that survive a stop."""
