"""What an agent is, what is recorded about it, and the loop that plays games."""
