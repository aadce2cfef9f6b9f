"""Gymnasium's side: games as episodes, with rewards, resets and seeds."""
