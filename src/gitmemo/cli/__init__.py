"""The command line: a thin caller of the public API."""
