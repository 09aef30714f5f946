"""Memories from and to other tools."""
