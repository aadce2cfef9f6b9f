"""Results on disk: the folders that `evaluate` writes, Inspect's logs, and the scoreboard."""
