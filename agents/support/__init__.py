"""Small tools that every layer uses: for files, the terminal, memory, observations and wording."""
