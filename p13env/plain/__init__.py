"""The game as plain data: cards, rules, tasks, positions, observations and moves."""
