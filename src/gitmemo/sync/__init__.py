"""Sharing a store: fetch, merge, push, and the disputes that a merge leaves."""
