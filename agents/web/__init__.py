"""The game in the browser, for `p13 play --web`."""
