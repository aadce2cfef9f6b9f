"""Results on disk: our own folders, Inspect logs and the scoreboard."""
