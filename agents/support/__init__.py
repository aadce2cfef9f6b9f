"""What every layer uses: the agents' protocol, files, the terminal and wording."""
