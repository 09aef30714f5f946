"""This package serves an agent's session: briefings, session notes, capture and set-up."""
