"""This package holds the stores: their files, lock, catalog, write path, history and settings."""
