"""A dream merges duplicates, raises contradictions for review, and prunes what has run out."""
