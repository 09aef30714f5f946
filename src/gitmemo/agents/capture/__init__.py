"""Keeping what a session taught, without being told to."""
