"""Plumbing that knows nothing of the game: errors, limits, files, threads and buffers."""
