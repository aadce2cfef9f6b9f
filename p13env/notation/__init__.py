"""Cards, deals, positions and moves as people type them. One reader of cards serves them all."""
