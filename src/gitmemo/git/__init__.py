"""This package makes every git call, with one environment, and identifies a checkout's project."""
