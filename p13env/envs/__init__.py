"""The Gymnasium environments and their parts: games as episodes, with rewards, resets and seeds."""
