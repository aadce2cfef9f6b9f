"""What the solvers say of played games: verdicts, losing moves and regrets."""
