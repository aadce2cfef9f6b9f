"""A person's game, and the coach. The terminal, the browser and `p13 advise` share them."""
