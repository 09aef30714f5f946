"""Consolidation: merging duplicates, raising contradictions and pruning what has run out."""
