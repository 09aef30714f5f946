"""Twins are memories with the same text in one namespace. This module finds and joins them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from typing import Protocol

from gitmemo.model.memory import Memory, type_of, union

SAME_TEXT = "same text"


class Lookup(Protocol):
    def get(self, memory_id: str) -> Memory | None: ...

    def with_text(self, text: str) -> list[Memory]:
        """Return the memories with this text, in any namespace and status."""

    def with_key(self, key: str) -> list[Memory]:
        """Return the memories with this key, in any namespace and status."""


def comparable(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def are_twins(first: Memory, second: Memory) -> bool:
    """Return whether two memories with one text are twins. Under two keys, they are two facts."""
    if _would_prolong(first, second) or _would_prolong(second, first):
        return False
    keys = {memory.key.casefold() for memory in (first, second) if memory.key}
    return first.id != second.id and first.namespace == second.namespace and len(keys) < 2


def absorb(survivor: Memory, twin: Memory) -> Memory:
    """Return `survivor` with all that would otherwise be lost with a memory that says the same.

    Saving, merging, promoting and dreaming all go by this rule.
    """
    expires = max(survivor.expires, twin.expires) if survivor.expires and twin.expires else None
    # Agents are told what steers unasked, so a plain twin may add no words to it.
    worded = [memory for memory in (survivor, twin) if memory.steers] or [survivor, twin]
    # Nor may a twin's paths confine a rule that holds everywhere.
    everywhere = [memory for memory in (survivor, twin) if memory.is_rule and memory.is_standing]
    general = everywhere if not (survivor.pinned or twin.pinned) else []
    return survivor._replace(
        type=max(survivor, twin, key=_rank).type,
        title=next((memory.title for memory in worded if memory.title), None),
        description=next((memory.description for memory in worded if memory.description), None),
        category=survivor.category or twin.category,
        key=survivor.key or twin.key,
        pinned=survivor.pinned or twin.pinned,
        tags=union(survivor.tags, twin.tags),
        paths=reduce(union, (memory.paths for memory in general or (survivor, twin))),
        commands=union(survivor.commands, twin.commands),
        confidence=max(survivor.confidence, twin.confidence),
        importance=max(survivor.importance, twin.importance),
        expires=expires,
        rivals=union(survivor.rivals, twin.rivals),
        distinct_from=union(survivor.distinct_from, twin.distinct_from),
        allowed_secrets=union(survivor.allowed_secrets, twin.allowed_secrets),
    )


def combined(survivor: Memory, others: Iterable[Memory]) -> Memory:
    return reduce(absorb, others, survivor)


class Overlay:
    """An Overlay shows changed memories in front of those that are `beneath`."""

    def __init__(self, changed: Iterable[Memory] = (), beneath: Lookup | None = None) -> None:
        self.changed: dict[str, Memory] = {}
        self._beneath = beneath
        self._by_text: dict[str, dict[str, Memory]] = defaultdict(dict)
        self._by_key: dict[str, dict[str, Memory]] = defaultdict(dict)
        for memory in changed:
            self.set(memory)

    def set(self, memory: Memory) -> None:
        if old := self.changed.get(memory.id):
            del self._by_text[comparable(old.text)][old.id]
            del self._by_key[(old.key or "").casefold()][old.id]
        self.changed[memory.id] = memory
        self._by_text[comparable(memory.text)][memory.id] = memory
        self._by_key[(memory.key or "").casefold()][memory.id] = memory

    def get(self, memory_id: str) -> Memory | None:
        if memory := self.changed.get(memory_id):
            return memory
        return self._beneath.get(memory_id) if self._beneath else None

    def with_text(self, text: str) -> list[Memory]:
        stored = self._beneath.with_text(text) if self._beneath else []
        return self._over(stored, self._by_text.get(comparable(text), {}))

    def with_key(self, key: str) -> list[Memory]:
        stored = self._beneath.with_key(key) if self._beneath else []
        return self._over(stored, self._by_key.get(key.casefold(), {}))

    def twins(self, memory: Memory) -> list[Memory]:
        """Return the other memories, of any status, that say the same in the same namespace."""
        return [other for other in self.with_text(memory.text) if are_twins(memory, other)]

    def key_holders(self, memory: Memory) -> list[Memory]:
        """Return the other active memories that hold the same key."""
        if not memory.key:
            return []
        return [
            other
            for other in self.with_key(memory.key)
            if other.is_active and other.id != memory.id and other.namespace == memory.namespace
        ]

    def _over(self, stored: list[Memory], changed: dict[str, Memory]) -> list[Memory]:
        return [memory for memory in stored if memory.id not in self.changed] + [*changed.values()]


def chain_end(memories: Lookup, memory_id: str) -> str | None:
    """Return the id that a chain of supersessions leads to, or None for a loop."""
    seen = set()
    while (memory := memories.get(memory_id)) and memory.status == "superseded":
        if memory.superseded_by is None:
            break
        if memory_id in seen:
            return None
        seen.add(memory_id)
        memory_id = memory.superseded_by
    return memory_id


def leads_to_active(memories: Lookup, memory_id: str) -> bool:
    end = chain_end(memories, memory_id)
    memory = memories.get(end) if end else None
    return memory is not None and memory.is_active


def _rank(memory: Memory) -> tuple[bool, float, bool]:
    """A standing type comes first, then the weightier one. "fact" is only the default."""
    kind = type_of(memory.type)
    return kind.standing, kind.importance, memory.type != "fact"


def _would_prolong(standing: Memory, plain: Memory) -> bool:
    """A rule that is meant to end must not take a plain memory's later expiry."""
    if not standing.is_rule or standing.pinned or plain.pinned or plain.is_rule:
        return False
    if not standing.expires:
        return False
    return plain.expires is None or plain.expires > standing.expires
