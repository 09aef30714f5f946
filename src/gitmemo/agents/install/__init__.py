"""Wiring gitmemo into each agent, and taking it out again."""
