"""This package shares a store: it fetches, merges and pushes, and purges on the remote too."""
