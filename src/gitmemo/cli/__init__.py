"""The command line is a thin caller of the public API."""
