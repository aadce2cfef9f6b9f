"""From a name to an agent, and from an agent to its moves."""
