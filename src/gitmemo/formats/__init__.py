"""This package reads other tools' memory, and writes ours for them."""
