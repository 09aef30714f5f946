"""Finding the right memories: search, and the context that an agent is given."""
