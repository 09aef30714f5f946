"""Capture saves the lessons of a session without being told to."""
