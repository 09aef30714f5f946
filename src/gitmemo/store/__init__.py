"""The stores: their files, lock, catalog, write path, history and settings."""
