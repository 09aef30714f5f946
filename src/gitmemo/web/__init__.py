"""This package is the local page of `gitmemo ui`."""
