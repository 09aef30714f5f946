"""This package finds the right memories, for a search and for the context of an agent."""
