"""Text and pictures of a game, both drawn from one `Scene`."""
