"""This package edits a host's settings so that their comments and layout survive."""
