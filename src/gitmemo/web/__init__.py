"""The local page of `gitmemo ui`."""
