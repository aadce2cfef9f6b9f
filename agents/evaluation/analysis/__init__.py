"""What the solvers say of played games: the deals' verdicts, losing moves and regrets."""
