"""Choosing memories by their fields."""

from typing import NamedTuple

from gitmemo.model.memory import Memory


class Filter(NamedTuple):
    """With nothing set, it chooses the active memories that are recalled here."""

    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    author: str | None = None
    pinned: bool | None = None
    everything: bool = False  # Also retired and expired memories, and other branches'.

    def matches(self, memory: Memory) -> bool:
        return (
            (not self.types or memory.type in self.types)
            and (not self.scopes or memory.scope in self.scopes)
            and set(self.tags) <= set(memory.tags)
            and self.author in (None, memory.author)
            and self.pinned in (None, memory.pinned)
        )
