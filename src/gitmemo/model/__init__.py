"""This package defines memories, their file form and their merge. It touches no files or git."""
