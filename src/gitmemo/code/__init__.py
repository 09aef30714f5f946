"""This package reads the code that memories are about."""
