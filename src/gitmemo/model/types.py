"""The built-in memory types and what each implies."""

from typing import NamedTuple


class MemoryType(NamedTuple):
    importance: float = 0.6
    standing: bool = False
    half_life_days: int | None = None
    retention_days: int | None = None
    scope: str | None = None


TYPES = {
    "rule": MemoryType(0.9, standing=True),
    "pitfall": MemoryType(0.85, standing=True),
    "decision": MemoryType(0.8),
    "convention": MemoryType(0.75),
    "preference": MemoryType(0.75, scope="personal"),
    "reference": MemoryType(),
    "fact": MemoryType(half_life_days=365),
    "task": MemoryType(half_life_days=120),
    "event": MemoryType(0.5, half_life_days=60),
    "session_state": MemoryType(0.4, half_life_days=14, retention_days=90, scope="personal"),
    "compact_summary": MemoryType(0.4, half_life_days=14, retention_days=90, scope="personal"),
}
SESSION_NOTE_TYPES = ("session_state", "compact_summary")
_TEAM_DEFINED = MemoryType()


def type_of(name: str) -> MemoryType:
    return TYPES.get(name, _TEAM_DEFINED)
