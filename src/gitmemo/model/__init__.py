"""Memories, their file form and their merge. Pure: no files, no git."""
